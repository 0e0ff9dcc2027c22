//! Starts sandboxes for one repository: finds the image, runs or reuses setup, sends the code.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use super::attachments::Attachments;
use super::gateway::{Egress, Gateway, Trust};
use super::image::{Image, Tool};
use super::link::{Link, Remains};
use super::mirrors::Mirrors;
use super::protocol::Request;
use super::services::Services;
use super::setup::{Project, Recipe, cache};
use super::surroundings::{self, Surroundings};
use super::{
    End, Isolation, Layout, Program, Ran, Sandbox, SpecLock, docker, guest, guest_binary, local,
};
use crate::config::{Network, Settings};
use crate::git::{Commit, Origin, Repo};
use crate::timings::{self, Phase};
use crate::{console, error, text};

const PROBE_PATIENCE: Duration = Duration::from_secs(60);

pub struct Launcher {
    repo: Repo,
    pub isolation: Isolation,
    settings: Settings,
    origin: Origin,
    base: Option<Commit>,
    agents: Vec<Tool>,
    egress: Arc<Egress>,
    site: Mutex<Option<Arc<Site>>>,
    sweep: OnceLock<JoinHandle<Result<()>>>,
}

/// What the base branch decides about every sandbox.
pub(super) struct Site {
    pub repo: Repo,
    pub base: Commit,
    settings: Settings,
    /// `None` without a container.
    image: Option<Image>,
    pub recipe: Recipe,
    pub attachments: Option<Attachments>,
}

