//! Delivers a commit that a person or an IDE's agent made. It meets the same checks, and no agent.

use anyhow::Result;

use crate::approval::Approval;
use crate::change::{ChangeId, Track};
use crate::checkout::{WorkTree, committed_head, known_change};
use crate::config::{Layer, Layers};
use crate::delivery::{Delivery, Gating, Pushed, preflight, workflow_patch};
use crate::git::{Commit, Oid};
use crate::observe::{Change, Observed, Workplace, branch_names};
use crate::sandbox::Isolation;
use crate::stages::{Runtime, spec, verify};
use crate::state::spec::{SpecState, has_open};
use crate::state::wording::description::Evidence;
use crate::state::{Branch, Ending, Outcome, Stage};
use crate::support::{error, text};
use crate::{adoption, intake};

const NO_REVIEWER: &str = "This was submitted with `asdlc pr`. No reviewer agent has read it.";

/// The result of `asdlc pr`.
pub struct Submitted {
    pub change: ChangeId,
    /// The stage whose checks the commit met.
    pub stage: Stage,
    pub branch: String,
    pub commit: Oid,
    pub pr: Option<u64>,
    pub pr_url: Option<String>,
    pub ending: Ending,
}

/// Checks HEAD, pushes exactly that commit, and opens or updates the pull request that is due.
pub fn submit(id: Option<&str>, base: Option<&str>, isolation: Isolation) -> Result<Submitted> {
    let user = Layers::of_user(Layer::default())?;
    let workplace = Workplace::here()?;
    let repo = &workplace.repo;
    let head = committed_head(repo)?;
    let id = WorkTree::of(repo).intended_change(id)?;
    let mut observed = Observed::of_change(&workplace, &user, id.clone(), base, None)?;
    known_change(repo, Some(id.as_str()), [&head, &observed.change.base.tip])?;
    observed.adopt_ticket(intake::ticket(repo, &head.tree, &id)?);

    let change = &observed.change;
    let track = track_of_head(change)?;
    let branch = observed.branches.on_mut(track);
    check_deliverable(change, branch, &head)?;
    check_nothing_is_ignored(change)?;
    if change.approval == Approval::Missing || track == Track::Spec {
        check_build_is_kept(change, &head)?;
    }
    let (stage, ending) = match track {
        Track::Spec => (Stage::Spec, submit_spec(change, branch, &head)?),
        Track::Impl => (Stage::Verify, submit_implementation(change, branch, &head, isolation)?),
    };
    let branch = observed.branch_of(Some(stage));
    Ok(Submitted {
        change: id,
        stage,
        branch: branch.name.clone(),
        commit: head.id,
        pr: branch.pull_number(),
        pr_url: branch.pull_url(),
        ending,
    })
}

/// The track that the current branch's name says, or else the one that the change has reached.
fn track_of_head(change: &Change) -> Result<Track> {
    let current = change.repo.current_branch()?;
    Ok(match current.and_then(|name| change.settings.naming.change_of(&name)) {
        Some((id, track)) if id == change.id => track,
        _ if change.approval.spec_sha().is_some() => Track::Impl,
        _ => Track::Spec,
    })
}

fn check_deliverable(change: &Change, branch: &Branch, head: &Commit) -> Result<()> {
    // After a squash, the merged commits still look new.
    let is_merged_tip = branch.head.is_none() && branch.tip.as_ref() == Some(&head.id);
    let has_folder = branch_names::holds(change.repo, &head.tree, &change.id)?;
    if (is_merged_tip || !has_folder) && change.is_implemented()? {
        let message = format!("{} is implemented and merged already", change.id);
        return Err(error::usage(message, change.how_to_archive()));
    }
    if change.repo.is_ancestor(&head.id, &change.base.tip.id)? {
        let message = format!("HEAD has no commit that {} lacks", change.base.branch);
        return Err(error::usage(message, format!("Commit your work on {}.", branch.name)));
    }
    match &branch.head {
        Some(pushed) if pushed == head => preflight::check_may_push(change),
        Some(pushed) if !change.repo.is_ancestor(&pushed.id, &head.id)? => Err(error::usage(
            format!("{} has commits that HEAD lacks", branch.name),
            format!(
                "Run `git merge {}`. If you rebased on purpose, push with `git push \
                 --force-with-lease` first.",
                pushed.id.short()
            ),
        )),
        _ => preflight::check_pushable(change, branch),
    }
}

/// Fails if git ignores a file of the spec. `git status` does not show it, so its author cannot
/// know that the commit lacks it.
fn check_nothing_is_ignored(change: &Change) -> Result<()> {
    let hidden = adoption::ignore::hidden_specs(change.repo, &[change.id.dir()])?;
    let Some(first) = hidden.first() else { return Ok(()) };
    let quoted = Vec::from_iter(hidden.iter().map(|path| text::shell_quoted(path.as_str())));
    Err(error::refused(
        format!("nothing was pushed: git ignores {first}, so the commit lacks it"),
        format!("Run `git add --force {}`, commit, and run the command again.", quoted.join(" ")),
    ))
}

fn check_build_is_kept(change: &Change, head: &Commit) -> Result<()> {
    let fixes = spec::missing_build_fixes(change, head)?;
    let Some(reason) = fixes.first().map(|fix| fix.reason) else { return Ok(()) };
    let paths = Vec::from_iter(fixes.iter().map(|fix| fix.path)).join(" ");
    // The gates take this very edit, to the byte, so it is handed over as a tree.
    let fixed = adoption::apply(change.repo, &head.tree, fixes)?;
    Err(error::refused(
        format!("nothing was pushed: once this is merged, {reason}"),
        format!(
            "Take the edit that prevents it with `git checkout {} -- {paths}`, commit, and run \
             the command again.",
            fixed.short()
        ),
    ))
}

fn submit_spec(change: &Change, branch: &mut Branch, head: &Commit) -> Result<Ending> {
    let gated = spec::gate(change, head)?.require()?;
    if branch.head.as_ref() != Some(head) {
        Delivery::new(change).push_spec(change, branch, &gated)?;
    }
    let is_asking = has_open(&change.questions(&head.tree)?);
    let state = if is_asking { SpecState::Questions } else { SpecState::Reviewed };
    let mut ending = spec::publish(change, branch, state, NO_REVIEWER)?;
    if !is_asking {
        ending.report += &format!(" To implement it yourself, run `asdlc apply {}`.", change.id);
    }
    Ok(ending)
}

fn submit_implementation(
    change: &Change,
    branch: &mut Branch,
    head: &Commit,
    isolation: Isolation,
) -> Result<Ending> {
    change.approved_spec()?;
    let runtime = Runtime::new(change, isolation).without_agents(change);
    let (gating, report) =
        Gating::verify(change, head, &mut runtime.start_for_gates(change, head)?)?;
    let Some(gated) = gating.passed().filter(|_| report.ok) else {
        return Ok(Ending::new(
            Outcome::Failed,
            format!("{}\n\nNothing was pushed.", report.terminal()),
        ));
    };
    let delivery = Delivery::new(change);
    if branch.head.as_ref() != Some(head)
        && delivery.push(change, branch, &gated)? == Pushed::WithPatch
    {
        return workflow_patch::offer(change, branch);
    }
    let evidence = Evidence {
        report: &report,
        review: NO_REVIEWER,
        notes: None,
        costs: &delivery.costs.costs()?,
    };
    delivery.last_report.show(change, branch, evidence, true)?;
    verify::mark_ready(change, branch, &report, 0, &report.terminal())
}
