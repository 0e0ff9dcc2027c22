//! Takes a change's unmerged work out of the way. No commit is lost: each gets a ref that no run reads.

use anyhow::Result;

use super::checkpoints::Finished;
use super::{Delivery, GatedCommit, comments, exams, labels, transport};
use crate::change::Track;
use crate::observe::Change;
use crate::state::{Branch, MarkerKind, refs};
use crate::support::console;

/// Closes the branch's pull request, and says `why` there. The branch is deleted, or moved to its
/// `replacement`.
pub fn branch(
    change: &Change,
    branch: &mut Branch,
    replacement: Option<&GatedCommit>,
    why: &str,
) -> Result<()> {
    let origin = &change.workplace.origin;
    // A branch that has been merged is not in the way.
    let tip = branch.tip.clone().filter(|_| branch.head.is_some());
    let mut words = why.to_owned();
    if let Some(tip) = &tip {
        origin.check_movable(&branch.name)?;
        transport::keep_unused(origin, change.repo, tip)?;
        let kept = format!("What {} had stays at {}.", branch.name, refs::unused(tip));
        console::progress(&kept);
        words += &format!(" {kept}");
    }
    if let Some((forge, pull)) = change.pull_of(branch) {
        let pull = pull.clone();
        let marker = MarkerKind::Closing.with_key(&pull.head_commit);
        comments::post_once(change, branch, MarkerKind::Closing, &marker, &words)?;
        labels::clear(change, branch)?;
        forge.close_pull(&pull)?;
        console::progress(format_args!("closed {}", pull.url));
    }
    match (replacement, &tip) {
        (Some(commit), _) => {
            transport::push_branch(origin, &branch.name, commit, branch.tip.as_ref())?.require()
        }
        (None, Some(tip)) => origin.delete_branch(&branch.name, tip),
        (None, None) => Ok(()),
    }
}

/// Sets aside the drafts and the unpushed commits, and deletes the examiner's tests. Gives a sentence
/// for each, which says where it is.
pub fn kept_work(change: &Change, branch: &Branch) -> Result<String> {
    let delivery = Delivery::new(change);
    for track in Track::BOTH {
        for kept in delivery.kept.list(&refs::unpushed_folder(&change.id, track))? {
            let aside = delivery.kept.set_aside(&kept.name, &kept.id)?;
            console::progress(format_args!("a commit that was never pushed stays at {aside}"));
            delivery.kept.delete(&kept.name)?;
        }
    }
    delivery.checkpoints.clear(change, branch, Finished::Change)?;
    exams::delete_where(change, |name| refs::change_of_exam(name) == Some(change.id.as_str()))?;
    let places = delivery.kept.places_aside().into_iter();
    Ok(places.map(|place| format!(" Unfinished work stays at {place}.")).collect())
}
