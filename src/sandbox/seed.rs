//! The one archive that is copied into a container before it starts: asdlc, a home, the spec lock.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Cursor, Read};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use tar::{Builder, EntryType, Header};

use super::layout::Layout;
use crate::change::ChangeId;
use crate::git::{Edit, Oid, Repo};
use crate::support::paths::Portable;

pub const UID: u64 = 10001;
const TAR_BLOCK: u64 = 512;
const ROOT: (u64, u64) = (0, 0);
const AGENT: (u64, u64) = (UID, UID);
/// With the sticky bit, the agent may add files here, and may not move what root owns.
const SHARED: (u64, u64) = (0, UID);

const GITCONFIG: &str =
    "[safe]\n\tdirectory = *\n[user]\n\tname = asdlc\n\temail = asdlc@localhost\n";

/// The approved spec, as the kernel will guard it.
#[derive(Clone)]
pub struct SpecLock {
    change: ChangeId,
    spec_sha: Oid,
    files: Vec<(Utf8PathBuf, Vec<u8>)>,
}

/// Where a container keeps its workspace. Only a disk can be given a lock before the start.
#[derive(Clone, Copy)]
pub enum Room<'a> {
    Disk(Option<&'a SpecLock>),
    Memory,
}

/// A file for the sandbox's home folder, which only its owner can read.
#[derive(Clone)]
pub struct HomeFile {
    pub path: Utf8PathBuf,
    pub content: Vec<u8>,
    pub is_executable: bool,
}

impl HomeFile {
    pub fn new(path: impl Into<Utf8PathBuf>, content: impl Into<Vec<u8>>) -> HomeFile {
        HomeFile { path: path.into(), content: content.into(), is_executable: false }
    }
}

pub fn tar_of(files: &[HomeFile]) -> Result<Vec<u8>> {
    let mut tar = Seed(Builder::new(Vec::new()));
    for HomeFile { path, content, is_executable } in files {
        let mode = if *is_executable { 0o700 } else { 0o600 };
        tar.file(&Utf8Path::new("/").slash(path), AGENT, mode, content)?;
    }
    Ok(tar.0.into_inner()?)
}

impl SpecLock {
    pub fn new(repo: &Repo, change: &ChangeId, spec_sha: &Oid) -> Result<SpecLock> {
        let [proposal, specs] = change.locked_paths();
        let files = repo.contents(repo.files(spec_sha, &[&proposal, &specs])?)?;
        Ok(SpecLock { change: change.clone(), spec_sha: spec_sha.clone(), files })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = Utf8PathBuf> {
        self.files.iter().map(|(path, _)| path.clone())
    }

    /// `tree` with the locked spec in it. Nothing can move those files, yet a sandbox also holds
    /// trees that lack them, such as the base of a change that takes one pull request.
    pub(super) fn lay_over(lock: Option<&SpecLock>, repo: &Repo, tree: &Oid) -> Result<Oid> {
        let Some(lock) = lock else { return Ok(tree.clone()) };
        let [proposal, specs] = lock.change.locked_paths();
        let approved = repo.files(&lock.spec_sha, &[&proposal, &specs])?;
        if repo.files(tree, &[&proposal, &specs])? == approved {
            return Ok(tree.clone());
        }
        let removals = [proposal, specs].map(Edit::Remove);
        let additions = approved.into_iter().map(|(path, blob)| Edit::Place(path, blob));
        repo.edit(tree, removals.into_iter().chain(additions))
    }
}

impl<'a> Room<'a> {
    pub fn lock(self) -> Option<&'a SpecLock> {
        if let Room::Disk(lock) = self { lock } else { None }
    }
}

/// The binary passes from its file to the engine, and is never held whole.
pub fn archive(guest: &Utf8Path, layout: &Layout, room: Room) -> Result<impl Read + Send + use<>> {
    let binary = File::open(guest).context("cannot read asdlc's own binary")?;
    let size = binary.metadata()?.len();
    let mut header = header(EntryType::Regular, ROOT, 0o555, size);
    header.set_path(layout.binary().strip_prefix("/")?)?;
    header.set_cksum();
    let mut start = Seed(Builder::new(Vec::new()));
    start.dir(layout.binary().parent().expect("the binary is in a folder"), ROOT, 0o755)?;
    let start = [&start.0.get_ref()[..], header.as_bytes()].concat();
    let padded = binary.chain(io::repeat(0)).take(size.next_multiple_of(TAR_BLOCK));
    Ok(Cursor::new(start).chain(padded).chain(Cursor::new(folders(layout, room)?)))
}

/// An archive of files that belong to root, and that everyone may read.
pub fn system_files(files: &[(&str, String)]) -> Result<Vec<u8>> {
    let mut seed = Seed(Builder::new(Vec::new()));
    for (path, content) in files {
        seed.file(path.as_ref(), ROOT, 0o644, content.as_bytes())?;
    }
    Ok(seed.0.into_inner()?)
}

fn folders(layout: &Layout, room: Room) -> Result<Vec<u8>> {
    let mut seed = Seed(Builder::new(Vec::new()));
    for dir in [layout.home(), layout.scratch(), layout.git_dir()] {
        seed.dir(&dir, AGENT, 0o700)?;
    }
    seed.file(&layout.home().slash(".gitconfig"), AGENT, 0o600, GITCONFIG.as_bytes())?;

    let workspace = layout.workspace();
    let Room::Disk(Some(lock)) = room else {
        // A tmpfs belongs to root, and takes the mode of the folder that it covers.
        let mode = if matches!(room, Room::Memory) { 0o1777 } else { 0o755 };
        seed.dir(&workspace, AGENT, mode)?;
        return Ok(seed.0.into_inner()?);
    };
    let dirs: BTreeSet<&Utf8Path> =
        lock.files.iter().flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    for dir in dirs {
        let (owner, mode) =
            if lock.change.dir().starts_with(dir) { (SHARED, 0o1775) } else { (ROOT, 0o555) };
        seed.dir(&workspace.slash(dir), owner, mode)?;
    }
    for (path, content) in &lock.files {
        seed.file(&workspace.slash(path), ROOT, 0o444, content)?;
    }
    Ok(seed.0.into_inner()?)
}

struct Seed(Builder<Vec<u8>>);

impl Seed {
    fn dir(&mut self, path: &Utf8Path, owner: (u64, u64), mode: u32) -> Result<()> {
        self.append(EntryType::Directory, path, owner, mode, &[])
    }

    fn file(
        &mut self,
        path: &Utf8Path,
        owner: (u64, u64),
        mode: u32,
        content: &[u8],
    ) -> Result<()> {
        self.append(EntryType::Regular, path, owner, mode, content)
    }

    fn append(
        &mut self,
        kind: EntryType,
        path: &Utf8Path,
        owner: (u64, u64),
        mode: u32,
        content: &[u8],
    ) -> Result<()> {
        let mut header = header(kind, owner, mode, content.len() as u64);
        Ok(self.0.append_data(&mut header, path.strip_prefix("/")?, content)?)
    }
}

fn header(kind: EntryType, (uid, gid): (u64, u64), mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_uid(uid);
    header.set_gid(gid);
    header.set_mode(mode);
    header.set_size(size);
    header
}
