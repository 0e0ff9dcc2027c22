//! The list of commands, and the one place where an error becomes an exit code.

use std::process::ExitCode;

use anyhow::Result;
use camino::Utf8PathBuf;
use clap::{CommandFactory, Parser, Subcommand};

use super::{
    Format, abandon, apply, archive, assess, completions, config, doctor, event, init, json, lint,
    logs, map, new, output, pr, run, status, test, verify,
};
use crate::intake::converter;
use crate::secret;
use crate::support::error::{self, Exit};
use crate::support::{console, process, run_log};

/// Take a ticket to a merged pull request with a coding agent, and prove its work
#[derive(Parser)]
#[command(name = "asdlc", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON object, on failure too
    #[arg(long, global = true)]
    json: bool,
    /// Show each call of git, gh and docker, with its time
    #[arg(long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Take a change through its stages with an agent
    Run(run::Args),
    /// Add the policy, the workflow and skills for IDE agents to this repository, and prove that its tests run
    Init(init::Args),
    /// Start a change's folder, to be written by hand or with an IDE agent
    New(new::Args),
    /// Show where each change stands, and its next command
    Status(status::Args),
    /// Show what a run on this machine did, with times
    Logs(logs::Args),
    /// Give a change up: close its pull requests, and set its work aside
    Abandon(abandon::Args),
    /// Check a change, or every change and living spec
    Lint(lint::Args),
    /// Switch to an approved change's branch, and show its next task
    Apply(apply::Args),
    /// Run a change's named tests on this machine, with no container, and show the results by scenario
    Test(test::Args),
    /// Run every gate on HEAD
    Verify(verify::Args),
    /// Check HEAD, push it, and open or update the pull request that is due
    Pr(verify::Args),
    /// Rate the risk of HEAD from L0 to L3, with reasons
    Assess(assess::Args),
    /// Show the code that a requirement is most likely to touch
    Map(map::Args),
    /// Fold a finished change into the living specs
    Archive(archive::Args),
    /// Do what the event of a GitHub Actions workflow asks for
    Event(event::Args),
    /// Show or change settings
    Config(config::Args),
    /// Check that everything a run needs is in place
    Doctor,
    /// Print a script that completes asdlc's commands in your shell
    Completions(completions::Args),
    /// Serve the host from inside a sandbox
    #[command(hide = true)]
    Guest { root: Utf8PathBuf },
    /// Have the host run a judge's command in another sandbox
    #[command(hide = true)]
    GuestTry { port: u16, words: Vec<String> },
    /// Convert the document on stdin, within limits
    #[command(hide = true)]
    Render { kind: converter::Kind, name: String },
}

/// Every command and option, from which completions and man pages are made.
pub fn definition() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|refusal| {
        if refusal.use_stderr() && std::env::args_os().any(|arg| arg == "--json") {
            let words = refusal.to_string();
            let message = words.lines().next().unwrap_or_default().trim_start_matches("error: ");
            json::print_failure(&error::usage(message, "See `asdlc --help`."));
        }
        refusal.exit()
    });
    run_log::redact_with(|text| secret::redact(text, &secret::of_host()));
    if cli.verbose {
        console::be_verbose();
    }
    let format = if cli.json { Format::Json } else { Format::Text };
    let exit = dispatch(cli.command, format).unwrap_or_else(|error| {
        if format == Format::Json {
            json::print_failure(&error);
        }
        output::print_error(&(&error).into());
        Exit::of(&error)
    });
    process::exit_if_signalled();
    ExitCode::from(exit as u8)
}

fn dispatch(command: Command, format: Format) -> Result<Exit> {
    // The guest ends when its stream does, and PID 1 must ignore the agent's signals.
    if !matches!(command, Command::Guest { .. }) {
        process::forward_signals();
    }
    match command {
        Command::Guest { root } => asdlc_guest::serve(root).map(|()| Exit::Done),
        Command::GuestTry { port, words } => asdlc_guest::trial::run_client(port, words),
        Command::Render { kind, name } => converter::serve(kind, name).map(|()| Exit::Done),
        Command::Run(args) => run::run(args, format),
        Command::New(args) => new::run(args, format),
        Command::Status(args) => status::run(args, format),
        Command::Logs(args) => logs::run(args, format),
        Command::Abandon(args) => abandon::run(args, format),
        Command::Apply(args) => apply::run(args, format),
        Command::Test(args) => test::run(args, format),
        Command::Pr(args) => pr::run(args, format),
        Command::Init(args) => init::run(args, format),
        Command::Doctor => doctor::run(format),
        Command::Lint(args) => lint::run(args, format),
        Command::Verify(args) => verify::run(args, format),
        Command::Assess(args) => assess::run(args, format),
        Command::Map(args) => map::run(args, format),
        Command::Archive(args) => archive::run(args, format),
        Command::Event(args) => event::run(args, format),
        Command::Config(args) => config::run(args, format),
        Command::Completions(args) => completions::run(args, &definition(), format),
    }
}
