//! Turns the work tree back into a tree: all that an agent changed, and nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::{Workspace, records};
use crate::git::{MAX_PACK_BYTES, Oid};
use crate::sandbox::guest::files;
use crate::sandbox::protocol::{Obstacle, Omission, Snapshot};
use crate::support::paths::Portable;

/// Leaves room in the pack for trees, and for content that does not compress.
const MAX_CONTENT_BYTES: u64 = MAX_PACK_BYTES - (4 << 20);
/// The most omissions to report, so that the reply stays within a message's limit.
const MAX_OMISSIONS: usize = 2000;

/// An entry of the index that differs from the known tree.
struct Staged {
    path: PathBuf,
    old_mode: String,
    old_id: String,
    new_mode: String,
}

impl Workspace {
    /// The tree, and a pack of all that `known` lacks of it.
    pub fn snapshot(&mut self, known: &Oid) -> Result<(Snapshot, Vec<u8>)> {
        self.reveal_edited_large_files()?;
        let (refused, ignored) = std::thread::scope(|scope| {
            let ignored = scope.spawn(|| self.ignored_and_written());
            (self.stage_all(known), ignored.join().expect("listing does not panic"))
        });
        let mut omissions = Vec::new();
        omissions.extend(refused?.iter().map(|path| omission(path, Obstacle::Name)));
        let (spec_files, ignored): (Vec<_>, Vec<_>) =
            ignored?.into_iter().partition(|path| path.starts_with("openspec"));
        self.stage_although_ignored(&spec_files)?;

        let staged = self.staged(known)?;
        let left_out = self.misfits(&staged);
        self.restore(left_out.iter().map(|(entry, _)| *entry))?;
        omissions.extend(left_out.iter().map(|(entry, why)| omission(&entry.path, *why)));
        let mut edited: Vec<&Staged> = staged.iter().filter(|it| it.is_edited_file()).collect();
        edited.retain(|entry| left_out.iter().all(|(other, _)| other.path != entry.path));
        self.undo_conversions(&edited)?;

        let in_submodules = self.edits_in_submodules()?;
        omissions.extend(in_submodules.iter().map(|it| omission(it.as_ref(), Obstacle::Submodule)));
        omissions.extend(ignored.iter().map(|path| omission(path.as_ref(), Obstacle::Ignored)));
        omissions.truncate(MAX_OMISSIONS);

        let tree: Oid = self.git(&["write-tree"])?.line()?.parse()?;
        let request = format!("{tree}\n^{known}\n");
        let pack = self.git(&["pack-objects", "--revs", "--stdout", "--quiet"])?;
        let pack = pack.stdin(request.as_bytes()).bytes()?;
        Ok((Snapshot { tree, omissions }, pack))
    }

    /// Stages every file that is not ignored, and gives those whose names git refuses.
    fn stage_all(&self, known: &Oid) -> Result<Vec<PathBuf>> {
        const ADD: [&str; 3] = ["add", "--all", "--ignore-errors"];
        let first_try = self.git(&ADD)?.output()?;
        if first_try.succeeded() && first_try.stderr.is_empty() {
            return Ok(Vec::new());
        }
        self.git(&["read-tree", "--reset", known.as_str()])?.bytes()?;
        files::grant_access(self.layout.workspace().as_ref());
        self.dissolve_nested_repositories()?;
        let second_try = self.git(&ADD)?.output()?;
        // With `--ignore-errors`, 1 means that some files were left out.
        if second_try.code != Some(1) {
            second_try.checked()?;
        }
        self.list(&["--others", "--exclude-standard"])
    }

    /// Scaffolders run `git init`, and git would take such a folder for a submodule.
    fn dissolve_nested_repositories(&self) -> Result<()> {
        loop {
            let mut nested = self.list(&["--others", "--exclude-standard"])?;
            nested.retain(|path| self.absolute(path).join(".git").symlink_metadata().is_ok());
            nested.retain(|path| !self.absolute(path).is_symlink());
            if nested.is_empty() {
                return Ok(());
            }
            for folder in nested {
                files::remove(&self.absolute(&folder).join(".git"))?;
            }
        }
    }

    fn stage_although_ignored(&self, paths: &[Utf8PathBuf]) -> Result<()> {
        let is_spec = |path: &&Utf8PathBuf| matches!(path.extension(), Some("md" | "yaml" | "yml"));
        let paths: Vec<Utf8PathBuf> = paths.iter().filter(is_spec).cloned().collect();
        self.mark("--add", &paths)
    }

    fn staged(&self, known: &Oid) -> Result<Vec<Staged>> {
        let args = ["diff-index", "--cached", "-z", "--no-renames", known.as_str()];
        let listing = self.git(&args)?.bytes()?;
        let records: Vec<&Path> = records(&listing).collect();
        let parse = |[fields, path]: &[&Path; 2]| {
            let mut fields = fields.to_str()?.strip_prefix(':')?.split(' ').map(str::to_owned);
            let old_mode = fields.next()?;
            let new_mode = fields.next()?;
            Some(Staged { path: path.to_path_buf(), old_mode, old_id: fields.next()?, new_mode })
        };
        let staged: Option<Vec<Staged>> = records.as_chunks().0.iter().map(parse).collect();
        staged.context("cannot read the output of `git diff-index`")
    }

