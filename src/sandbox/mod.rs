//! Where untrusted code runs: a container, or a temporary clone. Both hold the same guest, so
//! stages see no difference. Trees go in and out as packs.

#![cfg_attr(windows, allow(dead_code, reason = "the guest's half of the protocol"))]

mod account;
mod attachments;
pub mod docker;
#[cfg_attr(windows, path = "guest/absent.rs")]
pub mod guest;
mod guest_binary;
pub mod image;
mod install;
mod launcher;
mod layout;
mod link;
mod local;
mod managers;
pub mod mirrors;
pub mod mux;
mod omissions;
mod protocol;
mod seed;
mod services;
mod setup;
mod site;
mod surroundings;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, anyhow};

pub use launcher::Launcher;
pub use layout::Layout;
pub use mirrors::Mirrors;
pub use protocol::{End, Omission, Program};
pub use seed::{HomeFile, SpecLock};

use crate::gateway::Gateway;
use crate::git::{Commit, Oid, Pack, Repo};
use crate::support::timings::{self, Phase};
use crate::support::{error, text};
use install::SetupState;
use link::Link;
use protocol::{Attachment, Checkout, Leftovers, Obstacle, Oversight, Reply, Request};
use services::Services;
use site::Site;

const MAX_OUTPUT: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    Container,
    None,
}

pub struct Sandbox {
    /// First, so that they go before the network that they use.
    services: Option<Services>,
    link: Link,
    site: Arc<Site>,
    pub layout: Layout,
    pub gateway: Arc<Gateway>,
    gateway_port: u16,
    /// For every program, below its own.
    env: Vec<(String, String)>,
    lock: Option<SpecLock>,
    /// Trees whose objects the guest has: HEAD's, the one that was checked out, then each snapshot.
    known: Vec<Oid>,
    stored: HashSet<Attachment>,
    /// What git in the sandbox shows as HEAD.
    head: Option<Commit>,
    /// `None` once a program may have changed the files.
    checked_out: Option<CheckedOut>,
    /// `None` in a sandbox for reading and writing files.
    setup: Option<SetupState>,
    omissions: Vec<Omission>,
    /// Whether programs, setup among them, get the limits of a mutant.
    pub is_confined: bool,
}

#[derive(Clone)]
struct CheckedOut {
    head: Commit,
    tree: Oid,
    leftovers: Leftovers,
}

#[derive(Clone)]
pub struct Ran {
    pub end: End,
    pub output: String,
}

impl Sandbox {
    fn new(site: Arc<Site>, link: Link, layout: Layout, gateway: Arc<Gateway>, port: u16) -> Self {
        Sandbox {
            services: None,
            link,
            site,
            layout,
            gateway,
            gateway_port: port,
            env: Vec::new(),
            lock: None,
            known: Vec::new(),
            stored: HashSet::new(),
            head: None,
            checked_out: None,
            setup: None,
            omissions: Vec::new(),
            is_confined: false,
        }
    }

    /// The repository, and the commit of the base branch that the sandbox trusts.
    pub fn base(&self) -> (&Repo, &Commit) {
        (&self.site.repo, &self.site.base)
    }

    /// Makes the files those of `tree`, with `head` as git's HEAD. Ignored files stay.
    pub fn checkout(&mut self, head: &Commit, tree: &Oid) -> Result<()> {
        self.check_out(head, tree, Leftovers::KeepIgnored)
    }

    /// As [`Sandbox::checkout`], for a run that is evidence: no file of another tree stays.
    pub fn checkout_exactly(&mut self, head: &Commit, tree: &Oid) -> Result<()> {
        self.check_out(head, tree, Leftovers::RemoveAll)
    }

    fn check_out(&mut self, head: &Commit, tree: &Oid, leftovers: Leftovers) -> Result<()> {
        let is_there = |last: &CheckedOut| {
            (last.head == *head && last.tree == *tree)
                && (last.leftovers == leftovers || leftovers == Leftovers::KeepIgnored)
        };
        if self.checked_out.as_ref().is_some_and(is_there) {
            return Ok(());
        }
        let _timer = timings::start(Phase::Sandbox);
        let files = SpecLock::lay_over(self.lock.as_ref(), &self.site.repo, tree)?;
        let pack = self.site.repo.pack(head, &files, &self.known)?;
        let wanted = CheckedOut { head: head.clone(), tree: tree.clone(), leftovers };
        self.send_checkout(wanted, files, pack)
    }

    /// `files` is the wanted tree with the locked spec in it, and `pack` holds what the guest lacks.
    fn send_checkout(&mut self, wanted: CheckedOut, files: Oid, pack: Pack) -> Result<()> {
        let checkout = Checkout {
            head: wanted.head.id.clone(),
            tree: files.clone(),
            locked: self.lock.iter().flat_map(SpecLock::paths).collect(),
            leftovers: wanted.leftovers,
        };
        self.link.upload(&Request::Checkout(checkout), pack)?;
        self.attach(&files)?;
        self.known = vec![wanted.head.tree.clone(), files];
        self.head = Some(wanted.head.clone());
        self.checked_out = Some(wanted);
        Ok(())
    }

