//! One task, test first. asdlc itself sees the tests fail and then pass, and only then ticks it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::agent::{Objection, Prompt, Role};
use crate::change::Track;
use crate::config::{Check, Quick};
use crate::delivery::{GatedCommit, Gating, commits};
use crate::evidence::{DiffSplit, TestSandbox};
use crate::finding::Finding;
use crate::gates;
use crate::git::{Commit, Edit, FileChange, Message, Oid};
use crate::observe::{Change, Discussion};
use crate::openspec;
use crate::openspec::tasks::{self, Task};
use crate::runners::{Outcome, Selection, Status, TestRun};
use crate::stages::author::{Author, only_allowed_edits, prompts};
use crate::state::wording::quote;
use crate::state::{Branch, MarkerKind, Trailer, files, trailer};
use crate::support::{console, text};

const MAX_OUTPUT: usize = 8000;
const QUICK_SUITE: Duration = Duration::from_secs(60);

const PASSES_WITHOUT_CODE: &str = "The named tests pass although no code was written. If they \
    do not yet check what the scenarios newly demand, make them. If the behaviour truly exists \
    already, change nothing.";

/// How the work on one task ended.
pub enum Finish {
    Done(GatedCommit),
    /// The author says that the spec cannot be met as it stands.
    Question(String),
    /// The tries ran out. The commit holds the work so far, if that may be pushed.
    GaveUp {
        last_try: String,
        unfinished: Option<GatedCommit>,
    },
}

/// The red and green steps of one task.
pub struct Cycle<'a> {
    pub change: &'a Change<'a>,
    pub branch: &'a Branch,
    pub test_sandbox: &'a mut TestSandbox,
    pub task: &'a Task,
    /// The tests of later tasks, which may fail until then.
    pub later_tests: Vec<String>,
    pub author: Author<'a>,
    /// Whether an earlier task has found the whole suite too slow to run.
    pub is_suite_slow: &'a mut bool,
}

/// Tests that asdlc has seen run without the task's code.
struct Red {
    tree: Oid,
    run: Arc<TestRun>,
    already_held: bool,
}

enum Step<T> {
    Passed(T),
    Objected(Objection),
    Failed(String),
}

