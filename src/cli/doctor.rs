//! `asdlc doctor`

use anyhow::Result;
use serde_json::json;

use super::{Format, json};
use crate::doctor::{self, Check, Status};
use crate::support::console;
use crate::support::error::Exit;

pub fn run(format: Format) -> Result<Exit> {
    let checks = doctor::checks();
    let ok = checks.iter().all(|check| check.status != Status::Failed);
    if format == Format::Json {
        json::print(json!({ "ok": ok, "checks": checks }));
        return Ok(Exit::unless_refused(ok));
    }
    for Check { name, status, detail, fix, .. } in checks {
        let (mark, lead) = match status {
            Status::Ok => ("ok  ", "fix"),
            Status::NotSeen => ("?   ", "not seen"),
            Status::Failed => ("FAIL", "fix"),
        };
        console::data(format_args!("{mark}  {name:<10} {detail}"));
        fix.iter().for_each(|fix| console::data(format_args!("      {lead}: {fix}")));
    }
    Ok(Exit::unless_refused(ok))
}
