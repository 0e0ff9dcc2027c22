//! Errors that reach the user: what failed and why, what to do next, and the exit code.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An error that knows its exit code, and what the user should do next.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    message: String,
    pub next_step: String,
    unsound: Option<Unsound>,
}

/// The step at which a base turned out to have no sound baseline. It marks the errors that another
/// policy may fix, as it cannot fix an engine that is down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unsound {
    /// Detection found no runner, or one that asdlc does not have.
    Runner,
    Image,
    Setup,
    Suite,
    /// A check does not run to its end.
    Check,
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
    Failure::error(Exit::Refused, message.into(), next_step.into())
}

pub fn usage(message: impl Into<String>, next_step: impl Into<String>) -> anyhow::Error {
    Failure::error(Exit::Usage, message.into(), next_step.into())
}

pub fn outside(message: impl Into<String>, next_step: impl Into<String>) -> anyhow::Error {
    Failure::error(Exit::Outside, message.into(), next_step.into())
}

pub fn too_large(what: impl std::fmt::Display, limit: usize) -> anyhow::Error {
    usage(
        format!("{what} is larger than {} MiB", limit >> 20),
        "Use only the part that describes the change.",
    )
}

/// `error`, with one more sentence in its next step.
pub fn with_advice(mut error: anyhow::Error, advice: &str) -> anyhow::Error {
    if let Some(failure) = error.downcast_mut::<Failure>() {
        let gap = if failure.next_step.contains('\n') { "\n" } else { " " };
        failure.next_step += &format!("{gap}{advice}");
    }
    error
}

impl Unsound {
    /// `error`, marked with this step. One that nobody classified came from a tool, and gets no mark.
    pub fn mark(self, mut error: anyhow::Error) -> anyhow::Error {
        if let Some(failure) = error.downcast_mut::<Failure>() {
            failure.unsound = Some(self);
        }
        error
    }

    pub fn of(error: &anyhow::Error) -> Option<Unsound> {
        Failure::within(error)?.unsound
    }
}

impl Failure {
    fn error(exit: Exit, message: String, next_step: String) -> anyhow::Error {
        Failure { exit, message, next_step, unsound: None }.into()
    }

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
