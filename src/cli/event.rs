//! `asdlc event`

use anyhow::Result;
use serde::Serialize;

use super::run::{self, Summary};
use super::{Format, json};
use crate::action::{
    self, Admitted, Event, Inputs, Order, StatusComment, Verdict, Work, archive, gates_only, runner,
};
use crate::change::Track;
use crate::config::{Layer, Layers};
use crate::finding::Finding;
use crate::forge::Forge;
use crate::git::Fetch;
use crate::purpose::Purpose;
use crate::review::fenced;
use crate::sandbox::Isolation;
use crate::stages::{Outcome, Stage, Workplace};
use crate::support::console;
use crate::support::error::{self, Exit};
use crate::support::timings;

#[derive(clap::Args)]
pub struct Args {
    /// What to do about the event
    #[arg(long, value_enum, default_value = "run")]
    mode: Mode,
    #[command(flatten)]
    inputs: Inputs,
    /// Run the agent and the tests on this machine, with no isolation
    #[arg(long)]
    no_container: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mode {
    /// Run what it asks for
    Run,
    /// Only react to it, and name the queue that its run belongs in
    Decide,
    /// Run the gates on its pull request, with no agent
    Gates,
}

#[derive(Serialize)]
struct Handled {
    #[serde(flatten)]
    summary: Summary,
    /// `None` if the event starts nothing.
    queue: Option<String>,
    /// What the gates took the pull request for.
    #[serde(skip_serializing_if = "Option::is_none")]
    purpose: Option<&'static str>,
    #[serde(skip)]
    refusals: Vec<Finding>,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let mut handled =
        Handled { summary: Summary::default(), queue: None, purpose: None, refusals: Vec::new() };
    let deaf = runner::Deaf::begin();
    let timer = timings::start(timings::Phase::Total);
    let exit = handle(&args, &mut handled).unwrap_or_else(|error| handled.summary.fail(&error));
    if handled.summary.timings.is_empty() {
        drop(timer);
        handled.summary.timings = timings::milliseconds();
    }
    match format {
        Format::Json => json::print(&handled),
        Format::Text if handled.summary.error.is_none() => console::data(&handled.summary.report),
        Format::Text => {}
    }
    drop(deaf);
    handled.tell_the_runner(format)?;
    Ok(exit)
}

fn handle(args: &Args, handled: &mut Handled) -> Result<Exit> {
    let event = Event::from_environment()?;
    if args.mode == Mode::Gates {
        return run_gates(args, &event, handled);
    }
    let order = match action::decide(&event, &args.inputs) {
        Verdict::Ignore(reason) => return Ok(handled.ignore(&reason)),
        Verdict::Start(order) => order,
    };
    let place = Workplace::open(runner::repository().as_deref(), Fetch::Tracking)?;
    let forge = place.forge().ok_or_else(|| {
        error::usage("this repository is on no forge", "For GitHub Enterprise, set GH_HOST.")
    })?;
    if let Some(asker) = &order.asker
        && !forge.can_write(&asker.account)?
    {
        return Ok(handled.ignore(&format!("{} has no write access", asker.account.login)));
    }

    let status = order.asker.as_ref().map(|asker| StatusComment { forge, item: &asker.item });
    let result = serve(args, &order, (&place, forge), status.as_ref(), handled);
    let exit = result.unwrap_or_else(|error| handled.summary.fail(&error));
    name_cacheable_images(&event, &place);
    match (status, &handled.summary.error) {
        (Some(status), Some(error)) => warn(
            status.show_failure(&error.message, error.next_step.as_deref().unwrap_or_default()),
        ),
        (Some(status), None) if handled.queue.is_some() && args.mode == Mode::Run => {
            warn(status.show(&handled.news()))
        }
        _ => {}
    }
    Ok(exit)
}

fn serve(
    args: &Args,
    order: &Order,
    (place, forge): (&Workplace, &dyn Forge),
    status: Option<&StatusComment>,
    handled: &mut Handled,
) -> Result<Exit> {
    let Admitted { work, queue } = match action::admit(order, place, forge)? {
        Verdict::Ignore(reason) => return Ok(handled.ignore(&reason)),
        Verdict::Start(admitted) => admitted,
    };
    order.asker.iter().for_each(|asker| warn(forge.react(asker.reactable)));
    let queue = handled.queue.insert(queue);
    let summary = &mut handled.summary;
    if let Work::Change(change) = &work {
        summary.change = Some(change.clone());
    }
    if args.mode == Mode::Decide {
        return Ok(summary.end(Outcome::Done, format!("A run is due, in the queue {queue}.")));
    }
    order.asker.iter().try_for_each(|asker| asker.check_unedited(forge))?;
    status.iter().for_each(|status| warn(status.show("asdlc has started.")));

    let user = Layers::of_user(Layer::default())?;
    if let Work::Archive(base) = work {
        let update = archive::update(place, forge, &user, base.as_deref())?;
        let outcome = match &update.pull {
            _ if !update.refusals.is_empty() => Outcome::Failed,
            Some(_) => Outcome::AwaitingMerge,
            None => Outcome::NothingToDo,
        };
        (summary.pr, summary.pr_url) = update.pull.map(|pull| (pull.number, pull.url)).unzip();
        summary.branch = Some(update.branch);
        handled.refusals = update.refusals;
        return Ok(summary.end(outcome, update.report));
    }
    let exit;
    (*summary, exit) = run::execute(&run_args(args, order)?);
    if let (Some(number), Some(Track::Spec), Outcome::AwaitingMerge | Outcome::Done) =
        (summary.pr, summary.track, summary.outcome)
    {
        let (pull, _) = forge.pull(number)?;
        gates_only::vouch(place, forge, &user, &pull.base, &pull.head_commit);
    }
    Ok(exit)
}

fn run_args(args: &Args, Order { inputs, first, .. }: &Order) -> Result<run::Args> {
    let given = Inputs::given;
    let only = inputs.stage()?;
    Ok(run::Args {
        target: given(&inputs.target),
        stage: only.or(*first),
        goes_on: only.is_none(),
        repo: runner::repository(),
        base: given(&inputs.base),
        id: given(&inputs.id),
        from_file: inputs.files(),
        from_issue: inputs.tickets(),
        no_container: args.no_container,
        agent: given(&inputs.agent),
        model: given(&inputs.model),
        review_model: given(&inputs.review_model),
        amend: given(&inputs.amend),
        ..run::Args::default()
    })
}

fn run_gates(args: &Args, event: &Event, handled: &mut Handled) -> Result<Exit> {
    let Some((item, branches)) = event.item.as_ref().and_then(|it| Some((it, it.branches()?)))
    else {
        return Err(error::usage(
            "this event has no pull request for the gates to judge",
            "Use `mode: gates` in a workflow that runs on `pull_request`.",
        ));
    };
    let summary = &mut handled.summary;
    summary.stage = Some(Stage::Verify);
    summary.pr = Some(item.number());
    summary.branch = Some(branches.head.clone());
    let place = Workplace::open(runner::repository().as_deref(), Fetch::Tracking)?;
    let isolation = if args.no_container { Isolation::None } else { Isolation::Container };
    let user = Layers::of_user(Layer::default())?;
    let commit = &branches.head_commit;
    let judged = gates_only::judge(&place, &user, isolation, (&branches.base, commit));
    name_cacheable_images(event, &place);
    let (purpose, report) = judged?;

    handled.purpose = Some(purpose.name());
    summary.change = (purpose != Purpose::Other).then(|| report.change.clone());
    let outcome = if report.ok { Outcome::Done } else { Outcome::Failed };
    let exit = summary.end(outcome, report.terminal());
    summary.evidence = Some(report);
    Ok(exit)
}

/// The Action saves no image that this does not name.
fn name_cacheable_images(event: &Event, place: &Workplace) {
    if runner::caches_images() {
        let images = action::cacheable_images(event, place);
        warn(images.and_then(|it| runner::set_outputs(&[("cacheable-images", it.join(" "))])));
    }
}

impl Handled {
    fn ignore(&mut self, reason: &str) -> Exit {
        self.summary.end(Outcome::NothingToDo, format!("Nothing was started: {reason}."))
    }

