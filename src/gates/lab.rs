//! A sandbox that runs the tests of any tree, and remembers each run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8Path;

use crate::config::{POLICY_PATH, Settings};
use crate::git::{Commit, Oid, Repo};
use crate::runners::{Finished, Runner, Selection, Status, TestRun};
use crate::sandbox::{End, Launcher, Program, Sandbox, SpecLock};
use crate::timings::{self, Phase};
use crate::{console, error};

pub struct Lab {
    pub sandbox: Sandbox,
    pub runner: Runner,
    /// What git in the sandbox shows as HEAD.
    pub head: Commit,
    pub timeout: Duration,
    runs: HashMap<(Oid, Selection), Arc<TestRun>>,
    /// Globs of compiled files that could be taken for those of another tree.
    stale: BTreeSet<String>,
}

impl Lab {
    /// `base` is a commit of the base branch: its setup is trusted.
    pub fn start(
        launcher: &Launcher,
        settings: &Settings,
        runner: Runner,
        base: &Commit,
        lock: Option<&SpecLock>,
    ) -> Result<Lab> {
        let sandbox = launcher.start_and_set_up(base, lock)?;
        let timeout = settings.test.timeout.into();
        Ok(Lab {
            sandbox,
            runner,
            head: base.clone(),
            timeout,
            runs: HashMap::new(),
            stale: BTreeSet::new(),
        })
    }

    /// The same tests never run twice on the same tree.
    pub fn test(&mut self, tree: &Oid, selection: &Selection) -> Result<Arc<TestRun>> {
        self.test_within(tree, selection, self.timeout)
    }

    /// For a tree that may well hang, such as new tests on old code.
    pub fn test_within(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Arc<TestRun>> {
        let key = (tree.clone(), selection.clone());
        let whole = self.runs.get(&(tree.clone(), Selection::All));
        let whole = whole.filter(|run| run.status == Status::Ran);
        if let Some(run) = self.runs.get(&key).or(whole) {
            return Ok(run.clone());
        }
        let run = Arc::new(self.test_afresh(tree, selection, timeout.min(self.timeout))?);
        self.runs.insert(key, run.clone());
        Ok(run)
    }

    /// Runs them whether or not they ran before, as telling a flaky test needs.
    pub fn test_afresh(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<TestRun> {
        self.sandbox.checkout(&self.head, tree)?;
        let (scratch, workspace) = (self.sandbox.layout.scratch(), self.sandbox.layout.workspace());
        let mut last = None;
        for invocation in self.runner.invocations(selection, &scratch) {
            // A report that was there before could be the author's own work.
            let leftovers = invocation.reports.iter().chain(&self.stale);
            self.sandbox.take(&leftovers.cloned().collect::<Vec<_>>())?;
            self.sandbox.renew_services()?;
            let (started, timer) = (Instant::now(), timings::start(Phase::Tests));
            let program =
                Program { argv: invocation.argv, env: invocation.env, timeout, merge_stderr: true };
            let ran = self.sandbox.run(program)?;
            drop(timer);
            let (code, output) = match &ran.end {
                End::Code(code) => (Some(*code), &ran.output),
                End::NotStarted(reason) => (Some(127), reason),
                End::Killed | End::TimedOut => (None, &ran.output),
            };
            let (timed_out, reports) =
                (ran.end == End::TimedOut, &self.sandbox.take(&invocation.reports)?);
            let mut run = self.runner.parse(Finished {
                code,
                timed_out,
                output,
                reports,
                workspace: &workspace,
            });
            run.elapsed = started.elapsed();
            if last.insert(run).status != Status::CouldNotStart {
                break;
            }
        }
        Ok(last.expect("every runner has an invocation"))
    }

    /// Python trusts bytecode whose source has the same size and second, and setup may have
    /// written some. Call this for each file that differs between the trees to be tested.
    pub fn expect_change_of(&mut self, path: &Utf8Path) {
        if let (Some("py"), Some(module)) = (path.extension(), path.file_stem()) {
            let cache = path.with_file_name("__pycache__").join(module);
            self.stale.insert(format!("{}.*.pyc", globset::escape(cache.as_str())));
        }
    }

    /// The whole suite on a commit of the base branch.
    pub fn baseline(&mut self, base: &Commit) -> Result<Arc<TestRun>> {
        if !self.runs.contains_key(&(base.tree.clone(), Selection::All)) {
            console::progress(format_args!("tests: running `{}` on the base", self.runner));
        }
        self.test(&base.tree, &Selection::All)
    }
}

/// The runner that the settings name, or else the one that the base branch's files call for.
pub fn runner_for(repo: &Repo, settings: &Settings, base: &Commit) -> Result<Runner> {
    let mend = |message: String| {
        error::usage(
            message,
            format!(
                "In {POLICY_PATH} on the base branch, under [test], set `runner` to pytest, cargo, \
                 go or node, or set `command` and `junit`."
            ),
        )
    };
    let test = &settings.test;
    match (&test.command, &test.junit, &test.runner) {
        (Some(command), Some(junit), _) => {
            Ok(Runner::Command { command: command.clone(), junit: junit.to_vec() })
        }
        (Some(_), None, _) => {
            Err(mend("`test.command` gives no per-test results without `test.junit`".into()))
        }
        (None, _, Some(name)) => {
            Runner::named(name).ok_or_else(|| mend(format!("`{name}` is not a test runner")))
        }
        (None, _, None) => {
            let files = repo.files(&base.tree, &[])?;
            let paths: Vec<&Utf8Path> = files.iter().map(|(path, _)| path.as_path()).collect();
            Runner::detect(&paths, "")
                .ok_or_else(|| mend("cannot tell how this repository's tests run".into()))
        }
    }
}
