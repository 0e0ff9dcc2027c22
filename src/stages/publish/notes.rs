//! What the reviewer of a spec should know, and cannot read in the spec itself.

use anyhow::Result;

use crate::adoption;
use crate::change::ChangeId;
use crate::finding::Severity;
use crate::git::{Edit, Oid};
use crate::openspec::{self, archive};
use crate::stages::{Branch, Job, wording};
use crate::support::console;

/// Other changes' branches that are fetched and read, at most.
const MAX_OPEN_BRANCHES: usize = 50;

impl Branch {
    /// Sections of Markdown about the spec in `tree`. Most specs need none.
    pub fn notes(&self, job: &Job, tree: &Oid) -> Result<String> {
        let fork = job.repo.merge_base(&job.base.tip.id, &self.start(job).id)?;
        let changes = job.repo.changes(&fork.tree, tree)?;
        let fixes = adoption::fixes_among(job.repo, &fork.tree, &changes)?;

        let together = self.beside_other_changes(job, tree).unwrap_or_else(|cause| {
            console::progress(format_args!("warning: cannot read the other changes: {cause:#}"));
            tree.clone()
        });
        let mut warnings = openspec::lint(&job.files(&together)?, &job.change);
        warnings.retain(|finding| finding.severity == Severity::Warning);
        Ok(wording::fixes(&fixes) + &wording::warnings(&warnings))
    }

    /// The base as it is now, with the spec in `tree`, and those that are still on their branches.
    fn beside_other_changes(&self, job: &Job, tree: &Oid) -> Result<Oid> {
        let repo = job.repo;
        let on_base = archive::all_ids(&job.files(&job.base.tip.tree)?);
        let is_unmerged = |id: &ChangeId| *id != job.change && !on_base.contains(id);
        let open = self.all_branches.iter().filter_map(|(name, tip)| {
            let (id, _) = job.settings.naming.change_of(name)?;
            is_unmerged(&id).then_some((id, name.as_str(), tip))
        });
        let open = Vec::from_iter(open.take(MAX_OPEN_BRANCHES));
        if open.is_empty() && repo.is_ancestor(&job.base.tip.id, &self.start(job).id)? {
            return Ok(tree.clone());
        }
        let wanted = Vec::from_iter(open.iter().map(|(_, name, tip)| (*name, *tip)));
        job.place.origin.fetch(&wanted, job.place.fetch)?;

        let mut edits = vec![Edit::Remove(job.change.dir())];
        let mut files = repo.files(tree, &[&job.change.dir()])?;
        for (id, _, tip) in open {
            files.extend(repo.files(tip, &[&id.file("specs")])?);
        }
        edits.extend(files.into_iter().map(|(path, blob)| Edit::Place(path, blob)));
        repo.edit(&job.base.tip.tree, edits)
    }
}
