//! The tar archives that go to the engine. The seed is the one that is copied into a container
//! before it starts: the guest, a home, and the spec lock.

use std::collections::BTreeSet;
use std::io::{self, Cursor, Read};

use anyhow::Result;
use asdlc_guest::Layout;
use camino::Utf8Path;
use tar::{Builder, EntryType, Header};

use super::container::UID;
use crate::sandbox::backend::Storage;
use crate::sandbox::home_file::HomeFile;
use crate::sandbox::spec_lock::SpecLock;
use crate::support::paths::Portable;

const TAR_BLOCK: u64 = 512;
const ROOT: Owner = Owner { user: 0, group: 0 };
const AGENT: Owner = Owner { user: UID, group: UID };
/// With the sticky bit, the agent may add files to such a folder, and may not move what root owns.
const SHARED: Owner = Owner { user: 0, group: UID };

const GITCONFIG: &str =
    "[safe]\n\tdirectory = *\n[user]\n\tname = asdlc\n\temail = asdlc@localhost\n";

/// The guest's program, as a stream, so that a large one is never held whole.
pub struct Executable {
    pub content: Box<dyn Read + Send>,
    pub size: u64,
}

#[derive(Clone, Copy)]
struct Owner {
    user: u64,
    group: u64,
}

/// An archive that is being written. It takes absolute paths.
struct Archive(Builder<Vec<u8>>);

/// The seed of a sandbox's container.
pub fn archive(
    guest: Executable,
    layout: &Layout,
    storage: Storage,
) -> Result<impl Read + Send + use<>> {
    let mut header = header(EntryType::Regular, ROOT, 0o555, guest.size);
    header.set_path(layout.binary().strip_prefix("/")?)?;
    header.set_cksum();
    let mut start = Archive::new();
    start.dir(layout.binary().parent().expect("the binary is in a folder"), ROOT, 0o755)?;
    let start = [&start.0.get_ref()[..], header.as_bytes()].concat();
    let padded = guest.content.chain(io::repeat(0)).take(guest.size.next_multiple_of(TAR_BLOCK));
    Ok(Cursor::new(start).chain(padded).chain(Cursor::new(folders(layout, storage)?)))
}

/// An archive of files that only their owner can read.
pub fn private_files(files: &[HomeFile]) -> Result<Vec<u8>> {
    let mut archive = Archive::new();
    for HomeFile { path, content, is_executable } in files {
        let mode = if *is_executable { 0o700 } else { 0o600 };
        archive.file(&Utf8Path::new("/").slash(path), AGENT, mode, content)?;
    }
    archive.finish()
}

/// An archive of files that belong to root, and that everyone may read.
pub fn system_files(files: &[(&str, String)]) -> Result<Vec<u8>> {
    let mut archive = Archive::new();
    for (path, content) in files {
        archive.file(path.as_ref(), ROOT, 0o644, content.as_bytes())?;
    }
    archive.finish()
}

fn folders(layout: &Layout, storage: Storage) -> Result<Vec<u8>> {
    let mut archive = Archive::new();
    for dir in [layout.home(), layout.scratch(), layout.git_dir()] {
        archive.dir(&dir, AGENT, 0o700)?;
    }
    archive.file(&layout.home().slash(".gitconfig"), AGENT, 0o600, GITCONFIG.as_bytes())?;
    let workspace = layout.workspace();
    match storage {
        Storage::Disk(Some(lock)) => add_locked_spec(&mut archive, &workspace, lock)?,
        Storage::Disk(None) => archive.dir(&workspace, AGENT, 0o755)?,
        // A tmpfs belongs to root, and takes the mode of the folder that it covers.
        Storage::Memory => archive.dir(&workspace, AGENT, 0o1777)?,
    }
    archive.finish()
}

/// Adds the spec's files and every folder above them, all of which belong to root.
fn add_locked_spec(archive: &mut Archive, workspace: &Utf8Path, lock: &SpecLock) -> Result<()> {
    let dirs: BTreeSet<&Utf8Path> =
        lock.files.iter().flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    for dir in dirs {
        if lock.change.dir().starts_with(dir) {
            archive.dir(&workspace.slash(dir), SHARED, 0o1775)?;
        } else {
            archive.dir(&workspace.slash(dir), ROOT, 0o555)?;
        }
    }
    for (path, content) in &lock.files {
        archive.file(&workspace.slash(path), ROOT, 0o444, content)?;
    }
    Ok(())
}

impl Archive {
    fn new() -> Archive {
        Archive(Builder::new(Vec::new()))
    }

    fn dir(&mut self, path: &Utf8Path, owner: Owner, mode: u32) -> Result<()> {
        let mut header = header(EntryType::Directory, owner, mode, 0);
        Ok(self.0.append_data(&mut header, path.strip_prefix("/")?, io::empty())?)
    }

    fn file(&mut self, path: &Utf8Path, owner: Owner, mode: u32, content: &[u8]) -> Result<()> {
        let mut header = header(EntryType::Regular, owner, mode, content.len() as u64);
        Ok(self.0.append_data(&mut header, path.strip_prefix("/")?, content)?)
    }

    fn finish(self) -> Result<Vec<u8>> {
        Ok(self.0.into_inner()?)
    }
}

fn header(kind: EntryType, owner: Owner, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_uid(owner.user);
    header.set_gid(owner.group);
    header.set_mode(mode);
    header.set_size(size);
    header
}
