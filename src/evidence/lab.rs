//! A sandbox that runs the tests of any tree, and remembers each run.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8PathBuf;

use super::baseline;
use crate::config::Settings;
use crate::git::{Commit, Oid, Repo};
use crate::projects::{Launch, Listing, Projects, Scope};
use crate::runners::{Finished, Outcome, Selection, Status, TestRun};
use crate::sandbox::{End, Launcher, Program, Ran, Sandbox, SpecLock};
use crate::support::timings::{self, Phase};

pub struct Lab {
    /// As the base branch has them.
    pub projects: Projects,
    /// The projects that run. It stays the same for the trees that are to be compared.
    pub scope: Scope,
    /// The tree that a change starts from.
    pub fork: Oid,
    /// What git in the sandbox shows as HEAD.
    pub head: Commit,
    pub timeout: Duration,
    pub(super) known_failures: Vec<String>,
    /// By cache key.
    pub(super) baselines: HashMap<String, baseline::Part>,
    launcher: Launcher,
    /// The commit that setup ran on.
    base: Commit,
    sandbox: Sandbox,
    /// Whether no agent, and no code but the fork's, has run in `sandbox`.
    is_pristine: bool,
    /// The launcher's digest of the sandbox, once it has been asked for.
    environment: Option<Option<String>>,
    /// By tree, the projects that one start of a runner covered, and tests.
    runs: HashMap<(Oid, Vec<Utf8PathBuf>, Selection), Arc<TestRun>>,
}

impl Lab {
    /// `base` is a commit of the base branch: its setup is trusted.
    pub fn start(
        launcher: &Launcher,
        settings: &Settings,
        projects: Projects,
        base: &Commit,
        lock: Option<&SpecLock>,
    ) -> Result<Lab> {
        Ok(Lab {
            sandbox: launcher.start_and_set_up(base, lock)?,
            scope: Scope::new(projects.clone()),
            projects,
            fork: base.tree.clone(),
            head: base.clone(),
            timeout: settings.test.timeout.into(),
            known_failures: settings.test.known_failures.clone(),
            baselines: HashMap::new(),
            launcher: launcher.clone(),
            base: base.clone(),
            is_pristine: true,
            environment: None,
            runs: HashMap::new(),
        })
    }

    /// The lab's own sandbox, for an agent to work in.
    pub fn admit_agent(&mut self) -> &mut Sandbox {
        self.is_pristine = false;
        &mut self.sandbox
    }

    pub fn repo(&self) -> &Repo {
        self.sandbox.base().0
    }

    pub fn is_isolated(&self) -> bool {
        self.sandbox.layout.is_container()
    }

    pub fn environment(&mut self) -> Result<Option<String>> {
        if self.environment.is_none() {
            self.environment = Some(self.launcher.environment(&self.base)?);
        }
        Ok(self.environment.clone().flatten())
    }

    /// Does `work`, which runs only the fork's code, in a sandbox that nothing else has entered.
    pub fn on_pristine<T>(&mut self, work: impl FnOnce(&mut Lab) -> Result<T>) -> Result<T> {
        if self.is_pristine {
            return work(self);
        }
        let fresh = self.launcher.start_and_set_up(&self.base, None)?;
        let own = std::mem::replace(&mut self.sandbox, fresh);
        let head = std::mem::replace(&mut self.head, self.base.clone());
        let result = work(self);
        self.sandbox = own;
        self.head = head;
        result
    }

    /// Does `work` under the limits that keep a mutant from the user's files.
    pub fn confined<T>(&mut self, work: impl FnOnce(&mut Lab) -> T) -> T {
        self.sandbox.is_confined = true;
        let result = work(self);
        self.sandbox.is_confined = false;
        result
    }

    /// Runs shell text on the files of `tree` alone.
    pub fn run_script(&mut self, tree: &Oid, script: &str) -> Result<Ran> {
        self.checkout(tree)?;
        let _timer = timings::start(Phase::Tests);
        self.sandbox.run(Program::shell(script, self.timeout))
    }

    /// With all that setup builds from it.
    fn checkout(&mut self, tree: &Oid) -> Result<()> {
        self.is_pristine &= *tree == self.fork;
        self.sandbox.checkout_exactly(&self.head, tree)?;
        self.sandbox.follow_manifests()
    }

    /// From now on, the projects run that `tree` affects or that hold one of `names`.
    pub fn focus(&mut self, tree: &Oid, names: &[String]) -> Result<()> {
        self.scope = Scope::of_change(&self.projects, self.repo(), &self.fork, tree)?;
        self.scope.add_holders(names);
        Ok(())
    }

    /// Takes in every project if one of `names` may be in those that `run` left out.
    pub fn widen_for(&mut self, run: &TestRun, names: &[String]) -> bool {
        let is_missed = |name: &&String| run.outcome_of(name) == Outcome::Missing;
        let missed = names.iter().filter(|name| self.scope.may_miss(name)).find(is_missed);
        missed.inspect(|name| self.scope.widen(&format!("it may hold {name}"))).is_some()
    }