    /// For someone in a browser. The stages' own reports name commands for a terminal.
    fn news(&self) -> String {
        let Summary { outcome, pr, report, .. } = &self.summary;
        match (outcome, pr) {
            (Outcome::NeedsClarification, Some(pr)) => format!("#{pr} waits for answers."),
            (Outcome::AwaitingMerge, Some(pr)) => format!("#{pr} waits for review and merge."),
            (Outcome::Done, Some(pr)) => format!("#{pr} is up to date."),
            (Outcome::Failed, Some(pr)) => format!("#{pr} needs a person."),
            _ => format!("asdlc has finished.\n\n{}\n", fenced(report)),
        }
    }

    fn tell_the_runner(&self, format: Format) -> Result<()> {
        let Summary { evidence, error, report, .. } = &self.summary;
        let object = json::versioned(self);
        let field = |name: &str| match &object[name] {
            serde_json::Value::Null => String::new(),
            value => value.as_str().map_or_else(|| value.to_string(), String::from),
        };
        let mut outputs = Vec::from_iter(
            ["outcome", "change", "stage", "branch", "pr", "queue"].map(|name| (name, field(name))),
        );
        let file = evidence.as_ref().map(|_| runner::save_evidence(&object.to_string()));
        let file = file.transpose()?.flatten().unwrap_or_default();
        outputs.extend([("pr-url", field("pr_url")), ("evidence", file)]);
        runner::set_outputs(&outputs)?;
        if self.queue.is_none() && evidence.is_none() && error.is_none() {
            return Ok(());
        }

        let failure = error.as_ref().map(|error| {
            Finding::error("asdlc", &error.message, error.next_step.clone().unwrap_or_default())
        });
        let of_gates = evidence.iter().flat_map(|report| &report.gates).flat_map(|it| &it.findings);
        let say = if format == Format::Json { console::progress } else { console::data };
        let findings = failure.iter().chain(&self.refusals).chain(of_gates);
        runner::annotations(findings).into_iter().for_each(say);

        let details = match (&failure, evidence) {
            (Some(failure), _) => format!("{}\n\n{}", fenced(&failure.message), failure.remedy),
            (None, Some(evidence)) => evidence.markdown(),
            (None, None) => fenced(report),
        };
        let heading = format!("asdlc {}", field("change"));
        let outcome = field("outcome");
        let url = field("pr_url");
        runner::summarise(&format!("## {}: {outcome}\n\n{url}\n\n{details}", heading.trim()))
    }
}

/// The work matters more than the word of it.
fn warn(told: Result<()>) {
    if let Err(cause) = told {
        console::progress(format_args!("warning: {cause:#}"));
    }
}
