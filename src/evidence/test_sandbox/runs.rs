//! A sandbox that runs the tests of any tree, and remembers each run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::config::Settings;
use crate::ecosystems;
use crate::evidence::baseline::RunnerBaseline;
use crate::git::{Commit, Oid, Repo};
use crate::projects::{Launch, Listing, Projects, Scope};
use crate::runners::{Finished, Outcome, Selection, Status, TestRun};
use crate::sandbox::{End, Launcher, Program, Ran, Sandbox, SpecLock};
use crate::support::paths::Portable;
use crate::support::timings::{self, Phase};
use crate::support::{counts, run_log, text};

/// How much of the end of each run's output goes into the log.
const MAX_LOGGED_OUTPUT: usize = 16_000;
/// More results than these are not asked for again by name.
const MAX_NAMED: usize = 100;

pub struct TestSandbox {
    /// The projects, as the base branch has them.
    pub projects: Projects,
    /// The projects that run. It stays the same for the trees that are to be compared.
    pub scope: Scope,
    /// The tree that a change starts from.
    pub fork: Oid,
    /// What git in the sandbox shows as HEAD.
    pub head: Commit,
    pub timeout: Duration,
    pub(super) known_failures: Vec<String>,
    /// The baselines that it has made or read, by their keys in the cache.
    pub(super) baselines: HashMap<String, RunnerBaseline>,
    /// The cached results that have been seen again, each as its fork and its id.
    pub(super) confirmed: HashSet<(Oid, String)>,
    /// A fork, and that tree without its specs.
    pub(super) code_of_fork: Option<(Oid, Oid)>,
    pub(super) launcher: Launcher,
    /// The commit that setup ran on.
    base: Commit,
    lock: Option<SpecLock>,
    sandbox: Sandbox,
    /// Whether no agent, and no code but the fork's, has run in `sandbox`.
    is_pristine: bool,
    /// The launcher's digest of the sandbox, once it has been asked for.
    environment: Option<Option<String>>,
    runs: HashMap<RunKey, Arc<TestRun>>,
}

/// What one start of a runner tested.
#[derive(PartialEq, Eq, Hash)]
struct RunKey {
    tree: Oid,
    projects: Vec<Utf8PathBuf>,
    selection: Selection,
}

impl TestSandbox {
    /// Starts a sandbox and sets it up. `base` is a commit of the base branch: its setup is trusted.
    pub fn start(
        launcher: &Launcher,
        settings: &Settings,
        projects: Projects,
        base: &Commit,
        lock: Option<&SpecLock>,
    ) -> Result<TestSandbox> {
        let mut launcher = launcher.clone();
        // Each such project is set up once it comes into scope.
        launcher.projects = projects.are_installed_apart().then(BTreeSet::new);
        Ok(TestSandbox {
            sandbox: launcher.start_and_set_up(base, lock)?,
            lock: lock.cloned(),
            scope: Scope::new(projects.clone()),
            projects,
            fork: base.tree.clone(),
            head: base.clone(),
            timeout: settings.test.timeout.into(),
            known_failures: settings.test.known_failures.clone(),
            baselines: HashMap::new(),
            confirmed: HashSet::new(),
            code_of_fork: None,
            launcher,
            base: base.clone(),
            is_pristine: true,
            environment: None,
            runs: HashMap::new(),
        })
    }

    /// The sandbox itself, for an agent to work in. No baseline is made in it afterwards.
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

    /// Installs what the projects in scope need, unless that is there.
    fn set_up_scope(&mut self) -> Result<()> {
        let Some(installed) = &mut self.launcher.projects else { return Ok(()) };
        let needed = self.scope.to_set_up();
        if needed.is_subset(installed) {
            return Ok(());
        }
        installed.extend(needed);
        let installed = installed.clone();
        self.environment = None;
        // Only the base's own setup may reach new hosts, so it runs first in any case.
        let fresh = self.launcher.start_and_set_up(&self.base, self.lock.as_ref())?;
        if self.is_pristine {
            self.sandbox = fresh;
        } else {
            self.sandbox.set_up_for(installed);
        }
        Ok(())
    }

    pub(super) fn environment(&mut self) -> Result<Option<String>> {
        self.set_up_scope()?;
        if self.environment.is_none() {
            self.environment = Some(self.launcher.environment(&self.base)?);
        }
        Ok(self.environment.clone().flatten())
    }

