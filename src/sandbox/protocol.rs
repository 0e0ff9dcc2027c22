//! What host and guest say on a channel: one request, then replies. Each is JSON and a blob.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::mux::Channel;
use crate::config::Host;
use crate::git::Oid;

const MAX_MESSAGE: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Hello {
        /// Loopback ports that lead to the same ports on the host.
        forwarded: Vec<Host>,
        programs: Vec<String>,
    },
    /// The blob is a tar of files for the home folder.
    Put,
    /// A pack follows, to the end of the channel.
    Checkout(Checkout),
    /// The blob is a submodule's pack, or a large file.
    Store(Attachment),
    /// The blob lists, as JSON, the stored attachments to lay into the checkout.
    Attach,
    /// Leaves only what setup made.
    RemoveCheckout,
    /// The reply's blob is, as JSON, the last program's [`Reads`] and the new [`SetupOutputs`].
    Effects,
    /// The blob is, as JSON, the [`SetupOutputs`] that checkouts and snapshots leave alone.
    Keep,
    /// The blob lists, as JSON, files to give the present time.
    Touch,
    Snapshot {
        known: Oid,
    },
    /// The blob is the program's input.
    Run(Program, Oversight),
    /// Whether anything listens on one of these ports of the loopback.
    Knock {
        ports: Vec<u16>,
    },
    /// Reads and removes the files that match.
    Take {
        globs: Vec<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done,
    NoAnswer,
    Failed(String),
    Ready {
        gateway_port: u16,
        missing: Vec<String>,
    },
    /// The blob is a pack.
    Snapshot(Snapshot),
    /// The blob is a piece of standard output, or one whole file. More replies follow.
    Part,
    /// The blob is the end of standard error.
    Ended(End),
}

#[derive(Serialize, Deserialize)]
pub struct Checkout {
    pub head: Oid,
    pub tree: Oid,
    /// The files of the approved spec, which are there already.
    pub locked: Vec<Utf8PathBuf>,
    pub leftovers: Leftovers,
}

/// What a checkout does with untracked files. Setup's outputs and tools' caches always stay.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Leftovers {
    KeepIgnored,
    RemoveAll,
}

/// What the guest does to a program besides running it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Oversight {
    pub traces_reads: bool,
    /// Keeps it away from the user's files, where no container does.
    pub confines: bool,
}

/// The tracked files that a program opened, and the folders that it listed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reads {
    pub files: BTreeSet<Utf8PathBuf>,
    pub folders: BTreeSet<Utf8PathBuf>,
}

/// What setup made in the work tree, besides dependencies' folders.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SetupOutputs {
    /// Files, and folders that hold no tracked file.
    pub paths: BTreeSet<Utf8PathBuf>,
    /// Each checkout makes these again. What is put in one later is not setup's.
    pub empty_folders: BTreeSet<Utf8PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub tree: Oid,
    pub omissions: Vec<Omission>,
}

/// A file that was written, and that a snapshot does not hold.
#[derive(Clone, Serialize, Deserialize)]
pub struct Omission {
    pub path: Utf8PathBuf,
    pub obstacle: Obstacle,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    Ignored,
    Name,
    Size,
    Submodule,
    NoLfs,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Attachment {
    Module { path: Utf8PathBuf, tree: Oid },
    Large { path: Utf8PathBuf, key: String },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub timeout: Duration,
    pub merge_stderr: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Code(i32),
    Killed,
    TimedOut,
    NotStarted(String),
}

pub fn send(mut channel: &Channel, message: &impl Serialize, blob: &[u8]) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    let lengths = [json.len(), blob.len()].map(|length| (length as u64).to_be_bytes());
    channel.write_all(&[lengths.as_flattened(), &json].concat())?;
    channel.write_all(blob)
}

pub fn receive<T: DeserializeOwned>(
    mut channel: &Channel,
    max_blob: u64,
) -> io::Result<(T, Vec<u8>)> {
    let mut lengths = [[0; 8]; 2];
    channel.read_exact(lengths.as_flattened_mut())?;
    let [json, blob] = lengths.map(u64::from_be_bytes);
    let mut read = |length: u64, limit: u64| {
        if length > limit {
            let length = length >> 20;
            let limit = limit >> 20;
            return Err(io::Error::other(format!(
                "it sent {length} MiB, and the limit is {limit} MiB"
            )));
        }
        let mut bytes = vec![0; length as usize];
        channel.read_exact(&mut bytes).map(|()| bytes)
    };
    Ok((serde_json::from_slice(&read(json, MAX_MESSAGE)?)?, read(blob, max_blob)?))
}

impl Attachment {
    pub fn path(&self) -> &Utf8PathBuf {
        let (Attachment::Module { path, .. } | Attachment::Large { path, .. }) = self;
        path
    }
}

impl Program {
    pub fn shell(command: &str, timeout: Duration) -> Program {
        let argv = ["sh", "-c", command].map(String::from).to_vec();
        Program { argv, env: Vec::new(), timeout, merge_stderr: true }
    }
}

impl std::fmt::Display for End {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            // 137 is how a shell reports a child that was killed.
            End::Killed | End::Code(137) => f.write_str(
                "was killed, perhaps for lack of memory (`sandbox.memory` sets the limit)",
            ),
            End::Code(code) => write!(f, "exited with code {code}"),
            End::TimedOut => f.write_str("timed out"),
            End::NotStarted(reason) => write!(f, "could not start ({reason})"),
        }
    }
}
