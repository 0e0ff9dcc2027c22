//! Commits that have not reached a branch stay on the host, under `refs/asdlc/`, for the next run.

use anyhow::Result;

use super::{Branch, Job, branch, fix, withheld};
use crate::console;
use crate::git::{Commit, Message};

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
    let name = format!("{}/{built_on}", unpushed(job, branch));
    job.repo.set_ref(&name, &commit.id)?;
    job.drafts.forget();
    push().inspect_err(|_| {
        let command = format!("git -C {} update-ref -d {name}", job.repo.dir());
        console::progress(format_args!("kept the work for the next run; `{command}` drops it"));
    })?;
    job.repo.delete_ref(&name)
}

/// Pushes what an earlier run could not.
pub fn deliver(job: &Job, branch: &mut Branch) -> Result<()> {
    for (built_on, id) in job.repo.refs_in(&unpushed(job, branch))? {
        let name = format!("{}/{built_on}", unpushed(job, branch));
        if !job.repo.is_ancestor(&id, &branch.start(job).id)? {
            branch.check_workable(job)?;
            let mut kept = job.repo.find_commit(&id)?;
            // The push may have been refused for want of a signature.
            if job.repo.signs(&job.settings.commit)? && !job.repo.is_signed(&id)? {
                kept = job.remake(branch, &kept, |old, _| Ok(old.tree.clone()))?.unwrap_or(kept);
            }
            match on_top(job, branch, &built_on, kept)? {
                Some(commit) => {
                    console::progress("pushing the work that an earlier run kept");
                    // `push` keeps it anew, under the head of today.
                    job.repo.delete_ref(&name)?;
                    match branch.push(job, commit) {
                        Err(error) if error.is::<withheld::Waiting>() => {}
                        pushed => pushed?,
                    }
                }
                None => {
                    let aside = format!("refs/asdlc/unused/{}", id.short());
                    job.repo.set_ref(&aside, &id)?;
                    console::progress(format_args!(
                        "kept work no longer fits; it stays at {aside}"
                    ));
                }
            }
        }
        job.repo.delete_ref(&name)?;
    }
    Ok(())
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

/// By the default name, which no ticket and no template changes.
fn unpushed(job: &Job, branch: &Branch) -> String {
    format!("refs/asdlc/unpushed/{}", job.change.branch(branch.track))
}
