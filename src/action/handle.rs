//! Handles one event from start to end: decides, admits, runs, and tells the person who asked.

use anyhow::Result;
use serde::Serialize;

use super::admit::{self, Admitted, Work};
use super::cache::cacheable_images;
use super::payload::Branches;
use super::{Event, Happening, Inputs, Item, Order, Verdict, decide, runner, warm};
use crate::change::{ChangeId, Ticket, Track};
use crate::config::{Layer, Layers};
use crate::delivery::workflow_status::{Location, WorkflowStatus};
use crate::finding::Finding;
use crate::forge::{Forge, PullRequest};
use crate::git::Fetch;
use crate::observe::Workplace;
use crate::purpose::Purpose;
use crate::review::{Verb, fenced};
use crate::run::gates_only::{self, HeadRepository};
use crate::run::{self, Intent, Options, Stages, Summary, archive};
use crate::sandbox::Isolation;
use crate::state::wording::control;
use crate::state::{Ending, Outcome, Stage, digest};
use crate::steering;
use crate::support::{console, error, process, timings};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// Run what it asks for
    Run,
    /// Only react to it, and name the queue that its run belongs in
    Decide,
    /// Run the gates on its pull request, with no agent
    Gates,
}

/// What came of an event.
#[derive(Default, Serialize)]
pub struct Handled {
    #[serde(flatten)]
    pub summary: Summary,
    /// The queue that its run belongs in. `None` if the event starts nothing.
    pub queue: Option<String>,
    /// What the gates took the pull request for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<&'static str>,
    /// Why a finished change could not be archived.
    #[serde(skip)]
    pub refusals: Vec<Finding>,
}

/// Handles the event that the environment names. An error is part of the summary.
pub fn handle(mode: Mode, inputs: &Inputs, isolation: Isolation) -> Handled {
    let mut handled = Handled::default();
    let timer = timings::start(timings::Phase::Total);
    let result = Event::from_environment().and_then(|event| match mode {
        Mode::Gates => run_gates(&event, isolation, &mut handled),
        Mode::Run | Mode::Decide => respond(&event, mode, inputs, isolation, &mut handled),
    });
    if let Err(error) = result {
        handled.summary.fail(&error);
    }
    if handled.summary.timings.is_empty() {
        drop(timer);
        handled.summary.timings = timings::milliseconds();
    }
    handled
}

fn respond(
    event: &Event,
    mode: Mode,
    inputs: &Inputs,
    isolation: Isolation,
    handled: &mut Handled,
) -> Result<()> {
    steering::use_comments();
    let order = match decide(event, inputs) {
        Verdict::Ignore(reason) => {
            handled.ignore(&reason);
            return Ok(());
        }
        Verdict::Start(order) => order,
    };
    let workplace = Workplace::open(runner::repository().as_deref(), Fetch::Tracking)?;
    let forge = forge_of(&workplace)?;
    if let Some(asker) = &order.asker
        && !forge.can_write(&asker.account)?
    {
        handled.ignore(&format!("{} has no write access", asker.account.login));
        return Ok(());
    }

    let status = order.asker.as_ref().map(|asker| {
        let location = match asker.item {
            Item::Issue { number, .. } => Location::Issue(number),
            Item::Pull { number, .. } => Location::Pull(number),
        };
        WorkflowStatus { forge, location, log_url: runner::log_url() }
    });
    if let Err(error) = serve(&order, mode, isolation, &workplace, forge, status.as_ref(), handled)
    {
        handled.summary.fail(&error);
    }

    name_cacheable_images(event, &workplace);
    if let Some(issue) = handled.abandoned_issue() {
        let location = Location::Issue(issue);
        let on_issue = WorkflowStatus { forge, location, log_url: runner::log_url() };
        warn(on_issue.show(&handled.summary.report));
    }
    match (status, &handled.summary.error) {
        // A cancelled job must not go on looking as if it ran.
        (Some(status), Some(error)) => warn(process::despite_signal(|| {
            status.show_failure(&error.message, error.next_step.as_deref().unwrap_or_default())
        })),
        (Some(status), None) if handled.queue.is_some() && mode == Mode::Run => {
            warn(status.show(&handled.news(status.location)))
        }
        _ => {}
    }
    Ok(())
}

