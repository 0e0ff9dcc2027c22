//! Where a run's time went. On a terminal, the phase that is under way shows too.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::console::{self, Activity};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Phase {
    #[serde(rename = "total_ms")]
    Total,
    #[serde(rename = "forge_ms")]
    Forge,
    #[serde(rename = "sandbox_ms")]
    Sandbox,
    #[serde(rename = "setup_ms")]
    Setup,
    #[serde(rename = "services_ms")]
    Services,
    #[serde(rename = "agent_ms")]
    Agent,
    #[serde(rename = "tests_ms")]
    Tests,
}

static SPENT: Mutex<BTreeMap<Phase, Duration>> = Mutex::new(BTreeMap::new());

/// Counts until it is dropped.
#[must_use]
pub struct Timer {
    phase: Phase,
    started: Instant,
    _shown: Option<Activity>,
}

pub fn start(phase: Phase) -> Timer {
    Timer { phase, started: Instant::now(), _shown: phase.activity().map(console::activity) }
}

impl Phase {
    /// What to call the phase while it lasts, if it can last long.
    fn activity(self) -> Option<&'static str> {
        match self {
            Phase::Total | Phase::Forge => None,
            Phase::Sandbox => Some("preparing the sandbox"),
            Phase::Setup => Some("running setup"),
            Phase::Services => Some("starting the services"),
            Phase::Agent => Some("the agent is working"),
            Phase::Tests => Some("running tests or checks"),
        }
    }
}

pub fn milliseconds() -> BTreeMap<Phase, u64> {
    SPENT.lock().unwrap().iter().map(|(phase, spent)| (*phase, spent.as_millis() as u64)).collect()
}

impl Drop for Timer {
    fn drop(&mut self) {
        *SPENT.lock().unwrap().entry(self.phase).or_default() += self.started.elapsed();
    }
}