    fn attach(&mut self, tree: &Oid) -> Result<()> {
        let attachments = &self.site.attachments;
        let found = attachments.of(tree)?;
        if found.is_empty() && self.stored.is_empty() {
            return Ok(());
        }
        let mut all = Vec::new();
        for (attachment, content) in found {
            if self.stored.insert(attachment.clone()) {
                let blob = attachments.read(&attachment, &content)?;
                self.call(&Request::Store(attachment.clone()), &blob)?;
            }
            all.push(attachment);
        }
        self.call(&Request::Attach, &serde_json::to_vec(&all)?).map(drop)
    }

    /// Writes files into the sandbox's own home folder.
    pub fn put(&mut self, files: &[HomeFile]) -> Result<()> {
        self.call(&Request::Put, &seed::tar_of(files)?).map(drop)
    }

    /// The files as they are now, checked and stored on the host.
    pub fn snapshot(&mut self) -> Result<Oid> {
        let _timer = timings::start(Phase::Sandbox);
        let known = self.known.last().expect("a checkout comes first").clone();
        let (Reply::Snapshot(snapshot), pack) = self.call(&Request::Snapshot { known }, &[])?
        else {
            return Err(out_of_turn());
        };
        let protocol::Snapshot { tree, mut omissions } = snapshot;
        if !self.known.contains(&tree) {
            self.site.repo.receive(&pack, &tree)?;
        }
        self.known.push(tree.clone());
        let checked_out = &self.known[1];
        let tree = self.site.attachments.with_pointers(checked_out, tree, &mut omissions)?;
        omissions.retain(|it| it.obstacle != Obstacle::Ignored || !self.note_overwritten(&it.path));
        omissions::drop_generated(&self.site.repo, &tree, &mut omissions)?;
        if let Some(head) = self.head.clone().filter(|_| !omissions.is_empty()) {
            // An agent that goes on from here must still find those files, to save them.
            let leftovers = Leftovers::KeepIgnored;
            self.checked_out = Some(CheckedOut { head, tree: tree.clone(), leftovers });
        }
        self.omissions = omissions;
        Ok(tree)
    }

    /// The files that were written before the last snapshot, and that it could not take.
    pub fn omissions(&self) -> &[Omission] {
        &self.omissions
    }

    /// Runs a program with no input, and keeps the end of what it prints. If the files that are
    /// checked out cannot be set up, that failure stands in for it.
    pub fn run(&mut self, program: Program) -> Result<Ran> {
        self.follow_manifests()?;
        match self.setup_failure() {
            Some(failure) => Ok(failure.ran.clone()),
            None => self.capture(program, self.oversight()),
        }
    }

    /// Gives the next program services that nothing has used.
    pub fn renew_services(&mut self) -> Result<()> {
        self.services.as_mut().map_or(Ok(()), |services| services.renew(&self.link))
    }

    fn oversight(&self) -> Oversight {
        Oversight { confines: self.is_confined, ..Oversight::default() }
    }

    fn capture(&mut self, program: Program, oversight: Oversight) -> Result<Ran> {
        let mut output = Vec::new();
        let (end, _) = self.execute(program, oversight, &[], |part| {
            output.extend(part);
            if output.len() > 2 * MAX_OUTPUT {
                output.drain(..output.len() - MAX_OUTPUT);
            }
            ControlFlow::Continue(())
        })?;
        Ok(Ran { end, output: String::from_utf8_lossy(&output).into_owned() })
    }

    /// Runs a program, and returns how it ended and the end of its standard error. Once
    /// `on_output` breaks, the program has a few seconds left to exit.
    pub fn stream(
        &mut self,
        program: Program,
        input: &[u8],
        on_output: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(End, String)> {
        self.execute(program, self.oversight(), input, on_output)
    }

    fn execute(
        &mut self,
        mut program: Program,
        oversight: Oversight,
        input: &[u8],
        mut on_output: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(End, String)> {
        crate::support::process::check_signal()?;
        self.checked_out = None;
        self.services.iter_mut().for_each(|services| services.are_used = true);
        program.env.splice(..0, self.env.iter().cloned());
        let last = self.link.call(&Request::Run(program, oversight), input, |part, channel| {
            if on_output(&part).is_break() {
                channel.end_writing();
            }
            Ok(())
        })?;
        crate::support::process::check_signal()?;
        let (Reply::Ended(end), stderr) = last else { return Err(out_of_turn()) };
        Ok((end, text::decode(&stderr).into_owned()))
    }

    /// Reads and removes the files that match. Relative globs start in the workspace.
    pub fn take(&mut self, globs: &[String]) -> Result<Vec<String>> {
        let mut files = Vec::new();
        let mut size = 0;
        self.link.call(&Request::Take { globs: globs.to_vec() }, &[], |file, _| {
            size += file.len() + size_of::<String>();
            if size > 4 * MAX_OUTPUT {
                return Err(anyhow!(
                    "{} hold more than {} MiB",
                    globs.join(", "),
                    (4 * MAX_OUTPUT) >> 20
                ));
            }
            files.push(text::decode(&file).into_owned());
            Ok(())
        })?;
        Ok(files)
    }

    /// Where programs in the sandbox reach the gateway.
    pub fn gateway_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.gateway_port)
    }

    fn call(&self, request: &Request, blob: &[u8]) -> Result<(Reply, Vec<u8>)> {
        self.link.call(request, blob, |_, _| Err(out_of_turn()))
    }
}

fn out_of_turn() -> anyhow::Error {
    error::outside("the sandbox answered out of turn", "Run the command again.")
}
