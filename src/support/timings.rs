//! Where a run's time went.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;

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
pub struct Timer(Phase, Instant);

pub fn start(phase: Phase) -> Timer {
    Timer(phase, Instant::now())
}

pub fn milliseconds() -> BTreeMap<Phase, u64> {
    SPENT.lock().unwrap().iter().map(|(phase, spent)| (*phase, spent.as_millis() as u64)).collect()
}

impl Drop for Timer {
    fn drop(&mut self) {
        *SPENT.lock().unwrap().entry(self.0).or_default() += self.1.elapsed();
    }
}
