//! How the tests and tools of Rust word a failure.

use crate::ecosystems::interface::{FailurePatterns, FrameOrder, FramePaths};

pub static PATTERNS: FailurePatterns = FailurePatterns {
    assertions: &[],
    interface_errors: &[],
    stack_lines: &[],
    panics: &["panicked at "],
    missing_panics: &["test did not panic"],
    trace_starts: &[],
    frame_order: FrameOrder::InnermostFirst,
    frame_paths: FramePaths::FromRunner,
    killed: &["SIGKILL"],
    missing_tool: &["error: no such command", "is not installed for the toolchain"],
    unloaded_file: |_| None,
};
