//! Starts a run's sandboxes and agents, each only when a stage asks for it.

use std::cell::OnceCell;

use anyhow::Result;

use super::spec_sandbox::SpecSandbox;
use crate::agent::{self, Agents, Usage};
use crate::change::Track;
use crate::config::Settings;
use crate::evidence::TestSandbox;
use crate::git::{Commit, FileChange};
use crate::observe::Change;
use crate::sandbox::{Isolation, JudgeSandbox, Launcher, Sandbox, SpecLock};
use crate::support::process;

pub struct Runtime {
    pub launcher: Launcher,
    settings: Settings,
    agents: OnceCell<Agents>,
}

impl Runtime {
    pub fn new(change: &Change, isolation: Isolation) -> Runtime {
        let settings = change.settings.clone();
        let launcher = Launcher::new(change.repo, isolation, &settings).for_agents(
            agent::programs(&settings),
            &change.workplace.origin,
            &change.base.tip,
        );
        Runtime { launcher, settings, agents: OnceCell::new() }
    }

    /// Fails if the agents lack a key or a setting, so call it before a sandbox is started for one.
    pub fn agents(&self) -> Result<&Agents> {
        if let Some(agents) = self.agents.get() {
            return Ok(agents);
        }
        let agents = Agents::new(&self.settings)?;
        Ok(self.agents.get_or_init(|| agents))
    }

    /// Whether a budget or a signal has stopped the agents.
    pub fn is_halted(&self) -> bool {
        self.agents.get().is_some_and(Agents::is_halted)
    }

    pub fn usage(&self) -> Usage {
        self.agents.get().map(Agents::usage).unwrap_or_default()
    }

    /// The sandbox of a reviewer or of triage, which holds `commit`. The branch's code runs only in
    /// a second one, and the files that steer an agent are the base's.
    pub fn start_for_judge(
        &self,
        change: &Change,
        track: Track,
        commit: &Commit,
    ) -> Result<JudgeSandbox> {
        self.agents()?;
        let lock = (track == Track::Impl).then(|| spec_lock(change)).transpose()?;
        let mut own = self.launcher.start(commit, lock.as_ref())?;
        let mut settings = change.repo.changes(&change.base.tip.tree, &commit.tree)?;
        settings.retain(|edit| agent::is_project_setting(&edit.path));
        if !settings.is_empty() {
            let tree = change.repo.edit(&commit.tree, settings.iter().map(FileChange::undo))?;
            own.checkout(commit, &tree)?;
        }
        JudgeSandbox::new(own, &self.launcher, commit, self.settings.test.timeout.into())
    }

    /// The sandbox for the author of a spec, who checks out `head` next. A spec is worth writing
    /// even where the project cannot be set up.
    pub fn start_for_spec(&self, change: &Change, head: &Commit) -> Result<SpecSandbox> {
        let cause = match self.launcher.start_for_spec(&change.base.tip) {
            Ok(sandbox) => return Ok(SpecSandbox::set_up(sandbox, change)),
            Err(cause) => cause,
        };
        process::check_signal()?;
        // If the engine or the image is at fault, this fails too, and says so.
        Ok(SpecSandbox::bare(self.launcher.start_empty(head)?, &cause))
    }

    /// A sandbox in which the project builds and the spec is locked, for an author.
    pub fn start_for_coder(&self, change: &Change) -> Result<Sandbox> {
        self.launcher.start_and_set_up(&change.base.tip, Some(&spec_lock(change)?))
    }

    /// As [`Runtime::start_for_coder`], with the means to run the project's tests.
    pub fn start_for_tasks(&self, change: &Change) -> Result<TestSandbox> {
        let projects = change.projects()?;
        TestSandbox::start(
            &self.launcher,
            &self.settings,
            projects,
            &change.base.tip,
            Some(&spec_lock(change)?),
        )
    }

    /// A sandbox for the gates alone. No agent enters it.
    pub fn start_for_gates(&self, change: &Change, head: &Commit) -> Result<TestSandbox> {
        let projects = change.projects()?;
        let fork = change.repo.merge_base(&change.base.tip.id, &head.id)?;
        TestSandbox::start(&self.launcher, &self.settings, projects, &fork, None)
    }
}

fn spec_lock(change: &Change) -> Result<SpecLock> {
    SpecLock::new(change.repo, &change.id, change.approved_spec()?)
}
