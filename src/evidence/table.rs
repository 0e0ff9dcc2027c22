//! The table that a reviewer reads first: each scenario, its test, and what asdlc saw that test do.

use serde::Serialize;

use super::plan::Plan;
use crate::runners::{Outcome, Status, TestRun};

#[derive(Clone, Debug, Serialize)]
pub struct Proof {
    pub requirement: String,
    pub scenario: String,
    pub test: Option<String>,
    /// On the base's production code. None if the test does not pass now, and so was not tried.
    pub before: Option<Before>,
    pub now: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Before {
    Failed,
    DidNotBuild,
    TimedOut,
    AlreadyHeld,
    Skipped,
}

impl Before {
    fn of(name: &str, red: &TestRun) -> Before {
        match red.outcome_of(name) {
            Outcome::Passed => Before::AlreadyHeld,
            Outcome::Skipped => Before::Skipped,
            Outcome::Failed => Before::Failed,
            Outcome::Missing if red.status == Status::TimedOut => Before::TimedOut,
            // The tests inside a new Rust module are missing from the base in this way.
            Outcome::Missing | Outcome::DidNotBuild => Before::DidNotBuild,
        }
    }

    pub fn is_red(self) -> bool {
        matches!(self, Before::Failed | Before::DidNotBuild | Before::TimedOut)
    }

    pub fn words(self) -> &'static str {
        match self {
            Before::Failed => "failed",
            Before::DidNotBuild => "did not build",
            Before::TimedOut => "did not end",
            Before::AlreadyHeld => "already held",
            Before::Skipped => "was skipped",
        }
    }
}

pub(super) fn of(plan: &Plan, after: &TestRun, red: Option<&TestRun>) -> Vec<Proof> {
    let mut table = Vec::new();
    for planned in &plan.scenarios {
        let proof = |test: Option<&String>| {
            let now = test.map_or(Outcome::Missing, |name| after.outcome_of(name));
            let tried = test.zip(red).filter(|_| now == Outcome::Passed);
            Proof {
                requirement: planned.scenario.requirement.clone(),
                scenario: planned.scenario.name.clone(),
                test: test.cloned(),
                before: tried.map(|(name, red)| Before::of(name, red)),
                now,
            }
        };
        table.extend(planned.tests.iter().map(Some).map(proof));
        table.extend(planned.tests.is_empty().then(|| proof(None)));
    }
    table
}
