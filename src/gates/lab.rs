//! A sandbox that runs the tests of any tree, and remembers each run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::config::Settings;
use crate::git::{Commit, Oid};
use crate::paths::Portable;
use crate::projects::{Launch, Listing, Projects, Scope};
use crate::runners::{Finished, Outcome, Selection, Status, TestRun};
use crate::sandbox::{End, Launcher, Program, Sandbox, SpecLock};
use crate::timings::{self, Phase};

pub struct Lab {
    pub sandbox: Sandbox,
    /// As the base branch has them.
    pub projects: Projects,
    /// The projects that run. It stays the same for the trees that are to be compared.
    pub scope: Scope,
    /// The tree that a change starts from.
    pub fork: Oid,
    /// What git in the sandbox shows as HEAD.
    pub head: Commit,
    pub timeout: Duration,
    /// By tree, the projects that one start of a runner covered, and tests.
    runs: HashMap<(Oid, Vec<Utf8PathBuf>, Selection), Arc<TestRun>>,
    /// Globs of compiled files that could be taken for those of another tree.
    stale: BTreeSet<String>,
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
            runs: HashMap::new(),
            stale: BTreeSet::new(),
        })
    }

    /// From now on, the projects run that `tree` affects or that hold one of `names`.
    pub fn focus(&mut self, tree: &Oid, names: &[String]) -> Result<()> {
        self.scope = Scope::of_change(&self.projects, self.sandbox.base().0, &self.fork, tree)?;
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
        let tested: BTreeSet<&Utf8PathBuf> = tested.flat_map(|key| &key.1).collect();
        self.scope.iter().all(|project| tested.contains(&project.path))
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
        let listing = || Listing::of_tree(self.sandbox.base().0, tree);
        let mut parts = Vec::new();
        for launch in self.scope.launches(selection, listing)? {
            parts.push((launch.folder.clone(), run(self, &launch)?));
        }
        Ok(TestRun::joined(parts, &self.sandbox.layout.workspace()))
    }

    fn launch(&mut self, tree: &Oid, launch: &Launch, timeout: Duration) -> Result<Arc<TestRun>> {
        self.sandbox.checkout(&self.head, tree)?;
        let (scratch, workspace) = (self.sandbox.layout.scratch(), self.sandbox.layout.workspace());
        let mut last = None;
        for invocation in launch.invocations(&scratch) {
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
            let mut run =
                launch.parse(Finished { code, timed_out, output, reports, workspace: &workspace });
            run.elapsed = started.elapsed();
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

    /// Python trusts bytecode whose source has the same size and second, and setup may have
    /// written some. Call this for each file that differs between the trees to be tested.
    pub fn expect_change_of(&mut self, path: &Utf8Path) {
        if let (Some("py"), Some(module)) = (path.extension(), path.file_stem()) {
            let cache = path.sibling("__pycache__").slash(module);
            self.stale.insert(format!("{}.*.pyc", globset::escape(cache.as_str())));
        }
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
