//! `asdlc map`

use anyhow::Result;
use camino::Utf8Path;

use super::{Format, json};
use crate::codemap::Map;
use crate::git::Repo;
use crate::support::console;
use crate::support::error::{self, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The requirement, in words
    text: String,
    /// The commit to map
    #[arg(long, value_name = "REVISION", default_value = "HEAD")]
    at: String,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let repo = Repo::discover(Utf8Path::new("."))?.ok_or_else(|| {
        error::usage("this folder is not in a git repository", "Run the command in a checkout.")
    })?;
    let commit = repo.resolve(&format!("{}^{{commit}}", args.at))?.ok_or_else(|| {
        error::usage(
            format!("there is no commit `{}`", args.at),
            "Commit your work, or name a commit with --at.",
        )
    })?;
    let map = Map::of(&repo, &commit, &args.text)?;
    match format {
        Format::Json => json::print(map),
        Format::Text => console::data(map.to_string().trim_end()),
    }
    Ok(Exit::Done)
}
