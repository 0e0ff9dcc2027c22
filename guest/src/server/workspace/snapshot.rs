//! Turns the work tree back into a tree: all that an agent changed, and nothing else.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::attachments::Attachments;
use super::git::{object_id, records};
use super::repository::Repository;
use super::untracked::Untracked;
use crate::protocol::{Obstacle, Omission, Snapshot};
use crate::server::files;

/// The part of a pack that is left for trees, and for content that does not compress.
const PACK_OVERHEAD: u64 = 4 << 20;
/// The most omissions to report, so that the reply stays within a message's limit.
const MAX_OMISSIONS: usize = 2000;

/// An entry of the index that differs from the known tree.
struct Staged {
    path: PathBuf,
    old_mode: String,
    old_id: String,
    new_mode: String,
}

/// The work tree as a tree, and a pack of all that the tree `known` lacks of it.
pub fn take(
    repository: &Repository,
    attachments: &Attachments,
    untracked: &Untracked,
    known: &str,
    max_pack_bytes: u64,
) -> Result<(Snapshot, Vec<u8>)> {
    let (refused, ignored) = std::thread::scope(|scope| {
        let ignored = scope.spawn(|| untracked.ignored_and_written());
        let refused = stage_all(repository, known);
        (refused, ignored.join().expect("listing does not panic"))
    });
    let mut omissions = Vec::new();
    omissions.extend(refused?.iter().map(|path| omission(path, Obstacle::Name)));
    let (spec_files, ignored): (Vec<_>, Vec<_>) =
        ignored?.into_iter().partition(|path| path.starts_with("openspec"));
    stage_although_ignored(repository, &spec_files)?;

    let staged = staged(repository, known)?;
    let left_out = unsendable(repository, &staged, max_pack_bytes - PACK_OVERHEAD);
    restore(repository, left_out.iter().map(|(entry, _)| *entry))?;
    omissions.extend(left_out.iter().map(|(entry, why)| omission(&entry.path, *why)));
    let mut edited: Vec<&Staged> = staged.iter().filter(|it| it.is_edited_file()).collect();
    edited.retain(|entry| left_out.iter().all(|(other, _)| other.path != entry.path));
    undo_conversions(repository, &edited)?;

    let in_submodules = attachments.edits_in_submodules()?;
    omissions.extend(in_submodules.iter().map(|it| omission(it.as_ref(), Obstacle::Submodule)));
    omissions.extend(ignored.iter().map(|path| omission(path.as_ref(), Obstacle::Ignored)));
    omissions.truncate(MAX_OMISSIONS);

    let tree = object_id(&repository.git(&["write-tree"]).run()?);
    let request = format!("{tree}\n^{known}\n");
    let pack_objects = repository.git(&["pack-objects", "--revs", "--stdout", "--quiet"]);
    let pack = pack_objects.run_with(request.as_bytes())?;
    Ok((Snapshot { tree, omissions }, pack))
}

/// Stages every file that is not ignored, and gives those whose names git refuses.
fn stage_all(repository: &Repository, known: &str) -> Result<Vec<PathBuf>> {
    const ADD: [&str; 3] = ["add", "--all", "--ignore-errors"];
    let first_try = repository.git(&ADD).output()?;
    if first_try.is_clean() {
        return Ok(Vec::new());
    }
    repository.git(&["read-tree", "--reset", known]).run()?;
    files::grant_access(repository.work_tree.as_ref());
    dissolve_nested_repositories(repository)?;
    let second_try = repository.git(&ADD).output()?;
    // With `--ignore-errors`, 1 means that some files were left out.
    if second_try.code != Some(1) {
        second_try.checked()?;
    }
    repository.list(&["--others", "--exclude-standard"])
}

/// Removes the `.git` of each new inner folder. Scaffolders run `git init`, and git would take such
/// a folder for a submodule.
fn dissolve_nested_repositories(repository: &Repository) -> Result<()> {
    loop {
        let mut nested = repository.list(&["--others", "--exclude-standard"])?;
        nested.retain(|path| repository.absolute(path).join(".git").symlink_metadata().is_ok());
        nested.retain(|path| !repository.absolute(path).is_symlink());
        if nested.is_empty() {
            return Ok(());
        }
        for folder in nested {
            files::remove(&repository.absolute(&folder).join(".git"))?;
        }
    }
}