    /// Does `work`, which runs only the fork's code, in a sandbox that nothing else has entered.
    pub fn on_pristine<T>(
        &mut self,
        work: impl FnOnce(&mut TestSandbox) -> Result<T>,
    ) -> Result<T> {
        self.set_up_scope()?;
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
    pub fn confined<T>(&mut self, work: impl FnOnce(&mut TestSandbox) -> T) -> T {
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

    /// The first few of the committed files that the last run on the base has changed.
    pub fn rewritten_files(&mut self) -> Result<Vec<String>> {
        const MAX_FILES: usize = 5;
        let listing = Program::shell("git diff --name-only -z 2>/dev/null", self.timeout);
        let listed = self.sandbox.run(listing)?.output;
        Ok(listed.split_terminator('\0').take(MAX_FILES).map(String::from).collect())
    }

    /// Puts `tree` in the workspace, with all that setup builds from it.
    fn checkout(&mut self, tree: &Oid) -> Result<()> {
        self.set_up_scope()?;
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
        if self.widen_for(&run, names) {
            return self.test_within(tree, selection, self.timeout);
        }
        Ok(run)
    }

    /// Tests `tree` in the present scope. The same tests never run twice on the same tree. A short
    /// `timeout` is for a tree that may well hang, such as new tests on old code.
    pub fn test_within(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Arc<TestRun>> {
        self.in_each_project(tree, selection, |sandbox, launch| {
            let key = |selection| RunKey {
                tree: tree.clone(),
                projects: launch.projects.clone(),
                selection,
            };
            let whole =
                sandbox.runs.get(&key(Selection::All)).filter(|run| run.status == Status::Ran);
            if let Some(run) = sandbox.runs.get(&key(launch.selection.clone())).or(whole) {
                return Ok(run.clone());
            }
            let run = sandbox.launch(tree, launch, timeout.min(sandbox.timeout))?;
            sandbox.runs.insert(key(launch.selection.clone()), run.clone());
            Ok(run)
        })
    }

    pub fn has_tested(&self, tree: &Oid) -> bool {
        let tested =
            self.runs.keys().filter(|key| key.tree == *tree && key.selection == Selection::All);
        let tested: Vec<&Utf8PathBuf> = tested.flat_map(|key| &key.projects).collect();
        self.scope.iter().all(|project| tested.contains(&&project.path))
    }

    /// Runs the tests whether or not they ran before, as telling a flaky test needs.
    pub fn test_afresh(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Arc<TestRun>> {
        self.in_each_project(tree, selection, |sandbox, launch| {
            sandbox.launch(tree, launch, timeout)
        })
    }

    /// Whether the tests with these `ids` fail on `tree` so many `times` more, when they run alone.
    pub fn keep_failing(&mut self, tree: &Oid, ids: &[&str], times: usize) -> Result<bool> {
        let Some(selection) = self.selection_of(ids) else { return Ok(false) };
        for _ in 0..times {
            let again = self.test_afresh(tree, &selection, self.timeout)?;
            if !ids.iter().all(|id| again.results.get(*id) == Some(&Outcome::Failed)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The tests with these results. `None` if running them alone is not possible, or no quicker.
    pub(super) fn selection_of(&self, ids: &[&str]) -> Option<Selection> {
        let is_a_test = |id: &&str| id.contains("::") && !id.ends_with(ecosystems::ABNORMAL_END);
        let mut runners = self.scope.iter().filter_map(|project| project.runner.as_ref());
        let is_possible = ids.len() <= MAX_NAMED
            && ids.iter().all(is_a_test)
            && runners.all(|runner| runner.can_select());
        is_possible.then(|| Selection::Named(ids.iter().map(ToString::to_string).collect()))
    }

    /// Where a probe leaves its marker, which is a folder with a number for a name.
    pub fn markers_folder(&self) -> Utf8PathBuf {
        self.sandbox.layout.scratch().slash("reached")
    }

    /// Tests a tree that has probes, and gives the numbers of the markers that they left.
    pub fn test_with_probes(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<(Arc<TestRun>, Vec<usize>)> {
        let run = self.test_afresh(tree, selection, timeout)?;
        let folder = text::shell_quoted(self.markers_folder().as_str());
        let listed =
            self.sandbox.run(Program::shell(&format!("ls {folder} && rm -r {folder}"), timeout))?;
        Ok((run, listed.output.lines().filter_map(|name| name.trim().parse().ok()).collect()))
    }

    fn in_each_project(
        &mut self,
        tree: &Oid,
        selection: &Selection,
        run: impl Fn(&mut TestSandbox, &Launch) -> Result<Arc<TestRun>>,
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

    /// Starts one runner on `tree`, in the first of its ways that works.
    pub(super) fn launch(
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
            let failed_preparation = self.prepare(launch)?;
            let is_prepared = failed_preparation.is_none();
            let ran = failed_preparation.map_or_else(|| self.sandbox.run(program), Ok)?;
            drop(timer);
            let code = match ran.end {
                End::Code(code) => Some(code),
                End::NotStarted(_) => Some(127),
                End::Killed | End::TimedOut => None,
            };
            let output = if let End::NotStarted(reason) = &ran.end { reason } else { &ran.output };
            let shown = text::tail(output, MAX_LOGGED_OUTPUT);
            run_log::add(&format!(
                "=== `{}` on the tree {} {}\n{shown}",
                launch.runner,
                tree.short(),
                ran.end
            ));
            let timed_out = ran.end == End::TimedOut;
            let reports = &self.sandbox.take(&invocation.reports)?;
            let mut run =
                launch.parse(Finished { code, timed_out, output, reports, workspace: &workspace });
            run.elapsed = started.elapsed();
            let is_unbuilt = self.sandbox.setup_failure().map(|failure| failure.is_of_sources);
            if is_unbuilt.unwrap_or(!is_prepared) {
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
        let run = last.expect("every runner has an invocation");
        counts::update(|counts| {
            match launch.selection {
                Selection::All => counts.suite_runs += 1,
                Selection::Named(_) => counts.named_runs += 1,
            }
            counts.test_results += run.results.len();
        });
        Ok(Arc::new(run))
    }

    /// Runs what comes before the tests, such as migrations. Gives the first command that fails.
    fn prepare(&mut self, launch: &Launch) -> Result<Option<Ran>> {
        for command in &launch.preparation {
            let Ran { end, output } = self.sandbox.run(Program::shell(command, self.timeout))?;
            if end != End::Code(0) {
                let output = format!("{output}\n`{command}`, which prepares the tests, {end}.");
                return Ok(Some(Ran { end, output }));
            }
        }
        Ok(None)
    }
}

/// Whether the kernel killed a process. It picks the largest, which is often the runner's child,
/// and then only what the runner says about it tells.
fn was_killed(end: &End, output: &str) -> bool {
    let mut signs = ecosystems::ALL.iter().flat_map(|it| it.failure_patterns().killed);
    match end {
        End::Killed | End::Code(137) => true,
        End::Code(1..) => signs.any(|sign| output.contains(sign)),
        _ => false,
    }
}
