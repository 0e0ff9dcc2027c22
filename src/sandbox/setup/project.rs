//! A project's files, as git holds them.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::git::{Blob, Oid, Repo};

/// The files of a tree, or of one of its folders.
pub struct Project<'a> {
    pub repo: &'a Repo,
    /// The whole tree.
    pub tree: Oid,
    pub files: BTreeMap<Utf8PathBuf, Blob>,
}

impl<'a> Project<'a> {
    pub fn new(repo: &'a Repo, tree: &Oid) -> Result<Self> {
        Ok(Project {
            repo,
            tree: tree.clone(),
            files: repo.files(tree, &[])?.into_iter().collect(),
        })
    }

    /// With paths from `folder`.
    pub fn within(&self, folder: &Utf8Path) -> Project<'a> {
        let files = self.files.range(folder.to_owned()..);
        let files = files
            .map_while(|(path, blob)| Some((path.strip_prefix(folder).ok()?.into(), blob.clone())));
        Project { repo: self.repo, tree: self.tree.clone(), files: files.collect() }
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(Utf8Path::new(path))
    }

    /// A file that is missing is empty.
    pub fn text(&self, path: &str) -> Result<String> {
        let id = self.files.get(Utf8Path::new(path)).map(|blob| &blob.id);
        let content = self.repo.read_all(id)?.pop().flatten().unwrap_or_default();
        Ok(crate::support::text::decode(&content).into_owned())
    }
}
