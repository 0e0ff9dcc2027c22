//! Abandons a change, or clears its work away so that it begins again.

use anyhow::Result;

use crate::approval::Approval;
use crate::change::Track;
use crate::delivery::{GatedCommit, Gating, commits, discard, preflight, withdrawal};
use crate::forge::PullRequest;
use crate::git::{Edit, Message};
use crate::observe::{Change, Observed, Request};
use crate::state::wording::control;
use crate::state::{Ending, Outcome, files};
use crate::support::error;

/// What [`abandon`] or [`restart`] would take away, in words.
pub fn describe(observed: &Observed, is_for_good: bool) -> Result<String> {
    let Observed { change, branches } = observed;
    check_unfinished(change)?;
    let mut steps = Vec::new();
    for branch in Track::BOTH.map(|track| branches.on(track)) {
        steps.extend(branch.pull_url().map(|url| format!("close {url}")));
        steps.extend(branch.head.iter().map(|_| format!("delete {}", branch.name)));
    }
    if is_for_good && change.withdrawal_branch().is_some() {
        steps.push(format!("propose to take the spec off {}", change.base.branch));
    }
    steps.push("set aside any work that was kept".to_owned());
    let verb = if is_for_good { "Abandoning" } else { "Restarting" };
    Ok(format!(
        "{verb} {} would {}. Every commit stays under refs/asdlc/unused/.",
        change.id,
        steps.join(", ")
    ))
}

/// Gives the pull request that takes an approved spec off the base branch too.
pub fn abandon(observed: &mut Observed) -> Result<(Ending, Option<PullRequest>)> {
    let Observed { change, branches } = observed;
    check_unfinished(change)?;
    preflight::check_may_push(change)?;
    // This comes first, since from then on no run takes the change up again.
    let withdrawal = change.withdrawal_branch();
    let pull =
        withdrawal.as_ref().map(|name| withdrawal::propose(change, name)).transpose()?.flatten();
    let drafts = discard::kept_work(change, &branches.implementation)?;
    let why = format!("This change is abandoned.{drafts}");
    for track in Track::BOTH {
        discard::branch(change, branches.on_mut(track), None, &why)?;
    }
    let report = match pull.as_ref().map(|pull| &pull.url).or(withdrawal.as_ref()) {
        Some(what) => control::is_abandoned(&change.id, what),
        None => format!("{} is abandoned.", change.id),
    };
    Ok((Ending::new(Outcome::Abandoned, report), pull))
}

/// Leaves only what is merged, and the request of a spec that is not. Observe the change again afterwards.
pub fn restart(observed: &mut Observed, request: &Request) -> Result<()> {
    let change = &observed.change;
    check_unfinished(change)?;
    preflight::check_may_push(change)?;
    let has_no_spec = matches!(change.approval, Approval::Missing | Approval::Own(_));
    let seed = (has_no_spec && request.intake.is_empty())
        .then(|| only_the_request(observed))
        .transpose()?;

    let Observed { change, branches } = observed;
    let drafts = discard::kept_work(change, &branches.implementation)?;
    let why = &format!("This change begins again, in a new pull request.{drafts}");
    discard::branch(change, &mut branches.spec, seed.as_ref(), why)?;
    discard::branch(change, &mut branches.implementation, None, why)?;
    change.withdrawal_branch().map_or(Ok(()), |name| withdrawal::take_back(change, &name))
}

/// A commit on the base with the change's request, and nothing that an agent wrote.
fn only_the_request(observed: &Observed) -> Result<GatedCommit> {
    let Observed { change, branches } = observed;
    let Change { repo, base, id, .. } = change;
    let head = branches.spec.head.as_ref().or(branches.implementation.head.as_ref());
    let tree = &head.unwrap_or(&base.tip).tree;
    if change.intake_index(tree)?.is_empty() {
        return Err(error::usage(
            format!("{id} has no request on record to begin again from"),
            format!("Give it again: `asdlc run \"<what you want>\" --id {id} --restart`."),
        ));
    }
    let kept = ["intake", files::METADATA].map(|name| id.file(name));
    let files = repo.files(tree, &kept.each_ref().map(|path| path.as_path()))?;
    let tree =
        repo.edit(&base.tip.tree, files.into_iter().map(|(path, blob)| Edit::Place(path, blob)))?;
    let commit = commits::make(
        change,
        &tree,
        &[&base.tip.id],
        Message::new(format!("Begin {id} again from its request")),
    )?;
    Gating::before_push(change, Track::Spec, &commit)?.require()
}

fn check_unfinished(change: &Change) -> Result<()> {
    if change.is_archived || change.is_implemented()? {
        return Err(error::usage(
            format!("{} is implemented and merged", change.id),
            "To undo it, revert its commits, or start a change that does.",
        ));
    }
    Ok(())
}
