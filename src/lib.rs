//! asdlc takes a ticket to a merged pull request with a coding agent, and proves the agent's work.
//! The library serves the binary and its tests. `docs/architecture.md` is the map.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

pub mod action;
pub mod adoption;
pub mod agent;
pub mod approval;
pub mod assess;
pub mod change;
pub mod checkout;
pub mod cli;
pub mod codemap;
pub mod config;
pub mod delivery;
pub mod doctor;
pub mod ecosystems;
pub mod evidence;
pub mod finding;
pub mod forge;
pub mod gates;
pub mod gateway;
pub mod git;
pub mod init;
pub mod intake;
pub mod observe;
pub mod openspec;
pub mod projects;
pub mod protected;
pub mod purpose;
pub mod review;
pub mod risk;
pub mod run;
pub mod runners;
pub mod sandbox;
pub mod secret;
pub mod stages;
pub mod state;
pub mod status;
pub mod support;
pub mod syntax;
pub mod token;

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
