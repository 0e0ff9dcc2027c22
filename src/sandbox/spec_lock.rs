//! The approved spec, which nothing in a container can change.

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::change::ChangeId;
use crate::git::{Edit, Oid, Repo};

/// The approved spec, as the kernel will guard it.
#[derive(Clone)]
pub struct SpecLock {
    pub(super) change: ChangeId,
    spec_sha: Oid,
    /// Each file's path and content.
    pub(super) files: Vec<(Utf8PathBuf, Vec<u8>)>,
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
