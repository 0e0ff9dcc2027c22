//! What a runner's parser reads from one run.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::support::text;

/// The most bytes of a run's output that are kept.
pub const MAX_OUTPUT: usize = (16 << 10) - 64;
const MAX_FAILURE: usize = 4 << 10;
/// Ends the id of a suite that crashed, left early or contradicted its own report.
pub const ABNORMAL_END: &str = " (ended abnormally)";

pub struct TestResults {
    pub status: Status,
    /// The outcome of each test, by its id. A unit that did not build is one entry, and so is a
    /// suite that ended abnormally.
    pub outcomes: BTreeMap<String, Outcome>,
    /// The end of what the runner printed.
    pub output: String,
    /// The message of each failed test.
    pub failures: BTreeMap<String, String>,
}

/// How far a whole run got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Ran,
    /// Nothing ran, because of the code.
    DidNotBuild,
    TimedOut,
    /// Nothing ran, because of the runner or its arguments.
    CouldNotStart,
}

/// What one test did. The order lets the greatest speak for a group of tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Missing,
    Passed,
    Skipped,
    DidNotBuild,
    Failed,
}

impl TestResults {
    pub fn new(output: &str) -> Self {
        TestResults {
            status: Status::Ran,
            outcomes: BTreeMap::new(),
            output: text::tail(output.trim(), MAX_OUTPUT).into_owned(),
            failures: BTreeMap::new(),
        }
    }

    /// Adds an outcome. A second one for the same id never improves on the first.
    pub fn record(&mut self, id: String, outcome: Outcome) {
        let known = self.outcomes.entry(id).or_insert(outcome);
        *known = outcome.max(*known);
    }

    /// Adds a failed test. A long message loses its middle: the kind of error is at its start,
    /// and in some languages the place is at its end.
    pub fn record_failure(&mut self, id: String, message: &str) {
        let message = message.trim();
        let (start, end) = message.split_at(message.floor_char_boundary(MAX_FAILURE / 2));
        self.failures.insert(id.clone(), format!("{start}{}", text::tail(end, MAX_FAILURE / 2)));
        self.record(id, Outcome::Failed);
    }

    /// Adds an outcome, with its message if it is a failure.
    pub fn record_case(&mut self, id: String, outcome: Outcome, message: &str) {
        match outcome {
            Outcome::Failed => self.record_failure(id, message),
            outcome => self.record(id, outcome),
        }
    }

    pub fn record_abnormal_end(&mut self, suite: &str, reason: &str) {
        self.record_failure(format!("{suite}{ABNORMAL_END}"), reason);
    }

    /// Tests that failed, units that did not build, and suites that ended abnormally.
    pub fn broken(&self) -> impl Iterator<Item = &str> {
        let broken = self.outcomes.iter().filter(|(_, outcome)| outcome.is_broken());
        broken.map(|(id, _)| id.as_str())
    }
}

impl Outcome {
    pub fn is_broken(self) -> bool {
        matches!(self, Outcome::Failed | Outcome::DidNotBuild)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Outcome::Missing => "did not run",
            Outcome::Passed => "passed",
            Outcome::Skipped => "was skipped",
            Outcome::DidNotBuild => "did not build",
            Outcome::Failed => "failed",
        })
    }
}

/// A tool's output without colours, carriage returns, byte order marks and other control characters.
pub fn plain(text: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\u{feff}]").unwrap()
    });
    NOISE.replace_all(text, "").into_owned()
}
