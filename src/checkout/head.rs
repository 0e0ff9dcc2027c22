//! The commit and the change that a command judges.

use anyhow::Result;

use super::WorkTree;
use crate::change::ChangeId;
use crate::git::{Commit, Repo};
use crate::support::{console, error};

pub fn head(repo: &Repo) -> Result<Commit> {
    let no_commit = || error::usage("this branch has no commit", "Commit your work first.");
    repo.find_commit(&repo.resolve("HEAD")?.ok_or_else(no_commit)?)
}

/// HEAD, with a warning if the work tree holds more.
pub fn committed_head(repo: &Repo) -> Result<Commit> {
    let head = head(repo)?;
    if !repo.git(["status", "--porcelain"])?.bytes()?.is_empty() {
        console::progress(format_args!(
            "warning: only commit {} counts, not your uncommitted changes",
            head.id.short()
        ));
    }
    Ok(head)
}

/// The change that is meant, which one of `commits` must hold. A branch that deleted its change's
/// folder still has to be judged, so callers pass the base too.
pub fn known_change(repo: &Repo, given: Option<&str>, commits: [&Commit; 2]) -> Result<ChangeId> {
    let work_tree = WorkTree::of(repo);
    let change = work_tree.intended_change(given)?;
    for commit in commits {
        if !repo.files(&commit.tree, &[&change.dir()])?.is_empty() {
            return Ok(change);
        }
    }
    work_tree.change(Some(change.as_str()))?;
    Err(error::usage(format!("{} is not committed", change.dir()), "Commit it first."))
}
