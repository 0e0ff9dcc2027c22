//! The result of one command.

use std::{fmt, os::unix::process::ExitStatusExt, process::Output};

use serde_json::Value;

use super::normalise::Normaliser;

/// A finished command. `Display` shows the status and both streams, normalised for a snapshot.
#[must_use = "check the result: call success(), or compare its code"]
pub struct Run {
    /// As a shell gives it: 128 plus the signal for a process that was killed.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    normaliser: Normaliser,
}

impl Run {
    pub(super) fn new(output: &Output, normaliser: Normaliser) -> Self {
        Self {
            code: output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap_or(0)),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            normaliser,
        }
    }

    /// Fails the test, showing both streams, unless the exit code is 0.
    #[track_caller]
    pub fn success(&self) -> &Self {
        self.exits_with(0)
    }

    #[track_caller]
    pub fn exits_with(&self, code: i32) -> &Self {
        let Self { code: got, stdout, stderr, .. } = self;
        assert!(
            *got == code,
            "expected exit code {code}, got {got}\n--- stdout\n{stdout}--- stderr\n{stderr}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not one JSON value ({error})\n{self}"),
        }
    }
}

impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "exit code {}", self.code)?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                writeln!(out, "--- {name}\n{}", self.normaliser.apply(text).trim_end())?;
            }
        }
        Ok(())
    }
}
