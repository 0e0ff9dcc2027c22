//! Hands out sandboxes for one repository, and runs or reuses its setup.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use asdlc_guest::protocol::{Program, Request, RunOptions};
use camino::Utf8PathBuf;

use super::backend::{Backend, CachedSetup, Isolation, SetupCache, StartOptions, Storage};
use super::docker::{Docker, Image, Sweep};
use super::handle::Sandbox;
use super::history::History;
use super::index_probes;
use super::install::SetupState;
use super::language_data;
use super::local::Local;
use super::required_program::Tool;
use super::session::Session;
use super::setup::{Command, ProjectTree, Recipe, Toolchains};
use super::spec_lock::SpecLock;
use super::submodules_and_lfs::Attachments;
use super::template::Template;
use crate::config::{HostPattern, Settings};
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
    /// Where the tags are, and what a partial clone lacks.
    history_origin: Origin,
    /// Whether the code to run is a fork's, which anybody may have written.
    is_for_fork: bool,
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

/// How a sandbox that is set up keeps its files.
#[derive(Clone, Copy)]
enum Files<'a> {
    /// On disk, with the base checked out.
    Base(Option<&'a SpecLock>),
    /// Not checked out yet, unless setup has to run, and in this storage if setup allows it.
    Deferred(Storage<'static>),
}

impl Launcher {
    pub fn new(repo: &Repo, isolation: Isolation, settings: &Settings) -> Launcher {
        Launcher {
            repo: repo.clone(),
            isolation,
            settings: settings.clone(),
            origin: Origin::itself(repo),
            history_origin: Origin::itself(repo),
            is_for_fork: false,
            base: None,
            agents: Vec::new(),
            projects: None,
            egress: Arc::new(Egress::new(named_hosts(settings, isolation), &settings.registries)),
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
        self.with_tags_of(origin)
    }

    /// Gives sandboxes the tags that `origin` has, in place of the repository's own.
    pub fn with_tags_of(mut self, origin: &Origin) -> Launcher {
        self.history_origin = origin.clone();
        self
    }

    /// A launcher for a policy that an agent has proposed. Its setup gets the allowlist that agents
    /// have under this launcher's own settings, and neither reads nor fills a cache.
    pub fn for_proposal(&self, settings: &Settings) -> Launcher {
        let named = named_hosts(&self.settings, self.isolation);
        let egress = Arc::new(Egress::new(named, &self.settings.registries));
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

    /// Prepares for the code of a fork. It reaches no private registry, and neither reads nor fills
    /// the cache of setups, which may hold private packages.
    pub fn for_fork(mut self) -> Launcher {
        if !self.settings.registries.is_empty() {
            console::progress("warning: this code is a fork's, so it gets no private registry");
        }
        self.is_for_fork = true;
        self.egress = Arc::new(Egress::new(named_hosts(&self.settings, self.isolation), &[]));
        self
    }

    /// Whether what runs in its sandboxes may be cached beyond this run.
    pub fn has_cache(&self) -> bool {
        self.isolation == Isolation::Container && self.is_trusted && !self.is_for_fork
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
        self.start_with_setup(base, Files::Base(lock))
    }

    /// As [`Launcher::start_and_set_up`], on the commit at which `head` left the base branch.
    pub fn start_and_set_up_for(&self, head: &Commit) -> Result<Sandbox> {
        let base = &self.template(head)?.base;
        self.start_and_set_up(&self.repo.merge_base(&base.id, &head.id)?, None)
    }

    /// As [`Launcher::start_and_set_up`], for the author of a spec, who checks out a draft first.
    pub fn start_for_spec(&self, base: &Commit) -> Result<Sandbox> {
        // Services may need the project's files, and take far longer than a checkout.
        if !self.settings.services.is_empty() {
            return self.start_and_set_up(base, None);
        }
        let storage = self.template(base)?.storage_for_text(base)?;
        self.start_with_setup(base, Files::Deferred(storage))
    }

    fn start_with_setup(&self, base: &Commit, mut files: Files) -> Result<Sandbox> {
        self.egress.registries.require_tokens()?;
        let template = self.template(base)?;
        let project = ProjectTree::new(&self.repo, &base.tree)?;
        let commands = &template.recipe.commands(&project, self.projects.as_ref())?;
        let mut cached_setup = None;
        if let Files::Deferred(storage) = &mut files
            && language_data::has_build_folder(project.files.keys())
        {
            // A build could fill the memory.
            *storage = Storage::Disk(None);
        }
        let (mut session, setup) = match (self.setup_cache(&template), files) {
            _ if !self.is_trusted => {
                let (session, setup) =
                    self.set_up_proposal(&template, base, commands, files.lock())?;
                (session, Some(setup))
            }
            (Some(cache), _) if !commands.is_empty() => {
                let key = self.setup_key(&template, cache, base, &project, commands)?;
                cached_setup = Some(key.clone());
                let setup = CacheableSetup { template: &template, cache, key, base, commands };
                let (session, setup) = self.start_through_cache(&setup, files)?;
                (session, Some(setup))
            }
            (_, Files::Deferred(storage)) if commands.is_empty() => {
                let options = StartOptions::fresh(storage);
                (Session::start_empty(&template, options, self.gateway(&template))?, None)
            }
            _ => {
                let options = StartOptions::fresh(Storage::Disk(files.lock()));
                let mut session =
                    Session::start(&template, options, self.gateway(&template), base)?;
                // The base's setup reaches what it would for the cache. No process outlives it.
                if self.is_for_fork && self.isolation == Isolation::Container {
                    session.gateway.set_trust(Trust::Setup);
                }
                let setup = SetupState::install(&mut session, &base.tree, commands)?;
                session.gateway.set_trust(template.backend.trust());
                (session, Some(setup))
            }
        };
        session.env.extend(self.settings.test.env.0.iter().cloned());
        session.instance.start_services()?;
        if self.is_trusted {
            let probes = template.recipe.index_probes();
            self.learn_indexes_when_needed(template, probes, cached_setup);
        }
        let setup = setup.map(|setup| setup.for_projects(self.projects.clone()));
        Ok(Sandbox::new(session, setup))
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
        let Some(cache) = self.setup_cache(&template) else { return Ok(None) };
        let project = ProjectTree::new(&self.repo, &base.tree)?;
        let commands = template.recipe.commands(&project, self.projects.as_ref())?;
        let key = self.setup_key(&template, cache, base, &project, &commands)?;
        cache.environment_digest(&key).map(Some)
    }

    fn setup_cache<'t>(&self, template: &'t Template) -> Option<&'t dyn SetupCache> {
        template.backend.setup_cache().filter(|_| !self.is_for_fork)
    }

    /// The name under which the result of `commands` is cached.
    fn setup_key(
        &self,
        template: &Template,
        cache: &dyn SetupCache,
        commit: &Commit,
        base: &ProjectTree,
        commands: &[Command],
    ) -> Result<String> {
        let mirrors = &Mirrors::of_user().settings;
        let sources =
            (self.repo.dir(), cache.base_identity()?, commands, template.recipe.inputs(base)?);
        let network = (self.settings.sandbox.network, mirrors);
        // An installer may take the project's version from its tags.
        let release = template.history.last_release(commit)?;
        Ok(cache.key(&format!("{:?}", (sources, network, &self.settings.registries, release))))
    }

    /// Starts from the cached setup, after making that if it is missing or out of date.
    fn start_through_cache(
        &self,
        setup: &CacheableSetup,
        files: Files,
    ) -> Result<(Session, SetupState)> {
        let start = |cached: &CachedSetup| {
            let storage = match files {
                Files::Deferred(storage) if !cached.has_files_in_workspace => storage,
                _ => Storage::Disk(files.lock()),
            };
            let options = StartOptions { cached_setup: Some(&setup.key), storage };
            let gateway = self.gateway(setup.template);
            let session = match files {
                Files::Base(_) => Session::start(setup.template, options, gateway, setup.base)?,
                Files::Deferred(_) => Session::start_empty(setup.template, options, gateway)?,
            };
            let state = SetupState::adopt(&session, &setup.base.tree)?;
            anyhow::Ok(state.map(|state| (session, state)))
        };
        if let Some(cached) = setup.cache.find(&setup.key)? {
            self.egress.learn(cached.hosts.clone());
            if let Some(started) = start(&cached)? {
                console::progress("setup: reusing the last one, whose inputs were the same");
                return Ok(started);
            }
        }
        start(&self.fill_cache(setup)?)?.context("the image that setup made has no record of it")
    }

    /// Runs setup in a guest of its own, which no agent and no branch enters, and caches that.
    fn fill_cache(&self, setup: &CacheableSetup) -> Result<CachedSetup> {
        let gateway = Gateway::new(self.egress.clone(), Trust::Setup);
        let options = StartOptions::fresh(Storage::Disk(None));
        let mut session = Session::start(setup.template, options, gateway, setup.base)?;
        let state = SetupState::install(&mut session, &setup.base.tree, setup.commands)?;
        let _timer = timings::start(Phase::Setup);
        state.record(&session)?;
        session.call(&Request::RemoveCheckout, &[])?;
        let left =
            session.capture(Program::shell("ls -A", PROBE_TIMEOUT), RunOptions::default())?;
        let has_files_in_workspace = !left.output.is_empty();
        let cached = CachedSetup { hosts: self.egress.learned(), has_files_in_workspace };
        setup.cache.store(&setup.key, &*session.instance, &cached)?;
        Ok(cached)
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
            history: History::new(&self.repo, &self.history_origin, base),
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

impl<'a> Files<'a> {
    fn lock(self) -> Option<&'a SpecLock> {
        match self {
            Files::Base(lock) => lock,
            Files::Deferred(_) => None,
        }
    }
}

/// The hosts that the settings, and the user's mirrors, open to a sandbox.
fn named_hosts(settings: &Settings, isolation: Isolation) -> Vec<HostPattern> {
    let mut named = settings.sandbox.allow_hosts.clone();
    if isolation == Isolation::Container {
        named.extend(Mirrors::of_user().hosts.iter().cloned().map(Into::into));
    }
    named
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
