//! The one object that `--json` prints.

use serde::Serialize;

use crate::run::ErrorReport;
use crate::support::console;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    fields: T,
}

#[derive(Serialize)]
struct Success<T> {
    ok: bool,
    #[serde(flatten)]
    fields: T,
}

pub fn print(fields: impl Serialize) {
    let object = Versioned { version: VERSION, fields };
    console::data(serde_json::to_string(&object).expect("reports have string keys"));
}

pub fn print_success(fields: impl Serialize) {
    print(Success { ok: true, fields });
}

pub fn versioned(fields: impl Serialize) -> serde_json::Value {
    serde_json::json!(Versioned { version: VERSION, fields })
}

pub fn print_failure(error: &anyhow::Error) {
    print(serde_json::json!({ "ok": false, "error": ErrorReport::from(error) }));
}
