//! The one object that `--json` prints.

use serde::Serialize;

use crate::support::console;
use crate::support::error::Failure;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    fields: T,
}

#[derive(Serialize)]
pub struct Error {
    pub message: String,
    pub next_step: Option<String>,
}

pub fn print(fields: impl Serialize) {
    let object = Versioned { version: VERSION, fields };
    console::data(serde_json::to_string(&object).expect("reports have string keys"));
}

pub fn versioned(fields: impl Serialize) -> serde_json::Value {
    serde_json::json!(Versioned { version: VERSION, fields })
}

pub fn print_failure(error: &anyhow::Error) {
    print(serde_json::json!({ "ok": false, "error": Error::from(error) }));
}

impl From<&anyhow::Error> for Error {
    fn from(error: &anyhow::Error) -> Self {
        let next_step = Failure::within(error).map(|failure| failure.next_step.clone());
        Error { message: format!("{error:#}"), next_step }
    }
}
