//! `asdlc run --remote` and `asdlc run --detach`

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;

use anyhow::Result;

use super::run::{self, Args, Summary};
use crate::action::Inputs;
use crate::detached::Runs;
use crate::git::Fetch;
use crate::stages::{Outcome, Target, Workplace};
use crate::support::error::{self, Exit};
use crate::support::paths::Portable;

pub fn start(args: &Args) -> (Summary, Exit) {
    let mut summary = Summary { stage: args.stage, ..Summary::default() };
    let started = if args.remote { remote(args, &mut summary) } else { detach(args, &mut summary) };
    let exit = started.unwrap_or_else(|error| summary.fail(&error));
    (summary, exit)
}

fn remote(args: &Args, summary: &mut Summary) -> Result<Exit> {
    let text = |flag: &Option<String>| flag.clone().unwrap_or_default();
    let inputs = Inputs {
        target: text(&args.target),
        stage: args.stage.map(|stage| stage.to_string()).unwrap_or_default(),
        from_issue: args.from_issue.join(" "),
        from_file: String::new(),
        amend: text(&run::amendment(args)?),
        id: text(&args.id),
        base: text(&args.base),
        agent: text(&args.agent),
        model: text(&args.model),
        review_model: text(&args.review_model),
    };
    if !inputs.name_a_change() {
        return Err(run::nothing_named());
    }
    let place = place(args)?;
    let forge = place.forge().ok_or_else(|| {
        error::usage("this repository has no forge, and so no workflow", "Use --detach instead.")
    })?;
    let base = place.origin.heads()?.default_branch.unwrap_or_default();
    // A workflow refuses an input that it does not declare, and may declare few.
    let mut inputs: BTreeMap<String, String> = serde_json::from_value(serde_json::json!(inputs))?;
    inputs.retain(|_, value| !value.is_empty());
    let url = forge.start_workflow(&base, &inputs)?;
    summary.run_url = Some(url.clone());
    Ok(summary.end(Outcome::Done, url))
}

fn detach(args: &Args, summary: &mut Summary) -> Result<Exit> {
    // What would be refused at once is refused while someone is still watching.
    let (trial, exit) = run::execute(&Args { dry_run: true, ..args.clone() });
    *summary = Summary { dry_run: false, ..trial };
    let (Exit::Done, Some(change)) = (exit, summary.change.clone()) else { return Ok(exit) };

    let mut typed: Vec<OsString> = std::env::args_os().skip(1).collect();
    let values = typed.split_off(typed.iter().position(|arg| arg == "--").unwrap_or(typed.len()));
    typed.retain(|arg| arg != "--detach" && arg != "--json");
    let runs = Runs::of(&place(args)?)?;
    let arguments = [typed, values].concat();
    let is_new = runs.start(&change, &arguments)?;
    summary.log = runs.find(&change).map(|run| run.log);
    if let Some(record) = summary.log.as_ref().map(|log| log.sibling("request")) {
        // Until the first run has pushed, nothing else shows that another request wants its id.
        let request = format!("{:?} {:?}", args.target, args.from_file);
        let is_words = args
            .target
            .as_deref()
            .is_none_or(|it| matches!(Target::parse(it), Ok(Target::Words(_))));
        if is_new {
            fs::write(record, request)?;
        } else if is_words
            && args.id.is_none()
            && fs::read_to_string(record).is_ok_and(|it| it != request)
        {
            return Err(error::usage(
                format!("{change} runs in the background, and another command started it"),
                "If this is another request, give it an id of its own with --id.",
            ));
        }
    }
    let state = if is_new { "runs" } else { "runs already" };
    let log = summary.log.clone();
    let report = format!(
        "{change} {state} in the background. Follow it with `asdlc status {change}`, or in {}.",
        log.unwrap_or_default()
    );
    Ok(summary.end(Outcome::Done, report))
}

fn place(args: &Args) -> Result<Workplace> {
    let target = args.target.as_deref().and_then(|typed| Target::parse(typed).ok());
    Workplace::open(run::repository(args, target.as_ref())?.as_deref(), Fetch::ObjectsOnly)
}
