//! Starts a run's sandboxes and agents, each only when a stage asks for it.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use anyhow::Result;

use super::spec_sandbox::SpecSandbox;
use crate::agent::{self, Agents, Supervisor, Usage};
use crate::change::Track;
use crate::config::Settings;
use crate::evidence::TestSandbox;
use crate::git::Commit;
use crate::observe::Change;
use crate::sandbox::{Isolation, Launcher, Sandbox, SpecLock};
use crate::support::error::Unsound;
use crate::support::process;

pub struct Runtime {
    pub launcher: Launcher,
    /// The launcher for plain sandboxes, once no image could be built with the toolchains.
    without_toolchains: OnceCell<Launcher>,
    settings: Settings,
    agents: OnceCell<Agents>,
    supervisor: Option<Arc<dyn Supervisor>>,
    /// Whether the run goes on to verify once the tasks are done.
    pub will_verify: Cell<bool>,
    /// A sandbox for the gates that has made some of their runs already.
    for_gates: RefCell<Option<TestSandbox>>,
}

impl Runtime {
    pub fn new(change: &Change, isolation: Isolation) -> Runtime {
        let settings = change.settings.clone();
        let mut launcher = Launcher::new(change.repo, isolation, &settings).for_agents(
            agent::programs(&settings),
            &change.workplace.origin,
            &change.base.tip,
        );
        if change.plain_pull.as_ref().is_some_and(|plain| plain.is_from_fork) {
            launcher = launcher.for_fork();
        }
        Runtime {
            launcher,
            without_toolchains: OnceCell::new(),
            settings,
            agents: OnceCell::new(),
            supervisor: None,
            will_verify: Cell::new(false),
            for_gates: RefCell::new(None),
        }
    }

    /// The same for a run that calls no agent, and so needs none in its image.
    pub fn without_agents(self, change: &Change) -> Runtime {
        let launcher = self
            .launcher
            .for_agents(Vec::new(), &change.workplace.origin, &change.base.tip)
            .sharing_image_of(agent::programs(&self.settings));
        Runtime { launcher, ..self }
    }

    pub fn supervised_by(self, supervisor: Arc<dyn Supervisor>) -> Runtime {
        Runtime { supervisor: Some(supervisor), ..self }
    }

    /// Fails if the agents lack a key or a setting, so call it before a sandbox is started for one.
    pub fn agents(&self) -> Result<&Agents> {
        if let Some(agents) = self.agents.get() {
            return Ok(agents);
        }
        let agents = Agents::new(&self.settings)?.supervised_by(self.supervisor.clone());
        Ok(self.agents.get_or_init(|| agents))
    }

    /// Whether a budget or a signal has stopped the agents.
    pub fn is_halted(&self) -> bool {
        self.agents.get().is_some_and(Agents::is_halted)
    }

    pub fn usage(&self) -> Usage {
        self.agents.get().map(Agents::usage).unwrap_or_default()
    }

    /// A sandbox for an agent that only reads: no code of the project runs in it.
    pub(super) fn start_for_reader(
        &self,
        change: &Change,
        track: Track,
        commit: &Commit,
    ) -> Result<Sandbox> {
        let lock = if track == Track::Impl { spec_lock(change)? } else { None };
        self.start_plain(|launcher| launcher.start(commit, lock.as_ref()))
    }

    /// The sandbox for the author of a spec, who checks out `head` next. A spec is worth writing
    /// even where the project cannot be set up.
    pub fn start_for_spec(&self, change: &Change, head: &Commit) -> Result<SpecSandbox> {
        let cause = match self.launcher.start_for_spec(&change.base.tip) {
            Ok(sandbox) => return Ok(SpecSandbox::set_up(sandbox, change)),
            Err(cause) => cause,
        };
        process::check_stop()?;
        self.drop_toolchains_after(&cause);
        // If the engine is at fault, this fails too, and says so.
        let sandbox = self.start_plain(|launcher| launcher.start_empty(head))?;
        Ok(SpecSandbox::bare(sandbox, &cause))
    }

    /// Starts a sandbox in which nothing is built, and which can so do without the toolchains.
    fn start_plain(&self, start: impl Fn(&Launcher) -> Result<Sandbox>) -> Result<Sandbox> {
        if let Some(launcher) = self.without_toolchains.get() {
            return start(launcher);
        }
        start(&self.launcher).or_else(|cause| {
            self.drop_toolchains_after(&cause);
            self.without_toolchains.get().map_or(Err(cause), &start)
        })
    }

    /// If `failure` is that of an image's build, has plain sandboxes try one without toolchains.
    fn drop_toolchains_after(&self, failure: &anyhow::Error) {
        if Unsound::of(failure) == Some(Unsound::Image) {
            self.without_toolchains.get_or_init(|| self.launcher.clone().without_toolchains());
        }
    }

    /// A sandbox in which the project builds and the spec is locked, for an author.
    pub fn start_for_coder(&self, change: &Change) -> Result<Sandbox> {
        self.launcher.start_and_set_up(&change.base.tip, spec_lock(change)?.as_ref())
    }

    /// As [`Runtime::start_for_coder`], with the means to run the project's tests.
    pub fn start_for_tasks(&self, change: &Change) -> Result<TestSandbox> {
        let projects = change.projects()?;
        TestSandbox::start(
            &self.launcher,
            &self.settings,
            projects,
            &change.base.tip,
            spec_lock(change)?.as_ref(),
        )
    }

    /// A sandbox for the gates alone. No agent enters it.
    pub fn start_for_gates(&self, change: &Change, head: &Commit) -> Result<TestSandbox> {
        let fork = change.repo.merge_base(&change.base.tip.id, &head.id)?;
        match self.for_gates.take().filter(|kept| kept.head == fork) {
            Some(kept) => Ok(kept),
            None => {
                TestSandbox::start(&self.launcher, &self.settings, change.projects()?, &fork, None)
            }
        }
    }

    /// Keeps what [`Runtime::start_for_gates`] gave, for its next call.
    pub fn keep_for_gates(&self, sandbox: TestSandbox) {
        self.for_gates.replace(Some(sandbox));
    }
}

/// `None` on a plain pull request.
fn spec_lock(change: &Change) -> Result<Option<SpecLock>> {
    if change.plain_pull.is_some() {
        return Ok(None);
    }
    SpecLock::new(change.repo, &change.id, change.approved_spec()?).map(Some)
}
