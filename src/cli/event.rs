//! `asdlc event`

use anyhow::Result;

use super::{Format, json, output};
use crate::action::{self, Inputs, Mode, outputs, runner};
use crate::sandbox::Isolation;
use crate::support::console;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// What to do about the event
    #[arg(long, value_enum, default_value = "run")]
    mode: Mode,
    #[command(flatten)]
    inputs: Inputs,
    /// Run the agent and the tests on this machine, with no isolation
    #[arg(long)]
    no_container: bool,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let isolation = if args.no_container { Isolation::None } else { Isolation::Container };
    let paused = runner::CommandsPaused::begin();
    let handled = action::handle(args.mode, &args.inputs, isolation);
    output::print_run(&handled.summary, &handled, format);
    drop(paused);

    let print = match format {
        Format::Json => console::progress,
        Format::Text => console::data,
    };
    outputs::publish(&handled, &json::versioned(&handled), print)?;
    Ok(handled.summary.exit())
}
