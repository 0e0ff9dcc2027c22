//! `asdlc new`

use std::io::stdin;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde_json::json;

use super::{Format, json};
use crate::checkout::new_change::{self, Ask, Options, Scaffolded};
use crate::support::console;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// What the change should do, in a few words [default: the title of the first source]
    text: Option<String>,
    /// The change's id [default: made from the words]
    #[arg(long)]
    id: Option<String>,
    /// Add a file to the requirement
    #[arg(long, value_name = "PATH")]
    from_file: Vec<Utf8PathBuf>,
    /// Add a ticket: an issue's number, a Jira key, or a link to an issue, a page or a design
    #[arg(long, value_name = "REF")]
    from_issue: Vec<String>,
    /// Take in private tickets and outside files even though the repository is public
    #[arg(long)]
    publish_private: bool,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let options = Options {
        text: args.text,
        id: args.id,
        files: args.from_file,
        tickets: args.from_issue,
        publish_private: args.publish_private,
    };
    let ask = format.can_ask().then_some(ask as Ask);
    let Scaffolded { change: id, is_new, created, branch, guidance } =
        new_change::run(options, ask)?;
    if format == Format::Json {
        let mut answer = json!({ "ok": true, "change": id, "path": id.dir(), "created": created });
        if !guidance.is_empty() {
            answer["guidance"] = guidance.into();
        }
        json::print(answer);
    } else {
        console::data(format_args!("{} {}", if is_new { "created" } else { "kept" }, id.dir()));
        if !guidance.is_empty() {
            console::progress(format_args!("\n{guidance}\n"));
        }
        console::progress(format_args!(
            "Write the spec, run `asdlc lint {id}`, commit on {branch}, then run `asdlc pr {id}`."
        ));
    }
    Ok(Exit::Done)
}

fn ask(question: &str) -> Result<Option<String>> {
    console::progress(format_args!("{question}\n  (Enter leaves it for later)"));
    let mut line = String::new();
    stdin().read_line(&mut line)?;
    Ok(Some(line.trim().to_owned()).filter(|answer| !answer.is_empty()))
}
