//! The host's end of the stream to one guest, and the guest's lifetime.

use std::io::{self, BufReader, ErrorKind, Read};
use std::process::Child;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::docker::Container;
use super::mux::{Channel, Mux, Side};
use super::protocol::{self, Reply, Request};
use crate::config::Host;
use crate::gateway::Gateway;
use crate::git::MAX_PACK_BYTES;
use crate::support::process::{self, read_tail};
use crate::support::{error, text};

/// How long the guest may take over anything but a program's own running time.
const TIMEOUT: Duration = Duration::from_secs(15 * 60);
const EXIT_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Link {
    mux: Mux,
    child: Child,
    /// Arrives when the child has exited.
    stderr: mpsc::Receiver<Vec<u8>>,
    remains: Remains,
}

/// What is left to remove if the guest does not end by itself.
pub enum Remains {
    Container(Container),
    Folder { _dir: TempDir },
}

impl Link {
    pub fn new(mut child: Child, remains: Remains, gateway: Arc<Gateway>) -> Link {
        let mux = Mux::new(Side::Host, child.stdin.take().expect("stdin is piped"));
        let reader = mux.clone();
        let stdout = child.stdout.take().expect("stdout is piped");
        thread::spawn(move || {
            reader.serve(stdout, |connection| {
                let gateway = gateway.clone();
                thread::spawn(move || gateway.serve(&connection));
            })
        });
        let (exited, stderr) = mpsc::channel();
        let pipe = child.stderr.take().expect("stderr is piped");
        thread::spawn(move || exited.send(read_tail(pipe, 4 << 10)));
        Link { mux, child, stderr, remains }
    }

    /// The gateway's port, and those of `programs` that the sandbox lacks.
    pub fn greet(&self, forwarded: Vec<Host>, programs: Vec<String>) -> Result<(u16, Vec<String>)> {
        match self.call(&Request::Hello { forwarded, programs }, &[], |_, _| Ok(()))?.0 {
            Reply::Ready { gateway_port, missing } => Ok((gateway_port, missing)),
            _ => Err(super::out_of_turn()),
        }
    }

    pub fn container(&self) -> Option<&Container> {
        if let Remains::Container(container) = &self.remains { Some(container) } else { None }
    }

    /// Sends a request and returns its last reply. `on_part` gets the blobs of those before it.
    pub fn call(
        &self,
        request: &Request,
        blob: &[u8],
        on_part: impl FnMut(Vec<u8>, &Channel) -> Result<()>,
    ) -> Result<(Reply, Vec<u8>)> {
        self.replies(self.ask(request, blob)?, on_part)
    }

    /// For a request that is followed by more than should be held in memory.
    pub fn upload(&self, request: &Request, content: impl Read) -> Result<()> {
        let channel = self.ask(request, &[])?;
        match io::copy(&mut BufReader::with_capacity(64 << 10, content), &mut &channel) {
            // A guest that stops reading says why in its reply.
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => return Err(self.lost(cause)),
            _ => channel.end_writing(),
        }
        self.replies(channel, |_, _| Err(super::out_of_turn())).map(drop)
    }

    fn ask(&self, request: &Request, blob: &[u8]) -> Result<Channel> {
        let channel = self.mux.open().map_err(|cause| self.lost(cause))?;
        let running_time =
            if let Request::Run(program, _) = request { program.timeout } else { Duration::ZERO };
        channel.give_up_after(running_time + TIMEOUT);
        protocol::send(&channel, request, blob).map_err(|cause| self.lost(cause))?;
        Ok(channel)
    }

    fn replies(
        &self,
        channel: Channel,
        mut on_part: impl FnMut(Vec<u8>, &Channel) -> Result<()>,
    ) -> Result<(Reply, Vec<u8>)> {
        // One more byte makes the guest end the program that it runs.
        let stop = || drop(io::Write::write(&mut &channel, &[0]));
        process::stoppable(stop, || {
            loop {
                match protocol::receive(&channel, MAX_PACK_BYTES)
                    .map_err(|cause| self.lost(cause))?
                {
                    (Reply::Part, part) => on_part(part, &channel)?,
                    (Reply::Failed(reason), _) => {
                        return Err(error::outside(
                            format!(
                                "a step inside the sandbox failed: {}",
                                text::head(&reason, 4000)
                            ),
                            "Check that the sandbox has git and free disk space, then run the command again.",
                        ));
                    }
                    last => return Ok(last),
                }
            }
        })
    }

    fn lost(&self, cause: io::Error) -> anyhow::Error {
        let stderr = self.stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        let stderr = text::decode(&stderr);
        let next_step = "Run the command again; it goes on from the work that was kept.";
        error::outside(format!("the sandbox failed: {cause}\n{stderr}").trim(), next_step)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.mux.hang_up();
        if self.stderr.recv_timeout(EXIT_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
            let _ = self.child.kill();
        }
        let ended_well = self.child.wait().is_ok_and(|status| status.success());
        if let (true, Remains::Container(container)) = (ended_well, &mut self.remains) {
            container.is_gone();
        }
    }
}
