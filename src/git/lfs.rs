//! Git LFS: the work of its clean filter and its pre-push hook, neither of which plumbing runs.

use std::collections::HashSet;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::{Edit, FileChange, Oid, Repo};
use crate::support::paths::Portable;

const FILTER: &str = "filter=lfs";

impl Repo {
    pub fn has_git_lfs(&self) -> Result<bool> {
        Ok(self.git(["lfs", "version"])?.output()?.succeeded())
    }

    /// Whether one of the `.gitattributes` among `paths` names LFS in `tree`.
    pub fn names_lfs<'p>(
        &self,
        tree: &Oid,
        paths: impl Iterator<Item = &'p Utf8PathBuf>,
    ) -> Result<bool> {
        for path in paths.filter(|path| path.ends_with(".gitattributes")) {
            if self.read_text(tree, path)?.is_some_and(|text| text.contains(FILTER)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The files that `tree` adds to `start` or edits, and that its attributes send to LFS.
    pub fn lfs_edits(&self, start: &Oid, tree: &Oid) -> Result<Vec<FileChange>> {
        let mut changes = self.changes(start, tree)?;
        changes.retain(|change| change.new.as_ref().is_some_and(|blob| blob.is_file()));
        if changes.is_empty() {
            return Ok(changes);
        }
        let scratch = tempfile::tempdir()?;
        let index = Utf8PathBuf::try_from(scratch.path().to_owned())?.slash("index");
        let git = |args: &[&str]| {
            let whole_index = ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"];
            anyhow::Ok(self.git([&whole_index, args].concat())?.env("GIT_INDEX_FILE", &index))
        };
        git(&["read-tree", tree.as_str()])?.bytes()?;
        let paths: String = changes.iter().map(|change| format!("{}\0", change.path)).collect();
        let ask = git(&["check-attr", "--cached", "-z", "--stdin", "filter"])?;
        let listing = ask.stdin(paths.as_bytes()).line()?;
        let records: Vec<&str> = listing.split('\0').collect();
        let answers = records.as_chunks().0.iter().filter(|[_, _, filter]| *filter == "lfs");
        let large: HashSet<&str> = answers.map(|[path, ..]| *path).collect();
        changes.retain(|change| large.contains(change.path.as_str()));
        Ok(changes)
    }

    /// `tree` with a pointer for each of `edits`, whose content goes into the LFS store.
    pub fn with_lfs_pointers(&self, tree: &Oid, edits: Vec<FileChange>) -> Result<Oid> {
        let mut pointers = Vec::new();
        for FileChange { path, new, .. } in edits {
            let Some(blob) = new else { continue };
            let content = self.read_all([&blob.id])?.pop().flatten().unwrap_or_default();
            // Given a path, git-lfs would take the size of the user's own file of that name.
            let pointer = self.git(["lfs", "clean"])?.stdin(&content).bytes()?;
            pointers.push(Edit::WriteAs(path, blob.mode, pointer));
        }
        self.edit(tree, pointers)
    }

    /// Whether `commit` sends files to LFS, and git-lfs is there to push them.
    pub(super) fn can_push_lfs(&self, commit: &Oid) -> Result<bool> {
        let attributes = [".gitattributes", "*/.gitattributes"];
        let uses_lfs = !self.files_matching(Some(commit), FILTER, &attributes)?.is_empty();
        Ok(uses_lfs && self.has_git_lfs()?)
    }
}
