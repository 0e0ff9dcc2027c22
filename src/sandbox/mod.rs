//! Where untrusted code runs: a container, or a temporary clone. Both hold the same guest, so
//! stages see no difference. Trees go in and out as packs.

#![cfg_attr(windows, allow(dead_code, reason = "the guest's half of the protocol"))]

mod attachments;
pub mod docker;
pub mod gateway;
#[cfg_attr(windows, path = "guest/absent.rs")]
pub mod guest;
mod guest_binary;
pub mod image;
mod launcher;
mod layout;
mod link;
mod local;
mod managers;
mod mirrors;
mod mux;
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
use camino::Utf8PathBuf;

pub use launcher::Launcher;
pub use layout::Layout;
pub use protocol::{End, Program};
pub use seed::{HomeFile, SpecLock};

use crate::git::{Commit, Oid, Pack, Repo};
use crate::timings::{self, Phase};
use crate::{console, error, text};
use gateway::Gateway;
use link::Link;
use protocol::{Attachment, Reply, Request};
use services::Services;
use setup::Project;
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
    locked: Vec<Utf8PathBuf>,
    /// Trees whose objects the guest has, the latest last.
    known: Vec<Oid>,
    stored: HashSet<Attachment>,
    /// HEAD and the files, unless a program may have changed them.
    checked_out: Option<(Oid, Oid)>,
    /// The tree on which setup last ran, in a sandbox that has setup.
    installed_for: Option<Oid>,
    setup_failure: Option<Ran>,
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
            locked: Vec::new(),
            known: Vec::new(),
            stored: HashSet::new(),
            checked_out: None,
            installed_for: None,
            setup_failure: None,
        }
    }

    /// The repository, and the commit of the base branch that the sandbox trusts.
    pub fn base(&self) -> (&Repo, &Commit) {
        (&self.site.repo, &self.site.base)
    }

    /// Makes the files those of `tree`, with `head` as git's HEAD. Ignored files stay.
    pub fn checkout(&mut self, head: &Commit, tree: &Oid) -> Result<()> {
        if self.checked_out == Some((head.id.clone(), tree.clone())) {
            return Ok(());
        }
        let _timer = timings::start(Phase::Sandbox);
        let pack = self.site.repo.pack(head, tree, &self.known)?;
        self.send_checkout(head, tree, pack)
    }

    fn send_checkout(&mut self, head: &Commit, tree: &Oid, pack: Pack) -> Result<()> {
        let (locked, wanted) = (self.locked.clone(), tree.clone());
        self.link
            .upload(&Request::Checkout { head: head.id.clone(), tree: wanted, locked }, pack)?;
        self.attach(tree)?;
        self.known = vec![head.tree.clone(), tree.clone()];
        self.checked_out = Some((head.id.clone(), tree.clone()));
        Ok(())
    }

    fn attach(&mut self, tree: &Oid) -> Result<()> {
        let Some(attachments) = &self.site.attachments else { return Ok(()) };
        let mut all = Vec::new();
        for (attachment, content) in attachments.of(tree)? {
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
        let (Reply::Tree(tree), pack) = self.call(&Request::Snapshot { known }, &[])? else {
            return Err(out_of_turn());
        };
        if !self.known.contains(&tree) {
            self.site.repo.receive(&pack, &tree)?;
        }
        self.known.push(tree.clone());
        Ok(tree)
    }

    /// Runs a program with no input, and keeps the end of what it prints. If the dependencies of
    /// the files that are checked out cannot be installed, that failure stands in for it.
    pub fn run(&mut self, program: Program) -> Result<Ran> {
        self.follow_manifests()?;
        self.setup_failure.clone().map_or_else(|| self.capture(program), Ok)
    }

    /// Gives the next program services that nothing has used.
    pub fn renew_services(&mut self) -> Result<()> {
        self.services.as_mut().map_or(Ok(()), |services| services.renew(&self.link))
    }

    /// Runs setup again if the checkout has other manifests than the last setup had.
    pub fn follow_manifests(&mut self) -> Result<()> {
        let (Some(last), Some((_, tree))) = (&self.installed_for, self.checked_out.clone()) else {
            return Ok(());
        };
        let Site { repo, recipe, .. } = &*self.site;
        let may_work_now = self.setup_failure.is_some() && *last != tree;
        if may_work_now || recipe.differs(repo, last, &tree)? {
            let commands = recipe.commands(&Project::new(repo, &tree)?)?;
            self.setup_failure = self.install(&commands)?;
        }
        self.installed_for = Some(tree);
        Ok(())
    }

    /// Gives the first command that fails.
    fn install(&mut self, commands: &[String]) -> Result<Option<Ran>> {
        let _timer = timings::start(Phase::Setup);
        for command in commands {
            console::progress(format_args!("setup: {command}"));
            let Ran { end, output } =
                self.capture(Program::shell(command, self.site.recipe.timeout))?;
            if end != End::Code(0) {
                let (said, blocked) =
                    (text::tail(output.trim(), 3000), self.gateway.egress.blocked());
                let output = format!("the setup command `{command}` {end}:\n{said}{blocked}");
                return Ok(Some(Ran { end, output }));
            }
        }
        if !commands.is_empty() {
            self.call(&Request::IgnoreUntracked, &[])?;
        }
        Ok(None)
    }

    fn capture(&mut self, program: Program) -> Result<Ran> {
        let mut output = Vec::new();
        let (end, _) = self.stream(program, &[], |part| {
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
        mut program: Program,
        input: &[u8],
        mut on_output: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(End, String)> {
        crate::process::check_signal()?;
        self.checked_out = None;
        self.services.iter_mut().for_each(|services| services.are_used = true);
        program.env.splice(..0, self.env.iter().cloned());
        let last = self.link.call(&Request::Run(program), input, |part, channel| {
            if on_output(&part).is_break() {
                channel.end_writing();
            }
            Ok(())
        })?;
        crate::process::check_signal()?;
        let (Reply::Ended(end), stderr) = last else { return Err(out_of_turn()) };
        Ok((end, text::decode(&stderr).into_owned()))
    }

    /// Reads and removes the files that match. Relative globs start in the workspace.
    pub fn take(&mut self, globs: &[String]) -> Result<Vec<String>> {
        let (mut files, mut size) = (Vec::new(), 0);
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
