//! asdlc takes a ticket to a merged pull request with a coding agent, and proves the agent's work.
//! The library serves the binary and its tests. `docs/architecture.md` is the map.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

mod action;
mod adoption;
mod agent;
mod approval;
mod assess;
mod change;
mod checkout;
mod cli;
mod codemap;
mod config;
mod delivery;
mod doctor;
mod ecosystems;
mod evidence;
mod finding;
mod forge;
mod gates;
mod gateway;
mod git;
mod init;
mod instructions;
mod intake;
mod observe;
mod oid;
mod openspec;
mod projects;
mod protected;
mod purpose;
mod review;
mod risk;
mod run;
mod runners;
mod sandbox;
mod secret;
mod setup;
mod stages;
mod state;
mod status;
mod steering;
mod stored;
mod support;
mod syntax;
mod token;

pub use cli::main;

/// What the tests in `tests/` and the chores in `xtask/release` use. It is no public interface.
///
/// Nothing else leaves the crate, so the compiler reports all code that nobody calls.
#[doc(hidden)]
pub mod internal {
    pub use crate::agent::harness::redistributable_tools;
    pub use crate::change::sha256_hex;
    pub use crate::cli::definition as command_line;
    pub use crate::review::inert;
    pub use crate::sandbox::docker::build_runner;

    pub mod action {
        pub use crate::action::{Cause, Event, Inputs, Verdict, decide};
    }
    pub mod config {
        pub use crate::config::{KEYS, POLICY_PATH, Risk, Scope};
    }
    pub mod risk {
        pub use crate::risk::{Content, File, Level, Mentions, Rating, rate};
    }
    pub mod runners {
        pub use crate::runners::{Cause, Finished, Outcome, Runner, Selection, Status, TestRun};
    }
    pub mod syntax {
        pub use crate::syntax::{Classifier, identifiers};
    }
}

/// Property tests are quick, and try the same inputs on every run.
#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 200,
        rng_seed: proptest::test_runner::RngSeed::Fixed(10001),
        failure_persistence: None,
        ..Default::default()
    }
}