    /// The entries that cannot go to the host. Past the limit, the largest files stay behind.
    fn misfits<'s>(&self, staged: &'s [Staged]) -> Vec<(&'s Staged, Obstacle)> {
        let size = |entry: &Staged| {
            let metadata = self.absolute(&entry.path).symlink_metadata();
            metadata.map_or(0, |it| it.len())
        };
        let mut smallest_first: Vec<(u64, &Staged)> =
            staged.iter().map(|entry| (size(entry), entry)).collect();
        smallest_first.sort_by_key(|(size, _)| *size);
        let mut total = 0;
        let mut misfits = Vec::new();
        for (size, entry) in smallest_first {
            if entry.path.to_str().is_none() {
                misfits.push((entry, Obstacle::Name));
            } else if total + size > MAX_CONTENT_BYTES {
                misfits.push((entry, Obstacle::Size));
            } else {
                total += size;
            }
        }
        misfits
    }

    /// `.gitattributes` makes git convert a file whose committed form is older than the rule, as
    /// with CRLF under `text`. One that is as it was checked out stays out of the diff, and an
    /// edited one keeps its line ends.
    fn undo_conversions(&self, edited: &[&Staged]) -> Result<()> {
        if edited.is_empty() {
            return Ok(());
        }
        let scratch = tempfile::tempdir_in(self.layout.git_dir())?;
        let scratch = Utf8PathBuf::try_from(scratch.path().to_owned())?;
        let with_old_index = |args: &[&str]| {
            anyhow::Ok(self.git(args)?.env("GIT_INDEX_FILE", scratch.slash("index")))
        };
        let old_entries = index_info(edited.iter().copied());
        with_old_index(&["update-index", "-z", "--index-info"])?.stdin(&old_entries).bytes()?;
        let old_files = scratch.slash("files");
        with_old_index(&["checkout-index", "--all", &format!("--prefix={old_files}/")])?.bytes()?;

        let mut untouched = Vec::new();
        let mut with_crlf = Vec::new();
        for entry in edited {
            let content = fs::read(self.absolute(&entry.path))?;
            let old_content = fs::read(old_files.as_std_path().join(&entry.path))?;
            if content == old_content {
                untouched.push(index_line(&entry.new_mode, &entry.old_id, &entry.path));
            } else if memchr::memmem::find(&content, b"\r\n").is_some() {
                with_crlf.push(*entry);
            }
        }
        let mut corrections = untouched.concat();
        if !with_crlf.is_empty() {
            let listing = with_old_index(&["ls-files", "-z", "--eol"])?.bytes()?;
            let committed_with_crlf = committed_with_crlf(&listing);
            for entry in with_crlf.iter().filter(|it| committed_with_crlf.contains(&*it.path)) {
                let file = fs::File::open(self.absolute(&entry.path))?;
                let id = self.git(&["hash-object", "-w", "--stdin"])?.reading(file).line()?;
                corrections.extend(index_line(&entry.new_mode, &id, &entry.path));
            }
        }
        self.update_index(&corrections)
    }

    /// Gives these entries back the state that they have in the known tree.
    fn restore<'s>(&self, entries: impl Iterator<Item = &'s Staged>) -> Result<()> {
        self.update_index(&index_info(entries))
    }

    fn update_index(&self, lines: &[u8]) -> Result<()> {
        if !lines.is_empty() {
            self.git(&["update-index", "-z", "--index-info"])?.stdin(lines).bytes()?;
        }
        Ok(())
    }
}

impl Staged {
    fn is_edited_file(&self) -> bool {
        self.old_mode.starts_with("100") && self.new_mode.starts_with("100")
    }
}

fn omission(path: &Path, obstacle: Obstacle) -> Omission {
    Omission { path: path.to_string_lossy().into_owned().into(), obstacle }
}

/// The entries' old states, as `git update-index --index-info` takes them. Mode 0 removes one.
fn index_info<'s>(entries: impl Iterator<Item = &'s Staged>) -> Vec<u8> {
    entries.flat_map(|it| index_line(&it.old_mode, &it.old_id, &it.path)).collect()
}

fn index_line(mode: &str, id: &str, path: &Path) -> Vec<u8> {
    [format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat()
}

/// Reads the output of `git ls-files --eol`.
fn committed_with_crlf(listing: &[u8]) -> BTreeSet<&Path> {
    let lines = records(listing).filter_map(|record| record.to_str()?.split_once('\t'));
    let has_crlf = |state: &str| state.starts_with("i/crlf") || state.starts_with("i/mixed");
    lines.filter(|(state, _)| has_crlf(state)).map(|(_, path)| Path::new(path)).collect()
}
