//! `cargo xtask ci` and `cargo xtask e2e`.

use std::{
    env,
    process::{Command, Stdio},
    thread,
};

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use serde_json::Value;
use xtask::{fixtures::project_root, image, tools};

use crate::demo::{self, Place};

/// The test targets that need tools, and that plain `cargo test` leaves out.
const NEEDING_TOOLS: [&str; 3] = ["--test=real_clients", "--test=gates", "--test=e2e"];

pub fn ci() -> Result<()> {
    run_cargo(&["fmt", "--all", "--check"])?;
    // Fetching mostly waits, so it goes on while cargo builds.
    let (built, fetched) = thread::scope(|scope| {
        let fetched = scope.spawn(|| fetch_runners().and_then(|()| fetch_all()));
        (lint_and_test(), fetched.join().expect("fetching does not panic"))
    });
    let image = built.and(fetched)?;
    // These tests often wait for the engine, which leaves room for one more.
    let threads = format!("--test-threads={}", thread::available_parallelism()?.get() + 1);
    let test = ["test", "--workspace", "--no-fail-fast"];
    run_cargo(&[&test, &NEEDING_TOOLS[..], &["--", &threads]].concat())?;
    let tested = Utf8PathBuf::try_from(env::current_exe()?)?.with_file_name("asdlc");
    demo::run(&tested, &Place::TestImage(image))
}

fn lint_and_test() -> Result<()> {
    let deny = ["--", "-D", "warnings"];
    run_cargo(&[&["clippy", "--workspace", "--all-targets"], &deny[..]].concat())?;
    run_cargo(&[&["clippy", "--workspace"], &NEEDING_TOOLS[..], &deny].concat())?;
    run_cargo(&["test", "--workspace", "--no-fail-fast"])
}

pub fn e2e(filter: Option<&str>) -> Result<()> {
    fetch_all()?;
    run_cargo(&[&["test", "--workspace", "--test", "e2e", "--"], filter.as_slice()].concat())
}

pub fn gates(filter: Option<&str>) -> Result<()> {
    fetch_runners()?;
    run_cargo(&[&["test", "--workspace", "--test", "gates", "--"], filter.as_slice()].concat())
}

fn fetch_runners() -> Result<()> {
    tools::fetch_pytest()?;
    tools::fetch_go()?;
    tools::fetch_java_tree()?;
    tools::fetch_jest()?;
    tools::fetch_node().map(drop)
}

/// Fetches the tools and builds the image, whose tag it gives.
fn fetch_all() -> Result<String> {
    tools::fetch_gh()?;
    tools::fetch_pytest()?;
    tools::fetch_claude()?;
    tools::fetch_git_lfs()?;
    tools::fetch_ssh_keygen()?;
    tools::fetch_workflow_tools()?;
    image::build_java()?;
    image::build()
}

/// Builds asdlc, and asks cargo where it went, since the target folder can be moved.
pub fn build_asdlc(profile: &str) -> Result<Utf8PathBuf> {
    executable_of(cargo(&["build", "--bin", "asdlc", "--profile", profile]))
}

pub fn executable_of(mut build: Command) -> Result<Utf8PathBuf> {
    eprintln!("Building asdlc");
    build.arg("--message-format=json-render-diagnostics");
    let output = build.stderr(Stdio::inherit()).output().context("cannot start cargo")?;
    ensure!(output.status.success(), "asdlc does not build");
    let mut messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    messages
        .find_map(|message| message["executable"].as_str().map(Into::into))
        .context("cargo built no executable")
}

/// Cargo, in the project's folder.
pub fn cargo(args: &[&str]) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args(args).current_dir(project_root());
    // `cargo run` describes xtask in these. Some build scripts watch them, and would run again both
    // here and in the developer's next build.
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

fn run_cargo(args: &[&str]) -> Result<()> {
    let line = format!("cargo {}", args.join(" "));
    eprintln!("$ {line}");
    ensure!(cargo(args).status().context("cannot start cargo")?.success(), "`{line}` failed");
    Ok(())
}
