//! One task, test first. asdlc itself sees the tests fail and then pass, and only then ticks it.

use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::task_tests::TaskTests;
use super::{frozen_tests, ties};
use crate::agent::{Objection, Prompt, Role};
use crate::change::Track;
use crate::config::Quick;
use crate::delivery::{GatedCommit, Gating, commits};
use crate::evidence::DiffSplit;
use crate::git::{Commit, Edit, Message, Oid};
use crate::observe::{Change, Discussion};
use crate::openspec;
use crate::openspec::tasks;
use crate::runners::{Outcome, Status, TestRun};
use crate::stages::author::{Author, only_allowed_edits, prompts};
use crate::state::wording::quote;
use crate::state::{Branch, MarkerKind, Trailer, files, trailer};
use crate::support::text;

/// The most of red's output that green is shown.
const MAX_RED_OUTPUT: usize = 2000;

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
pub struct Cycle<'a, 'run> {
    pub change: &'a Change<'a>,
    pub branch: &'a Branch,
    pub author: &'a mut Author<'run>,
    pub tests: TaskTests<'a>,
    /// Whether no other task is open, so that this one's commit is the one to verify.
    pub is_last: bool,
}

/// Tests that asdlc has seen run without the task's code.
struct Red {
    tree: Oid,
    run: Arc<TestRun>,
    /// Whether they all passed, since the behaviour exists already.
    has_passed: bool,
}

/// How red or green ended.
enum Step<T> {
    Passed(T),
    Objected(Objection),
    /// The tries ran out. The text says what was wrong with the last.
    Failed(String),
}

/// What asdlc makes of one try.
enum Try<T> {
    Accepted(T),
    /// The text tells the author why.
    Refused(String),
}

impl Cycle<'_, '_> {
    pub fn run(&mut self) -> Result<Finish> {
        let mut tree = self.head().tree.clone();
        let mut wrong_test = String::new();
        for _ in 0..self.change.tries() {
            let mut red = None;
            if !self.tests.task.tests.is_empty() {
                match self.red(&mut tree, wrong_test)? {
                    Step::Passed(seen) => red = Some(seen),
                    Step::Objected(Objection::Question(text) | Objection::WrongTest(text)) => {
                        return Ok(Finish::Question(text));
                    }
                    Step::Failed(last_try) => {
                        return Ok(Finish::GaveUp { last_try, unfinished: None });
                    }
                }
            }
            match self.green(&mut tree, red.as_ref())? {
                Step::Passed(commit) => return Ok(Finish::Done(commit)),
                Step::Objected(Objection::Question(question)) => {
                    return Ok(Finish::Question(question));
                }
                Step::Objected(Objection::WrongTest(why)) => {
                    wrong_test = format!("While the code was written, a test proved wrong: {why}");
                    self.tests.say("the agent finds a test wrong");
                }
                Step::Failed(last_try) => return self.give_up(&tree, last_try),
            }
            // A test that proved wrong goes back through red, which needs the code to be absent.
            if let Some(red) = red {
                tree = red.tree;
            }
        }
        self.give_up(&tree, wrong_test)
    }

    /// What a halted agent left in the sandbox, if that may be pushed. Tests are written again
    /// on top of it, and verify still has to see them fail on the base.
    pub fn unfinished(&mut self) -> Result<Option<GatedCommit>> {
        let left = self.tests.sandbox.admit_agent().snapshot()?;
        let folder = self.change.id.dir();
        let is_allowed = |path: &Utf8Path| !path.starts_with(&folder);
        let tree = only_allowed_edits(self.change.repo, left, &self.head().tree, is_allowed)?;
        self.unfinished_commit(&tree)
    }

