//! Hands out sandboxes for one repository, and runs or reuses its setup.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use asdlc_guest::protocol::{Program, Request, RunOptions};
use camino::Utf8PathBuf;

use super::backend::{Backend, Isolation, SetupCache, StartOptions, Storage};
use super::docker::{Docker, Image, Sweep};
use super::handle::Sandbox;
use super::index_probes;
use super::install::SetupState;
use super::local::Local;
use super::required_program::Tool;
use super::session::Session;
use super::setup::{Command, ProjectTree, Recipe, Toolchains};
use super::spec_lock::SpecLock;
use super::submodules_and_lfs::Attachments;
use super::template::Template;
use crate::config::Settings;
use crate::gateway::Mirrors;
use crate::gateway::{Egress, Gateway, Trust};
use crate::git::{Commit, Origin, Repo};
use crate::support::console;
use crate::support::timings::{self, Phase};

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// The source of a run's sandboxes. A clone shares the image, the gateway's hosts and the setup.
#[derive(Clone)]
pub struct Launcher {
    repo: Repo,
    pub isolation: Isolation,
    settings: Settings,
    origin: Origin,
    base: Option<Commit>,
    agents: Vec<Tool>,
    /// The paths of the projects that setup installs. `None` for all.
    pub projects: Option<BTreeSet<Utf8PathBuf>>,
    egress: Arc<Egress>,
    /// The template, which is made for the first sandbox, since that may build an image.
    template: Arc<Mutex<Option<Arc<Template>>>>,
    sweep: Arc<Sweep>,
    /// False under a policy that no person has accepted.
    is_trusted: bool,
    has_toolchains: bool,
}

/// A setup of the base branch that the back end can cache.
struct CacheableSetup<'a> {
    template: &'a Arc<Template>,
    cache: &'a dyn SetupCache,
    key: String,
    base: &'a Commit,
    commands: &'a [Command],
}

impl Launcher {
    pub fn new(repo: &Repo, isolation: Isolation, settings: &Settings) -> Launcher {
        let mut named = settings.sandbox.allow_hosts.clone();
        if isolation == Isolation::Container {
            named.extend(Mirrors::of_user().hosts.iter().cloned().map(Into::into));
        }
        Launcher {
            repo: repo.clone(),
            isolation,
            settings: settings.clone(),
            origin: Origin::itself(repo),
            base: None,
            agents: Vec::new(),
            projects: None,
            egress: Arc::new(Egress::new(named, &settings.registries)),
            template: Arc::default(),
            sweep: Arc::default(),
            is_trusted: true,
            has_toolchains: true,
        }
    }

    /// Prepares for sandboxes that agents work in. Without this, the first commit that a sandbox
    /// is started on stands for the base branch.
    pub fn for_agents(mut self, programs: Vec<Tool>, origin: &Origin, base: &Commit) -> Launcher {
        self.agents = programs;
        self.origin = origin.clone();
        self.base = Some(base.clone());
        self
    }

    /// A launcher for a policy that an agent has proposed. Its setup gets the allowlist that agents
    /// have under this launcher's own settings, and neither reads nor fills a cache.
    pub fn for_proposal(&self, settings: &Settings) -> Launcher {
        let egress = Launcher::new(&self.repo, self.isolation, &self.settings).egress;
        egress.learn(self.egress.learned());
        Launcher {
            settings: settings.clone(),
            egress,
            template: Arc::default(),
            is_trusted: false,
            has_toolchains: true,
            ..self.clone()
        }
    }

    /// The same without the project's toolchains, for when no image can be built with them.
    pub fn without_toolchains(self) -> Launcher {
        Launcher { template: Arc::default(), has_toolchains: false, ..self }
    }

    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// The commands that set `base` up.
    pub fn setup_commands(&self, base: &Commit) -> Result<Vec<String>> {
        let project = ProjectTree::new(&self.repo, &base.tree)?;
        let commands =
            Recipe::new(&self.settings, self.isolation, &project)?.commands(&project, None)?;
        Ok(commands.into_iter().map(|command| command.text).collect())
    }

    /// A line for each host that a sandbox was refused.
    pub fn blocked_hosts(&self) -> String {
        self.egress.blocked()
    }

