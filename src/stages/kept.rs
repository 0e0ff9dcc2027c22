//! Commits that have not reached a branch stay under `refs/asdlc/unpushed/` for the next run.

use anyhow::Result;

use super::backup::unpushed_folder;
use super::{Branch, Job, branch, fix, withheld};
use crate::git::{Commit, Message, Oid};
use crate::support::{console, text};

/// Stands for the head of a branch that had none.
const NEW: &str = "new";

/// Keeps `commit` until `push` has delivered it, so that a kill meanwhile loses nothing either.
pub fn until_pushed(
    job: &Job,
    branch: &Branch,
    commit: &Commit,
    push: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let built_on = branch.head.as_ref().map_or(NEW, |head| head.id.as_str());
    let name = format!("{}/{built_on}", unpushed_folder(job, branch.track));
    job.repo.set_ref(&name, &commit.id)?;
    job.drafts.settle(job, branch, commit)?;
    let backup = job.backup();
    let pushed = push();
    if pushed.is_ok() {
        backup.delete(job, &name)?;
    } else {
        let folder = text::shell_quoted(job.repo.dir().as_str());
        console::progress(format_args!(
            "kept the work for the next run; `git -C {folder} update-ref -d {name}` drops it"
        ));
        if backup.is_on(job) {
            job.check_commit(branch.track, commit)?;
            backup.put(job, &name, &commit.id);
        }
    }
    backup.send(job);
    pushed
}

/// Pushes what an earlier run could not, on this machine or on another.
pub fn deliver(job: &Job, branch: &mut Branch) -> Result<()> {
    let folder = unpushed_folder(job, branch.track);
    let backup = job.backup();
    let local = job.repo.refs_in(&folder)?;
    let mut remote = backup.refs_in(job, &folder);
    remote.retain(|copy| !local.contains(copy));

    for (at, (built_on, id)) in local.iter().chain(&remote).enumerate() {
        let name = format!("{folder}/{built_on}");
        if job.repo.is_ancestor(id, &branch.start(job).id)? {
            backup.delete(job, &name)?;
            continue;
        }
        branch.check_workable(job)?;
        let is_sound = at < local.len() || is_sound(job, branch, built_on, id)?;
        let commit =
            if is_sound { on_top(job, branch, built_on, signed(job, branch, id)?)? } else { None };
        let Some(commit) = commit else {
            let place = backup.set_aside(job, &name, id)?;
            console::progress(format_args!("kept work no longer fits; it stays at {place}"));
            backup.delete(job, &name)?;
            continue;
        };
        console::progress("pushing the work that an earlier run kept");
        // `push` keeps it anew, under the head of today.
        backup.delete(job, &name)?;
        match branch.push(job, commit) {
            Err(error) if error.is::<withheld::Waiting>() => {}
            pushed => pushed?,
        }
    }
    backup.send(job);
    Ok(())
}

/// Whether a run could have kept `id` under that name, which anyone who may push can give to any
/// object. Pushing it must drop no commit, and fixes in it must pass all gates here too.
fn is_sound(job: &Job, branch: &Branch, built_on: &str, id: &Oid) -> Result<bool> {
    let repo = job.repo;
    if repo.stored_commit(id)?.is_none() || repo.merge_base(&job.base.tip.id, id).is_err() {
        return Ok(false);
    }
    let ancestors: Vec<Oid> = match built_on.parse() {
        Ok(head) => vec![head],
        Err(_) if built_on == NEW => branch.parents(job).into_iter().skip(1).cloned().collect(),
        Err(_) => return Ok(false),
    };
    for ancestor in &ancestors {
        if !repo.is_ancestor(ancestor, id)? {
            return Ok(false);
        }
    }
    fix::may_push(job, branch, &repo.find_commit(id)?)
}

/// The commit `id`, made again if it needs a signature. Its push may have been refused for that.
fn signed(job: &Job, branch: &Branch, id: &Oid) -> Result<Commit> {
    let kept = job.repo.find_commit(id)?;
    if !job.repo.signs(&job.settings.commit)? || job.repo.is_signed(id)? {
        return Ok(kept);
    }
    Ok(job.remake(branch, &kept, |old, _| Ok(old.tree.clone()))?.unwrap_or(kept))
}

/// `kept` with whatever people have pushed since, if that is sound and still wanted.
fn on_top(job: &Job, branch: &Branch, built_on: &str, kept: Commit) -> Result<Option<Commit>> {
    let repo = job.repo;
    let commit = match &branch.head {
        None if built_on != NEW || branch::is_superseded(job, branch.track, &kept.id)? => None,
        None => Some(kept),
        Some(head) if head.id.as_str() == built_on => Some(kept),
        // A merge would bring back the commits that a person has rewritten or dropped.
        Some(head) if built_on == NEW || !repo.is_ancestor(&built_on.parse()?, &head.id)? => None,
        Some(head) => {
            let merge = repo.merge(&head.id, &kept.id)?;
            if !merge.conflicts.is_empty() || merge.tree == head.tree {
                return Ok(None);
            }
            let message = Message::new("Merge the work that an earlier run could not push");
            let merged = job.commit(&merge.tree, &[&head.id, &kept.id], message)?;
            fix::may_push(job, branch, &merged)?.then_some(merged)
        }
    };
    let Some(commit) = commit else { return Ok(None) };
    Ok(job.objections(branch.track, &commit)?.is_empty().then_some(commit))
}
