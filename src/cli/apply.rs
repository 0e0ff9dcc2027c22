//! `asdlc apply`

use anyhow::Result;
use serde_json::json;

use super::{Format, json};
use crate::checkout::start_work::{self, Started};
use crate::state::files;
use crate::support::console;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The change [default: the current branch's, else the only active one]
    id: Option<String>,
    /// The branch that the change will be merged into [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let Started { change: id, branch, spec_sha, tasks, scenarios, naming_guide, guidance } =
        start_work::run(args.id.as_deref(), args.base.as_deref())?;
    let next = tasks.iter().find(|task| !task.done);
    if format == Format::Json {
        let done = tasks.iter().filter(|task| task.done).count();
        let tasks = json!({ "done": done, "total": tasks.len() });
        let mut answer = json!({ "ok": true, "change": id, "branch": branch, "spec_sha": spec_sha, "tasks": tasks, "next_task": next });
        if !guidance.is_empty() {
            answer["guidance"] = guidance.into();
        }
        json::print(answer);
        return Ok(Exit::Done);
    }
    console::data(format_args!("On {}. The spec was approved in {}.\n", branch, spec_sha.short()));
    if !guidance.is_empty() {
        console::data(format_args!("{guidance}\n"));
    }
    match next {
        Some(task) => console::data(format_args!(
            "Next task:\n{}\n\nWrite its tests, and see them fail with `asdlc test`. Make them \
             pass, tick the task, and commit.",
            task.text
        )),
        None if tasks.is_empty() => {
            console::data(format_args!(
                "Write {} first, with a test for each scenario:\n\n- [ ] 1.1 What to do",
                id.file(files::TASKS)
            ));
            for scenario in scenarios {
                console::data(format_args!("  - Scenario: {}\n  - Test: its name", scenario.name));
            }
            if let Some(guide) = naming_guide {
                console::data(format_args!("\n{guide}"));
            }
        }
        None => console::data(format_args!(
            "Every task is done. Run `asdlc verify {id}`, then `asdlc pr {id}`."
        )),
    }
    Ok(Exit::Done)
}
