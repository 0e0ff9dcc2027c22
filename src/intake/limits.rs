//! How large a request may be.

use anyhow::Result;

use crate::support::error;

pub const MAX_FILE_BYTES: usize = 10 << 20;
pub const MAX_TOTAL_BYTES: usize = 50 << 20;
/// Of one issue, and the issues that it names.
pub const MAX_PICTURES: usize = 20;
pub const MAX_LINKED_ISSUES: usize = 10;

/// Fails if `bytes` is too much for all files and attachments together.
pub fn check_total(bytes: usize) -> Result<()> {
    if bytes <= MAX_TOTAL_BYTES {
        return Ok(());
    }
    Err(error::usage(
        format!("the files and attachments come to more than {} MiB", MAX_TOTAL_BYTES >> 20),
        "Pass only those that describe the change.",
    ))
}
