//! The plan: `tasks.md`, with a named test for every scenario.

use anyhow::Result;

use super::{Job, wording};
use crate::agent::{Prompt, Role, Session};
use crate::evidence::Lab;
use crate::finding::Finding;
use crate::git::{Commit, Edit, Oid};
use crate::openspec::tasks::{self, Task};
use crate::openspec::{self, Planned, fold};
use crate::projects::Projects;
use crate::support::console;
use crate::support::error;

const RULE: &str = "plan";

/// Tells the author how tests are named and run, and what else has to pass.
pub fn with_commands(prompt: Prompt, job: &Job, projects: &Projects) -> Prompt {
    let checks = projects.check_commands(&job.settings);
    prompt.with("test-runner", &projects.naming_guide()).with("project-checks", &checks)
}

/// What keeps the `tasks.md` of `tree` from being worked through.
pub fn faults(job: &Job, tree: &Oid) -> Result<Vec<Finding>> {
    let (tasks, path) = (job.tasks(tree)?, job.change.file("tasks.md"));
    if tasks.is_empty() {
        return Ok(vec![
            Finding::error(RULE, "there are no tasks", "Write them as `- [ ] 1.1 Title`.")
                .in_file(path),
        ]);
    }
    let scenarios = openspec::scenarios(&job.files(tree)?, &job.change);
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
    for (at, task) in tasks.iter().enumerate() {
        if tasks[..at].iter().any(|earlier| earlier.number == task.number) {
            let message = format!("two tasks have the number {}", task.number);
            faults.push(Finding::error(RULE, message, "Give each its own.").at(&path, task.line));
        }
    }
    Ok(faults)
}

/// `tree` with a sound plan. `planned_for` is the commit whose spec the old plan was made for, if
/// the spec has been amended since.
pub fn make(
    job: &Job,
    lab: &mut Lab,
    head: &Commit,
    mut tree: Oid,
    planned_for: Option<&Commit>,
) -> Result<Oid> {
    console::progress("apply: planning the tasks");
    let mut done = job.tasks(&tree)?;
    done.retain(|task| task.done);
    let mut amendment = String::new();
    if let Some(old) = planned_for {
        let scenarios = |tree| anyhow::Ok(openspec::scenarios(&job.files(tree)?, &job.change));
        let before = scenarios(&old.tree)?;
        let mut moved = scenarios(&tree)?;
        moved.retain(|now| before.iter().all(|it| fold(&it.text) != fold(&now.text)));
        done.retain(|task| !moved.iter().any(|scenario| task.covers(scenario)));
        amendment = job.repo.patch_within(&old.tree, &tree, &job.change.locked_paths())?;
    }

    let mut prompt = (job.prompt(Role::Plan)?)
        .with("test-runner", &lab.projects.naming_guide())
        .with("spec-changes", &amendment);
    let path = job.change.file("tasks.md");
    let mut session = Session::default();
    for _ in 0..job.tries() {
        tree = job
            .edit((lab.admit_agent(), &mut session), &prompt, (head, &tree), |it| it == path)?
            .tree;
        // Only asdlc ticks. A task stays done if it is the one that was done.
        let mut text = job.text(&tree, "tasks.md")?;
        let is_same = |old: &Task, new: &Task| {
            old.tests == new.tests && (old.title == new.title || !old.tests.is_empty())
        };
        for task in
            tasks::parse(&text).iter().filter(|task| !done.iter().any(|old| is_same(old, task)))
        {
            text = tasks::untick(&text, task);
        }
        tree = job.repo.edit(&tree, [Edit::Write(path.clone(), text.into())])?;
        let faults = faults(job, &tree)?;
        if faults.is_empty() {
            return Ok(tree);
        }
        prompt.findings = wording::findings(&faults);
    }
    Err(error::outside(
        format!("the plan agent wrote no usable {path}:\n{}", prompt.findings),
        "Run the command again, or write the file yourself on the implementation branch.",
    ))
}