impl Launcher {
    pub fn new(repo: &Repo, isolation: Isolation, settings: &Settings) -> Launcher {
        let isolation = match isolation {
            Isolation::AsNeeded if settings.services.is_empty() && guest::check_host().is_ok() => {
                Isolation::None
            }
            Isolation::AsNeeded => Isolation::Container,
            chosen => chosen,
        };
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
            egress: Arc::new(Egress::new(named, &settings.registries)),
            site: Mutex::default(),
            sweep: OnceLock::new(),
        }
    }

    /// For sandboxes that agents work in. Without this, the first commit that a sandbox is
    /// started on stands for the base branch.
    pub fn for_agents(mut self, programs: Vec<Tool>, origin: &Origin, base: &Commit) -> Launcher {
        (self.agents, self.origin, self.base) = (programs, origin.clone(), Some(base.clone()));
        self
    }

    /// A sandbox that holds `commit`, for reading and writing files.
    pub fn start(&self, commit: &Commit, lock: Option<&SpecLock>) -> Result<Sandbox> {
        self.site(commit)?.start(None, commit, lock, self.gateway())
    }

    /// A sandbox for `commit` that has no files yet, for a caller who is still making them.
    pub fn start_empty(&self, commit: &Commit) -> Result<Sandbox> {
        self.site(commit)?.start_empty(None, None, self.gateway())
    }

    /// A sandbox in which the project builds: setup has run on `base`, which it now holds.
    pub fn start_and_set_up(&self, base: &Commit, lock: Option<&SpecLock>) -> Result<Sandbox> {
        self.egress.registries.require_tokens()?;
        let site = self.site(base)?;
        let project = Project::new(&self.repo, &base.tree)?;
        let commands = site.recipe.commands(&project)?;
        let prepared = match &site.image {
            Some(image) if !commands.is_empty() => {
                let inputs = [image.identity()?, site.recipe.inputs(&project)?];
                Some(self.prepared_image(&site, base, &commands, &inputs.join("\0"))?)
            }
            _ => None,
        };
        let mut sandbox = site.start(prepared.as_deref(), base, lock, self.gateway())?;
        match prepared {
            Some(_) => drop(sandbox.call(&Request::IgnoreUntracked, &[])?),
            None => site.set_up(&mut sandbox, &commands)?,
        }
        sandbox.installed_for = Some(base.tree.clone());
        sandbox.env.extend(self.settings.test.env.0.iter().cloned());
        sandbox.services = site.start_services(&sandbox)?;
        self.egress.before_first_block(move |egress| {
            if let Err(cause) = site.learn_indexes(prepared.as_deref(), egress) {
                console::progress(format_args!(
                    "warning: cannot find the package indexes: {cause}"
                ));
            }
        });
        Ok(sandbox)
    }

    fn prepared_image(
        &self,
        site: &Arc<Site>,
        base: &Commit,
        commands: &[String],
        inputs: &str,
    ) -> Result<String> {
        let Mirrors { variables, files, maven, .. } = Mirrors::of_user();
        let (place, network) = (self.repo.dir(), self.settings.sandbox.network);
        let tag = cache::tag_for(&format!(
            "{:?}",
            (place, network, commands, inputs, variables, files, maven, &self.settings.registries)
        ));
        if let Some(hosts) = cache::find(&tag)? {
            console::progress("setup: reusing the last one, whose inputs were the same");
            self.egress.learn(hosts);
            return Ok(tag);
        }
        let mut sandbox =
            site.start(None, base, None, Gateway::new(self.egress.clone(), Trust::Setup))?;
        site.set_up(&mut sandbox, commands)?;
        let _timer = timings::start(Phase::Setup);
        sandbox.call(&Request::RemoveCheckout, &[])?;
        let container = sandbox.link.container().expect("only a container has an image");
        cache::store(&tag, container, &self.egress.learned())?;
        Ok(tag)
    }

    fn gateway(&self) -> Gateway {
        let trust = match self.settings.sandbox.network {
            _ if self.isolation == Isolation::None => Trust::Unconfined,
            Network::Gateway => Trust::Listed,
            Network::Bridge => Trust::Open,
        };
        Gateway::new(self.egress.clone(), trust)
    }

    fn site(&self, first: &Commit) -> Result<Arc<Site>> {
        let mut site = self.site.lock().unwrap();
        if let Some(site) = &*site {
            return Ok(site.clone());
        }
        let _timer = timings::start(Phase::Sandbox);
        let (repo, settings) = (self.repo.clone(), self.settings.clone());
        let base = self.base.as_ref().unwrap_or(first).clone();
        let project = Project::new(&self.repo, &base.tree)?;
        let recipe = Recipe::new(&settings, self.isolation, &project);
        let mut image = None;
        if self.isolation == Isolation::Container {
            self.sweep.get_or_init(|| thread::spawn(docker::sweep));
            let toolchains = recipe.toolchains.clone();
            image = Some(Image::new(&settings.sandbox, (&repo, &base), &self.agents, toolchains)?);
        }
        let attachments = Attachments::new(&repo, self.origin.clone(), &base, &project)?;
        Ok(site.insert(Arc::new(Site { repo, base, settings, image, recipe, attachments })).clone())
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        // Sweeping is a courtesy, and the next run tries again.
        let _ = self.sweep.take().map(JoinHandle::join);
    }
}

impl Site {
    fn start(
        self: &Arc<Self>,
        prepared: Option<&str>,
        commit: &Commit,
        lock: Option<&SpecLock>,
        gateway: Gateway,
    ) -> Result<Sandbox> {
        // Git finds the objects while the container starts.
        let pack = self.repo.pack(commit, &commit.tree, &[])?;
        let mut sandbox = self.start_empty(prepared, lock, gateway)?;
        let _timer = timings::start(Phase::Sandbox);
        sandbox.send_checkout(commit, &commit.tree, pack)?;
        Ok(sandbox)
    }

    fn start_empty(
        self: &Arc<Self>,
        prepared: Option<&str>,
        lock: Option<&SpecLock>,
        gateway: Gateway,
    ) -> Result<Sandbox> {
        let _timer = timings::start(Phase::Sandbox);
        let gateway = Arc::new(gateway);
        let Some(image) = &self.image else { return self.start_here(gateway) };
        thread::scope(|scope| {
            scope.spawn(surroundings::pem);
            guest_binary::retrying(|| self.start_container(image, prepared, lock, gateway.clone()))
        })
    }