fn stage_although_ignored(repository: &Repository, paths: &[Utf8PathBuf]) -> Result<()> {
    let is_spec = |path: &&Utf8PathBuf| matches!(path.extension(), Some("md" | "yaml" | "yml"));
    let paths: Vec<Utf8PathBuf> = paths.iter().filter(is_spec).cloned().collect();
    repository.mark("--add", &paths)
}

fn staged(repository: &Repository, known: &str) -> Result<Vec<Staged>> {
    let args = ["diff-index", "--cached", "-z", "--no-renames", known];
    let listing = repository.git(&args).run()?;
    let records: Vec<&Path> = records(&listing).collect();
    let parse = |record: &[&Path; 2]| {
        let [fields, path] = record;
        let mut fields = fields.to_str()?.strip_prefix(':')?.split(' ').map(str::to_owned);
        let old_mode = fields.next()?;
        let new_mode = fields.next()?;
        Some(Staged { path: path.to_path_buf(), old_mode, old_id: fields.next()?, new_mode })
    };
    let staged: Option<Vec<Staged>> = records.as_chunks().0.iter().map(parse).collect();
    staged.context("cannot read the output of `git diff-index`")
}

/// The entries that cannot go to the host. Past the limit, the largest files stay behind.
fn unsendable<'s>(
    repository: &Repository,
    staged: &'s [Staged],
    max_bytes: u64,
) -> Vec<(&'s Staged, Obstacle)> {
    let size = |entry: &Staged| {
        let metadata = repository.absolute(&entry.path).symlink_metadata();
        metadata.map_or(0, |it| it.len())
    };
    let mut smallest_first: Vec<(u64, &Staged)> =
        staged.iter().map(|entry| (size(entry), entry)).collect();
    smallest_first.sort_by_key(|(size, _)| *size);
    let mut total = 0;
    let mut left_out = Vec::new();
    for (size, entry) in smallest_first {
        if entry.path.to_str().is_none() {
            left_out.push((entry, Obstacle::Name));
        } else if total + size > max_bytes {
            left_out.push((entry, Obstacle::Size));
        } else {
            total += size;
        }
    }
    left_out
}

/// Undoes what `.gitattributes` made git convert in a file whose committed form is older than the
/// rule, as with CRLF under `text`. A file that is as it was checked out stays out of the diff, and
/// an edited one keeps its line ends.
fn undo_conversions(repository: &Repository, edited: &[&Staged]) -> Result<()> {
    if edited.is_empty() {
        return Ok(());
    }
    let scratch = repository.git_dir.join("conversions");
    files::remove(scratch.as_ref())?;
    fs::create_dir(&scratch)?;
    let with_old_index = |args: &[&str]| repository.git(args).with_index(&scratch.join("index"));
    let old_entries = index_info(edited.iter().copied());
    with_old_index(&["update-index", "-z", "--index-info"]).run_with(&old_entries[..])?;
    let old_files = scratch.join("files");
    with_old_index(&["checkout-index", "--all", &format!("--prefix={old_files}/")]).run()?;

    let mut untouched = Vec::new();
    let mut with_crlf = Vec::new();
    for entry in edited {
        let content = fs::read(repository.absolute(&entry.path))?;
        let old_content = fs::read(old_files.as_std_path().join(&entry.path))?;
        if content == old_content {
            untouched.push(index_line(&entry.new_mode, &entry.old_id, &entry.path));
        } else if content.windows(2).any(|pair| pair == b"\r\n") {
            with_crlf.push(*entry);
        }
    }
    let mut corrections = untouched.concat();
    if !with_crlf.is_empty() {
        let listing = with_old_index(&["ls-files", "-z", "--eol"]).run()?;
        let committed_with_crlf = committed_with_crlf(&listing);
        for entry in with_crlf.iter().filter(|it| committed_with_crlf.contains(&*it.path)) {
            let file = fs::File::open(repository.absolute(&entry.path))?;
            let id = object_id(&repository.git(&["hash-object", "-w", "--stdin"]).run_with(file)?);
            corrections.extend(index_line(&entry.new_mode, &id, &entry.path));
        }
    }
    files::remove(scratch.as_ref())?;
    update_index(repository, &corrections)
}

/// Gives these entries back the state that they have in the known tree.
fn restore<'s>(repository: &Repository, entries: impl Iterator<Item = &'s Staged>) -> Result<()> {
    update_index(repository, &index_info(entries))
}

fn update_index(repository: &Repository, lines: &[u8]) -> Result<()> {
    if !lines.is_empty() {
        repository.git(&["update-index", "-z", "--index-info"]).run_with(lines)?;
    }
    Ok(())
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
