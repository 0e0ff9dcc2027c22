//! Rust's dependencies.

use anyhow::Result;

use super::toolchain::pinned_channel;
use crate::ecosystems::interface::{C_COMPILER, Setup, SetupBuilds, SetupCommand, SetupRequest};

pub const SETUP: Setup = Setup {
    is_needed: |project| project.has("Cargo.toml"),
    builds_for_others: true,
    system_programs: |_| Ok(vec![C_COMPILER]),
    inputs: &["Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml", ".cargo/"],
    fetches_by_itself: true,
    install,
    runs_project_code: |_| Ok(false),
    builds: |_| Ok(SetupBuilds::Nothing),
    index_probe: Some(INDEX_PROBE),
    project_environment: None,
};

const INDEX_PROBE: &str = "mkdir -p .probe/src && cd .probe && touch src/lib.rs && \
    printf '[workspace]\\n[package]\\nname=\"probe\"\\nversion=\"0.0.0\"\\n\
    [dependencies]\\nitoa=\"1\"\\n' > Cargo.toml && cargo fetch";

fn install(request: &SetupRequest) -> Result<Vec<SetupCommand>> {
    let project = request.project;
    let fetch = SetupCommand::plain("cargo fetch");
    if pinned_channel(request)?.is_some() {
        return Ok(vec![SetupCommand::plain("cargo --version || rustup toolchain install"), fetch]);
    }
    let needs_nothing =
        project.has("Cargo.lock") && !project.text("Cargo.lock")?.contains("source = ");
    Ok(if needs_nothing { Vec::new() } else { vec![fetch] })
}
