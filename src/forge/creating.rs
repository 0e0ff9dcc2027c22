//! Writes that must not be made twice.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use crate::support::console;
use crate::support::retry::{Policy, Transient, retry};

/// A forge can finish a write after it has given up on the answer, so asdlc looks twice.
const LOOKUPS: Policy = Policy {
    pauses: &[Duration::from_secs(2)],
    longest_pause: Duration::MAX,
    announcement: "looking again",
};

/// Marks the error of a write that may have taken effect.
#[derive(Debug)]
pub struct Unconfirmed;

/// Creates something. If the outcome is unknown, it looks before it writes a second time.
pub fn create_once<T>(
    create: impl Fn() -> Result<T>,
    find: impl Fn() -> Result<Option<T>>,
) -> Result<T> {
    let cause = match create() {
        Err(cause) if cause.is::<Unconfirmed>() => cause,
        clear => return clear,
    };
    console::progress(format_args!("{cause:#}; looking whether it took effect"));
    let found = retry(&LOOKUPS, find, |found, _| {
        found.is_none().then(|| Transient { cause: "it is not there".into(), pause: None })
    })?;
    found.map_or_else(create, Ok)
}

impl fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no clear answer came")
    }
}
