//! Rust's toolchain and dependencies.

use anyhow::Result;

use crate::ecosystems::interface::{C_COMPILER, Setup, SetupBuilds, SetupFiles, SystemProgram};

pub const SETUP: Setup = Setup {
    is_needed: |project| project.has("Cargo.toml"),
    toolchain,
    inputs: &["Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml", ".cargo/"],
    fetches_by_itself: true,
    install: |project, _| install(project),
    runs_project_code: |_| Ok(false),
    builds: |_| Ok(SetupBuilds::Nothing),
    index_probe: Some(INDEX_PROBE),
    project_environment: None,
};

const INDEX_PROBE: &str = "mkdir -p .probe/src && cd .probe && touch src/lib.rs && \
    printf '[workspace]\\n[package]\\nname=\"probe\"\\nversion=\"0.0.0\"\\n\
    [dependencies]\\nitoa=\"1\"\\n' > Cargo.toml && cargo fetch";

fn toolchain(project: &dyn SetupFiles) -> Vec<SystemProgram> {
    let packages = if pins_toolchain(project) { "rustup" } else { "cargo rustfmt rust-clippy" };
    vec![SystemProgram { program: "cargo", packages }, C_COMPILER]
}

fn install(project: &dyn SetupFiles) -> Result<Vec<String>> {
    let fetch = "cargo fetch".to_owned();
    if pins_toolchain(project) {
        return Ok(vec!["cargo --version || rustup toolchain install".into(), fetch]);
    }
    let needs_nothing =
        project.has("Cargo.lock") && !project.text("Cargo.lock")?.contains("source = ");
    Ok(if needs_nothing { Vec::new() } else { vec![fetch] })
}

fn pins_toolchain(project: &dyn SetupFiles) -> bool {
    project.has_any(&["rust-toolchain.toml", "rust-toolchain"])
}
