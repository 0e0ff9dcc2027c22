//! `asdlc test`

use anyhow::Result;
use serde_json::json;

use super::{Format, json};
use crate::checkout::test_run::{self, Results, Row};
use crate::support::console;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The change [default: the current branch's, else the only active one]
    id: Option<String>,
    /// Take the test command from this branch [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let Results { change: id, rows, output } =
        test_run::run(args.id.as_deref(), args.base.as_deref())?;
    let ok = rows.iter().all(|row| row.ok);
    if format == Format::Json {
        json::print(json!({ "ok": ok, "change": id, "scenarios": rows }));
        return Ok(Exit::unless_refused(ok));
    }
    if !ok {
        console::progress(&output);
    }
    for Row { name, ok, tests } in &rows {
        console::data(format_args!("{}  {name}", if *ok { "pass" } else { "FAIL" }));
        tests
            .iter()
            .for_each(|it| console::data(format_args!("        {} {}", it.name, it.outcome)));
        if tests.is_empty() {
            console::data("        no task names a test for it");
        }
    }
    Ok(Exit::unless_refused(ok))
}
