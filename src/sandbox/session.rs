//! The conversation with one guest: trees go in, programs run, and trees come back.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::thread;

use anyhow::{Result, ensure};
use asdlc_guest::Layout;
use asdlc_guest::protocol::{
    Attachment, Checkout, End, FileHeader, Leftovers, Program, Reply, Request, RunOptions,
};

use super::backend::{Instance, StartOptions};
use super::connection::unexpected_reply;
use super::dropped_edits::Omission;
use super::history::Sent;
use super::home_file::HomeFile;
use super::spec_lock::SpecLock;
use super::template::Template;
use crate::gateway::Gateway;
use crate::git::{Commit, MAX_PACK_BYTES, Oid, Pack};
use crate::support::text;
use crate::support::timings::{self, Phase};

/// The most of a program's output that is kept.
const MAX_OUTPUT: usize = 32 << 20;
/// The most that one [`Session::take`] may bring.
const MAX_TAKEN: usize = 4 * MAX_OUTPUT;

/// A running guest, and what the host knows of its files. It knows nothing of setup.
pub struct Session {
    pub instance: Box<dyn Instance>,
    pub template: Arc<Template>,
    pub layout: Layout,
    pub gateway: Arc<Gateway>,
    pub gateway_port: u16,
    /// Variables for every program. A program's own replace them.
    pub env: Vec<(String, String)>,
    /// The tree that the files are, until a program may have changed them.
    pub checked_out: Option<CheckedOut>,
    lock: Option<SpecLock>,
    /// Trees whose objects the guest has: HEAD's, the one that was checked out, then each snapshot.
    known: Vec<Oid>,
    stored: HashSet<Attachment>,
    history: Sent,
    /// What git in the sandbox shows as HEAD.
    head: Option<Commit>,
}

/// A checkout, as it was asked for.
#[derive(Clone)]
pub struct CheckedOut {
    pub head: Commit,
    pub tree: Oid,
    leftovers: Leftovers,
}

/// A program that has run.
#[derive(Clone)]
pub struct Ran {
    pub end: End,
    pub output: String,
}

impl Session {
    /// Starts a guest that holds `commit`.
    pub fn start(
        template: &Arc<Template>,
        options: StartOptions,
        gateway: Gateway,
        commit: &Commit,
    ) -> Result<Session> {
        // Git finds the objects while the guest starts.
        let files = SpecLock::lay_over(enforced(template, options), &template.repo, &commit.tree)?;
        let pack = template.repo.pack(commit, &files, &[])?;
        let mut session = Session::start_empty(template, options, gateway)?;
        let _timer = timings::start(Phase::Sandbox);
        let leftovers = Leftovers::RemoveAll;
        let wanted = CheckedOut { head: commit.clone(), tree: commit.tree.clone(), leftovers };
        session.send_checkout(wanted, files, pack)?;
        Ok(session)
    }

    /// Starts a guest that has no files yet.
    pub fn start_empty(
        template: &Arc<Template>,
        options: StartOptions,
        gateway: Gateway,
    ) -> Result<Session> {
        let _timer = timings::start(Phase::Sandbox);
        let gateway = Arc::new(gateway);
        let started = thread::scope(|scope| {
            let prepared = scope.spawn(|| template.history.prepare());
            let started = template.backend.start(options, &gateway)?;
            prepared.join().expect("reading history does not panic").map(|()| started)
        })?;
        let session = Session {
            instance: started.instance,
            template: template.clone(),
            layout: started.layout,
            gateway,
            gateway_port: started.gateway_port,
            env: started.surroundings.env,
            checked_out: None,
            lock: enforced(template, options).cloned(),
            known: Vec::new(),
            stored: HashSet::new(),
            history: Sent::default(),
            head: None,
        };
        session.put(&started.surroundings.files)?;
        template.history.send_base(session.instance.connection())?;
        Ok(session)
    }

    /// Makes the files those of `tree`, with `head` as git's HEAD.
    pub fn checkout(&mut self, head: &Commit, tree: &Oid, leftovers: Leftovers) -> Result<()> {
        let is_there = |last: &CheckedOut| {
            let is_clean_enough =
                last.leftovers == leftovers || leftovers == Leftovers::KeepIgnored;
            last.head == *head && last.tree == *tree && is_clean_enough
        };
        if self.checked_out.as_ref().is_some_and(is_there) {
            return Ok(());
        }
        let _timer = timings::start(Phase::Sandbox);
        let repo = &self.template.repo;
        let files = SpecLock::lay_over(self.lock.as_ref(), repo, tree)?;
        let pack = repo.pack(head, &files, &self.known)?;
        let wanted = CheckedOut { head: head.clone(), tree: tree.clone(), leftovers };
        self.send_checkout(wanted, files, pack)
    }

