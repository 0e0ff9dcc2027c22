//! `asdlc run`

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::Serialize;

use super::project::Project;
use super::{Format, json, walk_away};
use crate::agent::Usage;
use crate::change::{ChangeId, Track};
use crate::config::{Layer, Layers};
use crate::gates::Report;
use crate::git::Fetch;
use crate::intake::{Intake, Reference};
use crate::sandbox::Isolation;
use crate::stages::{Due, Ending, Outcome, Request, Run, Stage, Target, Workplace};
use crate::support::console;
use crate::support::error::{self, Exit};
use crate::support::timings::{self, Phase};

#[derive(Clone, Default, clap::Args)]
pub struct Args {
    /// A requirement in words, a ticket (KEY-123 or its URL), a change's id, or a pull request
    /// (34, '#34', '!34' or its URL)
    pub target: Option<String>,
    /// Run exactly this stage [default: whatever is due, until a person is needed]
    #[arg(long, value_enum)]
    pub stage: Option<Stage>,
    /// The repository: OWNER/NAME, HOST/OWNER/NAME, a URL or a path [default: the current one]
    #[arg(long)]
    pub repo: Option<String>,
    /// The branch that the change will be merged into [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,
    /// The change's id [default: made from the requirement]
    #[arg(long)]
    pub id: Option<String>,
    /// Add a file to the requirement
    #[arg(long, value_name = "PATH")]
    pub from_file: Vec<Utf8PathBuf>,
    /// Add a ticket: an issue's number, a Jira key, or a link to an issue, a page or a design
    #[arg(long, value_name = "REF")]
    pub from_issue: Vec<String>,
    /// Commit private tickets and outside files even though the repository is public
    #[arg(long)]
    pub publish_private: bool,
    /// Run the agent and the tests in a container (the default)
    #[arg(long, overrides_with = "no_container")]
    pub container: bool,
    /// Run them on this machine, in a temporary clone, with no isolation
    #[arg(long)]
    pub no_container: bool,
    /// The agent's harness
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// The author's model
    #[arg(long)]
    pub model: Option<String>,
    /// The reviewer's model
    #[arg(long, value_name = "MODEL")]
    pub review_model: Option<String>,
    /// Change a spec, even an approved one, for this reason
    #[arg(long, value_name = "WHY")]
    pub amend: Option<String>,
    /// Say what would run, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Start the repository's workflow instead, print its URL and exit
    #[arg(long, conflicts_with_all = ["detach", "dry_run", "from_file", "no_container", "publish_private"])]
    pub remote: bool,
    /// Go on in the background; `asdlc status` shows the progress
    #[arg(long, conflicts_with = "dry_run")]
    pub detach: bool,
    /// After `stage`, run whatever is due.
    #[arg(skip)]
    pub goes_on: bool,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub ok: bool,
    pub change: Option<ChangeId>,
    pub stage: Option<Stage>,
    pub outcome: Outcome,
    pub branch: Option<String>,
    #[serde(skip)]
    pub track: Option<Track>,
    pub pr: Option<u64>,
    pub pr_url: Option<String>,
    pub dry_run: bool,
    pub report: String,
    pub usage: Usage,
    pub timings: BTreeMap<Phase, u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<json::Error>,
    /// What the gates last said in this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Report>,
    /// Where `--remote` runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_url: Option<String>,
    /// Where `--detach` writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<Utf8PathBuf>,
}

impl Summary {
    pub fn end(&mut self, outcome: Outcome, report: String) -> Exit {
        self.ok = outcome != Outcome::Failed;
        self.outcome = outcome;
        self.report = report;
        Exit::unless_refused(self.ok)
    }

    pub fn fail(&mut self, error: &anyhow::Error) -> Exit {
        self.ok = false;
        self.outcome = Outcome::Failed;
        self.error = Some(error.into());
        super::report(error)
    }
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let (summary, exit) =
        if args.remote || args.detach { walk_away::start(&args) } else { execute(&args) };
    match format {
        Format::Json => json::print(&summary),
        Format::Text if summary.error.is_none() => console::data(&summary.report),
        Format::Text => {}
    }
    Ok(exit)
}

