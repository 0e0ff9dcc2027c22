//! The fix stage: one round takes all that is open on a pull request, and fixes, answers or defers it.
//!
//! A round pushes, then replies, then resolves, then sums up. Each step leaves a record in the
//! [`Ledger`], and does only what that lacks, so the next run finishes a round that was cut short.

mod agenda;
mod changes;
mod evidence;
mod hunks;
mod judge;
mod landed;
mod ledger;
mod replies;
mod suggestions;
mod triage;
mod words;

use anyhow::Result;

use self::agenda::{Agenda, Source};
use self::changes::Workshop;
use self::judge::Judge;
use self::ledger::Ledger;
pub use self::ledger::is_fix;
use super::publish::Label;
use super::spec_state::{Standing, Step};
use super::{Branch, Ending, Job, Outcome, Request, apply, spec, verify};
use crate::change::Track;
use crate::git::Commit;

/// A base that has only moved is merged with the next round, and starts none.
pub fn is_due(job: &Job, branch: &Branch) -> Result<bool> {
    if branch.pull.is_none() {
        return Ok(false);
    }
    let agenda = Agenda::read(job, branch)?;
    let has_conflicts = || {
        anyhow::Ok(!job.repo.merge(&branch.start(job).id, &job.base.tip.id)?.conflicts.is_empty())
    };
    Ok(agenda.is_unfinished
        || agenda.needs_a_person != branch.has_label(Label::NeedsArbitration)
        || agenda.items.iter().any(|item| !matches!(item.source, Source::Base))
        || !agenda.items.is_empty() && has_conflicts()?)
}

/// Whether something that asdlc could not settle is still open.
pub fn needs_a_person(job: &Job, branch: &Branch) -> Result<bool> {
    Ok(Agenda::read(job, branch)?.needs_a_person)
}

/// Requested fixes pass all gates before a push. Other work meets them later.
pub fn may_push(job: &Job, branch: &Branch, commit: &Commit) -> Result<bool> {
    let new = job.repo.commits_between(&branch.start(job).id, &commit.id)?;
    Ok(!new.iter().any(|(_, message)| is_fix(message))
        || Judge::new(job, branch.track).check(commit)?.is_ok())
}

pub fn run(job: &Job, branch: &mut Branch) -> Result<Ending> {
    let nothing = |report: &str| Ok(Ending::new(Outcome::NothingToDo, report));
    if branch.pull.is_none() {
        return nothing(words::NOTHING_OPEN);
    }
    if branch.track == Track::Impl && apply::due(job, branch)?.is_some() {
        return nothing(&words::tasks_come_first(job));
    }
    let agenda = Agenda::read(job, branch)?;
    if agenda.items.is_empty() && !agenda.is_unfinished {
        branch.flag_arbitration(job, agenda.needs_a_person)?;
        return nothing(if agenda.needs_a_person { words::WAITS } else { words::NOTHING_OPEN });
    }
    branch.check_workable(job)?;

    let mut workshop = Workshop::new(job, branch, &agenda)?;
    let plans = triage::plan(job, branch, &agenda, workshop.merged())?;
    // What has passed the gates is pushed even if the agent then fails.
    let worked = workshop.make(&agenda.items, &plans);
    let Workshop { head, mut judge, failures, .. } = workshop;
    if head != *branch.start(job) {
        branch.push(job, head)?;
    }
    worked?;
    show_new_head(job, branch, &mut judge)?;
    drop(judge);
    replies::finish_round(job, branch, &agenda, plans, &failures)
}

/// A pull request that was ready stays ready, with the evidence for its new commit.
fn show_new_head(job: &Job, branch: &mut Branch, judge: &mut Judge) -> Result<()> {
    let ledger = Ledger::read(job, branch)?;
    if ledger.open_commits().next().is_none() {
        return Ok(());
    }
    if branch.track == Track::Spec {
        if let Step::Publish(state, account) = Standing::of(job, branch, &Request::default())?.step
        {
            spec::publish(job, branch, state, &account)?;
        }
        return Ok(());
    }
    let head = branch.start(job).clone();
    let shown = branch.status_key(job)?;
    let was_verified = ledger.before_the_fixes().any(|id| verify::verified_key(job, id) == shown);
    if !was_verified || !branch.has_label(Label::ImplReview) {
        return Ok(());
    }
    let report = judge.report(&head)?;
    if report.ok {
        verify::show_evidence(job, branch, &report, words::FIXED_SINCE_REVIEW, true)?;
        verify::show_verified(job, branch, &report, 0)?;
    }
    Ok(())
}
