//! `asdlc init`

use anyhow::Result;
use serde_json::json;

use super::{Format, json};
use crate::init::{self, Initialised};
use crate::support::console;
use crate::support::error::Exit;

pub fn run(format: Format) -> Result<Exit> {
    let Initialised { created, edited, kept, runner } = init::run()?;
    if format == Format::Json {
        json::print(
            json!({ "ok": true, "created": created, "edited": edited, "kept": kept, "runner": runner }),
        );
    } else if created.is_empty() && edited.is_empty() {
        console::data("Everything is in place already.");
    } else {
        created.iter().for_each(|path| console::data(format_args!("created {path}")));
        console::progress("Commit these to the default branch and push. Then run `asdlc doctor`.");
    }
    Ok(Exit::Done)
}