/// Does what `order` asks, if it is admitted.
fn serve(
    order: &Order,
    mode: Mode,
    isolation: Isolation,
    workplace: &Workplace,
    forge: &dyn Forge,
    status: Option<&WorkflowStatus>,
    handled: &mut Handled,
) -> Result<()> {
    let Admitted { work, queue } = match admit::admit(order, workplace, forge)? {
        Verdict::Ignore(reason) => {
            handled.ignore(&reason);
            if let Some((asker, status)) =
                order.asker.as_ref().zip(status).filter(|_| order.verb.is_some())
            {
                let key = digest(&format!("{} {reason}", asker.reactable.id()));
                status.answer(&key, &handled.summary.report)?;
            }
            return Ok(());
        }
        Verdict::Start(admitted) => admitted,
    };
    if let Work::Stop(key) = &work {
        handled.summary.end(Outcome::Stopped, control::STOPPED.to_owned());
        return status.map_or(Ok(()), |status| status.answer(key, control::STOPPED));
    }
    if let Some((asker, status)) = order.asker.as_ref().zip(status) {
        warn(status.acknowledge(asker.reactable));
    }
    let queue = handled.queue.insert(queue);
    let summary = &mut handled.summary;
    if let Work::Change(change) | Work::PlainPull(change) = &work {
        summary.change = Some(change.clone());
    }
    if mode == Mode::Decide {
        summary.end(Outcome::Done, format!("A run is due, in the queue {queue}."));
        return Ok(());
    }
    order.asker.iter().try_for_each(|asker| admit::check_unedited(asker, forge))?;
    process::save_work_on_signal();
    status.iter().for_each(|status| warn(status.show("asdlc has started.")));

    let user = Layers::of_user(Layer::default())?;
    if let Work::Archive(base) = work {
        let update = archive::update(workplace, forge, &user, base.as_deref())?;
        let Ending { outcome, report } = update.conclude(summary);
        summary.end(outcome, report);
        handled.refusals = update.refusals;
        return Ok(());
    }
    if let Work::Warming = work {
        let Ending { outcome, report } = warm::run(workplace, &user, isolation)?;
        summary.end(outcome, report);
        return Ok(());
    }
    let options = run_options(order, isolation)?;
    *summary = match work {
        Work::Waiting { base, changes } => run_each(&changes, base, options),
        // The run reads the commands for itself, and answers those that it cannot take.
        Work::PlainPull(_) if order.verb.is_some() => {
            run::execute(&Options { intent: Intent::GoOn, amend: None, ..options })
        }
        _ => run::execute(&options),
    };
    let is_spec_ready = summary.track == Some(Track::Spec)
        && matches!(summary.outcome, Outcome::AwaitingMerge | Outcome::Done);
    if let Some(number) = summary.pr
        && is_spec_ready
    {
        let (pull, _) = forge.pull(number)?;
        // The API lags behind a push, and git does not.
        let pushed = workplace.origin.heads()?.branches.remove(&pull.head);
        gates_only::vouch(workplace, forge, &user, &pull.base, &pushed.unwrap_or(pull.head_commit));
    }
    Ok(())
}

/// Runs whatever is due for each of `changes`. The summary is the first that failed, or else the last.
fn run_each(changes: &[ChangeId], base: String, options: Options) -> Summary {
    let options = Options { target: None, base: Some(base), ..options };
    let mut shown: Option<Summary> = None;
    for change in changes.iter().take_while(|_| !process::is_stopping()) {
        let summary = run::execute(&Options { id: Some(change.to_string()), ..options.clone() });
        let result = summary.error.as_ref().map_or(&summary.report, |error| &error.message);
        console::progress(format_args!("{change}: {result}"));
        shown = shown.filter(|earlier| !earlier.ok).or(Some(summary));
    }
    shown.unwrap_or_default()
}

fn run_options(order: &Order, isolation: Isolation) -> Result<Options> {
    let inputs = &order.inputs;
    let given = Inputs::given;
    let stages = match inputs.stage()? {
        Some(stage) => Stages::Only(stage),
        None => order.first.map_or(Stages::Due, Stages::StartingWith),
    };
    Ok(Options {
        target: given(&inputs.target),
        intent: if order.verb == Some(Verb::Abandon) { Intent::Abandon } else { Intent::GoOn },
        stages,
        repo: runner::repository(),
        base: given(&inputs.base),
        id: given(&inputs.id),
        files: inputs.files(),
        tickets: inputs.tickets(),
        publish_private: false,
        isolation,
        agent: given(&inputs.agent),
        model: given(&inputs.model),
        review_model: given(&inputs.review_model),
        amend: given(&inputs.amend),
        ask: None,
        dry_run: false,
    })
}

