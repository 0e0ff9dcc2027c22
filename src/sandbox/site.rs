//! What the base branch decides about every sandbox, and how one is started from that.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::attachments::Attachments;
use super::image::{Image, Tool};
use super::link::{Link, Remains};
use super::mirrors::Mirrors;
use super::protocol::Leftovers;
use super::seed::{Room, SpecLock};
use super::services::Services;
use super::setup::{Command, Project, Recipe};
use super::surroundings::{self, Surroundings};
use super::{
    CheckedOut, End, Isolation, Layout, Program, Ran, Sandbox, account, docker, guest,
    guest_binary, local,
};
use crate::config::Settings;
use crate::gateway::{Egress, Gateway, Trust};
use crate::git::{Commit, Oid, Origin, Repo};
use crate::support::timings::{self, Phase};
use crate::support::{console, error, text};

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
/// Files in memory count against the container's limit, and may take this part of it.
const SHARE_OF_MEMORY: u64 = 8;

pub(super) struct Site {
    pub repo: Repo,
    pub base: Commit,
    settings: Settings,
    /// `None` without a container.
    pub image: Option<Image>,
    pub recipe: Recipe,
    pub attachments: Attachments,
}

impl Site {
    pub fn new(
        (repo, base): (&Repo, &Commit),
        origin: &Origin,
        settings: &Settings,
        isolation: Isolation,
        agents: &[Tool],
    ) -> Result<Site> {
        let project = Project::new(repo, &base.tree)?;
        let recipe = Recipe::new(settings, isolation, &project);
        let image =
            || Image::new(&settings.sandbox, (repo, base), agents, recipe.toolchains.clone());
        Ok(Site {
            image: (isolation == Isolation::Container).then(image).transpose()?,
            attachments: Attachments::new(repo, origin.clone(), &project)?,
            repo: repo.clone(),
            base: base.clone(),
            settings: settings.clone(),
            recipe,
        })
    }

    /// Where to keep `commit`'s files if nothing is to be installed or built. Writing them through
    /// the engine's storage driver can take longer than all else in a stage.
    pub fn room_for_text(&self, commit: &Commit) -> Result<Room<'static>> {
        let allowed = self.settings.sandbox.memory_bytes().unwrap_or(0) / SHARE_OF_MEMORY;
        let fits = self.image.is_some()
            && !self.attachments.are_on_base()
            && self.repo.checkout_size(&commit.tree)? <= allowed;
        Ok(if fits { Room::Memory } else { Room::Disk(None) })
    }

    pub fn start(
        self: &Arc<Self>,
        prepared: Option<&str>,
        commit: &Commit,
        room: Room,
        gateway: Gateway,
    ) -> Result<Sandbox> {
        // Git finds the objects while the container starts.
        let lock = room.lock().filter(|_| self.image.is_some());
        let files = SpecLock::lay_over(lock, &self.repo, &commit.tree)?;
        let pack = self.repo.pack(commit, &files, &[])?;
        let mut sandbox = self.start_empty(prepared, room, gateway)?;
        let _timer = timings::start(Phase::Sandbox);
        let leftovers = Leftovers::RemoveAll;
        let wanted = CheckedOut { head: commit.clone(), tree: commit.tree.clone(), leftovers };
        sandbox.send_checkout(wanted, files, pack)?;
        Ok(sandbox)
    }

    pub fn start_empty(
        self: &Arc<Self>,
        prepared: Option<&str>,
        room: Room,
        gateway: Gateway,
    ) -> Result<Sandbox> {
        let _timer = timings::start(Phase::Sandbox);
        let gateway = Arc::new(gateway);
        let Some(image) = &self.image else { return self.start_here(gateway) };
        thread::scope(|scope| {
            scope.spawn(surroundings::pem);
            guest_binary::retrying(|| self.start_container(image, prepared, room, gateway.clone()))
        })
    }

    fn start_container(
        self: &Arc<Self>,
        image: &Image,
        prepared: Option<&str>,
        room: Room,
        gateway: Arc<Gateway>,
    ) -> Result<Sandbox> {
        let settings = &self.settings.sandbox;
        let name = prepared.unwrap_or(image.name());
        let (child, container) = docker::start(name, &guest_binary::path()?, settings, room)?;
        let link = Link::new(child, Remains::Container(container), gateway.clone());
        let (port, missing) = link.greet(gateway.egress.loopback_hosts(), image.programs())?;
        if image.falls_short(name, &missing) {
            drop(link);
            image.add(&missing)?;
            return self.start_container(image, prepared, room, gateway);
        }
        let mut sandbox = Sandbox::new(self.clone(), link, Layout::container(), gateway, port);
        let Surroundings { env, files } = Surroundings::of_container(
            &sandbox.layout,
            settings.network,
            port,
            &sandbox.gateway.egress.registries,
        );
        sandbox.put(&files)?;
        sandbox.env = env;
        sandbox.lock = room.lock().cloned();
        Ok(sandbox)
    }

    fn start_here(self: &Arc<Self>, gateway: Arc<Gateway>) -> Result<Sandbox> {
        guest::check_host()?;
        let (child, _dir, layout) = local::start(&self.settings)?;
        let link = Link::new(child, Remains::Folder { _dir }, gateway.clone());
        let (port, _) = link.greet(Vec::new(), Vec::new())?;
        let Surroundings { env, files } =
            Surroundings::of_clone(&layout, port, &gateway.egress.registries);
        let mut sandbox = Sandbox::new(self.clone(), link, layout, gateway, port);
        sandbox.put(&files)?;
        sandbox.env = env;
        Ok(sandbox)
    }

    pub fn start_services(&self, sandbox: &Sandbox) -> Result<Option<Services>> {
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

    pub fn set_up(&self, sandbox: &mut Sandbox, tree: &Oid, commands: &[Command]) -> Result<()> {
        account::add_if_missing(sandbox)?;
        let Some(Ran { output, .. }) = sandbox.set_up(tree, commands)? else { return Ok(()) };
        let next_step = match self.recipe.is_detected() {
            true => {
                "asdlc chose that command from the project's files. Give your own in \
                 `sandbox.setup`, or `[]` for none. `sandbox.packages` adds system packages."
            }
            false => "Fix `sandbox.setup`. `sandbox.packages` adds system packages.",
        };
        let logins =
            self.image.as_ref().map(|_| Mirrors::of_user().advice(&self.settings.registries));
        Err(error::usage(
            text::tail(&output, 5000),
            next_step.to_owned() + &logins.unwrap_or_default(),
        ))
    }

    /// Lets an agent add a dependency even where setup had nothing to download.
    pub fn learn_indexes(
        self: &Arc<Self>,
        prepared: Option<&str>,
        egress: &Arc<Egress>,
    ) -> Result<()> {
        let probes = self.recipe.index_probes();
        if probes.is_empty() || self.image.is_none() {
            return Ok(());
        }
        let gateway = Gateway::new(egress.clone(), Trust::Setup);
        let mut fresh = self.start(prepared, &self.base, Room::Disk(None), gateway)?;
        for probe in probes {
            // A probe that fails teaches nothing, and the block is then reported.
            let _: End = fresh.run(Program::shell(probe, PROBE_TIMEOUT))?.end;
        }
        Ok(())
    }
}
