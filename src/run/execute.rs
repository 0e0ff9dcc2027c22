//! Carries out `asdlc run`: finds the change, locks it, and runs its stages or only says which.

use std::time::SystemTime;

use anyhow::Result;

use super::find_change::move_to_own_change;
use super::lock::ChangeLock;
use super::stage_loop::Run;
use super::{Options, Stages, Summary, Target};
use crate::checkout::WorkTree;
use crate::config::Layers;
use crate::forge::Address;
use crate::git::Fetch;
use crate::intake::{self, Destination, Intake, Reference};
use crate::observe::{Observed, Request, Workplace};
use crate::setup::seen;
use crate::state::{Ending, Stage, due};
use crate::support::timings::{self, Phase};
use crate::support::{console, error, process};

/// An error is part of the summary, beside all that was known by then.
pub fn execute(options: &Options) -> Summary {
    let mut summary =
        Summary { stage: options.stages.named(), dry_run: options.dry_run, ..Summary::default() };
    let timer = timings::start(Phase::Total);
    match carry_out(options, &mut summary) {
        Ok(Ending { outcome, report }) => summary.end(outcome, report),
        Err(error) => summary.fail(&error),
    }
    drop(timer);
    summary.timings = timings::milliseconds();
    summary
}

fn carry_out(options: &Options, summary: &mut Summary) -> Result<Ending> {
    let user = options.settings()?;
    let (target, mut request) = read_request(options)?;
    let fetch = if options.dry_run { Fetch::ObjectsOnly } else { Fetch::Tracking };
    let workplace = Workplace::open(options.repository(target.as_ref())?.as_deref(), fetch);
    // A command that names no change is told so, even outside a repository.
    let address = workplace.as_ref().ok().and_then(|it| it.address.as_ref());
    let id = options.change_named(target.as_ref(), request.intake.change_id(address))?;
    let workplace = workplace?;

    let has_no_id = options.id.is_none() && matches!(target, None | Some(Target::Words(_)));
    let base = options.base.as_deref();
    let read_at = SystemTime::now();
    let mut observed = match (id, target) {
        (Some(id), _) => Observed::of_change(&workplace, &user, id, base, None)?,
        (None, Some(Target::Pull { number, repository })) => {
            check_pull_target(options, &workplace, number, repository)?;
            Observed::of_pull(&workplace, &user, number, base)?
        }
        (None, _) => unreachable!("only a pull request names no change"),
    };
    if has_no_id {
        request.intake.locate_files()?;
        move_to_own_change(&mut observed, &request, &user, base)?;
    }
    let _lock = loop {
        summary.change = Some(observed.change.id.clone());
        if options.dry_run {
            break None;
        }
        let was_known = observed.is_known();
        let lock = lock(&mut observed, &user, read_at)?;
        // Another request may have taken a free id while this one waited.
        let is_taken = has_no_id && !was_known && observed.is_known();
        if !is_taken || !move_to_own_change(&mut observed, &request, &user, base)? {
            break Some(lock);
        }
    };
    if request.intake.is_empty() && !observed.is_known() {
        return Err(error::usage(
            format!(
                "there is no change `{}`, on {} or on a branch of its own",
                observed.change.id, observed.change.base.branch
            ),
            "Check the id with `asdlc status`, and that its branch is pushed. To start a change, \
             describe it in several words.",
        ));
    }
    if options.stages.named().is_none_or(|stage| stage == Stage::Spec) {
        complete_intake(&mut observed, &mut request)?;
    }

    if options.dry_run {
        let state = observed.state(&request)?;
        summary.stage = due::first_stage(&state, options.stages.named());
        summary.set_branch(state.branch_of(summary.stage));
        return due::dry_run(&state, options.stages.named());
    }
    let mut run = Run::new(observed, &user, options.isolation);
    let ending = match options.stages {
        Stages::Due => run.all_due(&request),
        Stages::Only(stage) => run.only(stage, &request),
        Stages::StartingWith(stage) => run.starting_with(stage, &request),
    };
    summary.stage = run.stage;
    summary.set_branch(run.branch());
    summary.policy_pr = run.policy_pull;
    summary.usage = run.runtime.usage();
    if ending.is_ok() && summary.usage.agent_calls > 0 {
        seen::keep_agent(run.settings());
    }
    summary.evidence = run.delivery.last_report.take();
    ending
}

fn read_request(options: &Options) -> Result<(Option<Target>, Request)> {
    let ticket = options.target.clone().filter(|it| Reference::is_target(it));
    let target = options.target.as_deref().filter(|it| !it.trim().is_empty() && ticket.is_none());
    let naming = || WorkTree::find().map(|work_tree| work_tree.naming()).unwrap_or_default();
    let target = target.map(|typed| Target::parse_with(typed, naming)).transpose()?;
    let words = if let Some(Target::Words(words)) = &target { Some(words.as_str()) } else { None };
    let tickets: Vec<String> = ticket.into_iter().chain(options.tickets.clone()).collect();
    let intake = Intake::gather(words, &options.files, &tickets)?;
    Ok((target, Request { intake, amendment: options.amendment()? }))
}

/// Fails if the target only looks like a pull request of this repository.
fn check_pull_target(
    options: &Options,
    workplace: &Workplace,
    number: u64,
    repository: Option<Address>,
) -> Result<()> {
    if let Some(other) =
        repository.filter(|it| !workplace.address.as_ref().is_some_and(|own| own.is(it)))
    {
        return Err(error::usage(
            format!("that pull request is in {other}, not in --repo"),
            "Leave --repo out.",
        ));
    }
    let name = workplace.pull_name(number);
    if options.target.as_ref().is_some_and(|it| it.trim().starts_with('#'))
        && !name.starts_with('#')
    {
        return Err(error::usage(
            format!("on this forge, #{number} is an issue"),
            format!(
                "Start from it with `--from-issue {number}`, or name the merge request: '{name}'."
            ),
        ));
    }
    Ok(())
}

/// Waits for the change's lock, and observes it again if another run has ended since `read_at`.
fn lock(observed: &mut Observed, user: &Layers, read_at: SystemTime) -> Result<ChangeLock> {
    let change = &observed.change;
    let lock = ChangeLock::acquire(change)?;
    if lock.was_released_since(read_at)? {
        let base = Some(change.base.branch.as_str());
        let mut fresh = Observed::of_change(change.workplace, user, change.id.clone(), base, None)?;
        fresh.branches.named_track = observed.branches.named_track;
        *observed = fresh;
    }
    process::save_work_on_signal();
    Ok(lock)
}

/// Fetches the request's tickets, if there is a spec to write from them.
fn complete_intake(observed: &mut Observed, request: &mut Request) -> Result<()> {
    let change = &observed.change;
    let spec = &observed.branches.spec;
    let is_settled = spec.head.is_none() && change.approval.spec_sha().is_some();
    if request.intake.is_empty() || change.is_archived {
        return Ok(());
    }
    if is_settled && request.amendment.is_none() {
        console::progress("intake: the spec is approved, so only --amend takes in more");
        return Ok(());
    }
    request.intake.complete(&Destination {
        address: change.workplace.address.as_ref(),
        forge: change.forge(),
        settings: &change.settings,
        change: &change.id,
        is_public: Some(change.is_public),
        index: &change.text(&spec.start(&change.base).tree, intake::INDEX_FILE)?,
    })?;
    observed.adopt_ticket(request.intake.ticket(&observed.change.id));
    Ok(())
}