    fn start_container(
        self: &Arc<Self>,
        image: &Image,
        prepared: Option<&str>,
        lock: Option<&SpecLock>,
        gateway: Arc<Gateway>,
    ) -> Result<Sandbox> {
        let (settings, name) = (&self.settings.sandbox, prepared.unwrap_or(image.name()));
        let (child, container) = docker::start(name, settings, lock)?;
        let link = Link::new(child, Remains::Container(container), gateway.clone());
        let (port, missing) = link.greet(gateway.egress.loopback_hosts(), image.programs())?;
        if image.falls_short(name, &missing) {
            drop(link);
            image.add(&missing)?;
            return self.start_container(image, prepared, lock, gateway);
        }
        let mut sandbox = Sandbox::new(self.clone(), link, Layout::container(), gateway, port);
        let Surroundings { env, files } = Surroundings::of_container(
            &sandbox.layout,
            settings.network,
            port,
            &sandbox.gateway.egress.registries,
        );
        sandbox.put(&files)?;
        (sandbox.env, sandbox.locked) = (env, lock.map(SpecLock::paths).unwrap_or_default());
        Ok(sandbox)
    }

    fn start_here(self: &Arc<Self>, gateway: Arc<Gateway>) -> Result<Sandbox> {
        guest::check_host()?;
        let (child, _dir, layout) = local::start(&self.settings.registries)?;
        let link = Link::new(child, Remains::Folder { _dir }, gateway.clone());
        let (port, _) = link.greet(Vec::new(), Vec::new())?;
        let Surroundings { env, files } =
            Surroundings::of_clone(&layout, port, &gateway.egress.registries);
        let mut sandbox = Sandbox::new(self.clone(), link, layout, gateway, port);
        sandbox.put(&files)?;
        sandbox.env = env;
        Ok(sandbox)
    }

    fn start_services(&self, sandbox: &Sandbox) -> Result<Option<Services>> {
        let Settings { services, sandbox: limits, .. } = &self.settings;
        match &self.image {
            _ if services.is_empty() => Ok(None),
            Some(image) => Services::start(services, limits, image.name(), &sandbox.link).map(Some),
            None => {
                console::progress(
                    "warning: without a container no service starts, so the tests use this machine's",
                );
                Ok(None)
            }
        }
    }

    fn set_up(&self, sandbox: &mut Sandbox, commands: &[String]) -> Result<()> {
        let Some(Ran { output, .. }) = sandbox.install(commands)? else { return Ok(()) };
        let next_step = match self.recipe.is_detected() {
            true => {
                "asdlc chose that command from the project's files. Give your own in \
                 `sandbox.setup`, or `[]` for none. `sandbox.packages` adds system packages."
            }
            false => "Mend `sandbox.setup`. `sandbox.packages` adds system packages.",
        };
        let logins =
            self.image.as_ref().map(|_| Mirrors::of_user().advice(&self.settings.registries));
        Err(error::usage(
            text::tail(&output, 5000),
            next_step.to_owned() + &logins.unwrap_or_default(),
        ))
    }

    /// Lets an agent add a dependency even where setup had nothing to download.
    fn learn_indexes(self: &Arc<Self>, prepared: Option<&str>, egress: &Arc<Egress>) -> Result<()> {
        let probes = self.recipe.index_probes();
        if probes.is_empty() || self.image.is_none() {
            return Ok(());
        }
        let gateway = Gateway::new(egress.clone(), Trust::Setup);
        let mut fresh = self.start(prepared, &self.base, None, gateway)?;
        for probe in probes {
            // A probe that fails teaches nothing, and the block is then reported.
            let _: End = fresh.run(Program::shell(probe, PROBE_PATIENCE))?.end;
        }
        Ok(())
    }
}
