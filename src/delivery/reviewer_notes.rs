//! What the reviewer of a spec should know, and cannot read in the spec itself.

use anyhow::Result;

use crate::adoption;
use crate::assess;
use crate::change::{ChangeId, Track};
use crate::config::Mode;
use crate::finding::Severity;
use crate::git::{Edit, Oid};
use crate::observe::Change;
use crate::openspec::{self, archive};
use crate::state::wording::description;
use crate::state::{Branch, files};
use crate::support::console;

/// Other changes' branches that are fetched and read, at most.
const MAX_OPEN_BRANCHES: usize = 50;

/// Sections of Markdown about the spec in `tree`. Most specs need none.
pub fn on_spec(change: &Change, branch: &Branch, tree: &Oid) -> Result<String> {
    let fork = change.repo.merge_base(&change.base.tip.id, &branch.start(&change.base).id)?;
    let changes = change.repo.changes(&fork.tree, tree)?;
    let fixes = adoption::fixes_among(change.repo, &fork.tree, &changes)?;

    let together = beside_other_changes(change, branch, tree).unwrap_or_else(|cause| {
        console::progress(format_args!("warning: cannot read the other changes: {cause:#}"));
        tree.clone()
    });
    let mut warnings = openspec::lint(&change.files(&together)?, &change.id);
    warnings.retain(|finding| finding.severity == Severity::Warning);
    Ok(description::notes(&fixes, &warnings) + &why_two_pulls(change, branch, tree)?)
}

/// Why a spec has a pull request of its own, where small changes take only one.
fn why_two_pulls(change: &Change, branch: &Branch, tree: &Oid) -> Result<String> {
    let Change { repo, base, id, settings, .. } = change;
    if settings.mode != Mode::Auto || branch.track != Track::Spec {
        return Ok(String::new());
    }
    let rating = assess::proposal(repo, &base.tip.tree, tree, id, settings)?;
    Ok(if rating.is_small() { String::new() } else { description::not_small(&rating) })
}

/// The base as it is now, with the spec in `tree`, and those that are still on their branches.
fn beside_other_changes(change: &Change, branch: &Branch, tree: &Oid) -> Result<Oid> {
    let repo = change.repo;
    let on_base = archive::all_ids(&change.files(&change.base.tip.tree)?);
    let is_unmerged = |id: &ChangeId| *id != change.id && !on_base.contains(id);
    let open = change.heads.branches.iter().filter_map(|(name, tip)| {
        let (id, _) = change.settings.naming.change_of(name)?;
        is_unmerged(&id).then_some((id, name.as_str(), tip))
    });
    let open = Vec::from_iter(open.take(MAX_OPEN_BRANCHES));
    if open.is_empty() && repo.is_ancestor(&change.base.tip.id, &branch.start(&change.base).id)? {
        return Ok(tree.clone());
    }
    let wanted = Vec::from_iter(open.iter().map(|(_, name, tip)| (*name, *tip)));
    change.workplace.origin.fetch(&wanted, change.workplace.fetch)?;

    let mut edits = vec![Edit::Remove(change.id.dir())];
    let mut specs = repo.files(tree, &[&change.id.dir()])?;
    for (id, _, tip) in open {
        specs.extend(repo.files(tip, &[&id.file(files::SPECS)])?);
    }
    edits.extend(specs.into_iter().map(|(path, blob)| Edit::Place(path, blob)));
    repo.edit(&change.base.tip.tree, edits)
}
