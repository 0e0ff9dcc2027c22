//! Runs git for the rig itself, untouched by the developer's settings.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;

use crate::tools;

pub fn command(dir: &Utf8Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(dir).env_clear().env("PATH", tools::search_path());
    git.env("GIT_CONFIG_NOSYSTEM", "1");
    git
}

/// Runs git in `dir` and gives its output, without the last line end.
pub fn run(dir: &Utf8Path, args: &[&str]) -> Result<String> {
    read(command(dir).args(args))
}

/// Like [`run`], for a command that makes commits: the same person and time give the same hashes.
pub fn run_as(dir: &Utf8Path, login: &str, time: &str, args: &[&str]) -> Result<String> {
    let mut git = command(dir);
    for role in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{role}_NAME"), login);
        git.env(format!("GIT_{role}_EMAIL"), format!("{login}@example.com"));
        git.env(format!("GIT_{role}_DATE"), time);
    }
    read(git.args(args))
}

pub fn read(git: &mut Command) -> Result<String> {
    let output = git.output().context("cannot start git: install it")?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    ensure!(
        output.status.success(),
        "git {:?} failed:\n{stdout}{}",
        git.get_args().collect::<Vec<_>>(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(stdout.trim_end_matches('\n').to_owned())
}