    /// Focuses on `tree`, and tests it.
    pub fn test(&mut self, tree: &Oid, selection: &Selection) -> Result<Arc<TestRun>> {
        let names = if let Selection::Named(names) = selection { &names[..] } else { &[] };
        self.focus(tree, names)?;
        let run = self.test_within(tree, selection, self.timeout)?;
        match self.widen_for(&run, names) {
            true => self.test_within(tree, selection, self.timeout),
            false => Ok(run),
        }
    }

    /// In the present scope. The same tests never run twice on the same tree. A short `timeout`
    /// is for a tree that may well hang, such as new tests on old code.
    pub fn test_within(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Arc<TestRun>> {
        self.in_each_project(tree, selection, |lab, launch| {
            let key = |selection| (tree.clone(), launch.projects.clone(), selection);
            let whole = lab.runs.get(&key(Selection::All)).filter(|run| run.status == Status::Ran);
            if let Some(run) = lab.runs.get(&key(launch.selection.clone())).or(whole) {
                return Ok(run.clone());
            }
            let run = lab.launch(tree, launch, timeout.min(lab.timeout))?;
            lab.runs.insert(key(launch.selection.clone()), run.clone());
            Ok(run)
        })
    }

    pub fn has_tested(&self, tree: &Oid) -> bool {
        let tested = self.runs.keys().filter(|key| key.0 == *tree && key.2 == Selection::All);
        let tested: Vec<&Utf8PathBuf> = tested.flat_map(|key| &key.1).collect();
        self.scope.iter().all(|project| tested.contains(&&project.path))
    }

    /// Runs them whether or not they ran before, as telling a flaky test needs.
    pub fn test_afresh(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Arc<TestRun>> {
        self.in_each_project(tree, selection, |lab, launch| lab.launch(tree, launch, timeout))
    }

    fn in_each_project(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        run: impl Fn(&mut Lab, &Launch) -> Result<Arc<TestRun>>,
    ) -> Result<Arc<TestRun>> {
        let listing = || Listing::of_tree(self.repo(), tree);
        let mut parts = Vec::new();
        for launch in self.scope.launches(selection, listing)? {
            parts.push((launch.folder.clone(), run(self, &launch)?));
        }
        Ok(self.join(parts))
    }

    pub fn join(&self, parts: Vec<(Utf8PathBuf, Arc<TestRun>)>) -> Arc<TestRun> {
        TestRun::joined(parts, &self.sandbox.layout.workspace())
    }

    pub fn launch(
        &mut self,
        tree: &Oid,
        launch: &Launch,
        timeout: Duration,
    ) -> Result<Arc<TestRun>> {
        self.checkout(tree)?;
        let scratch = self.sandbox.layout.scratch();
        let workspace = self.sandbox.layout.workspace();
        let mut last = None;
        for invocation in launch.invocations(&scratch) {
            // A report that was there before could be the author's own work.
            self.sandbox.take(&invocation.reports)?;
            self.sandbox.renew_services()?;
            let started = Instant::now();
            let timer = timings::start(Phase::Tests);
            let program =
                Program { argv: invocation.argv, env: invocation.env, timeout, merge_stderr: true };
            let ran = self.sandbox.run(program)?;
            drop(timer);
            let (code, output) = match &ran.end {
                End::Code(code) => (Some(*code), &ran.output),
                End::NotStarted(reason) => (Some(127), reason),
                End::Killed | End::TimedOut => (None, &ran.output),
            };
            let timed_out = ran.end == End::TimedOut;
            let reports = &self.sandbox.take(&invocation.reports)?;
            let mut run =
                launch.parse(Finished { code, timed_out, output, reports, workspace: &workspace });
            run.elapsed = started.elapsed();
            if self.sandbox.setup_failure().is_some_and(|failure| failure.is_of_sources) {
                run.results.clear();
                run.status = Status::DidNotBuild;
            }
            if was_killed(&ran.end, output) {
                run.remark(&format!("A process {}.", End::Killed));
            } else if timed_out && timeout == self.timeout {
                run.remark(&format!("`test.timeout` allows {} seconds.", timeout.as_secs()));
            }
            if last.insert(run).status != Status::CouldNotStart {
                break;
            }
        }
        Ok(Arc::new(last.expect("every runner has an invocation")))
    }
}

/// The kernel picks the largest process, which is often the runner's child. Then only what cargo,
/// go, node or Maven says about it tells.
fn was_killed(end: &End, output: &str) -> bool {
    let signs = ["SIGKILL", "signal: killed", "Exit Code: 137", "exit value 137"];
    match end {
        End::Killed | End::Code(137) => true,
        End::Code(1..) => signs.iter().any(|sign| output.contains(sign)),
        _ => false,
    }
}