/// An error is reported on stderr, and is part of the summary.
pub fn execute(args: &Args) -> (Summary, Exit) {
    let mut summary = Summary { stage: args.stage, dry_run: args.dry_run, ..Summary::default() };
    let timer = timings::start(Phase::Total);
    let exit = match carry_out(args, &mut summary) {
        Ok(Ending { outcome, report }) => summary.end(outcome, report),
        Err(error) => summary.fail(&error),
    };
    drop(timer);
    summary.timings = timings::milliseconds();
    (summary, exit)
}

fn carry_out(args: &Args, summary: &mut Summary) -> Result<Ending> {
    let flags = (Layer::default().with_flag("--agent", "agent.harness", args.agent.as_deref())?)
        .with_flag("--model", "agent.model", args.model.as_deref())?
        .with_flag("--review-model", "agent.review_model", args.review_model.as_deref())?
        .with_flag(
            "--publish-private",
            "intake.publish_private",
            args.publish_private.then_some("true"),
        )?;
    let user = Layers::of_user(flags)?;
    let ticket = args.target.clone().filter(|it| Reference::is_target(it));
    let target = args.target.as_deref().filter(|it| !it.trim().is_empty() && ticket.is_none());
    let naming = || Project::find().map(|project| project.naming()).unwrap_or_default();
    let target = target.map(|typed| Target::parse_with(typed, naming)).transpose()?;
    let words = if let Some(Target::Words(words)) = &target { Some(words.as_str()) } else { None };
    let tickets: Vec<String> = ticket.into_iter().chain(args.from_issue.clone()).collect();
    let intake = Intake::gather(words, &args.from_file, &tickets)?;
    let mut request = Request { intake, amendment: amendment(args)? };

    let place = Workplace::open(
        repository(args, target.as_ref())?.as_deref(),
        if args.dry_run { Fetch::ObjectsOnly } else { Fetch::Tracking },
    );
    // A command that names no change is told so, even outside a repository.
    let home = place.as_ref().ok().and_then(|place| place.address.as_ref());
    let change = change_named(args, target.as_ref(), request.intake.change_id(home))?;
    let place = place?;
    let has_no_id = args.id.is_none() && matches!(target, None | Some(Target::Words(_)));
    let isolation = if args.no_container { Isolation::None } else { Isolation::Container };
    let base = args.base.as_deref();
    let read_at = std::time::SystemTime::now();
    let mut run = match (change, target) {
        (Some(change), _) => Run::of_change(&place, &user, isolation, change, base, None)?,
        (None, Some(Target::Pull { number, repository })) => {
            if let Some(other) =
                repository.filter(|it| !place.address.as_ref().is_some_and(|own| own.is(it)))
            {
                return Err(error::usage(
                    format!("that pull request is in {other}, not in --repo"),
                    "Leave --repo out.",
                ));
            }
            let name = place.pull_name(number);
            if args.target.as_ref().is_some_and(|it| it.trim().starts_with('#'))
                && !name.starts_with('#')
            {
                return Err(error::usage(
                    format!("on this forge, #{number} is an issue"),
                    format!(
                        "Start from it with `--from-issue {number}`, or name the merge request: '{name}'."
                    ),
                ));
            }
            Run::of_pull(&place, &user, isolation, number, base)?
        }
        (None, _) => unreachable!("only a pull request names no change"),
    };
    if has_no_id {
        request.intake.locate_files()?;
        run.move_to_own_change(&request, &user, base)?;
    }
    let _turn = loop {
        summary.change = Some(run.job.change.clone());
        if args.dry_run {
            break None;
        }
        let was_known = run.is_known();
        let turn = run.take_turn(&user, read_at)?;
        // Another request may have taken a free id while this one waited.
        let is_taken = has_no_id && !was_known && run.is_known();
        if !is_taken || !run.move_to_own_change(&request, &user, base)? {
            break Some(turn);
        }
    };
    if request.intake.is_empty() && !run.is_known() {
        return Err(error::usage(
            format!(
                "there is no change `{}`, on {} or on a branch of its own",
                run.job.change, run.job.base.branch
            ),
            "Check the id with `asdlc status`, and that its branch is pushed. To start a change, describe it in several words.",
        ));
    }
    if args.stage.is_none_or(|stage| stage == Stage::Spec) {
        run.complete_intake(&mut request)?;
    }

    let ending = match args.stage {
        _ if args.dry_run => dry_run(&mut run, args.stage, &request),
        Some(stage) if args.goes_on => run.starting_with(stage, &request),
        Some(stage) => run.only(stage, &request),
        None => run.all_due(&request),
    };
    summary.evidence = run.job.evidence.lock().unwrap().take();
    let branch = run.branch();
    summary.track = Some(branch.track);
    summary.stage = run.stage;
    summary.usage = run.job.usage();
    summary.branch = Some(branch.name.clone());
    (summary.pr, summary.pr_url) =
        branch.pull.as_ref().map(|pull| (pull.number, pull.url.clone())).unzip();
    ending
}

