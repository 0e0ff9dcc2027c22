//! The tests that a task has to pass: its own, and as many of the others as are quick to run.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use crate::config::{Check, Quick};
use crate::evidence::TestSandbox;
use crate::finding::Finding;
use crate::gates;
use crate::git::Oid;
use crate::openspec::tasks::Task;
use crate::projects::ProjectCheck;
use crate::runners::{Outcome, Selection, Status, TestName, TestRun};
use crate::state::wording::quote;
use crate::support::{console, text};
use crate::syntax::{self, Kind};

const MAX_OUTPUT: usize = 8000;
/// The longest that a whole suite may take, to run after each task.
const QUICK_SUITE: Duration = Duration::from_secs(60);

pub struct TaskTests<'a> {
    pub sandbox: &'a mut TestSandbox,
    pub task: &'a Task,
    /// The tests of later tasks, which may fail until then.
    pub later_tests: Vec<String>,
    /// The policy's `test.quick`.
    pub quick: Option<&'a Quick>,
    /// Whether an earlier task has found the whole suite too slow to run.
    pub is_suite_slow: &'a mut bool,
}

impl TaskTests<'_> {
    /// Runs the tests that the task names.
    pub fn run_named(&mut self, tree: &Oid) -> Result<Arc<TestRun>> {
        self.sandbox.test(tree, &self.named())
    }

    /// The same tests, to be run in another sandbox.
    pub fn in_sandbox<'s>(&'s mut self, sandbox: &'s mut TestSandbox) -> TaskTests<'s> {
        let later_tests = self.later_tests.clone();
        TaskTests { sandbox, later_tests, is_suite_slow: self.is_suite_slow, ..*self }
    }

    /// Whether the whole suite is to run on `tree`, as far as its time on the base tells.
    pub fn runs_whole_suite(&mut self, tree: &Oid) -> Result<bool> {
        if self.quick.is_some() || *self.is_suite_slow {
            return Ok(false);
        }
        self.sandbox.focus(tree, &self.task.tests)?;
        Ok(self.sandbox.baseline()?.run.elapsed <= QUICK_SUITE)
    }

    /// The task's tests, and the base's in the projects that `tree` affects.
    pub fn all_names(&mut self, tree: &Oid) -> Result<Vec<String>> {
        self.sandbox.focus(tree, &self.task.tests)?;
        let baseline = self.sandbox.baseline()?;
        Ok(baseline.run.results.keys().chain(&self.task.tests).cloned().collect())
    }

    /// What keeps `tree` from finishing the task, in words for the author. `None` if nothing does.
    pub fn faults(&mut self, tree: &Oid) -> Result<Option<String>> {
        // The whole suite comes first, so that its results serve for the named tests too.
        let has_run_all = self.quick.is_none() && self.run_all_if_quick(tree)?;
        let has_own = !self.task.tests.is_empty();
        if has_own {
            let run = self.run_named(tree)?;
            let has_passed = |name: &String| run.outcome_of(name) == Outcome::Passed;
            if !self.task.tests.iter().all(has_passed) {
                return Ok(Some(format!("The task's tests must pass.\n{}", self.describe(&run))));
            }
        }
        let mut findings = Vec::new();
        if has_run_all {
            findings = self.regressions(tree, &Selection::All)?;
        } else if has_own {
            // A runner may have run their neighbours too.
            findings = self.regressions(tree, &self.named())?;
        }
        if !has_run_all && findings.is_empty() {
            findings = self.quick_findings(tree)?;
        }
        Ok((!findings.is_empty()).then(|| quote::findings(&findings)))
    }

    /// What each named test did in `run`, and the end of what the runner printed.
    pub fn describe(&self, run: &TestRun) -> String {
        let mut description = String::new();
        for name in &self.task.tests {
            description += &format!("{name} {}\n", run.outcome_of(name));
        }
        if run.status == Status::TimedOut {
            description += "The run timed out.\n";
        }
        format!("{description}\n{}", text::tail(&run.output, MAX_OUTPUT))
    }

    /// Whether `name` lies in a file of the product that can have doctests. Those of a function that
    /// does not exist yet can only be written with it.
    pub fn may_be_doctest_of_new_code(&self, name: &str) -> bool {
        let TestName { place, title } = TestName::parse(name);
        let is_product =
            |path: &Utf8Path| self.sandbox.projects.classifier().kind(path) == Kind::Production;
        let is_test_function = title.split("::").any(|part| part.starts_with("test"));
        place
            .is_some_and(|it| is_product(it.as_ref()) && syntax::may_hold_doc_examples(it.as_ref()))
            && !is_test_function
    }

    pub fn say(&self, what: &str) {
        console::progress(format_args!("apply: task {}: {what}", self.task.number));
    }

    fn named(&self) -> Selection {
        Selection::Named(self.task.tests.clone())
    }

    /// Runs the whole suite in place of `test.quick`, and says whether it ended in time.
    fn run_all_if_quick(&mut self, tree: &Oid) -> Result<bool> {
        if *self.is_suite_slow {
            return Ok(false);
        }
        let runs_all = self.runs_whole_suite(tree)?;
        if runs_all && !self.sandbox.has_tested(tree) {
            self.say("running the whole suite");
        }
        let is_quick = runs_all
            && self.sandbox.test_within(tree, &Selection::All, QUICK_SUITE)?.status
                != Status::TimedOut;
        if !is_quick {
            *self.is_suite_slow = true;
            self.say(
                "the whole suite is slow, so it waits for verify; `test.quick` can name a part",
            );
        }
        Ok(is_quick)
    }

    fn quick_findings(&mut self, tree: &Oid) -> Result<Vec<Finding>> {
        match self.quick {
            None => Ok(Vec::new()),
            Some(Quick::Command(command)) => {
                let check = Check { name: "test.quick".into(), command: command.clone() };
                let check = ProjectCheck::of_policy(&check, "".as_ref());
                let finding = gates::judge_check(self.sandbox, &check, tree)?;
                Ok(Vec::from_iter(finding.filter(Finding::is_error)))
            }
            Some(Quick::Tests(entries)) => {
                self.sandbox.focus(tree, &self.task.tests)?;
                let projects = &self.sandbox.scope.projects;
                match projects.select(self.sandbox.repo(), tree, entries)? {
                    Some(selection) => self.regressions(tree, &selection),
                    None => Ok(Vec::new()),
                }
            }
        }
    }

    /// What fails on `tree`, and not on the base.
    fn regressions(&mut self, tree: &Oid, selection: &Selection) -> Result<Vec<Finding>> {
        let timeout = self.sandbox.timeout;
        let run = self.sandbox.test_within(tree, selection, timeout)?;
        if run.status == Status::Ran && run.broken().next().is_none() {
            return Ok(Vec::new());
        }
        let before = self.sandbox.baseline_against(&run)?.run;
        let mut due_now = TestRun::clone(&run);
        for id in self.later_tests.iter().flat_map(|name| run.ids_of(name)) {
            if !before.has_passed(id) {
                due_now.results.remove(id);
            }
        }
        let findings = gates::regressions(&before, &due_now);
        let only_old_tests_fail = due_now.broken().all(|id| before.results.contains_key(id));
        if findings.is_empty() || !only_old_tests_fail {
            return Ok(findings);
        }
        // They may be flaky, and then no edit could fix them.
        let suspects = Vec::from_iter(due_now.broken().filter(|id| before.has_passed(id)));
        if !suspects.is_empty() && self.sandbox.keep_failing(tree, &suspects, 1)? {
            return Ok(findings);
        }
        let again = self.sandbox.test_afresh(tree, selection, timeout)?;
        due_now.forgive(&again);
        Ok(gates::regressions(&before, &due_now))
    }
}
