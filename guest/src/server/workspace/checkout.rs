//! The workspace as a whole, and how a tree becomes its files.

use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, ensure};

use super::attachments::Attachments;
use super::git::object_id;
use super::history::History;
use super::repository::Repository;
use super::snapshot;
use super::untracked::Untracked;
use crate::layout::Layout;
use crate::protocol::{Checkout, Snapshot};
use crate::server::files;

/// The length of an object id in a repository that uses SHA-256.
const SHA256_LENGTH: usize = 64;

/// The project's files: those of a tree, those that it points at, and those that no tree holds.
pub struct Workspace {
    pub repository: Repository,
    pub attachments: Attachments,
    pub untracked: Untracked,
    pub history: History,
    has_repository: bool,
    has_checkout: bool,
}

impl Workspace {
    pub fn new(layout: &Layout) -> Workspace {
        let repository = Repository::new(layout);
        Workspace {
            attachments: Attachments::new(repository.clone()),
            untracked: Untracked::new(repository.clone()),
            history: History::new(repository.clone()),
            repository,
            has_repository: false,
            has_checkout: false,
        }
    }

    pub fn checkout(&mut self, pack: impl Read + Send, checkout: &Checkout) -> Result<()> {
        let Checkout { head, tree, locked, leftovers } = checkout;
        let is_first = !std::mem::replace(&mut self.has_checkout, true);
        self.ensure_repository(head)?;
        self.repository.import(pack)?;
        if is_first && !locked.is_empty() {
            // These files are already there, and belong to root.
            let owner = fs::metadata(self.repository.work_tree.join(&locked[0]))?.uid();
            ensure!(owner == 0, "the engine did not keep root as the locked spec's owner");
            self.repository.git(&["read-tree", tree]).run()?;
            self.repository.mark("--skip-worktree", locked)?;
        }
        self.write_files(tree)?;
        // At first, what is untracked is what a cached setup made.
        if !is_first {
            self.untracked.clean(*leftovers)?;
        }
        let written = self.repository.write_visible_repository(head);
        written.and_then(|()| self.history.show()).context("cannot write the workspace's .git")
    }

    /// Keeps a pack of history, for a checkout of the commit `head`.
    pub fn add_history(&mut self, head: &str, pack: &[u8]) -> Result<()> {
        self.ensure_repository(head)?;
        self.history.add(pack)
    }

    /// Leaves only what setup made, and the history.
    pub fn remove_checkout(&mut self) -> Result<()> {
        let empty_tree = object_id(&self.repository.git(&["mktree"]).run()?);
        self.write_files(&empty_tree)?;
        files::remove(self.repository.visible_git_dir().as_ref())?;
        for entry in fs::read_dir(&self.repository.git_dir)? {
            let path = entry?.path();
            if path != self.repository.history_objects() {
                files::remove(&path)?;
            }
        }
        Ok(())
    }

    /// The files as a tree, and a pack of all that the tree `known` lacks of it.
    pub fn snapshot(&mut self, known: &str, max_pack_bytes: u64) -> Result<(Snapshot, Vec<u8>)> {
        self.attachments.reveal_edited_large_files()?;
        snapshot::take(&self.repository, &self.attachments, &self.untracked, known, max_pack_bytes)
    }

    /// Creates the guest's repository, if it has none, for ids of the same kind as `head`.
    fn ensure_repository(&mut self, head: &str) -> Result<()> {
        if std::mem::replace(&mut self.has_repository, true) {
            return Ok(());
        }
        let format = if head.len() == SHA256_LENGTH { "sha256" } else { "sha1" };
        fs::create_dir_all(&self.repository.work_tree)?;
        self.repository
            .git(&["init", "--quiet", "--template=", "--object-format", format])
            .run()?;
        self.untracked.write_excludes()
    }

    fn write_files(&mut self, tree: &str) -> Result<()> {
        self.attachments.put_large_files_aside()?;
        self.repository.git_with_access(&["read-tree", "--reset", "-u", tree]).map(drop)
    }
}
