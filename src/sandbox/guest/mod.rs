//! The far end of the stream: asdlc as a container's PID 1, or as a child for `--no-container`.
//! It decides nothing, and the host believes nothing that it says.

mod confine;
mod exec;
mod files;
mod glob;
mod relay;
mod trace;
mod workspace;

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::SystemTime;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::layout::Layout;
use super::mux::{Channel, Mux, Side};
use super::protocol::{self, Reads, Reply, Request};
use crate::support::paths::Portable;
use crate::support::process::is_on_path;
pub use glob::matching as matching_files;
use workspace::Workspace;

/// Whether a guest can run on this system, outside a container.
pub fn check_host() -> Result<()> {
    Ok(())
}

/// Returns when the host closes the stream, or dies.
pub fn serve(root: Utf8PathBuf) -> Result<()> {
    // Otherwise the agent, which has our UID, could reach the stream through /proc.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;

    let layout = Layout { root };
    let unbuffered_stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mux = Mux::new(Side::Guest, unbuffered_stdout);
    let relays = mux.clone();

    // Requests take turns, because `exec` reaps every child that there is.
    let (queue, requests) = mpsc::channel::<Channel>();
    let mut workspace = Workspace::new(layout.clone());
    let worker = thread::spawn(move || {
        let mut last_reads = None;
        for channel in requests.into_iter().map(Arc::new) {
            let (reply, blob) = answer(&channel, &mut workspace, &mut last_reads, &relays)
                .unwrap_or_else(|error| (Reply::Failed(format!("{error:#}")), Vec::new()));
            let _ = protocol::send(&channel, &reply, &blob);
        }
    });
    mux.serve(io::stdin(), move |channel| {
        queue.send(channel).expect("the worker outlives the stream")
    });

    if !layout.is_container() {
        exec::abort();
        let _ = worker.join();
        files::remove(layout.root.as_ref())?;
    }
    Ok(())
}

fn answer(
    channel: &Arc<Channel>,
    workspace: &mut Workspace,
    last_reads: &mut Option<Reads>,
    mux: &Mux,
) -> Result<(Reply, Vec<u8>)> {
    let (request, blob) = protocol::receive(channel, u64::MAX)?;
    match request {
        Request::Hello { forwarded, mut programs } => {
            fs::create_dir_all(workspace.layout.scratch())?;
            fs::create_dir_all(workspace.layout.home())?;
            let gateway_port = relay::listen(forwarded, mux)?;
            programs.retain(|program| !is_on_path(program));
            return Ok((Reply::Ready { gateway_port, missing: programs }, Vec::new()));
        }
        Request::Put => tar::Archive::new(&blob[..]).unpack(workspace.layout.home())?,
        Request::Store(attachment) => workspace.store(&attachment, &blob)?,
        Request::Attach => workspace.attach(serde_json::from_slice(&blob)?)?,
        Request::RemoveCheckout => workspace.remove_checkout()?,
        Request::Snapshot { known } => {
            let (snapshot, pack) = workspace.snapshot(&known)?;
            return Ok((Reply::Snapshot(snapshot), pack));
        }
        Request::Run(program, oversight) => {
            let layout = &workspace.layout;
            let is_confined = oversight.confines && !layout.is_container();
            let run = || exec::run(program, blob, is_confined, layout, channel);
            let (ended, reads) = if oversight.traces_reads {
                // An earlier command may have removed it.
                let _ = workspace.postdate_visible_index();
                trace::reads_during(layout.workspace().as_ref(), &workspace.tracked_files()?, run)
            } else {
                (run(), None)
            };
            *last_reads = reads;
            let (end, stderr) = ended?;
            return Ok((Reply::Ended(end), stderr));
        }
        Request::Checkout(checkout) => workspace.checkout(channel.as_ref(), &checkout)?,
        Request::Effects => {
            let effects = (last_reads.take(), workspace.new_outputs()?);
            return Ok((Reply::Done, serde_json::to_vec(&effects)?));
        }
        Request::Keep => workspace.keep(serde_json::from_slice(&blob)?)?,
        Request::Touch => {
            for path in serde_json::from_slice::<Vec<Utf8PathBuf>>(&blob)? {
                let file = File::open(workspace.layout.workspace().slash(path))?;
                file.set_modified(SystemTime::now())?;
            }
        }
        Request::Knock { ports } => {
            if !ports.iter().any(|port| TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).is_ok()) {
                return Ok((Reply::NoAnswer, Vec::new()));
            }
        }
        Request::Take { globs } => {
            for path in glob::matching(&workspace.layout.workspace(), &globs)? {
                protocol::send(channel, &Reply::Part, &fs::read(&path)?)?;
                fs::remove_file(path)?;
            }
        }
    }
    Ok((Reply::Done, Vec::new()))
}
