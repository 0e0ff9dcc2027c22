//! What the base branch decides about every sandbox of a run.

use anyhow::Result;

use super::backend::{Backend, Storage};
use super::history::History;
use super::setup::Recipe;
use super::submodules_and_lfs::Attachments;
use crate::git::{Commit, Repo};

/// All that the sandboxes of one launcher share.
pub struct Template {
    pub repo: Repo,
    /// The commit of the base branch that is trusted.
    pub base: Commit,
    pub backend: Box<dyn Backend>,
    pub recipe: Recipe,
    pub attachments: Attachments,
    pub history: History,
}

impl Template {
    /// Where to keep `commit`'s files if nothing is to be installed or built. Writing them through
    /// the engine's storage driver can take longer than all else in a stage.
    pub fn storage_for_text(&self, commit: &Commit) -> Result<Storage<'static>> {
        if let Some(allowed) = self.backend.memory_for_files()
            && !self.attachments.are_on_base()
            && self.repo.checkout_size(&commit.tree)? <= allowed
        {
            return Ok(Storage::Memory);
        }
        Ok(Storage::Disk(None))
    }
}
