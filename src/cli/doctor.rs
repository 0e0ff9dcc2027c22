//! `asdlc doctor`

use anyhow::Result;
use serde_json::json;

use super::{Format, json};
use crate::doctor::{self, Check};
use crate::support::console;
use crate::support::error::Exit;

pub fn run(format: Format) -> Result<Exit> {
    let checks = doctor::checks();
    let ok = checks.iter().all(|check| check.ok);
    if format == Format::Json {
        json::print(json!({ "ok": ok, "checks": checks }));
        return Ok(Exit::unless_refused(ok));
    }
    for Check { name, ok, detail, fix } in checks {
        console::data(format_args!("{}  {name:<10} {detail}", if ok { "ok  " } else { "FAIL" }));
        fix.iter().for_each(|fix| console::data(format_args!("      fix: {fix}")));
    }
    Ok(Exit::unless_refused(ok))
}
