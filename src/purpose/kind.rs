//! Tells from a pull request's diff what it is for.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8Path;

use crate::adoption;
use crate::approval::Candidate;
use crate::change::ChangeId;
use crate::git::FileChange;
use crate::openspec::archive::ARCHIVE_DIR;

#[derive(Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The diff writes, amends or withdraws these specs, and does nothing else.
    Spec(Vec<ChangeId>),
    Implementation(ChangeId),
    Archive(Vec<ChangeId>),
    /// The head of the branch on which asdlc proposes a policy. No diff alone has this purpose.
    Policy,
    /// The diff touches no change's folder.
    Other,
}

impl Purpose {
    pub fn of(candidate: &Candidate) -> Result<Purpose> {
        let fork = candidate.repo.merge_base(candidate.base_tip, &candidate.head.id)?;
        let changes = candidate.repo.changes(&fork.tree, &candidate.head.tree)?;
        Ok(Purpose::of_diff(&adoption::without_fixes(candidate.repo, &fork.tree, &changes)?))
    }

    fn of_diff(diff: &[FileChange]) -> Purpose {
        let touched = BTreeSet::from_iter(diff.iter().filter_map(|it| ChangeId::of_path(&it.path)));
        let touched = Vec::from_iter(touched);
        let written =
            |path: &Utf8Path| diff.iter().any(|it| it.new.is_some() && it.path.starts_with(path));
        let has_tasks = |change: &ChangeId| written(&change.file("tasks.md"));
        // Ticks alone would pass a change off as implemented.
        let only_ticks = |change: &ChangeId| {
            has_tasks(change) && !change.locked_paths().iter().any(|it| written(it))
        };

        if touched.is_empty() {
            Purpose::Other
        } else if written(ARCHIVE_DIR.as_ref()) {
            Purpose::Archive(touched)
        } else if diff.iter().all(|it| ChangeId::of_path(&it.path).is_some())
            && !touched.iter().any(only_ticks)
        {
            Purpose::Spec(touched)
        } else {
            // Any other change's files fail `protected-paths`.
            let change = touched.iter().find(|it| has_tasks(it)).unwrap_or(&touched[0]);
            Purpose::Implementation(change.clone())
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Purpose::Spec(_) => "spec",
            Purpose::Implementation(_) => "implementation",
            Purpose::Archive(_) => "archive",
            Purpose::Policy => "policy",
            Purpose::Other => "other",
        }
    }
}
