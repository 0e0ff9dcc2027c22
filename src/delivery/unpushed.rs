//! Pushes the commits that an earlier run kept, since it could not push them.

use anyhow::Result;

use super::saved_work_refs::KeptRef;
use super::{Delivery, GatedCommit, Gating, commits};
use crate::git::{Commit, Message, Oid};
use crate::observe::{Change, branches};
use crate::state::Branch;
use crate::state::refs::{self, NEW_BRANCH};
use crate::support::console;

/// Says whether a commit meets what its stage demands before a push, beyond the before-push gates.
pub type StageCheck<'a> = &'a dyn Fn(&Branch, &Commit) -> Result<bool>;

/// Pushes the work that was kept for `branch`, on this machine or on another.
pub fn resume(
    change: &Change,
    delivery: &Delivery,
    branch: &mut Branch,
    may_push: StageCheck,
) -> Result<()> {
    let kept = &delivery.kept;
    for KeptRef { name, leaf: built_on, id, is_local } in
        kept.list(&refs::unpushed_folder(&change.id, branch.track))?
    {
        if change.repo.is_ancestor(&id, &branch.start(&change.base).id)? {
            kept.delete(&name)?;
            continue;
        }
        delivery.check_workable(change, branch)?;
        let is_sound = is_local
            || could_be_kept(change, branch, &built_on, &id)?
                && may_push(branch, &change.repo.find_commit(&id)?)?;
        let mut commit = None;
        if is_sound {
            commit = on_top(change, branch, &built_on, signed(change, branch, &id)?, may_push)?;
        }
        let Some(commit) = commit else {
            let aside = kept.set_aside(&name, &id)?;
            console::progress(format_args!("kept work no longer fits; it stays at {aside}"));
            kept.delete(&name)?;
            continue;
        };
        console::progress("pushing the work that an earlier run kept");
        // The push keeps it anew, under the head of today.
        kept.delete(&name)?;
        // A patch that this leaves on the branch is found before any stage starts.
        let _ = delivery.push(change, branch, &commit)?;
    }
    kept.send();
    Ok(())
}

/// Whether a run could have kept `id` under that name, which anyone who may push can give to any
/// object. Pushing it must drop no commit.
fn could_be_kept(change: &Change, branch: &Branch, built_on: &str, id: &Oid) -> Result<bool> {
    let repo = change.repo;
    if repo.stored_commit(id)?.is_none() || repo.merge_base(&change.base.tip.id, id).is_err() {
        return Ok(false);
    }
    let ancestors: Vec<Oid> = match built_on.parse() {
        Ok(head) => vec![head],
        Err(_) if built_on == NEW_BRANCH => {
            branch.parents(&change.base).into_iter().skip(1).cloned().collect()
        }
        Err(_) => return Ok(false),
    };
    for ancestor in &ancestors {
        if !repo.is_ancestor(ancestor, id)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The commit `id`, made again if it needs a signature. Its push may have been refused for that.
fn signed(change: &Change, branch: &Branch, id: &Oid) -> Result<Commit> {
    let kept = change.repo.find_commit(id)?;
    if !change.repo.signs(&change.settings.commit)? || change.repo.is_signed(id)? {
        return Ok(kept);
    }
    Ok(commits::rewrite(change, branch, &kept, |old, _| Ok(old.tree.clone()))?.unwrap_or(kept))
}

/// `kept` with whatever people have pushed since, if that is sound and still wanted.
fn on_top(
    change: &Change,
    branch: &Branch,
    built_on: &str,
    kept: Commit,
    may_push: StageCheck,
) -> Result<Option<GatedCommit>> {
    let repo = change.repo;
    let commit = match &branch.head {
        None if built_on != NEW_BRANCH
            || branches::is_superseded(change, branch.track, &kept.id)? =>
        {
            None
        }
        None => Some(kept),
        Some(head) if head.id.as_str() == built_on => Some(kept),
        // A merge would bring back the commits that a person has rewritten or dropped.
        Some(head)
            if built_on == NEW_BRANCH || !repo.is_ancestor(&built_on.parse()?, &head.id)? =>
        {
            None
        }
        Some(head) => {
            let merge = repo.merge(&head.id, &kept.id)?;
            if !merge.conflicts.is_empty() || merge.tree == head.tree {
                return Ok(None);
            }
            let message = Message::new("Merge the work that an earlier run could not push");
            let merged = commits::make(change, &merge.tree, &[&head.id, &kept.id], message)?;
            may_push(branch, &merged)?.then_some(merged)
        }
    };
    let Some(commit) = commit else { return Ok(None) };
    Ok(Gating::before_push(change, branch.track, &commit)?.passed())
}