    /// A sandbox that holds `commit`, for reading and writing files.
    pub fn start(&self, commit: &Commit, lock: Option<&SpecLock>) -> Result<Sandbox> {
        let template = self.template(commit)?;
        let storage = match lock {
            Some(_) => Storage::Disk(lock),
            None => template.storage_for_text(commit)?,
        };
        let options = StartOptions::fresh(storage);
        let session = Session::start(&template, options, self.gateway(&template), commit)?;
        Ok(Sandbox::new(session, None))
    }

    /// A sandbox for `commit` that has no files yet, for a caller who is still making them.
    pub fn start_empty(&self, commit: &Commit) -> Result<Sandbox> {
        let template = self.template(commit)?;
        let options = StartOptions::fresh(template.storage_for_text(commit)?);
        let session = Session::start_empty(&template, options, self.gateway(&template))?;
        Ok(Sandbox::new(session, None))
    }

    /// A sandbox in which the project builds: setup has run on `base`, which it now holds.
    pub fn start_and_set_up(&self, base: &Commit, lock: Option<&SpecLock>) -> Result<Sandbox> {
        self.egress.registries.require_tokens()?;
        let template = self.template(base)?;
        let project = ProjectTree::new(&self.repo, &base.tree)?;
        let commands = &template.recipe.commands(&project, self.projects.as_ref())?;
        let mut cached_setup = None;
        let (mut session, setup) = match template.backend.setup_cache() {
            _ if !self.is_trusted => self.set_up_proposal(&template, base, commands, lock)?,
            Some(cache) if !commands.is_empty() => {
                let key = self.setup_key(&template, cache, &project, commands)?;
                cached_setup = Some(key.clone());
                let setup = CacheableSetup { template: &template, cache, key, base, commands };
                self.start_through_cache(&setup, lock)?
            }
            _ => {
                let options = StartOptions::fresh(Storage::Disk(lock));
                let mut session =
                    Session::start(&template, options, self.gateway(&template), base)?;
                let setup = SetupState::install(&mut session, &base.tree, commands)?;
                (session, setup)
            }
        };
        session.env.extend(self.settings.test.env.0.iter().cloned());
        session.instance.start_services()?;
        if self.is_trusted {
            let probes = template.recipe.index_probes();
            self.learn_indexes_when_needed(template, probes, cached_setup);
        }
        Ok(Sandbox::new(session, Some(setup.for_projects(self.projects.clone()))))
    }

    /// Runs a proposed setup under the allowlist, which only asdlc's own probes add to.
    fn set_up_proposal(
        &self,
        template: &Arc<Template>,
        base: &Commit,
        commands: &[Command],
        lock: Option<&SpecLock>,
    ) -> Result<(Session, SetupState)> {
        self.learn_indexes_when_needed(template.clone(), index_probes::all(), None);
        let set_up = || {
            let options = StartOptions::fresh(Storage::Disk(lock));
            let mut session = Session::start(template, options, self.gateway(template), base)?;
            let setup = SetupState::install(&mut session, &base.tree, commands)?;
            Ok((session, setup))
        };
        let known = self.egress.learned();
        match set_up() {
            // A package manager may have given up while its request waited for the probes.
            Err(_) if self.egress.learned() != known => set_up(),
            result => result,
        }
    }

    fn learn_indexes_when_needed(
        &self,
        template: Arc<Template>,
        probes: Vec<&'static str>,
        cached_setup: Option<String>,
    ) {
        self.egress.before_first_block(move |egress| {
            if let Err(cause) = learn_indexes(&template, &probes, cached_setup.as_deref(), egress) {
                console::progress(format_args!(
                    "warning: cannot find the package indexes: {cause}"
                ));
            }
        });
    }

    /// A digest of all but the tree that decides how tests end in a sandbox that was set up on
    /// `base`. `None` without a container, where the whole machine has a part in that.
    pub fn environment(&self, base: &Commit) -> Result<Option<String>> {
        let template = self.template(base)?;
        let Some(cache) = template.backend.setup_cache() else { return Ok(None) };
        let project = ProjectTree::new(&self.repo, &base.tree)?;
        let commands = template.recipe.commands(&project, self.projects.as_ref())?;
        cache.environment_digest(&self.setup_key(&template, cache, &project, &commands)?).map(Some)
    }

