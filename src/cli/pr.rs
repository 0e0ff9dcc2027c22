//! `asdlc pr`

use anyhow::Result;
use serde_json::json;

use super::head::{committed_head, known_change};
use super::project::Project;
use super::{Format, json, verify};
use crate::config::{Layer, Layers};
use crate::stages::{Outcome, Run, Workplace};
use crate::support::console;
use crate::support::error::Exit;

pub fn run(args: verify::Args, format: Format) -> Result<Exit> {
    let user = Layers::of_user(Layer::default())?;
    let place = Workplace::here()?;
    let head = committed_head(&place.repo)?;
    let id = Project::of(&place.repo).intended_change(args.id.as_deref())?;
    let mut run =
        Run::of_change(&place, &user, args.isolation(), id.clone(), args.base.as_deref(), None)?;
    known_change(&place.repo, Some(id.as_str()), [&head, &run.job.base.tip])?;

    let ending = run.submit(&head)?;
    let ok = ending.outcome != Outcome::Failed;
    let branch = run.branch();
    let (pr, pr_url) = branch.pull.as_ref().map(|pull| (pull.number, &pull.url)).unzip();
    match format {
        Format::Text => console::data(ending.report),
        Format::Json => json::print(json!({
            "ok": ok, "change": id, "stage": run.stage, "outcome": ending.outcome, "branch": branch.name,
            "commit": head.id, "pr": pr, "pr_url": pr_url, "report": ending.report,
        })),
    }
    Ok(Exit::unless_refused(ok))
}