/// The number and the branches of the pull request that `event` asks the gates about, and its
/// repository. In a merge queue they judge its own head, which is what people have approved.
fn pull_to_judge(event: &Event) -> Result<(u64, Branches, Workplace)> {
    let open = || Workplace::open(runner::repository().as_deref(), Fetch::Tracking);
    if let Some((item, branches)) = event.item.as_ref().and_then(|it| Some((it, it.branches()?))) {
        return Ok((item.number(), branches.clone(), open()?));
    }
    let Happening::Queued(number) = event.happening else {
        return Err(error::usage(
            "this event has no pull request for the gates to judge",
            "Use `mode: gates` in a workflow that runs on `pull_request` or `merge_group`.",
        ));
    };
    let workplace = open()?;
    let (pull, _) = forge_of(&workplace)?.pull(number)?;
    let PullRequest { head, head_commit, base, is_from_fork, .. } = pull;
    Ok((number, Branches { head, head_commit, base, is_from_fork, is_marked: false }, workplace))
}

fn forge_of(workplace: &Workplace) -> Result<&dyn Forge> {
    workplace.forge().ok_or_else(|| {
        error::usage("this repository is on no forge", "For GitHub Enterprise, set GH_HOST.")
    })
}

fn run_gates(event: &Event, isolation: Isolation, handled: &mut Handled) -> Result<()> {
    let (number, branches, workplace) = pull_to_judge(event)?;
    let summary = &mut handled.summary;
    summary.stage = Some(Stage::Verify);
    summary.pr = Some(number);
    summary.branch = Some(branches.head.clone());

    let user = Layers::of_user(Layer::default())?;
    let commit = &branches.head_commit;
    let source = if branches.is_from_fork { HeadRepository::Fork } else { HeadRepository::Own };
    let judged = gates_only::judge(&workplace, &user, isolation, &branches.base, commit, source);
    name_cacheable_images(event, &workplace);
    let (purpose, report) = judged?;

    handled.purpose = Some(purpose.name());
    summary.change =
        (!matches!(purpose, Purpose::Other | Purpose::Policy)).then(|| report.change.clone());
    let outcome = if report.ok { Outcome::Done } else { Outcome::Failed };
    summary.end(outcome, report.terminal());
    summary.evidence = Some(report);
    Ok(())
}

/// Tells the Action which images it may save. It saves no other.
fn name_cacheable_images(event: &Event, workplace: &Workplace) {
    if runner::caches_images() {
        let images = cacheable_images(event, workplace);
        warn(images.and_then(|it| runner::set_outputs(&[("cacheable-images", it.join(" "))])));
    }
}

impl Handled {
    fn ignore(&mut self, reason: &str) {
        self.summary.end(Outcome::NothingToDo, format!("Nothing was started: {reason}."));
    }

    /// The issue whose change this run has abandoned. Its status comment still leads to the work.
    fn abandoned_issue(&self) -> Option<u64> {
        let Summary { change, outcome, .. } = &self.summary;
        let change = change.as_ref().filter(|_| *outcome == Outcome::Abandoned)?;
        Ticket::named(change.as_str())?.issue_number()
    }

    /// The result, for someone in a browser. The stage's own text says the rest.
    fn news(&self, location: Location) -> String {
        let Summary { outcome, pr, policy_pr, report, .. } = &self.summary;
        if let Some(policy_pr) = policy_pr {
            return format!("The change waits for the merge of #{policy_pr}.");
        }
        match (outcome, pr) {
            (Outcome::Stopped | Outcome::Abandoned, _) => report.clone(),
            _ if self.summary.is_plain_pull => "asdlc has finished.".to_owned(),
            // Later runs write on the pull request alone, so a state shown here would go stale.
            (_, Some(pr)) if matches!(location, Location::Issue(_)) => {
                format!("Follow the work in #{pr}.")
            }
            (Outcome::NeedsClarification, Some(pr)) => format!("#{pr} waits for a person."),
            (Outcome::AwaitingMerge, Some(pr)) => format!("#{pr} waits for review and merge."),
            (Outcome::Done, Some(pr)) => format!("#{pr} is up to date."),
            (Outcome::Failed, Some(pr)) => format!("#{pr} needs a person."),
            _ => format!("asdlc has finished.\n\n{}\n", fenced(report)),
        }
    }
}

/// Turns a failure to report into a warning, since the work matters more.
fn warn(told: Result<()>) {
    if let Err(cause) = told {
        console::progress(format_args!("warning: {cause:#}"));
    }
}