    /// Has the tests written. `findings` says what was wrong with those of an earlier round.
    fn red(&mut self, tree: &mut Oid, findings: String) -> Result<Step<Red>> {
        let mut prompt = self.prompt(Role::Red)?;
        prompt.findings = findings;
        let mut tries_left = self.change.tries();
        let mut has_asked_again = false;
        let mut is_written = self.take_finished(&prompt, tree)?;
        while tries_left > 0 {
            let needs_a_call = !std::mem::take(&mut is_written);
            if needs_a_call {
                self.tests.say("writing the tests");
                if let Some(objection @ Objection::Question(_)) = self.edit(&prompt, tree)? {
                    return Ok(Step::Objected(objection));
                }
            }
            match self.judge_red(tree)? {
                Try::Refused(findings) => {
                    prompt.findings = findings;
                    tries_left -= u32::from(needs_a_call);
                }
                // Asking once more is no try: the honest answer may be to change nothing.
                Try::Accepted(red) if red.has_passed && !has_asked_again => {
                    prompt.findings = PASSES_WITHOUT_CODE.to_owned();
                    has_asked_again = true;
                }
                Try::Accepted(red) => {
                    let seen = if red.has_passed {
                        "the tests pass already"
                    } else {
                        "red: the tests fail"
                    };
                    self.tests.say(seen);
                    return Ok(Step::Passed(red));
                }
            }
        }
        Ok(Step::Failed(prompt.findings))
    }

    /// Runs the tests that red wrote. Any production code is taken out of `tree`.
    fn judge_red(&mut self, tree: &mut Oid) -> Result<Try<Red>> {
        let repo = self.change.repo;
        let start = self.head().tree.clone();
        let edits = repo.changes(&start, tree)?;
        let split = DiffSplit::of(repo, self.tests.sandbox.projects.classifier(), &edits)?;
        if !split.production.is_empty() {
            let files = joined(&split.production);
            *tree = split.tests_over(repo, &start)?;
            return Ok(Try::Refused(format!(
                "This step may not change production code, so those edits were undone in: {files}."
            )));
        }
        // Green may not touch these tests, so it could not take a credential out of them.
        let draft = repo.scratch_commit(tree, &self.branch.parents(&self.change.base))?;
        if let Gating::Refused(faults) = Gating::before_push(self.change, Track::Impl, &draft)? {
            return Ok(Try::Refused(quote::findings(&faults)));
        }
        if let Some(faults) = ties::faults(self.change, self.tests.sandbox, &start, &draft)? {
            return Ok(Try::Refused(faults));
        }

        let run = self.tests.run_named(tree)?;
        let outcome_of = |name: &String| match run.outcome_of(name) {
            Outcome::Missing if self.tests.may_be_doctest_of_new_code(name) => Outcome::DidNotBuild,
            outcome => outcome,
        };
        let outcomes = Vec::from_iter(self.tests.task.tests.iter().map(outcome_of));
        let is_left_out =
            |outcome: &Outcome| matches!(outcome, Outcome::Missing | Outcome::Skipped);
        if run.status == Status::TimedOut || outcomes.iter().any(is_left_out) {
            let results = self.tests.describe(&run);
            return Ok(Try::Refused(format!("Each named test must run.\n{results}")));
        }
        let has_passed = outcomes.iter().all(|outcome| *outcome == Outcome::Passed);
        Ok(Try::Accepted(Red { tree: tree.clone(), run, has_passed }))
    }

    /// Has the code written. `red` is `None` for a task that names no tests.
    fn green(&mut self, tree: &mut Oid, red: Option<&Red>) -> Result<Step<GatedCommit>> {
        let mut prompt = self.prompt(Role::Green)?;
        if let Some(red) = red {
            prompt = prompt.with("output-before-the-code", &self.first_failure(&red.run));
        }
        if red.is_some_and(|red| red.has_passed) {
            match self.judge_green(tree, red)? {
                Try::Accepted(commit) => return Ok(Step::Passed(commit)),
                Try::Refused(findings) => prompt.findings = findings,
            }
        }
        for _ in 0..self.change.tries() {
            self.tests.say("writing the code");
            if let Some(objection) = self.edit(&prompt, tree)? {
                return Ok(Step::Objected(objection));
            }
            let undone = match red {
                Some(red) => self.restore_tests(tree, red)?,
                None => String::new(),
            };
            match self.judge_green(tree, red)? {
                Try::Accepted(commit) => return Ok(Step::Passed(commit)),
                Try::Refused(findings) => prompt.findings = undone + &findings,
            }
        }
        Ok(Step::Failed(prompt.findings))
    }

