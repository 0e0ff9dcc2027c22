//! Runs that go on in the background, each with a folder under `~/.asdlc/runs/`.
//!
//! A run holds its log for as long as it lives, so a stale process id misleads nobody.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde::Serialize;

use crate::change::{ChangeId, sha256_hex};
use crate::config;
use crate::stages::Workplace;
use crate::support::paths::Portable;
use crate::support::{os, process, text};

/// How long the log of a run that has ended stays news.
const REMEMBERED: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Serialize)]
pub struct Detached {
    pub is_running: bool,
    pub pid: Option<u32>,
    /// `None` while it runs, and if it was killed.
    pub outcome: Option<String>,
    pub last_line: String,
    pub log: Utf8PathBuf,
}

/// One repository's runs.
pub struct Runs(Utf8PathBuf);

impl Runs {
    pub fn of(place: &Workplace) -> Result<Runs> {
        let name = place.address.as_ref().map_or(place.repo.dir().to_string(), |it| it.to_string());
        Ok(Runs(config::home()?.slash("runs").slash(&sha256_hex(name.as_bytes())[..16])))
    }

    /// Starts `asdlc --json ARGS`, unless `change` has a run already. Says whether it did.
    pub fn start(&self, change: &ChangeId, args: &[OsString]) -> Result<bool> {
        let folder = self.0.slash(change.as_str());
        let made = os::create_private_folder(folder.as_ref());
        made.with_context(|| format!("cannot create {folder}"))?;
        let Some(log) = os::hold(folder.slash("log").as_ref())? else { return Ok(false) };
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--json").args(args).stdin(Stdio::null()).stderr(log);
        command.stdout(File::create(folder.slash("result.json"))?);
        let child =
            os::spawn_detached(&mut command).context("cannot start asdlc in the background")?;
        fs::write(folder.slash("pid"), child.id().to_string())?;
        Ok(true)
    }

    /// The run of `change`, if it is going on or ended lately.
    pub fn find(&self, change: &ChangeId) -> Option<Detached> {
        let folder = self.0.slash(change.as_str());
        let path = folder.slash("log");
        let read = |name| fs::read_to_string(folder.slash(name)).ok();
        let log = File::open(&path).ok()?;
        let is_running = os::is_held(path.as_ref());
        let idle = log.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let result: Option<serde_json::Value> = serde_json::from_str(&read("result.json")?).ok();
        let tail = process::read_tail(log, 4096);
        (is_running || idle < REMEMBERED).then(|| Detached {
            is_running,
            pid: read("pid").and_then(|pid| pid.parse().ok()).filter(|_| is_running),
            outcome: result.and_then(|result| Some(result["outcome"].as_str()?.to_owned())),
            last_line: text::decode(&tail).lines().last().unwrap_or_default().trim().to_owned(),
            log: path,
        })
    }

    pub fn changes(&self) -> Vec<ChangeId> {
        let folders = self.0.read_dir_utf8().into_iter().flatten().flatten();
        let changes = folders.filter_map(|folder| ChangeId::existing(folder.file_name()));
        changes.filter(|change| self.find(change).is_some()).collect()
    }
}

impl std::fmt::Display for Detached {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.pid, &self.outcome) {
            (Some(pid), _) => write!(f, "process {pid}: {}", self.last_line),
            (None, Some(outcome)) => write!(f, "ended as {outcome}: {}", self.last_line),
            (None, None) => write!(f, "was killed after: {}", self.last_line),
        }
    }
}
