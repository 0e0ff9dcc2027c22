//! Errors that reach the user: what failed and why, what to do next, and the exit code.

use std::fmt;

/// An error that knows its exit code, and what the user should do next.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    message: String,
    pub next_step: String,
}

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Done, or waiting for a person.
    Done = 0,
    /// A gate or lint said no.
    Refused = 1,
    /// Bad usage, settings or input.
    Usage = 2,
    /// The forge, the engine or the agent failed.
    Outside = 3,
}

pub fn refused(message: impl Into<String>, next_step: impl Into<String>) -> anyhow::Error {
    Failure { exit: Exit::Refused, message: message.into(), next_step: next_step.into() }.into()
}

pub fn usage(message: impl Into<String>, next_step: impl Into<String>) -> anyhow::Error {
    Failure { exit: Exit::Usage, message: message.into(), next_step: next_step.into() }.into()
}

pub fn outside(message: impl Into<String>, next_step: impl Into<String>) -> anyhow::Error {
    Failure { exit: Exit::Outside, message: message.into(), next_step: next_step.into() }.into()
}

pub fn too_large(what: impl std::fmt::Display, limit: usize) -> anyhow::Error {
    usage(
        format!("{what} is larger than {} MiB", limit >> 20),
        "Use only the part that describes the change.",
    )
}

impl Failure {
    pub fn within(error: &anyhow::Error) -> Option<&Failure> {
        error.chain().find_map(|cause| cause.downcast_ref())
    }
}

impl Exit {
    /// An error that nobody classified came from a tool or from the system.
    pub fn of(error: &anyhow::Error) -> Exit {
        Failure::within(error).map_or(Exit::Outside, |failure| failure.exit)
    }

    pub fn unless_refused(ok: bool) -> Exit {
        if ok { Exit::Done } else { Exit::Refused }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
