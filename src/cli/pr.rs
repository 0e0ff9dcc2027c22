//! `asdlc pr`

use anyhow::Result;
use serde_json::json;

use super::{Format, json, verify};
use crate::run::{self, Submitted};
use crate::state::Outcome;
use crate::support::console;
use crate::support::error::Exit;

pub fn run(args: verify::Args, format: Format) -> Result<Exit> {
    let Submitted { change, stage, branch, commit, pr, pr_url, ending } =
        run::submit(args.id.as_deref(), args.base.as_deref(), args.isolation())?;
    let ok = ending.outcome != Outcome::Failed;
    match format {
        Format::Text => console::data(ending.report),
        Format::Json => json::print(json!({
            "ok": ok, "change": change, "stage": stage, "outcome": ending.outcome, "branch": branch,
            "commit": commit, "pr": pr, "pr_url": pr_url, "report": ending.report,
        })),
    }
    Ok(Exit::unless_refused(ok))
}
