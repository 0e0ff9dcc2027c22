//! Hands out sandboxes for one repository, and runs or reuses its setup.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};

use super::image::Tool;
use super::mirrors::Mirrors;
use super::protocol::Request;
use super::seed::Room;
use super::setup::{Command, Project, cache};
use super::site::Site;
use super::{Isolation, Sandbox, SpecLock, docker};
use crate::change::sha256_hex;
use crate::config::{Network, Settings};
use crate::gateway::{Egress, Gateway, Trust};
use crate::git::{Commit, Origin, Repo};
use crate::support::console;
use crate::support::timings::{self, Phase};

/// A clone shares the image, the gateway's hosts and the setup.
#[derive(Clone)]
pub struct Launcher {
    repo: Repo,
    pub isolation: Isolation,
    settings: Settings,
    origin: Origin,
    base: Option<Commit>,
    agents: Vec<Tool>,
    egress: Arc<Egress>,
    site: Arc<Mutex<Option<Arc<Site>>>>,
    sweep: Arc<Sweep>,
}

/// The removal of containers that earlier runs left, which the last launcher waits for.
#[derive(Default)]
struct Sweep(OnceLock<JoinHandle<Result<()>>>);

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
            egress: Arc::new(Egress::new(named, &settings.registries)),
            site: Arc::default(),
            sweep: Arc::default(),
        }
    }

    /// For sandboxes that agents work in. Without this, the first commit that a sandbox is
    /// started on stands for the base branch.
    pub fn for_agents(mut self, programs: Vec<Tool>, origin: &Origin, base: &Commit) -> Launcher {
        self.agents = programs;
        self.origin = origin.clone();
        self.base = Some(base.clone());
        self
    }

    /// A sandbox that holds `commit`, for reading and writing files.
    pub fn start(&self, commit: &Commit, lock: Option<&SpecLock>) -> Result<Sandbox> {
        let site = self.site(commit)?;
        let room = if lock.is_some() { Room::Disk(lock) } else { site.room_for_text(commit)? };
        site.start(None, commit, room, self.gateway())
    }

    /// A sandbox for `commit` that has no files yet, for a caller who is still making them.
    pub fn start_empty(&self, commit: &Commit) -> Result<Sandbox> {
        let site = self.site(commit)?;
        site.start_empty(None, site.room_for_text(commit)?, self.gateway())
    }

    /// A sandbox in which the project builds: setup has run on `base`, which it now holds.
    pub fn start_and_set_up(&self, base: &Commit, lock: Option<&SpecLock>) -> Result<Sandbox> {
        self.egress.registries.require_tokens()?;
        let site = self.site(base)?;
        let project = Project::new(&self.repo, &base.tree)?;
        let commands = site.recipe.commands(&project)?;
        let start = |image: Option<&str>| site.start(image, base, Room::Disk(lock), self.gateway());
        let prepared =
            if commands.is_empty() { None } else { self.setup_tag(&site, &project, &commands)? };
        let mut sandbox = match &prepared {
            None => {
                let mut sandbox = start(None)?;
                site.set_up(&mut sandbox, &base.tree, &commands)?;
                sandbox
            }
            Some(tag) => {
                let start_prepared = || {
                    let mut sandbox = start(Some(tag))?;
                    anyhow::Ok(sandbox.adopt_setup(&base.tree)?.then_some(sandbox))
                };
                let mut cached = None;
                if let Some(hosts) = cache::find(tag)? {
                    self.egress.learn(hosts);
                    cached = start_prepared()?;
                }
                if cached.is_some() {
                    console::progress("setup: reusing the last one, whose inputs were the same");
                } else {
                    self.prepare_image(&site, base, &commands, tag)?;
                    cached = start_prepared()?;
                }
                cached.context("the image that setup made has no record of it")?
            }
        };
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

    /// A digest of all but the tree that decides how tests end in a sandbox that was set up on
    /// `base`. `None` without a container, where the whole machine has a part in that.
    pub fn environment(&self, base: &Commit) -> Result<Option<String>> {
        let site = self.site(base)?;
        let project = Project::new(&self.repo, &base.tree)?;
        let commands = site.recipe.commands(&project)?;
        let Some(setup) = self.setup_tag(&site, &project, &commands)? else { return Ok(None) };
        // A setup that is made again may bring newer dependencies under the same tag.
        let mut images = vec![docker::inspect(&setup, "{{.Id}}")?.unwrap_or(setup)];
        let Settings { services, sandbox, test, .. } = &self.settings;
        for service in services {
            images.push(docker::pulled_id(&service.image)?);
        }
        let limits = docker::limits(sandbox);
        let all = format!("{:?}", (images, services, &test.env, limits, &sandbox.allow_hosts));
        Ok(Some(sha256_hex(all.as_bytes())))
    }

    /// The name under which the result of `commands` is cached. `None` without a container.
    fn setup_tag(
        &self,
        site: &Site,
        base: &Project,
        commands: &[Command],
    ) -> Result<Option<String>> {
        let Some(image) = &site.image else { return Ok(None) };
        let Mirrors { variables, files, maven, .. } = Mirrors::of_user();
        let sources = (self.repo.dir(), image.identity()?, commands, site.recipe.inputs(base)?);
        let network = (self.settings.sandbox.network, variables, files, maven);
        Ok(Some(cache::tag_for(&format!("{:?}", (sources, network, &self.settings.registries)))))
    }

    fn prepare_image(
        &self,
        site: &Arc<Site>,
        base: &Commit,
        commands: &[Command],
        tag: &str,
    ) -> Result<()> {
        let gateway = Gateway::new(self.egress.clone(), Trust::Setup);
        let mut sandbox = site.start(None, base, Room::Disk(None), gateway)?;
        site.set_up(&mut sandbox, &base.tree, commands)?;
        let _timer = timings::start(Phase::Setup);
        sandbox.record_setup()?;
        sandbox.call(&Request::RemoveCheckout, &[])?;
        let container = sandbox.link.container().expect("only a container has an image");
        cache::store(tag, container, &self.egress.learned())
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
        if self.isolation == Isolation::Container {
            self.sweep.0.get_or_init(|| thread::spawn(docker::sweep));
        }
        let base = (&self.repo, self.base.as_ref().unwrap_or(first));
        let new = Site::new(base, &self.origin, &self.settings, self.isolation, &self.agents)?;
        Ok(site.insert(Arc::new(new)).clone())
    }
}

impl Drop for Sweep {
    fn drop(&mut self) {
        // Sweeping is a courtesy, and the next run tries again.
        let _ = self.0.take().map(JoinHandle::join);
    }
}
