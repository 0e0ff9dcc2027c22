//! Hands out sandboxes for one repository, and runs or reuses its setup.

use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};

use anyhow::Result;

use super::gateway::{Egress, Gateway, Trust};
use super::image::Tool;
use super::mirrors::Mirrors;
use super::protocol::Request;
use super::seed::Room;
use super::setup::{Project, cache};
use super::site::Site;
use super::{Isolation, Sandbox, SpecLock, docker};
use crate::config::{Network, Settings};
use crate::console;
use crate::git::{Commit, Origin, Repo};
use crate::timings::{self, Phase};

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
        let prepared = match &site.image {
            Some(image) if !commands.is_empty() => {
                let inputs = [image.identity()?, site.recipe.inputs(&project)?];
                Some(self.prepared_image(&site, base, &commands, &inputs.join("\0"))?)
            }
            _ => None,
        };
        let mut sandbox =
            site.start(prepared.as_deref(), base, Room::Disk(lock), self.gateway())?;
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
        let mut sandbox = site.start(
            None,
            base,
            Room::Disk(None),
            Gateway::new(self.egress.clone(), Trust::Setup),
        )?;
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
        if self.isolation == Isolation::Container {
            self.sweep.get_or_init(|| thread::spawn(docker::sweep));
        }
        let base = (&self.repo, self.base.as_ref().unwrap_or(first));
        let new = Site::new(base, &self.origin, &self.settings, self.isolation, &self.agents)?;
        Ok(site.insert(Arc::new(new)).clone())
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        // Sweeping is a courtesy, and the next run tries again.
        let _ = self.sweep.take().map(JoinHandle::join);
    }
}