    /// One test's own words, or else a compiler's first errors. Both say more than a run's summary.
    fn first_failure(&self, run: &TestRun) -> String {
        let mut ids = self.tests.task.tests.iter().flat_map(|name| run.ids_of(name));
        let message = ids.find_map(|id| run.failures.get(id));
        text::head(message.unwrap_or(&run.output), MAX_RED_OUTPUT).into_owned()
    }

    /// Puts back the tests that were seen to fail. Gives words for the author, if any had been edited.
    fn restore_tests(&mut self, tree: &mut Oid, red: &Red) -> Result<String> {
        let projects = self.tests.sandbox.projects.clone();
        let test_names = &mut || self.tests.all_names(tree);
        let restored = frozen_tests::restore(
            self.change.repo,
            projects.classifier(),
            tree,
            &red.tree,
            test_names,
        )?;
        *tree = restored.tree;
        if restored.undone.is_empty() {
            return Ok(String::new());
        }
        let files = joined(&restored.undone);
        self.tests.say(&format!("undid edits to the tests in {files}"));
        Ok(format!("The tests are frozen, so your edits to them were undone in: {files}.\n"))
    }

    /// Runs the tests on green's code, and makes the task's commit if they pass.
    fn judge_green(&mut self, tree: &Oid, red: Option<&Red>) -> Result<Try<GatedCommit>> {
        let task = self.tests.task;
        let task_list = self.change.text(tree, files::TASKS)?;
        let tick =
            Edit::Write(self.change.id.file(files::TASKS), tasks::tick(&task_list, task).into());
        let ticked = self.change.repo.edit(tree, [tick])?;
        if let Some(faults) = self.test_faults(tree, &ticked)? {
            return Ok(Try::Refused(faults));
        }
        if red.is_none() {
            // With no red step, this one may have edited old tests.
            let start = self.head().tree.clone();
            let draft =
                self.change.repo.scratch_commit(tree, &self.branch.parents(&self.change.base))?;
            if let Some(faults) = ties::faults(self.change, self.tests.sandbox, &start, &draft)? {
                return Ok(Try::Refused(faults));
            }
        }
        let mut seen = Vec::new();
        for name in &task.tests {
            let before = red.map_or(Outcome::Missing, |red| red.run.outcome_of(name));
            seen.push(format!("{name}: {before} before, passes now"));
        }
        let commit = self.commit(&ticked, Message::new(&task.title).with_body(seen.join("\n")))?;
        match Gating::before_push(self.change, Track::Impl, &commit)? {
            Gating::Passed(commit) => {
                self.tests.say("green: the tests pass");
                Ok(Try::Accepted(commit))
            }
            Gating::Refused(faults) => Ok(Try::Refused(quote::findings(&faults))),
        }
    }

    /// What the tests say against `tree`. The whole suite of the last task runs on the files that
    /// verify gets, which are `ticked`, and in its sandbox, so that it need not run again there.
    fn test_faults(&mut self, tree: &Oid, ticked: &Oid) -> Result<Option<String>> {
        let runtime = self.author.runtime;
        if !(self.is_last && runtime.will_verify.get() && self.tests.runs_whole_suite(tree)?) {
            return self.tests.faults(tree);
        }
        let mut for_gates = runtime.start_for_gates(self.change, self.head())?;
        let faults = self.tests.in_sandbox(&mut for_gates).faults(ticked)?;
        if !*self.tests.is_suite_slow {
            runtime.keep_for_gates(for_gates);
        }
        Ok(faults)
    }

    fn give_up(&self, tree: &Oid, last_try: String) -> Result<Finish> {
        Ok(Finish::GaveUp { last_try, unfinished: self.unfinished_commit(tree)? })
    }

