//! What host and guest say on a channel: one request, then replies. Each is JSON and a blob.
//!
//! Git's object ids are plain text here. The host checks each one that it receives.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::languages::LanguageData;
use crate::mux::Channel;

const MAX_MESSAGE: u64 = 4 << 20;

/// What the host asks of the guest.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The first request.
    Hello(Box<Hello>),
    /// Writes files into the home folder. The blob is their contents, one after the other.
    Put(Vec<FileHeader>),
    /// Makes the files those of a tree. A pack follows, to the end of the channel.
    Checkout(Checkout),
    /// Asks whether a cached setup has brought this pack of history, and removes any other.
    FindHistory { name: String },
    /// Keeps a pack of history. The blob is the pack, and then its index.
    StoreHistory { name: String, pack_bytes: usize },
    /// Keeps more history, for a checkout of the commit `head`. The blob is a pack.
    AddHistory { head: String },
    /// Adds to what git shows from the next checkout on. The blob is a [`HistoryView`], as JSON.
    ShowHistory,
    /// Keeps an attachment for later. The blob is a submodule's pack, or a large file.
    Store(Attachment),
    /// Lays stored attachments into the checkout. The blob lists them, as JSON.
    Attach,
    /// Leaves only what setup made, and the history.
    RemoveCheckout,
    /// Asks what the last program did. The reply's blob is its [`Effects`], as JSON.
    Effects,
    /// Names the files that checkouts and snapshots leave alone. The blob is [`SetupOutputs`], as JSON.
    Keep,
    /// Gives files the present time. The blob lists them, as JSON.
    Touch,
    /// Turns the files into a tree, and packs what the tree `known` lacks of it.
    Snapshot { known: String, max_pack_bytes: u64 },
    /// Runs a program. The blob is its input.
    Run(Program, RunOptions),
    /// Asks whether anything listens on one of these ports of the loopback.
    ProbePorts(Vec<u16>),
    /// Reads and removes the files that match.
    Take { globs: Vec<String> },
}

/// What the guest answers. Each but [`Reply::Part`] is the last on its channel.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done,
    NoOpenPort,
    NotFound,
    Failed(String),
    Ready(Ready),
    /// The tree of the files. The blob is a pack.
    Snapshot(Snapshot),
    /// A piece of standard output, or one whole file, in the blob.
    Part,
    /// How a program ended. The blob is the end of its standard error.
    Ended(End),
}

/// What the guest must know before all else.
#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub forwarded: Vec<ForwardedPort>,
    /// The programs to look for on PATH.
    pub programs: Vec<String>,
    pub languages: LanguageData,
}

/// A loopback port that leads to the same port on the host.
#[derive(Serialize, Deserialize)]
pub struct ForwardedPort {
    pub address: SocketAddr,
    /// The `name:port` to ask the gateway for.
    pub target: String,
}

/// The answer to [`Hello`].
#[derive(Serialize, Deserialize)]
pub struct Ready {
    /// The loopback port that leads to the gateway.
    pub gateway_port: u16,
    /// The programs that are not on PATH.
    pub missing: Vec<String>,
}

/// A file for the home folder, without its content.
#[derive(Serialize, Deserialize)]
pub struct FileHeader {
    pub path: Utf8PathBuf,
    pub size: usize,
    pub is_executable: bool,
}

/// A tree to write out.
#[derive(Serialize, Deserialize)]
pub struct Checkout {
    /// The commit that git shows as HEAD.
    pub head: String,
    pub tree: String,
    /// The files of the approved spec, which are there already.
    pub locked: Vec<Utf8PathBuf>,
    pub leftovers: Leftovers,
}

/// What git has to be told about the history that was sent.
#[derive(Default, Serialize, Deserialize)]
pub struct HistoryView {
    /// The commits whose parents were not sent.
    pub shallow: BTreeSet<String>,
    /// The object of each tag, by its name below `refs/tags/`.
    pub tags: BTreeMap<String, String>,
    /// For each object that was withheld, the one that git shows in its place.
    pub stand_ins: BTreeMap<String, String>,
}

/// What a checkout does with untracked files. Setup's outputs and tools' caches always stay.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Leftovers {
    KeepIgnored,
    RemoveAll,
}

/// What the guest does to a program besides running it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct RunOptions {
    /// Whether to note its [`Reads`].
    pub traces_reads: bool,
    /// Whether to keep it away from the user's files, where no container does.
    pub is_confined: bool,
}

/// What a setup command read and made.
#[derive(Serialize, Deserialize)]
pub struct Effects {
    /// What it read, unless it was not traced or the system cannot tell.
    pub reads: Option<Reads>,
    pub outputs: SetupOutputs,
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
    /// Folders that each checkout makes again. What is put in one later is not setup's.
    pub empty_folders: BTreeSet<Utf8PathBuf>,
}

/// The files as a tree, and those that the tree could not take.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub tree: String,
    pub omissions: Vec<Omission>,
}

/// A file that was written, and that a snapshot does not hold.
#[derive(Clone, Serialize, Deserialize)]
pub struct Omission {
    pub path: Utf8PathBuf,
    pub obstacle: Obstacle,
}

/// Why a snapshot does not hold a file.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    Ignored,
    Name,
    Size,
    Submodule,
    NoLfs,
}

/// Content that a tree only points at: a submodule, or a file in Git LFS.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Attachment {
    Module { path: Utf8PathBuf, tree: String },
    Large { path: Utf8PathBuf, key: String },
}

/// A program to run in the workspace.
#[derive(Clone, Serialize, Deserialize)]
pub struct Program {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub timeout: Duration,
    pub merge_stderr: bool,
}

/// How a program ended.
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

/// Reads one message and its blob, and refuses either if it is too large to hold.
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
