//! Packs: how code enters and leaves a sandbox.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::process::Child;
use std::time::Duration;

use anyhow::Result;
use asdlc_guest::streams::read_tail;

use super::{Commit, Oid, Repo};
use crate::support::{error, text};

/// The most that one step of an agent may add to the repository, compressed.
pub const MAX_PACK_BYTES: u64 = 128 << 20;
const MAX_PATHS: usize = 1_000_000;
const TIMEOUT: Duration = Duration::from_secs(120);

/// A pack that git writes as fast as it is read, so that the host never holds it.
pub struct Pack(Child);

impl Repo {
    /// A pack of `head`'s tree and `tree`, less all that the trees in `known` hold.
    pub fn pack(&self, head: &Commit, tree: &Oid, known: &[Oid]) -> Result<Pack> {
        let mut request = format!("{}\n{tree}\n", head.tree);
        request.extend(known.iter().map(|tree| format!("^{tree}\n")));
        // The pack crosses a local pipe once, so looking for new deltas costs more than it saves.
        let args = ["pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"];
        let quick = ["--window=0", "--compression=1", "--no-use-bitmap-index"];
        let mut pack = Pack(self.git(args.into_iter().chain(quick))?.stream()?);
        pack.0.stdin.take().expect("stdin is piped").write_all(request.as_bytes())?;
        Ok(pack)
    }

    /// A pack of these objects, and of nothing that they lead to. Each comes with a path, which may
    /// be empty, and which helps git to find deltas.
    pub fn pack_exactly(&self, objects: &[(Oid, String)]) -> Result<Vec<u8>> {
        let request: String = objects.iter().map(|(id, path)| format!("{id} {path}\n")).collect();
        let args = ["pack-objects", "--stdout", "--quiet", "--delta-base-offset"];
        self.git(args)?.stdin(request.as_bytes()).bytes()
    }

    /// The index that git needs beside `pack`.
    pub fn index_of_pack(&self, pack: &[u8]) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("objects.pack");
        std::fs::write(&path, pack)?;
        self.git([OsStr::new("index-pack"), path.as_os_str()])?.bytes()?;
        Ok(std::fs::read(path.with_extension("idx"))?)
    }

    /// Takes in a tree from a sandbox. Git's strict checks refuse `.git` and `..` entries, broken
    /// objects, and links to objects that are missing.
    pub fn receive(&self, pack: &[u8], tree: &Oid) -> Result<()> {
        // Git would stream a file above the threshold, and so never meet the limit.
        let threshold = format!("core.bigFileThreshold={}", std::ffi::c_ulong::MAX);
        let unpack = self.git(["-c", &threshold, "unpack-objects", "--strict", "-q"])?;
        let unpack = unpack.env("GIT_ALLOC_LIMIT", MAX_PACK_BYTES.to_string()).deadline(TIMEOUT);
        let unpacked = unpack.stdin(pack).output()?;
        let reason = if unpacked.stderr.contains("over limit") {
            format!("one is over {} MiB", MAX_PACK_BYTES >> 20)
        } else if !unpacked.succeeded() {
            unpacked.stderr
        } else if self.resolve(&format!("{tree}^{{tree}}"))?.as_ref() != Some(tree) {
            format!("{tree} is not a tree")
        } else if self.has_too_many_paths(tree)? {
            format!("there are more than {MAX_PATHS} of them, or their names are too long")
        } else {
            return Ok(());
        };
        Err(error::outside(
            format!("the sandbox sent back files that git refuses: {reason}"),
            "Nothing of that step was kept. Run the command again.",
        ))
    }

    /// Whether `tree` has too many paths to list. A few small trees that name each other many times
    /// can stand for billions of files.
    fn has_too_many_paths(&self, tree: &Oid) -> Result<bool> {
        let list = self.git(["ls-tree", "-r", "-t", "-z", "--name-only", tree.as_str()])?;
        let names = list.max_stdout(MAX_PACK_BYTES).deadline(TIMEOUT).bytes();
        Ok(names.map_or(true, |names| memchr::memchr_iter(0, &names).count() > MAX_PATHS))
    }
}

/// Ends only if the pack is whole.
impl Read for Pack {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.stdout.as_mut().expect("stdout is piped").read(buffer)?;
        if count == 0 && !buffer.is_empty() && !self.0.wait()?.success() {
            let said = read_tail(self.0.stderr.as_mut().expect("stderr is piped"), 2000);
            let said = text::decode(&said);
            return Err(io::Error::other(format!("`git pack-objects` failed: {}", said.trim())));
        }
        Ok(count)
    }
}

impl Drop for Pack {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