    /// Takes the files for those of `tree` as they are, so that checking it out removes nothing.
    pub fn assume_checked_out(&mut self, tree: &Oid) {
        if let Some(head) = self.head.clone() {
            let leftovers = Leftovers::KeepIgnored;
            self.checked_out = Some(CheckedOut { head, tree: tree.clone(), leftovers });
        }
    }

    /// The files as a tree, checked and stored on the host, and those that it could not take.
    pub fn snapshot(&mut self) -> Result<(Oid, Vec<Omission>)> {
        let known = self.known.last().expect("a checkout comes first").to_string();
        let request = Request::Snapshot { known, max_pack_bytes: MAX_PACK_BYTES };
        let (Reply::Snapshot(snapshot), pack) = self.call(&request, &[])? else {
            return Err(unexpected_reply());
        };
        let tree: Oid = snapshot.tree.parse()?;
        if !self.known.contains(&tree) {
            self.template.repo.receive(&pack, &tree)?;
        }
        self.known.push(tree.clone());
        let mut omissions = Vec::from_iter(snapshot.omissions.into_iter().map(Omission::from));
        let checked_out = &self.known[1];
        let tree = self.template.attachments.with_pointers(checked_out, tree, &mut omissions)?;
        Ok((tree, omissions))
    }

    /// Writes files into the sandbox's own home folder.
    pub fn put(&self, files: &[HomeFile]) -> Result<()> {
        let mut headers = Vec::new();
        let mut contents = Vec::new();
        for HomeFile { path, content, is_executable } in files {
            let size = content.len();
            headers.push(FileHeader { path: path.clone(), size, is_executable: *is_executable });
            contents.extend_from_slice(content);
        }
        self.call(&Request::Put(headers), &contents).map(drop)
    }

    /// Reads and removes the files that match. Relative globs start in the workspace.
    pub fn take(&self, globs: &[String]) -> Result<Vec<String>> {
        let mut files = Vec::new();
        let mut size = 0;
        let request = Request::Take { globs: globs.to_vec() };
        self.instance.connection().call_in_parts(&request, &[], |file, _| {
            size += file.len() + size_of::<String>();
            ensure!(
                size <= MAX_TAKEN,
                "{} hold more than {} MiB",
                globs.join(", "),
                MAX_TAKEN >> 20
            );
            files.push(text::decode(&file).into_owned());
            Ok(())
        })?;
        Ok(files)
    }

    /// Runs a program with no input, and keeps the end of what it prints.
    pub fn capture(&mut self, program: Program, options: RunOptions) -> Result<Ran> {
        let mut output = Vec::new();
        let (end, _) = self.run(program, options, &[], |part| {
            output.extend(part);
            if output.len() > 2 * MAX_OUTPUT {
                output.drain(..output.len() - MAX_OUTPUT);
            }
            ControlFlow::Continue(())
        })?;
        Ok(Ran { end, output: String::from_utf8_lossy(&output).into_owned() })
    }

    /// Runs a program, and gives how it ended and the end of its standard error.
    pub fn run(
        &mut self,
        mut program: Program,
        options: RunOptions,
        input: &[u8],
        on_output: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(End, String)> {
        self.checked_out = None;
        self.instance.mark_services_used();
        program.env.splice(..0, self.env.iter().cloned());
        self.instance.connection().run(program, options, input, on_output)
    }

    pub fn call(&self, request: &Request, blob: &[u8]) -> Result<(Reply, Vec<u8>)> {
        self.instance.connection().call(request, blob)
    }

    /// Sends `files`, the wanted tree with the locked spec in it. `pack` holds what the guest lacks.
    fn send_checkout(&mut self, wanted: CheckedOut, files: Oid, pack: Pack) -> Result<()> {
        let checkout = Checkout {
            head: wanted.head.id.to_string(),
            tree: files.to_string(),
            locked: self.lock.iter().flat_map(SpecLock::paths).collect(),
            leftovers: wanted.leftovers,
        };
        let guest = self.instance.connection();
        self.template.history.send_rest(guest, &mut self.history, &wanted.head)?;
        guest.upload(&Request::Checkout(checkout), pack)?;
        self.send_attachments(&files)?;
        self.known = vec![wanted.head.tree.clone(), files];
        self.head = Some(wanted.head.clone());
        self.checked_out = Some(wanted);
        Ok(())
    }

    fn send_attachments(&mut self, tree: &Oid) -> Result<()> {
        let attachments = &self.template.attachments;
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
}

/// The lock that was asked for, if the back end can enforce it.
fn enforced<'a>(template: &Template, options: StartOptions<'a>) -> Option<&'a SpecLock> {
    options.storage.lock().filter(|_| template.backend.enforces_spec_lock())
}
