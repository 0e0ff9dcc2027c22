//! A change's folder, read once for whoever checks, summarises or archives it.

use camino::{Utf8Path, Utf8PathBuf};

use super::delta::Delta;
use super::source::{self, Entry, File, FileSource, Kind};
use super::{markdown, metadata, rules};
use crate::change::{CHANGES_DIR, ChangeId};
use crate::finding::Finding;
use crate::support::paths::Portable;

/// How deep below a folder OpenSpec looks for changes that were nested by mistake.
const NESTING_DEPTH: usize = 3;

pub struct ChangeFolder {
    pub id: ChangeId,
    pub dir: Utf8PathBuf,
    pub entries: Vec<Entry>,
    pub metadata: Option<File>,
    pub deltas: Vec<DeltaFile>,
    /// Files under `specs/` that archive does not merge.
    pub other_spec_files: Vec<Utf8PathBuf>,
    pub unreadable: Vec<Finding>,
}

pub struct DeltaFile {
    pub capability: String,
    pub file: File,
    pub delta: Delta,
}

/// The changes that are not archived, sorted by id.
pub fn active_changes(source: &impl FileSource) -> Vec<ChangeId> {
    let entries = source.list(CHANGES_DIR.as_ref()).unwrap_or_default();
    let folders = entries.iter().filter(|entry| entry.kind == Kind::Folder);
    folders.filter_map(|entry| ChangeId::existing(&entry.name)).collect()
}

/// The capability whose spec `path` is, if it is `<specs>/<capability>/spec.md`.
fn capability_of<'a>(path: &'a Utf8Path, specs: &Utf8Path) -> Option<&'a str> {
    path.as_str().strip_prefix(specs.as_str())?.strip_prefix('/')?.strip_suffix("/spec.md")
}

/// Reports an entry of `dir` that was meant to be `name`, and so would be passed over in silence.
pub fn misspelled(dir: &Utf8Path, entries: &[Entry], name: &str) -> Option<Finding> {
    let is_meant = |own: &str| {
        own.eq_ignore_ascii_case(name)
            || own.strip_suffix(".yml").is_some_and(|stem| name.strip_suffix(".yaml") == Some(stem))
    };
    let entry = entries.iter().find(|entry| entry.name != name && is_meant(&entry.name))?;
    let message = format!("`{}` is not read: the name must be `{name}`", entry.name);
    Some(rules::FILE_NAME.at(dir.slash(&entry.name), 1, message))
}

impl ChangeFolder {
    pub fn read(source: &impl FileSource, id: &ChangeId) -> Self {
        let dir = id.dir();
        let mut unreadable = Vec::new();
        let entries = source::entries(source, &dir).map_err(|it| unreadable.push(it));
        let specs = dir.slash("specs");
        let mut deltas = Vec::new();
        let mut other_spec_files = Vec::new();
        for path in source::files_below(source, &specs, &mut unreadable) {
            match capability_of(&path, &specs).map(str::to_owned) {
                None => other_spec_files.push(path),
                Some(capability) => match File::read(source, path) {
                    Ok(file) => deltas.extend(file.map(|file| DeltaFile::parse(capability, file))),
                    Err(problem) => unreadable.push(problem),
                },
            }
        }
        let metadata = File::read(source, dir.slash(metadata::FILE_NAME));
        let metadata = metadata.map_err(|it| unreadable.push(it)).unwrap_or_default();
        let entries = entries.unwrap_or_default();
        ChangeFolder {
            id: id.clone(),
            dir,
            entries,
            metadata,
            deltas,
            other_spec_files,
            unreadable,
        }
    }

    /// Reads a file of the change, by its exact name even where the disk ignores case.
    pub fn file(&self, source: &impl FileSource, name: &str) -> Result<Option<File>, Finding> {
        let first_part = name.split('/').next();
        let entry = self.entries.iter().find(|entry| Some(entry.name.as_str()) == first_part);
        match entry.map(|entry| entry.kind) {
            None => Ok(None),
            Some(Kind::Other) => {
                Err(rules::UNREADABLE.at(self.dir.slash(name), 1, "this is not an ordinary file"))
            }
            Some(_) => File::read(source, self.dir.slash(name)),
        }
    }

    pub fn misspelled(&self, name: &str) -> Option<Finding> {
        misspelled(&self.dir, &self.entries, name)
    }

    pub fn has_spec_files(&self) -> bool {
        !self.deltas.is_empty() || !self.other_spec_files.is_empty()
    }

    /// Says so if the folder is no change at all, and only holds others.
    pub fn wrapper_problem(&self, source: &impl FileSource) -> Option<Finding> {
        let has_own_file = self.entries.iter().any(|it| it.kind == Kind::File && !it.is_hidden());
        if has_own_file || self.metadata.is_some() || self.has_spec_files() {
            return None;
        }
        let nested = nested_change(source, &self.dir, &self.entries, NESTING_DEPTH)?;
        let message = format!("this folder only wraps {nested}, where no command finds it");
        Some(rules::NESTED_CHANGE.at(&self.dir, 1, message))
    }
}

impl DeltaFile {
    pub fn parse(capability: String, file: File) -> Self {
        DeltaFile { capability, delta: Delta::parse(&markdown::lines(&file.text)), file }
    }
}

fn nested_change(
    source: &impl FileSource,
    dir: &Utf8Path,
    entries: &[Entry],
    depth: usize,
) -> Option<Utf8PathBuf> {
    const SIGNS: [&str; 5] = [metadata::FILE_NAME, "proposal.md", "design.md", "tasks.md", "specs"];
    let mut folders = entries.iter().filter(|it| it.kind == Kind::Folder && !it.is_hidden());
    folders.find_map(|folder| {
        let dir = dir.slash(&folder.name);
        let entries = source.list(&dir).ok()?;
        if entries.iter().any(|entry| SIGNS.contains(&entry.name.as_str())) {
            return Some(dir);
        }
        (depth > 1).then(|| nested_change(source, &dir, &entries, depth - 1))?
    })
}
