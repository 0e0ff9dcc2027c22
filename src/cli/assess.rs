//! `asdlc assess`

use anyhow::Result;
use serde::Serialize;

use super::head::{committed_head, known_change};
use super::{Format, json};
use crate::assess;
use crate::change::ChangeId;
use crate::config::{Layer, Layers};
use crate::git::Oid;
use crate::risk::{Level, Rating};
use crate::stages::Workplace;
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

#[derive(Serialize)]
struct Assessment<'a> {
    ok: bool,
    change: Option<ChangeId>,
    base: &'a Oid,
    commit: &'a Oid,
    #[serde(flatten)]
    rating: Rating,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let user = Layers::of_user(Layer::default())?;
    let place = Workplace::here()?;
    let repo = &place.repo;
    let head = committed_head(&place.repo)?;
    let base = place.base(&place.origin.heads()?, args.base.as_deref(), &[])?;
    let change = match known_change(repo, args.id.as_deref(), [&head, &base.tip]) {
        // Any branch can be rated, with or without a change.
        Err(error) if args.id.is_none() && Exit::of(&error) == Exit::Usage => None,
        change => Some(change?),
    };
    let settings = place.settings(&user, &base)?;
    let fork = repo.merge_base(&base.tip.id, &head.id)?;
    let mut rating =
        assess::diff(repo, &fork.tree, &repo.changes(&fork.tree, &head.tree)?, &settings)?;
    if let Some(change) = &change {
        rating = rating.and(assess::proposal(repo, &fork.tree, &head.tree, change, &settings)?);
    }
    match format {
        Format::Json => {
            json::print(Assessment { ok: true, change, base: &fork.id, commit: &head.id, rating });
        }
        Format::Text => console::data(render(&rating, &base.branch)),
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
