//! The plan: `tasks.md`, with a named test for every scenario.

use anyhow::Result;
use camino::Utf8Path;

use crate::agent::Role;
use crate::evidence::plan::Warrant;
use crate::evidence::{DiffSplit, TestSandbox};
use crate::finding::Finding;
use crate::git::{Commit, Edit, FileChange, Oid};
use crate::observe::Change;
use crate::openspec::tasks::{self, Task};
use crate::openspec::{self, Planned, fold};
use crate::projects::Projects;
use crate::stages::author::{Author, only_allowed_edits, prompts};
use crate::state::files;
use crate::state::wording::quote;
use crate::support::{console, error};

const RULE: &str = "plan";

/// What keeps the `tasks.md` of `tree` from being worked through.
pub fn faults(change: &Change, tree: &Oid) -> Result<Vec<Finding>> {
    let tasks = change.tasks(tree)?;
    let path = change.id.file(files::TASKS);
    if tasks.is_empty() {
        return Ok(vec![
            Finding::error(RULE, "there are no tasks", "Write them as `- [ ] 1.1 Title`.")
                .in_file(path),
        ]);
    }
    let spec = change.files(tree)?;
    let scenarios = openspec::scenarios(&spec, &change.id);
    let mut faults = Vec::new();
    for Planned { scenario, tests } in openspec::planned(&scenarios, &tasks) {
        if tests.is_empty() {
            let message = format!("no task has both the scenario \"{}\" and a test", scenario.name);
            faults.push(
                Finding::error(
                    RULE,
                    message,
                    "Nest `- Scenario:` and `- Test:` lines under a task.",
                )
                .in_file(&path),
            );
        }
    }
    let requirements = openspec::changed_requirements(&spec, &change.id);
    for (at, task) in tasks.iter().enumerate() {
        if let Some(tie) =
            task.ties.iter().find(|it| Warrant::of(&it.ground, &requirements).is_none())
        {
            let message =
                format!("the old test {} is tied to no requirement of this change", tie.test);
            let remedy =
                "Copy a requirement's name from its spec. `Reason:` serves only where it has none.";
            faults.push(Finding::error(RULE, message, remedy).at(&path, task.line));
        }
        if tasks[..at].iter().any(|earlier| earlier.number == task.number) {
            let message = format!("two tasks have the number {}", task.number);
            faults.push(Finding::error(RULE, message, "Give each its own.").at(&path, task.line));
        }
    }
    Ok(faults)
}

/// `tree` with a sound plan. `planned_for` is the commit whose spec the old plan was made for, if
/// the spec has been amended since. Tests that the planner writes are left for the red step.
pub fn make(
    author: &mut Author,
    test_sandbox: &mut TestSandbox,
    head: &Commit,
    mut tree: Oid,
    planned_for: Option<&Commit>,
) -> Result<Oid> {
    let change = author.change;
    let mut done = change.tasks(&tree)?;
    done.retain(|task| task.done);
    let mut amendment = String::new();
    if let Some(old) = planned_for {
        let scenarios = |tree| anyhow::Ok(openspec::scenarios(&change.files(tree)?, &change.id));
        let before = scenarios(&old.tree)?;
        let mut moved = scenarios(&tree)?;
        moved.retain(|now| before.iter().all(|it| fold(&it.text) != fold(&now.text)));
        done.retain(|task| !moved.iter().any(|scenario| task.covers(scenario)));
        amendment = change.repo.patch_within(&old.tree, &tree, &change.id.locked_paths())?;
    }

    let prompt = prompts::of_role(change, Role::Plan)?.with_first_tests();
    let prompt = prompts::with_old_failures(prompt, test_sandbox)?;
    let mut prompt =
        prompts::with_commands(prompt, &test_sandbox.projects).with("spec-changes", &amendment);
    let path = change.id.file(files::TASKS);
    let is_allowed = |it: &Utf8Path| it == path || !it.starts_with(change.id.dir());
    let start = tree.clone();

    let mut finished = author.take_finished(&prompt, head, &tree, is_allowed)?;
    let mut tries = 0..change.tries();
    while finished.is_some() || tries.next().is_some() {
        tree = match finished.take() {
            Some(finished) => finished,
            None => {
                console::progress("apply: planning the tasks");
                author.edit(test_sandbox.admit_agent(), &prompt, head, &tree, is_allowed)?.tree
            }
        };
        // Only asdlc ticks. A task stays done if it is the one that was done.
        let mut text = change.text(&tree, files::TASKS)?;
        let is_same = |old: &Task, new: &Task| {
            old.tests == new.tests && (old.title == new.title || !old.tests.is_empty())
        };
        for task in
            tasks::parse(&text).iter().filter(|task| !done.iter().any(|old| is_same(old, task)))
        {
            text = tasks::untick(&text, task);
        }
        tree = change.repo.edit(&tree, [Edit::Write(path.clone(), text.into())])?;
        let faults = faults(change, &tree)?;
        if faults.is_empty() {
            return leave_tests(author, &test_sandbox.projects, head, &start, &tree);
        }
        prompt.findings = quote::findings(&faults);
    }
    Err(error::outside(
        format!("the plan agent wrote no usable {path}:\n{}", prompt.findings),
        "Run the command again, or write the file yourself on the implementation branch.",
    ))
}

/// `start` with the plan of `edited`. Its tests go to the first task's red step, which judges them.
fn leave_tests(
    author: &Author,
    projects: &Projects,
    head: &Commit,
    start: &Oid,
    edited: &Oid,
) -> Result<Oid> {
    let Change { repo, id, .. } = author.change;
    let path = id.file(files::TASKS);
    let (plan, others): (Vec<FileChange>, Vec<FileChange>) =
        repo.changes(start, edited)?.into_iter().partition(|edit| edit.path == path);
    let planned = repo.edit(start, plan.iter().map(FileChange::apply))?;

    let first = author.change.tasks(&planned)?.into_iter().find(|task| !task.done);
    let split = DiffSplit::of(repo, projects.classifier(), &others)?;
    if split.tests.is_empty() || first.is_none_or(|task| task.tests.is_empty()) {
        return only_allowed_edits(repo, edited.clone(), start, |it| it == path);
    }
    author.leave_for(Role::Red, head, &planned, edited)?;
    Ok(planned)
}