    /// `None` if `tree` holds no work, or may not be pushed.
    fn unfinished_commit(&self, tree: &Oid) -> Result<Option<GatedCommit>> {
        if *tree == self.head().tree {
            return Ok(None);
        }
        let message = Message::new(format!("Unfinished: {}", self.tests.task.title));
        let commit = self.commit(tree, message)?;
        Ok(Gating::before_push(self.change, Track::Impl, &commit)?.passed())
    }

    /// Gives `tree` the tests that the planner has written, and says whether there are any.
    fn take_finished(&self, prompt: &Prompt, tree: &mut Oid) -> Result<bool> {
        let folder = self.change.id.dir();
        let is_allowed = |path: &Utf8Path| !path.starts_with(&folder);
        let finished = self.author.take_finished(prompt, self.head(), tree, is_allowed)?;
        Ok(finished.map(|finished| *tree = finished).is_some())
    }

    /// Lets the author edit `tree` outside the change's folder, and tie old tests to the task. Gives
    /// its objection, if it has one.
    fn edit(&mut self, prompt: &Prompt, tree: &mut Oid) -> Result<Option<Objection>> {
        let folder = self.change.id.dir();
        let task_list = self.change.id.file(files::TASKS);
        let is_allowed = |path: &Utf8Path| !path.starts_with(&folder) || path == task_list;
        let head = self.branch.start(&self.change.base);
        let sandbox = self.tests.sandbox.admit_agent();
        let edited = self.author.edit(sandbox, prompt, head, tree, is_allowed)?;
        *tree = ties::only_new_ties(self.change, self.tests.task, &head.tree, &edited.tree)?;
        Ok(Objection::within(edited.answer.as_deref()))
    }

    fn prompt(&mut self, role: Role) -> Result<Prompt> {
        let task = self.tests.task;
        let discussion = Discussion::on(self.change, self.branch);
        let comments = discussion.instructions(&self.branch.conversation.comments)?;
        // The comments that answer a question make no sense without it.
        let question = discussion.last_own(MarkerKind::TaskQuestion)?;
        let question = question.map(|own| own.comment.words()).unwrap_or_default();
        let quick_tests = match self.tests.quick {
            Some(Quick::Command(command)) => command.clone(),
            Some(Quick::Tests(tests)) => tests.join("\n"),
            None => String::new(),
        };
        let prompt = prompts::of_role(self.change, role)?;
        let prompt = prompts::with_old_failures(prompt, self.tests.sandbox)?;
        let prompt = prompts::with_commands(prompt, &self.tests.sandbox.projects);
        Ok(prompt
            .with("quick-tests", &quick_tests)
            .for_task(&task.number)
            .with("earlier-question", &question)
            .with("comments", &quote::comments(&comments))
            .with("task", &task.text)
            .with("scenarios", &self.scenarios()?))
    }

    /// The text of the task's scenarios, each with its place.
    fn scenarios(&self) -> Result<String> {
        let files = self.change.files(&self.head().tree)?;
        let mut texts = Vec::new();
        for scenario in openspec::scenarios(&files, &self.change.id) {
            if self.tests.task.covers(&scenario) {
                texts.push(format!("From {}:{}\n{}", scenario.path, scenario.line, scenario.text));
            }
        }
        Ok(texts.join("\n\n"))
    }

    /// A commit on the branch's head that names the task, and the answers that the author was given.
    fn commit(&self, tree: &Oid, message: Message) -> Result<Commit> {
        let task = format!("{} {}", self.change.id, self.tests.task.number);
        let message = Trailer::Task.add_to(message, task);
        let discussion = Discussion::on(self.change, self.branch);
        let answers = discussion.answers_at(&self.head().id)?.unwrap_or_default();
        let message = trailer::with_heard(message, answers.iter().map(|comment| comment.key()));
        commits::make(self.change, tree, &self.branch.parents(&self.change.base), message)
    }

    fn head(&self) -> &Commit {
        self.branch.start(&self.change.base)
    }
}

fn joined(paths: &[Utf8PathBuf]) -> String {
    paths.iter().map(|path| path.as_str()).collect::<Vec<_>>().join(", ")
}
