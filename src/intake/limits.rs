//! How large a request may be.

use anyhow::Result;

use crate::support::error;

pub const MAX_FILE_BYTES: usize = 10 << 20;
const MAX_TOTAL_BYTES: usize = 50 << 20;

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
