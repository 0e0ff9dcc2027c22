//! One round of fixes from start to end.

use anyhow::Result;

use super::checks::Checker;
use super::commits::RoundBuilder;
use super::triage::{self, Plan};
use super::{offer, replies};
use crate::change::Track;
use crate::delivery::{Delivery, Pushed, labels, waivers, workflow_patch};
use crate::forge::Demand;
use crate::observe::{self, Change, Discussion, Request, agenda, progress};
use crate::stages::author::{Author, Runtime};
use crate::stages::{spec, verify};
use crate::state::spec::SpecStep;
use crate::state::wording::description::Evidence;
use crate::state::wording::round;
use crate::state::{Branch, Ending, Handling, Item, Label, Outcome, Stage, StatusKey};
use crate::support::console;

/// When a round merges a base that has moved. Such a push can dismiss an approval.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BaseMerge {
    Asked,
    /// For a conflict, or along with a fix.
    IfNeeded,
}

pub fn run(
    change: &Change,
    branch: &mut Branch,
    runtime: &Runtime,
    delivery: &Delivery,
    base_merge: BaseMerge,
) -> Result<Ending> {
    let nothing = |report: &str| Ok(Ending::new(Outcome::NothingToDo, report));
    if branch.pull.is_none() {
        return nothing(round::NOTHING_OPEN);
    }
    let is_plain = change.plain_pull.is_some();
    if branch.track == Track::Impl && !is_plain && progress::of_tasks(change, branch)?.is_some() {
        return nothing(&round::tasks_come_first(&change.id));
    }
    let mut agenda = agenda::read(change, branch)?;
    let may_skip_merge = base_merge == BaseMerge::IfNeeded
        && agenda.items.iter().any(Item::is_base_moved)
        && !change.workplace.would_conflict(&branch.start(&change.base).id, &change.base.tip.id)?;
    if may_skip_merge && takes_no_merge(change, branch)? {
        agenda.items.retain(|item| !item.is_base_moved());
    }
    if agenda.items.is_empty() && !agenda.has_unfinished_round {
        labels::flag_arbitration(change, branch, agenda.needs_a_person)?;
        return nothing(if agenda.needs_a_person { round::WAITS } else { round::NOTHING_OPEN });
    }
    let only_offers = is_plain && !change.may_push;
    if !only_offers {
        delivery.check_workable(change, branch)?;
    }

    let author = Author::new(change, runtime, delivery, Stage::Fix, branch.track);
    let mut builder = RoundBuilder::new(author, branch, &agenda)?;
    let mut plans = triage::plan(change, runtime, branch, &agenda, builder.merged())?;
    let has_fix = plans.iter().any(|plan| matches!(plan, Plan::Apply(_) | Plan::Fix { .. }));
    if may_skip_merge
        && !has_fix
        && let Some(at) = agenda.items.iter().position(Item::is_base_moved)
    {
        agenda.items.remove(at);
        plans.remove(at);
    }
    // What has passed the gates is pushed even if the agent then fails.
    let worked = builder.make(&agenda.items, &plans);
    let RoundBuilder { passed, mut checker, failures, .. } = builder;
    match &passed {
        Some(commit) if only_offers => {
            offer::post(change, branch, commit.commit())?;
            for plan in plans.iter_mut().filter(|plan| matches!(plan, Plan::Fix { .. })) {
                *plan = Plan::Say(Handling::Offered, round::OFFERED.into());
            }
        }
        Some(commit) if delivery.push(change, branch, commit)? == Pushed::WithPatch => {
            return workflow_patch::offer(change, branch);
        }
        _ => {}
    }
    worked?;
    // An earlier run may have pushed the fixes, and ended before it had said so.
    let has_pushed = agenda.history.open_commits().next().is_some();
    let pushed = has_pushed.then(|| branch.start(&change.base));
    let fixed = passed.as_ref().map(|gated| gated.commit()).or(pushed);
    let evidence = match fixed.filter(|_| is_plain) {
        Some(commit) => round::after_the_fixes(&checker.report(commit)?),
        None => String::new(),
    };
    show_new_head(change, branch, runtime, delivery, &mut checker)?;
    // A person may want a fix although a gate refuses it.
    for report in checker.refusals_quoted_in(failures.values()) {
        waivers::offer(change, branch, report)?;
    }
    drop(checker);

    replies::finish_round(change, branch, &agenda, plans, &failures, &evidence)
}

fn takes_no_merge(change: &Change, branch: &Branch) -> Result<bool> {
    change.forge().map_or(Ok(false), |forge| forge.demands(&branch.name, Demand::LinearHistory))
}

/// Keeps a pull request that was ready so, with the evidence for its new commit.
fn show_new_head(
    change: &Change,
    branch: &mut Branch,
    runtime: &Runtime,
    delivery: &Delivery,
    checker: &mut Checker,
) -> Result<()> {
    let history = agenda::fix_history(change, branch)?;
    if history.open_commits().next().is_none() {
        return Ok(());
    }
    if branch.track == Track::Spec {
        let step = observe::spec::standing(change, branch, &Request::default())?.step;
        if let SpecStep::Publish(state, verdict) = step {
            spec::publish(change, branch, state, &verdict)?;
        }
        return Ok(());
    }
    let head = branch.start(&change.base).clone();
    let shown = Discussion::on(change, branch).status_key()?;
    let was_verified = history
        .before_the_fixes()
        .any(|id| StatusKey::verified(id, change.approval.spec_sha()) == shown);
    if !was_verified || !branch.has_label(Label::ImplReview) {
        return Ok(());
    }
    let mut report = checker.report(&head)?;
    let subject = change.subject(Track::Impl, &head)?;
    let examiner = verify::Examiner::of(change, &runtime.launcher, &subject)?;
    let run_again = |examiner: verify::Examiner| {
        console::progress("fix: running the examiner's tests again");
        examiner.run_tests(&subject)
    };
    report.examination = examiner.map(run_again).transpose()?;
    if report.examination.as_ref().is_some_and(|it| !it.failed.is_empty()) {
        // The commit stays unverified, so that verify is due, whose reviewer rules on the failure.
        console::progress("fix: a test of the examiner's fails now, so verify has to run again");
    } else if report.ok {
        let evidence = Evidence {
            report: &report,
            review: round::FIXED_SINCE_REVIEW,
            notes: None,
            costs: &delivery.costs.costs()?,
        };
        delivery.last_report.show(change, branch, evidence, true)?;
        verify::show_verified(change, branch, &report, 0)?;
    }
    Ok(())
}
