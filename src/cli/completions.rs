//! `asdlc completions`

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

use super::{Format, json};
use crate::support::error::Exit;
use crate::support::{console, text};

#[derive(clap::Args)]
#[command(after_help = "Load it from your shell's start-up file, as in:
  source <(asdlc completions bash)")]
pub struct Args {
    /// The shell to write the script for
    shell: Shell,
}

/// `all` is the whole command line.
pub fn run(args: Args, all: &Command, format: Format) -> Result<Exit> {
    let shell = args.shell;
    // The generators would offer hidden commands too.

    let mut visible = Command::new("asdlc")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut visible, "asdlc", &mut script);
    let script = text::decode(&script);
    match format {
        Format::Json => json::print(
            serde_json::json!({ "ok": true, "shell": shell.to_string(), "script": script }),
        ),
        Format::Text => console::data(script.trim_end()),
    }
    Ok(Exit::Done)
}
