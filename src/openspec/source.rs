//! Where a project's files come from: the disk, or a git tree held in memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};

use super::rules;
use crate::finding::Finding;
use crate::support::paths::Portable;
use crate::support::text;

/// A project's files, by their paths from its root.
pub trait FileSource: Sync {
    fn read(&self, path: &Utf8Path) -> io::Result<Cow<'_, [u8]>>;

    /// A folder's entries, sorted by name.
    fn list(&self, folder: &Utf8Path) -> io::Result<Vec<Entry>>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A file, or a link to one.
    File,
    Folder,
    /// A link to a folder, a pipe, or anything else that is never followed.
    Other,
}

impl Entry {
    pub(super) fn is_hidden(&self) -> bool {
        self.name.starts_with('.')
    }
}

pub struct Disk {
    root: Utf8PathBuf,
}

impl Disk {
    pub fn new(root: impl Into<Utf8PathBuf>) -> Self {
        Disk { root: root.into() }
    }
}

impl FileSource for Disk {
    fn read(&self, path: &Utf8Path) -> io::Result<Cow<'_, [u8]>> {
        fs::read(self.root.slash(path)).map(Cow::Owned)
    }

    fn list(&self, folder: &Utf8Path) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.root.slash(folder))? {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_dir() => Kind::Folder,
                kind if kind.is_file() || entry.path().is_file() => Kind::File,
                _ => Kind::Other,
            };
            entries.push(Entry { name: entry.file_name().to_string_lossy().into_owned(), kind });
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    files: BTreeMap<Utf8PathBuf, Vec<u8>>,
}

impl FromIterator<(Utf8PathBuf, Vec<u8>)> for Memory {
    fn from_iter<I: IntoIterator<Item = (Utf8PathBuf, Vec<u8>)>>(files: I) -> Self {
        Memory { files: files.into_iter().collect() }
    }
}

impl FileSource for Memory {
    fn read(&self, path: &Utf8Path) -> io::Result<Cow<'_, [u8]>> {
        Ok(self.files.get(path).ok_or(io::ErrorKind::NotFound)?.into())
    }

    fn list(&self, folder: &Utf8Path) -> io::Result<Vec<Entry>> {
        // Paths sort by component, so a folder's contents follow it without a gap.
        let following = self.files.range(folder.to_owned()..);
        let mut entries: Vec<Entry> = following
            .map_while(|(path, _)| path.strip_prefix(folder).ok())
            .filter_map(|inside| {
                let mut parts = inside.iter();
                let name = parts.next()?.to_owned();
                let kind = if parts.next().is_some() { Kind::Folder } else { Kind::File };
                Some(Entry { name, kind })
            })
            .collect();
        entries.dedup();
        if entries.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(entries) }
    }
}

/// A decoded text file.
pub(crate) struct File {
    pub path: Utf8PathBuf,
    pub text: String,
    /// Set when decoding lost characters.
    pub damage: Option<Finding>,
}

impl File {
    /// `None` if there is no such file.
    pub fn read(source: &impl FileSource, path: Utf8PathBuf) -> Result<Option<File>, Finding> {
        let Some(bytes) = unless_missing(source.read(&path), &path)? else { return Ok(None) };
        let text = text::decode(&bytes);
        let damage = text::undecodable_line(&bytes, &text)
            .map(|line| rules::ENCODING.at(&path, line, "this line is not UTF-8 text"));
        Ok(Some(File { text: text.into_owned(), path, damage }))
    }
}

/// A folder's entries. A missing folder has none.
pub(super) fn entries(source: &impl FileSource, folder: &Utf8Path) -> Result<Vec<Entry>, Finding> {
    Ok(unless_missing(source.list(folder), folder)?.unwrap_or_default())
}

/// Every file below `folder`, leaving out dot-names and linked folders.
pub(super) fn files_below(
    source: &impl FileSource,
    folder: &Utf8Path,
    problems: &mut Vec<Finding>,
) -> Vec<Utf8PathBuf> {
    let listed = entries(source, folder).map_err(|problem| problems.push(problem));
    let mut files = Vec::new();
    for entry in listed.iter().flatten().filter(|entry| !entry.is_hidden()) {
        match entry.kind {
            Kind::File => files.push(folder.slash(&entry.name)),
            Kind::Folder => files.extend(files_below(source, &folder.slash(&entry.name), problems)),
            Kind::Other => {}
        }
    }
    files
}

pub(super) fn unless_missing<T>(
    result: io::Result<T>,
    path: &Utf8Path,
) -> Result<Option<T>, Finding> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Ok(value) => Ok(Some(value)),
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
        Err(cause) => Err(rules::UNREADABLE.at(path, 1, format!("it cannot be read: {cause}"))),
    }
}