impl Cycle<'_> {
    pub fn run(&mut self) -> Result<Finish> {
        let mut tree = self.head().tree.clone();
        let mut complaint = String::new();
        for _ in 0..self.change.tries() {
            let red = if self.task.tests.is_empty() {
                None
            } else {
                match self.red(&mut tree, complaint)? {
                    Step::Passed(red) => Some(red),
                    Step::Objected(Objection::Question(it) | Objection::WrongTest(it)) => {
                        return Ok(Finish::Question(it));
                    }
                    Step::Failed(last_try) => {
                        return Ok(Finish::GaveUp { last_try, unfinished: None });
                    }
                }
            };
            match self.green(&mut tree, red.as_ref())? {
                Step::Passed(commit) => return Ok(Finish::Done(commit)),
                Step::Objected(Objection::Question(question)) => {
                    return Ok(Finish::Question(question));
                }
                Step::Objected(Objection::WrongTest(why)) => {
                    complaint = format!("While the code was written, a test proved wrong: {why}")
                }
                Step::Failed(last_try) => return self.give_up(&tree, last_try),
            }
            // A test that proved wrong goes back through red, which needs the code to be absent.
            tree = red.map_or(tree, |red| red.tree);
        }
        self.give_up(&tree, complaint)
    }

    /// What a halted agent left in the sandbox, if that may be pushed. Tests are written again
    /// on top of it, and verify still has to see them fail on the base.
    pub fn unfinished(&mut self) -> Result<Option<GatedCommit>> {
        let start = self.head().tree.clone();
        let folder = self.change.id.dir();
        let is_allowed = |path: &Utf8Path| !path.starts_with(&folder);
        let tree = only_allowed_edits(
            self.change.repo,
            self.test_sandbox.admit_agent().snapshot()?,
            &start,
            is_allowed,
        )?;
        self.unfinished_commit(&tree)
    }

    fn red(&mut self, tree: &mut Oid, complaint: String) -> Result<Step<Red>> {
        let repo = self.change.repo;
        let start = self.head().tree.clone();
        let mut prompt = self.prompt(Role::Red)?;
        prompt.findings = complaint;
        let mut tries = 0..self.change.tries();
        let mut was_warned = false;
        while tries.next().is_some() {
            self.say("writing the tests");
            if let Some(objection @ Objection::Question(_)) = self.edit(&prompt, tree)? {
                return Ok(Step::Objected(objection));
            }
            let split = DiffSplit::of(
                repo,
                self.test_sandbox.projects.classifier(),
                &repo.changes(&start, tree)?,
            )?;
            if !split.production.is_empty() {
                prompt.findings = format!(
                    "This step may not change production code, so those edits were undone in: {}.",
                    joined(&split.production)
                );
                *tree = split.tests_over(repo, &start)?;
                continue;
            }
            // Green may not touch these tests, so it could not take a credential out of them.
            let draft = repo.scratch_commit(tree, &self.branch.parents(&self.change.base))?;
            if let Gating::Refused(faults) = Gating::before_push(self.change, Track::Impl, &draft)?
            {
                prompt.findings = quote::findings(&faults);
                continue;
            }
            let run = self.named_tests(tree)?;
            let outcomes: Vec<Outcome> =
                self.task.tests.iter().map(|name| run.outcome_of(name)).collect();
            let already_held = outcomes.iter().all(|it| *it == Outcome::Passed);
            if run.status == Status::TimedOut
                || outcomes.iter().any(|it| matches!(it, Outcome::Missing | Outcome::Skipped))
            {
                prompt.findings = format!("Each named test must run.\n{}", self.results(&run));
            } else if already_held && !std::mem::replace(&mut was_warned, true) {
                // Asking once more is no try: the honest answer may be to change nothing.
                prompt.findings = PASSES_WITHOUT_CODE.to_owned();
                tries.end += 1;
            } else {
                self.say(if already_held {
                    "the tests pass already"
                } else {
                    "red: the tests fail"
                });
                return Ok(Step::Passed(Red { tree: tree.clone(), run, already_held }));
            }
        }
        Ok(Step::Failed(prompt.findings))
    }

    fn green(&mut self, tree: &mut Oid, red: Option<&Red>) -> Result<Step<GatedCommit>> {
        let mut prompt = self.prompt(Role::Green)?;
        if let Some(red) = red {
            // A compiler's first errors and one test's own words say more than a run's summary.
            let own = self.task.tests.iter().flat_map(|name| red.run.ids_of(name));
            let first = own.filter_map(|id| red.run.failures.get(id)).next();
            let said = text::head(first.unwrap_or(&red.run.output), 2000);
            prompt = prompt.with("output-before-the-code", &said);
            if red.already_held {
                match self.accept(tree, Some(red))? {
                    Ok(commit) => return Ok(Step::Passed(commit)),
                    Err(faults) => prompt.findings = faults,
                }
            }
        }
        for _ in 0..self.change.tries() {
            self.say("writing the code");
            if let Some(objection) = self.edit(&prompt, tree)? {
                return Ok(Step::Objected(objection));
            }
            let restored =
                red.map(|red| self.restore_tests(tree, red)).transpose()?.unwrap_or_default();
            match self.accept(tree, red)? {
                Ok(commit) => return Ok(Step::Passed(commit)),
                Err(faults) => prompt.findings = restored + &faults,
            }
        }
        Ok(Step::Failed(prompt.findings))
    }

    /// Puts back the tests that were seen to fail, and says so if any had been touched.
    fn restore_tests(&self, tree: &mut Oid, red: &Red) -> Result<String> {
        let repo = self.change.repo;
        let mut back: Vec<FileChange> = repo.changes(tree, &red.tree)?;
        let touched = DiffSplit::of(repo, self.test_sandbox.projects.classifier(), &back)?.tests;
        if touched.is_empty() {
            return Ok(String::new());
        }
        back.retain(|change| touched.contains(&change.path));
        *tree = DiffSplit::of(repo, self.test_sandbox.projects.classifier(), &back)?
            .tests_over(repo, tree)?;
        self.say("undid edits to the tests");
        Ok(format!(
            "The tests are frozen, so your edits to them were undone in: {}.\n",
            joined(&touched)
        ))
    }

    /// The task's commit, or what stands in its way.
    fn accept(&mut self, tree: &Oid, red: Option<&Red>) -> Result<Result<GatedCommit, String>> {
        let mut faults = Vec::new();
        // First, so that its results serve for the named tests too.
        let has_run_all =
            self.change.settings.test.quick.is_none() && self.run_all_if_quick(tree)?;
        if !self.task.tests.is_empty() {
            let run = self.named_tests(tree)?;
            if self.task.tests.iter().any(|name| run.outcome_of(name) != Outcome::Passed) {
                return Ok(Err(format!("The task's tests must pass.\n{}", self.results(&run))));
            }
            if !has_run_all {
                faults = self.regressions(tree, &Selection::Named(self.task.tests.clone()))?;
            }
        }
        if faults.is_empty() {
            faults = if has_run_all {
                self.regressions(tree, &Selection::All)?
            } else {
                self.quick_tests(tree)?
            };
        }
        if faults.is_empty() {
            let ticked = tasks::tick(&self.change.text(tree, files::TASKS)?, self.task);
            let tree = self
                .change
                .repo
                .edit(tree, [Edit::Write(self.change.id.file(files::TASKS), ticked.into())])?;
            let seen = |name: &String| {
                format!(
                    "{name}: {} before, passes now",
                    red.map_or(Outcome::Missing, |it| it.run.outcome_of(name))
                )
            };
            let body = self.task.tests.iter().map(seen).collect::<Vec<_>>().join("\n");
            let commit = self.commit(&tree, Message::new(&self.task.title).with_body(body))?;
            match Gating::before_push(self.change, Track::Impl, &commit)? {
                Gating::Passed(commit) => {
                    self.say("green: the tests pass");
                    return Ok(Ok(commit));
                }
                Gating::Refused(found) => faults = found,
            }
        }
        Ok(Err(quote::findings(&faults)))
    }

    fn named_tests(&mut self, tree: &Oid) -> Result<Arc<TestRun>> {
        self.test_sandbox.test(tree, &Selection::Named(self.task.tests.clone()))
    }

    /// Runs the whole suite in place of `test.quick`, and says whether it ended in time.
    fn run_all_if_quick(&mut self, tree: &Oid) -> Result<bool> {
        if *self.is_suite_slow {
            return Ok(false);
        }
        self.test_sandbox.focus(tree, &self.task.tests)?;
        *self.is_suite_slow = self.test_sandbox.baseline()?.run.elapsed > QUICK_SUITE
            || self.test_sandbox.test_within(tree, &Selection::All, QUICK_SUITE)?.status
                == Status::TimedOut;
        if *self.is_suite_slow {
            self.say(
                "the whole suite is slow, so it waits for verify; `test.quick` can name a part",
            );
        }
        Ok(!*self.is_suite_slow)
    }

    fn quick_tests(&mut self, tree: &Oid) -> Result<Vec<Finding>> {
        match &self.change.settings.test.quick {
            None => Ok(Vec::new()),
            Some(Quick::Command(command)) => {
                let check = Check { name: "test.quick".into(), command: command.clone() };
                let finding = gates::judge_check(self.test_sandbox, &check, "".as_ref(), tree)?;
                Ok(Vec::from_iter(finding.filter(Finding::is_error)))
            }
            Some(Quick::Tests(entries)) => {
                self.test_sandbox.focus(tree, &self.task.tests)?;
                match self.test_sandbox.scope.projects.select(self.change.repo, tree, entries)? {
                    Some(selection) => self.regressions(tree, &selection),
                    None => Ok(Vec::new()),
                }
            }
        }
    }

    /// What fails on `tree`, and not on the base.
    fn regressions(&mut self, tree: &Oid, selection: &Selection) -> Result<Vec<Finding>> {
        let run = self.test_sandbox.test_within(tree, selection, self.test_sandbox.timeout)?;
        if run.status == Status::Ran && run.broken().next().is_none() {
            return Ok(Vec::new());
        }
        let before = self.test_sandbox.baseline_against(&run)?.run;
        let mut due_now = TestRun::clone(&run);
        for id in self.later_tests.iter().flat_map(|name| run.ids_of(name)) {
            if !before.has_passed(id) {
                due_now.results.remove(id);
            }
        }
        let faults = gates::regressions(&before, &due_now);
        // Only old tests fail. If they are flaky, no edit could fix them.
        if faults.is_empty() || !due_now.broken().all(|id| before.results.contains_key(id)) {
            return Ok(faults);
        }
        due_now.forgive(&*self.test_sandbox.test_afresh(
            tree,
            selection,
            self.test_sandbox.timeout,
        )?);
        Ok(gates::regressions(&before, &due_now))
    }

    fn give_up(&self, tree: &Oid, last_try: String) -> Result<Finish> {
        Ok(Finish::GaveUp { last_try, unfinished: self.unfinished_commit(tree)? })
    }

    fn unfinished_commit(&self, tree: &Oid) -> Result<Option<GatedCommit>> {
        let commit = self.commit(tree, Message::new(format!("Unfinished: {}", self.task.title)))?;
        if *tree == self.head().tree {
            return Ok(None);
        }
        Ok(Gating::before_push(self.change, Track::Impl, &commit)?.passed())
    }

    fn edit(&mut self, prompt: &Prompt, tree: &mut Oid) -> Result<Option<Objection>> {
        let folder = self.change.id.dir();
        let head = self.branch.start(&self.change.base);
        let edited = self.author.edit(
            self.test_sandbox.admit_agent(),
            prompt,
            head,
            tree,
            |path: &Utf8Path| !path.starts_with(&folder),
        )?;
        *tree = edited.tree;
        Ok(Objection::within(edited.answer.as_deref()))
    }

    fn prompt(&self, role: Role) -> Result<Prompt> {
        let discussion = Discussion::on(self.change, self.branch);
        let comments = discussion.instructions(&self.branch.conversation.comments)?;
        // The comments that answer a question make no sense without it.
        let question =
            discussion.last_own(MarkerKind::TaskQuestion)?.map(|own| own.comment.words());
        let scenarios =
            openspec::scenarios(&self.change.files(&self.head().tree)?, &self.change.id);
        let own = scenarios.iter().filter(|scenario| self.task.covers(scenario));
        let own: Vec<String> =
            own.map(|it| format!("From {}:{}\n{}", it.path, it.line, it.text)).collect();
        let prompt = prompts::with_commands(
            prompts::of_role(self.change, role)?,
            self.change,
            &self.test_sandbox.projects,
        );
        let quick = match &self.change.settings.test.quick {
            Some(Quick::Command(command)) => command.clone(),
            Some(Quick::Tests(tests)) => tests.join("\n"),
            None => String::new(),
        };
        Ok(prompt
            .with("quick-tests", &quick)
            .for_task(&self.task.number)
            .with("earlier-question", &question.unwrap_or_default())
            .with("comments", &quote::comments(&comments))
            .with("task", &self.task.text)
            .with("scenarios", &own.join("\n\n")))
    }

    fn results(&self, run: &TestRun) -> String {
        let lines = self.task.tests.iter().map(|name| format!("{name} {}\n", run.outcome_of(name)));
        let timeout = if run.status == Status::TimedOut { "The run timed out.\n" } else { "" };
        format!("{}{timeout}\n{}", lines.collect::<String>(), text::tail(&run.output, MAX_OUTPUT))
    }

    fn commit(&self, tree: &Oid, message: Message) -> Result<Commit> {
        let message =
            Trailer::Task.add_to(message, format!("{} {}", self.change.id, self.task.number));
        let answers = Discussion::on(self.change, self.branch)
            .answers_at(&self.head().id)?
            .unwrap_or_default();
        let message = trailer::with_heard(message, answers.iter().map(|comment| comment.key()));
        commits::make(self.change, tree, &self.branch.parents(&self.change.base), message)
    }

    fn head(&self) -> &Commit {
        self.branch.start(&self.change.base)
    }

    fn say(&self, what: &str) {
        console::progress(format_args!("apply: task {}: {what}", self.task.number));
    }
}

fn joined(paths: &[Utf8PathBuf]) -> String {
    paths.iter().map(|path| path.as_str()).collect::<Vec<_>>().join(", ")
}
