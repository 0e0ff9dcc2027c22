//! `asdlc assess`

use anyhow::Result;

use super::{Format, json};
use crate::checkout::judge;
use crate::risk::{Level, Rating};
use crate::support::console;
use crate::support::error::Exit;

const MAX_LISTED: usize = 40;

#[derive(clap::Args)]
pub struct Args {
    /// The change whose proposal counts too [default: the current branch's, else the only active one, else none]
    id: Option<String>,
    /// The branch that the change will be merged into [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let assessment = judge::assess(args.id.as_deref(), args.base.as_deref())?;
    match format {
        Format::Json => json::print_success(assessment),
        Format::Text => console::data(render(&assessment.rating, &assessment.base_branch)),
    }
    Ok(Exit::Done)
}

fn render(rating: &Rating, base: &str) -> String {
    let meaning = match rating.level {
        _ if rating.signals.is_empty() => &format!("HEAD adds nothing to {base}"),
        Level::L0 => "docs or added tests only",
        Level::L1 => "bounded local code",
        Level::L2 => "other code or other systems rely on what changes",
        Level::L3 => "it touches what guards people, money, data or the process",
    };
    let mut lines = vec![format!("{}: {meaning}", rating.level)];
    lines.extend(rating.signals.iter().take(MAX_LISTED).map(|signal| format!("  {signal}")));
    if let Some(more @ 1..) = rating.signals.len().checked_sub(MAX_LISTED) {
        lines.push(format!("  and {more} more, which --json lists"));
    }
    lines.join("\n")
}
