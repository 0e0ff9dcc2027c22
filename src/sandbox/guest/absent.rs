//! The guest's module on Windows, where a guest runs only in a container.

mod glob;

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::support::error;
pub use glob::matching as matching_files;

pub fn serve(_root: Utf8PathBuf) -> Result<()> {
    check_host()
}

/// Setup and the test runners' commands are written for a POSIX system.
pub fn check_host() -> Result<()> {
    Err(error::usage(
        "on Windows, agents and gates run only in a container",
        "Leave out --no-container, or run asdlc inside WSL.",
    ))
}
