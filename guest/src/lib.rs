//! The part of asdlc that runs inside its sandbox, and the language that it speaks with the host.
//!
//! The guest is a container's PID 1, or a child of the host for `--no-container`. It decides
//! nothing and knows no programming language, and the host believes nothing that it says. This
//! crate depends on nothing of asdlc's, so no secret or policy can be reached from here.
//!
//! The host uses every public module, on every system. Only `server` needs Unix.

mod glob;
pub mod languages;
mod layout;
pub mod mux;
pub mod protocol;
#[cfg(unix)]
mod server;
pub mod streams;
pub mod trial;

pub use glob::matching_files;
pub use layout::Layout;
#[cfg(unix)]
pub use server::serve;

/// The first argument of a program that is to be a guest. The second is the sandbox's root folder.
/// asdlc and this crate's small binary take the same two, so either can be copied into a container.
pub const SUBCOMMAND: &str = "guest";

/// Fails, since setup and the test runners' commands are written for a POSIX system.
#[cfg(not(unix))]
pub fn serve(_root: camino::Utf8PathBuf) -> anyhow::Result<()> {
    anyhow::bail!("a guest runs only on Linux and macOS")
}

/// The settings of each property test, which make every run try the same cases.
#[cfg(test)]
fn seeded_cases() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 200,
        rng_seed: proptest::test_runner::RngSeed::Fixed(10001),
        failure_persistence: None,
        ..Default::default()
    }
}
