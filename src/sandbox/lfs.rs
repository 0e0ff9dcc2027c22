//! Turns the files that `.gitattributes` sends to Git LFS into pointers, as `git add` would.
//!
//! The sandbox has neither git-lfs nor a login, so its snapshots hold such files whole.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::protocol::{Obstacle, Omission};
use crate::git::{Edit, FileChange, Oid, Repo};
use crate::paths::Portable;

pub fn is_installed(repo: &Repo) -> Result<bool> {
    Ok(repo.git(["lfs", "version"])?.output()?.succeeded())
}

/// Whether one of the `.gitattributes` among `paths` names LFS in `tree`.
pub fn is_named_in<'p>(
    repo: &Repo,
    tree: &Oid,
    paths: impl Iterator<Item = &'p Utf8PathBuf>,
) -> Result<bool> {
    for path in paths.filter(|path| path.ends_with(".gitattributes")) {
        if repo.read_text(tree, path)?.is_some_and(|text| text.contains("filter=lfs")) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `tree` with a pointer for each LFS file that differs from `start`. Their content goes into the
/// repository's LFS store. Without git-lfs those edits are undone, and added to `omissions`.
pub fn with_pointers(
    repo: &Repo,
    start: &Oid,
    tree: &Oid,
    omissions: &mut Vec<Omission>,
) -> Result<Oid> {
    let mut written = repo.changes(start, tree)?;
    written.retain(|change| change.new.as_ref().is_some_and(|blob| blob.is_file()));
    let large = filtered(repo, tree, written)?;
    if large.is_empty() {
        return Ok(tree.clone());
    }
    if !is_installed(repo)? {
        let omission =
            |it: &FileChange| Omission { path: it.path.clone(), obstacle: Obstacle::NoLfs };
        omissions.extend(large.iter().map(omission));
        return repo.edit(tree, large.iter().map(FileChange::undo));
    }
    let mut pointers = Vec::new();
    for FileChange { path, new, .. } in large {
        let blob = new.expect("only written files are left");
        let content = repo.read_all([&blob.id])?.pop().flatten().unwrap_or_default();
        // Given a path, git-lfs would take the size of the user's own file of that name.
        let pointer = repo.git(["lfs", "clean"])?.stdin(&content).bytes()?;
        pointers.push(Edit::WriteAs(path, blob.mode, pointer));
    }
    repo.edit(tree, pointers)
}

/// The `changes` whose paths have `filter=lfs` by the attributes in `tree`.
fn filtered(repo: &Repo, tree: &Oid, mut changes: Vec<FileChange>) -> Result<Vec<FileChange>> {
    if changes.is_empty() {
        return Ok(changes);
    }
    let scratch = tempfile::tempdir()?;
    let index = Utf8PathBuf::try_from(scratch.path().to_owned())?.slash("index");
    let git = |args: &[&str]| {
        let whole_index = ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"];
        anyhow::Ok(repo.git([&whole_index, args].concat())?.env("GIT_INDEX_FILE", &index))
    };
    git(&["read-tree", tree.as_str()])?.bytes()?;
    let paths: String = changes.iter().map(|change| format!("{}\0", change.path)).collect();
    let ask = git(&["check-attr", "--cached", "-z", "--stdin", "filter"])?;
    let listing = ask.stdin(paths.as_bytes()).line()?;
    let records: Vec<&str> = listing.split('\0').collect();
    let answers = records.as_chunks().0.iter();
    let large: std::collections::HashSet<&Utf8Path> = answers
        .filter(|[_, _, filter]| *filter == "lfs")
        .map(|[path, ..]| Utf8Path::new(path))
        .collect();
    changes.retain(|change| large.contains(change.path.as_path()));
    Ok(changes)
}
