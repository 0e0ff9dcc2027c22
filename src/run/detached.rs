//! Runs that go on in the background, each with a folder under `~/.asdlc/runs/`.
//!
//! A run has a lock on its log for as long as it lives, so a stale process id misleads nobody.

use std::ffi::OsString;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use asdlc_guest::streams::read_tail;
use camino::Utf8PathBuf;

use super::{Options, Summary, Target, execute};
use crate::change::{ChangeId, sha256_hex};
use crate::config;
use crate::observe::Workplace;
use crate::state::Outcome;
use crate::state::status::DetachedRun;
use crate::support::paths::Portable;
use crate::support::{error, os, text};

/// How long the log of a run that has ended stays news.
const REMEMBERED: Duration = Duration::from_secs(24 * 60 * 60);

/// The runs of a repository.
pub struct Runs(Utf8PathBuf);

/// Starts the run that this process was asked for in the background.
pub fn start(options: &Options) -> Summary {
    // What would be refused at once is refused while someone is still watching.
    let trial = execute(&Options { dry_run: true, ..options.clone() });
    let mut summary = Summary { dry_run: false, ..trial };
    if let Some(change) = summary.change.clone().filter(|_| summary.ok) {
        match spawn_once(options, &change, &mut summary) {
            Ok(report) => summary.end(Outcome::Done, report),
            Err(error) => summary.fail(&error),
        }
    }
    summary
}

fn spawn_once(options: &Options, change: &ChangeId, summary: &mut Summary) -> Result<String> {
    let mut typed: Vec<OsString> = std::env::args_os().skip(1).collect();
    let values = typed.split_off(typed.iter().position(|arg| arg == "--").unwrap_or(typed.len()));
    typed.retain(|arg| arg != "--detach" && arg != "--json");
    let runs = Runs::of(&options.open_workplace()?)?;
    let arguments = [typed, values].concat();
    let is_new = runs.spawn(change, &arguments)?;
    summary.log = runs.find(change).map(|run| run.log);
    if let Some(record) = summary.log.as_ref().map(|log| log.sibling("request")) {
        // Until the first run has pushed, nothing else shows that another request wants its id.
        let request = format!("{:?} {:?}", options.target, options.files);
        let is_words = options
            .target
            .as_deref()
            .is_none_or(|it| matches!(Target::parse(it), Ok(Target::Words(_))));
        if is_new {
            fs::write(record, request)?;
        } else if is_words
            && options.id.is_none()
            && fs::read_to_string(record).is_ok_and(|it| it != request)
        {
            return Err(error::usage(
                format!("{change} runs in the background, and another command started it"),
                "If this is another request, give it an id of its own with --id.",
            ));
        }
    }
    let state = if is_new { "runs" } else { "runs already" };
    let log = summary.log.clone();
    let report = format!(
        "{change} {state} in the background. Follow it with `asdlc status {change}`, or in {}.",
        log.unwrap_or_default()
    );
    Ok(report)
}

impl Runs {
    pub fn of(workplace: &Workplace) -> Result<Runs> {
        let name = workplace
            .address
            .as_ref()
            .map_or(workplace.repo.dir().to_string(), |it| it.to_string());
        Ok(Runs(config::home()?.slash("runs").slash(&sha256_hex(name.as_bytes())[..16])))
    }

    /// Starts `asdlc --json ARGS`, unless `change` has a run already. Says whether it did.
    fn spawn(&self, change: &ChangeId, args: &[OsString]) -> Result<bool> {
        let folder = self.0.slash(change.as_str());
        let made = os::create_private_folder(folder.as_ref());
        made.with_context(|| format!("cannot create {folder}"))?;
        let Some(log) = os::create_locked(folder.slash("log").as_ref())? else { return Ok(false) };
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--json").args(args).stdin(Stdio::null()).stderr(log);
        command.stdout(File::create(folder.slash("result.json"))?);
        let child =
            os::spawn_detached(&mut command).context("cannot start asdlc in the background")?;
        fs::write(folder.slash("pid"), child.id().to_string())?;
        Ok(true)
    }

    /// The run of `change`, if it is going on or ended lately.
    pub fn find(&self, change: &ChangeId) -> Option<DetachedRun> {
        let folder = self.0.slash(change.as_str());
        let path = folder.slash("log");
        let read = |name| fs::read_to_string(folder.slash(name)).ok();
        let log = File::open(&path).ok()?;
        let is_running = os::is_locked(path.as_ref());
        let idle = log.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let result: Option<serde_json::Value> = serde_json::from_str(&read("result.json")?).ok();
        let tail = read_tail(log, 4096);
        (is_running || idle < REMEMBERED).then(|| DetachedRun {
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
