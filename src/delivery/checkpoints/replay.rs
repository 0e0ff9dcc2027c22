//! Makes a checkpoint's edits again, on a tree that has changed since.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use regex::bytes::Regex;

use crate::git::{Edit, FileChange, Merge, Oid, Repo};

/// What an agent did: it turned one tree into another.
#[derive(Clone)]
pub struct Edits {
    pub from: Oid,
    pub to: Oid,
}

pub struct Replayed {
    pub tree: Oid,
    /// The files whose edits no longer fit. `tree` has them without those edits.
    pub left_out: Vec<Utf8PathBuf>,
}

impl Edits {
    pub fn replay(&self, repo: &Repo, onto: &Oid) -> Result<Replayed> {
        if *onto == self.from || *onto == self.to {
            return Ok(Replayed { tree: self.to.clone(), left_out: Vec::new() });
        }
        let mut merge = self.merge(repo, onto)?;
        if !merge.conflicts.is_empty() {
            let relabel = |tree| with_plain_markers(repo, tree, &merge.conflicts);
            let edits = Edits { from: relabel(&self.from)?, to: relabel(&self.to)? };
            merge = edits.merge(repo, &relabel(onto)?)?;
        }
        if merge.conflicts.is_empty() {
            return Ok(Replayed { tree: merge.tree, left_out: Vec::new() });
        }

        // Git reports a renamed file under one name only, and the other must not go missing.
        let moved_on = repo.changes(&self.from, onto)?;
        let moved_on: HashSet<_> = moved_on.iter().map(|change| &change.path).collect();
        let conflicts: HashSet<_> = merge.conflicts.iter().collect();
        let mut unfit = repo.changes(onto, &merge.tree)?;
        unfit.retain(|it| {
            conflicts.contains(&it.path) || it.new.is_none() && moved_on.contains(&it.path)
        });
        let tree = repo.edit(&merge.tree, unfit.iter().map(FileChange::undo))?;
        Ok(Replayed { tree, left_out: merge.conflicts })
    }

    /// Git merges commits, so each of the three trees gets one.
    fn merge(&self, repo: &Repo, onto: &Oid) -> Result<Merge> {
        let base = repo.scratch_commit(&self.from, &[])?;
        let ours = repo.scratch_commit(onto, &[&base.id])?;
        let theirs = repo.scratch_commit(&self.to, &[&base.id])?;
        repo.merge(&ours.id, &theirs.id)
    }
}

/// `tree` with no commit's id in the conflict markers of `paths`. Those ids alone would make the
/// same conflict look new whenever a branch moves, and its resolution would not fit.
fn with_plain_markers(repo: &Repo, tree: &Oid, paths: &[Utf8PathBuf]) -> Result<Oid> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^([<|>]{7}) [0-9a-f]{7,64}").unwrap());
    let paths: Vec<&Utf8Path> = paths.iter().map(Utf8PathBuf::as_path).collect();
    let mut files = repo.files(tree, &paths)?;
    files.retain(|(_, blob)| blob.is_file());
    let contents = repo.contents(files.clone())?.into_iter().zip(files);
    let edits = contents.map(|((path, content), (_, blob))| {
        Edit::WriteAs(path, blob.mode, LABEL.replace_all(&content, &b"$1"[..]).into_owned())
    });
    repo.edit(tree, edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each tree is its files as `name=content`, with spaces between. Gives what was left out too.
    fn replay(from: &str, to: &str, onto: &str) -> (String, Vec<Utf8PathBuf>) {
        let folder = tempfile::tempdir().unwrap();
        let dir = Utf8PathBuf::try_from(folder.path().join("mirror")).unwrap();
        let repo = Repo::mirror(&dir, "nowhere").unwrap();
        let empty = repo.git(["mktree"]).unwrap().line().unwrap().parse().unwrap();
        let tree = |files: &str| {
            let files = files.split(' ').map(|file| file.split_once('=').unwrap());
            let write = |(name, text): (&str, &str)| {
                Edit::Write(name.into(), text.replace('_', " ").replace(',', "\n").into())
            };
            repo.edit(&empty, files.map(write)).unwrap()
        };
        let replayed = Edits { from: tree(from), to: tree(to) }.replay(&repo, &tree(onto)).unwrap();
        let files = repo.contents(repo.files(&replayed.tree, &[]).unwrap()).unwrap();
        let show = |(name, content): &(Utf8PathBuf, Vec<u8>)| {
            format!("{name}={}", String::from_utf8_lossy(content).replace('\n', ","))
        };
        (Vec::from_iter(files.iter().map(show)).join(" "), replayed.left_out)
    }

    #[test]
    fn edits_that_fit_are_made_and_the_others_are_named() {
        let (tree, left_out) =
            replay("a=1,2,3, b=1,", "a=x,2,3, b=mine, new=1,", "a=1,2,y, b=theirs,");
        assert_eq!(tree, "a=x,2,y, b=theirs, new=1,");
        assert_eq!(left_out, ["b"]);
    }

    #[test]
    fn a_rename_that_does_not_fit_loses_no_file() {
        let (tree, left_out) = replay("a=1,2,3,4,5,6,7,", "b=x,2,3,4,5,6,7,", "a=y,2,3,4,5,6,7,");
        assert_eq!(tree, "a=y,2,3,4,5,6,7,");
        assert_eq!(left_out, ["b"]);
    }

    #[test]
    fn a_resolution_fits_the_same_conflict_between_newer_commits() {
        let conflict = |id| format!("a=<<<<<<<_{id},ours,=======,theirs,>>>>>>>_{id},");
        let (tree, left_out) = replay(&conflict("1111111"), "a=both,", &conflict("2222222"));
        assert_eq!((tree.as_str(), left_out.len()), ("a=both,", 0));
    }
}