fn dry_run(run: &mut Run, stage: Option<Stage>, request: &Request) -> Result<Ending> {
    let stage = match stage.map_or_else(|| run.due(request), |stage| Ok(Due::Stage(stage)))? {
        Due::Stage(stage) => *run.stage.insert(stage),
        waiting => return Ok(waiting.ending(&run.job, run.branch())),
    };
    if matches!(stage, Stage::Apply | Stage::Verify) {
        run.job.approved_spec()?;
    }
    let job = &run.job;
    let branch = &run.branch().name;
    let report = format!(
        "Would run the {stage} stage of {} on {branch}, for {}. Nothing was changed.",
        job.change, job.base.branch
    );
    Ok(Ending { outcome: Outcome::NothingToDo, report })
}

/// `None` if only the forge can say.
fn change_named(
    args: &Args,
    target: Option<&Target>,
    of_intake: Option<ChangeId>,
) -> Result<Option<ChangeId>> {
    let id = args.id.as_deref().map(ChangeId::new).transpose()?;
    match (target, id, of_intake) {
        (Some(Target::Pull { .. }), None, _) => Ok(None),
        (Some(Target::Change(change)), id, _) if id.as_ref().is_none_or(|id| id == change) => {
            Ok(Some(change.clone()))
        }
        (Some(Target::Pull { .. } | Target::Change(_)), ..) => Err(error::usage(
            "TARGET names a change already, and --id names another",
            "Leave --id out, or describe the change in several words.",
        )),
        (_, Some(id), _) => Ok(Some(id)),
        (_, None, Some(id)) => Ok(Some(id)),
        (_, None, None) => Err(nothing_named()),
    }
}

pub(super) fn nothing_named() -> anyhow::Error {
    error::usage(
        "nothing was started: `asdlc run` needs a requirement, a change or a pull request",
        "Try `asdlc run \"Add payment retry\"` or `asdlc run 34`. A shell cuts an unquoted #34 off.",
    )
}

pub(super) fn amendment(args: &Args) -> Result<Option<String>> {
    match &args.amend {
        Some(why) if why.trim().is_empty() => {
            Err(error::usage("--amend has no reason", "Say what must change, and why."))
        }
        Some(_) if args.stage.is_some_and(|stage| stage != Stage::Spec) => {
            Err(error::usage("--amend belongs to the spec stage", "Use `--stage spec`."))
        }
        why => Ok(why.clone()),
    }
}

/// A pull request's URL names its repository, which need not be the current one.
pub(super) fn repository(args: &Args, target: Option<&Target>) -> Result<Option<String>> {
    let (None, Some(Target::Pull { repository: Some(named), .. })) = (&args.repo, target) else {
        return Ok(args.repo.clone());
    };
    Ok((!Workplace::current_address()?.is_some_and(|here| here.is(named))).then(|| named.url()))
}
