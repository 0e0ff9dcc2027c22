//! What a spec must meet before it is pushed.

use anyhow::Result;

use crate::adoption;
use crate::change::Track;
use crate::delivery::Gating;
use crate::finding::Finding;
use crate::git::{Commit, Oid};
use crate::observe::Change;
use crate::openspec::{self, OPEN_QUESTION_RULE};

/// Holds a commit of the spec to lint and to the before-push gates.
pub fn gate(change: &Change, commit: &Commit) -> Result<Gating> {
    let errors = lint_errors(change, &commit.tree)?;
    Ok(Gating::before_push(change, Track::Spec, commit)?.and_not(errors))
}

/// The edits that the branch at `head` lacks, without which its `openspec/` would break the build.
pub fn missing_build_fixes(change: &Change, head: &Commit) -> Result<Vec<adoption::Fix>> {
    let tip = &change.base.tip;
    let fork = if head == tip { tip.clone() } else { change.repo.merge_base(&tip.id, &head.id)? };
    adoption::missing_from(change.repo, &head.tree, &fork.tree, &tip.tree)
}

/// The errors of lint. Open questions are for people, not errors for the author.
pub fn lint_errors(change: &Change, tree: &Oid) -> Result<Vec<Finding>> {
    let mut findings = openspec::lint(&change.files(tree)?, &change.id);
    findings.retain(|finding| finding.is_error() && finding.rule != OPEN_QUESTION_RULE);
    Ok(findings)
}
