//! The guest's main loop, and what it does for each request.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::SystemTime;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::workspace::Workspace;
use super::{exec, files, home, relay, trace};
use crate::glob::matching_files;
use crate::languages::LanguageData;
use crate::layout::Layout;
use crate::mux::{Channel, Mux, Side};
use crate::protocol::{self, Effects, Hello, Program, Reads, Ready, Reply, Request, RunOptions};

/// What the guest remembers from one request to the next.
struct Server {
    layout: Layout,
    mux: Mux,
    languages: LanguageData,
    workspace: Workspace,
    /// What the last program read, if it was traced.
    last_reads: Option<Reads>,
}

/// A reply and its blob.
type Answer = (Reply, Vec<u8>);

/// Serves the host on standard input and output. Returns when the host closes the stream, or dies.
pub fn serve(root: Utf8PathBuf) -> Result<()> {
    // Otherwise the agent, which has our UID, could reach the stream through /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;

    let layout = Layout { root };
    let unbuffered_stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mux = Mux::new(Side::Guest, unbuffered_stdout);
    let mut server = Server {
        layout: layout.clone(),
        mux: mux.clone(),
        languages: LanguageData::default(),
        workspace: Workspace::new(&layout),
        last_reads: None,
    };

    // One request at a time, because `exec` reaps every child that there is.
    let (queue, requests) = mpsc::channel::<Channel>();
    let worker = thread::spawn(move || {
        for channel in requests.into_iter().map(Arc::new) {
            let (reply, blob) = server
                .answer(&channel)
                .unwrap_or_else(|error| (Reply::Failed(format!("{error:#}")), Vec::new()));
            let _ = protocol::send(&channel, &reply, &blob);
        }
    });
    mux.serve(io::stdin(), move |channel| {
        queue.send(channel).expect("the worker outlives the stream")
    });

    // A container goes with all that it holds. A temporary folder has to be cleared.
    if !layout.is_container() {
        exec::abort();
        let _ = worker.join();
        files::remove(layout.root.as_ref())?;
    }
    Ok(())
}

impl Server {
    fn answer(&mut self, channel: &Arc<Channel>) -> Result<Answer> {
        let (request, blob) = protocol::receive(channel, u64::MAX)?;
        let workspace = &mut self.workspace;
        match request {
            Request::Hello(hello) => return Ok((Reply::Ready(self.greet(*hello)?), Vec::new())),
            Request::Put(headers) => home::write_files(&self.layout.home(), &headers, &blob)?,
            Request::Checkout(checkout) => workspace.checkout(channel.as_ref(), &checkout)?,
            Request::FindHistory { name } => {
                if !workspace.history.keep_only(&name)? {
                    return Ok((Reply::NotFound, Vec::new()));
                }
            }
            Request::StoreHistory { name, pack_bytes } => {
                workspace.history.store(&name, pack_bytes, &blob)?
            }
            Request::AddHistory { head } => workspace.add_history(&head, &blob)?,
            Request::ShowHistory => workspace.history.extend_view(serde_json::from_slice(&blob)?),
            Request::Store(attachment) => workspace.attachments.store(&attachment, &blob)?,
            Request::Attach => workspace.attachments.attach(serde_json::from_slice(&blob)?)?,
            Request::RemoveCheckout => workspace.remove_checkout()?,
            Request::Snapshot { known, max_pack_bytes } => {
                let (snapshot, pack) = workspace.snapshot(&known, max_pack_bytes)?;
                return Ok((Reply::Snapshot(snapshot), pack));
            }
            Request::Run(program, options) => return self.run(program, options, blob, channel),
            Request::Effects => {
                let outputs = workspace.untracked.new_outputs()?;
                let effects = Effects { reads: self.last_reads.take(), outputs };
                return Ok((Reply::Done, serde_json::to_vec(&effects)?));
            }
            Request::Keep => workspace.untracked.keep(serde_json::from_slice(&blob)?)?,
            Request::Touch => {
                for path in serde_json::from_slice::<Vec<Utf8PathBuf>>(&blob)? {
                    let file = File::open(self.layout.workspace().join(path))?;
                    file.set_modified(SystemTime::now())?;
                }
            }
            Request::ProbePorts(ports) => {
                let is_open = |port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok();
                if !ports.into_iter().any(is_open) {
                    return Ok((Reply::NoOpenPort, Vec::new()));
                }
            }
            Request::Take { globs } => {
                for path in matching_files(&self.layout.workspace(), &globs)? {
                    protocol::send(channel, &Reply::Part, &fs::read(&path)?)?;
                    fs::remove_file(path)?;
                }
            }
        }
        Ok((Reply::Done, Vec::new()))
    }

    fn greet(&mut self, hello: Hello) -> Result<Ready> {
        fs::create_dir_all(self.layout.scratch())?;
        fs::create_dir_all(self.layout.home())?;
        self.workspace.untracked.rules = hello.languages.untracked.clone();
        self.languages = hello.languages;
        let gateway_port = relay::listen(hello.forwarded, &self.mux)?;
        let mut missing = hello.programs;
        missing.retain(|program| !exec::is_on_path(program));
        Ok(Ready { gateway_port, missing })
    }

    fn run(
        &mut self,
        program: Program,
        options: RunOptions,
        input: Vec<u8>,
        channel: &Arc<Channel>,
    ) -> Result<Answer> {
        let layout = &self.layout;
        let needs_confinement = options.is_confined && !layout.is_container();
        let surroundings = exec::Surroundings {
            layout,
            environment: &self.languages.environment,
            confinement: needs_confinement.then_some(&self.languages.confinement),
        };
        let run = || exec::run(program, input, &surroundings, channel);
        let (ended, reads) = if options.traces_reads {
            let repository = &self.workspace.repository;
            // An earlier command may have removed the index.
            let _ = repository.postdate_visible_index();
            trace::reads_during(layout.workspace().as_ref(), &repository.list(&[])?, run)
        } else {
            (run(), None)
        };
        self.last_reads = reads;
        let (end, stderr) = ended?;
        Ok((Reply::Ended(end), stderr))
    }
}
