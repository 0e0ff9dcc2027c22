//! `asdlc status`

use anyhow::Result;
use serde_json::json;

use super::{Format, json};
use crate::state::status::Row;
use crate::status;
use crate::support::console;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Show only this change
    id: Option<String>,
    /// The branch that changes are merged into [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let rows = status::rows(args.id.as_deref(), args.base.as_deref())?;
    match format {
        Format::Json => json::print(json!({ "ok": true, "changes": rows })),
        Format::Text if rows.is_empty() => {
            console::data("No change is active. Start one with `asdlc new` or `asdlc run`.")
        }
        Format::Text => {
            console::data(rows.iter().map(Row::to_string).collect::<Vec<_>>().join("\n\n"))
        }
    }
    Ok(Exit::Done)
}