    /// The name under which the result of `commands` is cached.
    fn setup_key(
        &self,
        template: &Template,
        cache: &dyn SetupCache,
        base: &ProjectTree,
        commands: &[Command],
    ) -> Result<String> {
        let mirrors = &Mirrors::of_user().settings;
        let sources =
            (self.repo.dir(), cache.base_identity()?, commands, template.recipe.inputs(base)?);
        let network = (self.settings.sandbox.network, mirrors);
        Ok(cache.key(&format!("{:?}", (sources, network, &self.settings.registries))))
    }

    /// Starts from the cached setup, after making that if it is missing or out of date.
    fn start_through_cache(
        &self,
        setup: &CacheableSetup,
        lock: Option<&SpecLock>,
    ) -> Result<(Session, SetupState)> {
        let start = || {
            let options =
                StartOptions { cached_setup: Some(&setup.key), storage: Storage::Disk(lock) };
            let gateway = self.gateway(setup.template);
            let session = Session::start(setup.template, options, gateway, setup.base)?;
            let state = SetupState::adopt(&session, &setup.base.tree)?;
            anyhow::Ok(state.map(|state| (session, state)))
        };
        if let Some(hosts) = setup.cache.find(&setup.key)? {
            self.egress.learn(hosts);
            if let Some(started) = start()? {
                console::progress("setup: reusing the last one, whose inputs were the same");
                return Ok(started);
            }
        }
        self.fill_cache(setup)?;
        start()?.context("the image that setup made has no record of it")
    }

    /// Runs setup in a guest of its own, which no agent and no branch enters, and caches that.
    fn fill_cache(&self, setup: &CacheableSetup) -> Result<()> {
        let gateway = Gateway::new(self.egress.clone(), Trust::Setup);
        let options = StartOptions::fresh(Storage::Disk(None));
        let mut session = Session::start(setup.template, options, gateway, setup.base)?;
        let state = SetupState::install(&mut session, &setup.base.tree, setup.commands)?;
        let _timer = timings::start(Phase::Setup);
        state.record(&session)?;
        session.call(&Request::RemoveCheckout, &[])?;
        setup.cache.store(&setup.key, &*session.instance, &self.egress.learned())
    }

    fn gateway(&self, template: &Template) -> Gateway {
        Gateway::new(self.egress.clone(), template.backend.trust())
    }

    fn template(&self, first: &Commit) -> Result<Arc<Template>> {
        let mut template = self.template.lock().unwrap();
        if let Some(template) = &*template {
            return Ok(template.clone());
        }
        let _timer = timings::start(Phase::Sandbox);
        let base = self.base.as_ref().unwrap_or(first);
        let project = ProjectTree::new(&self.repo, &base.tree)?;
        let mut recipe = Recipe::new(&self.settings, self.isolation, &project)?;
        if !self.has_toolchains {
            recipe.toolchains = Toolchains::default();
        }
        let new = Template {
            backend: self.backend(&project, &recipe.toolchains)?,
            attachments: Attachments::new(&self.repo, self.origin.clone(), &project)?,
            repo: self.repo.clone(),
            base: base.clone(),
            recipe,
        };
        Ok(template.insert(Arc::new(new)).clone())
    }

    fn backend(&self, base: &ProjectTree, toolchains: &Toolchains) -> Result<Box<dyn Backend>> {
        match self.isolation {
            Isolation::None => Ok(Box::new(Local::new(&self.settings))),
            Isolation::Container => {
                self.sweep.start();
                let sandbox = &self.settings.sandbox;
                let image = Image::new(sandbox, base, &self.agents, toolchains)?;
                Ok(Box::new(Docker::new(&self.settings, image)))
            }
        }
    }
}

/// Lets the gateway see where each package manager downloads from, so that an agent can add a
/// dependency even where setup had nothing to download.
fn learn_indexes(
    template: &Arc<Template>,
    probes: &[&str],
    cached_setup: Option<&str>,
    egress: &Arc<Egress>,
) -> Result<()> {
    if probes.is_empty() || matches!(template.backend.trust(), Trust::Unconfined) {
        return Ok(());
    }
    let gateway = Gateway::new(egress.clone(), Trust::Setup);
    let options = StartOptions { cached_setup, storage: Storage::Disk(None) };
    let mut fresh = Session::start(template, options, gateway, &template.base)?;
    for probe in probes {
        // A probe that fails teaches nothing, and the block is then reported.
        fresh.capture(Program::shell(probe, PROBE_TIMEOUT), RunOptions::default())?;
    }
    Ok(())
}
