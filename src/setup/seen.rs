//! What this machine has seen run, for `asdlc doctor`. Nothing is judged by it.

use anyhow::Result;

use super::report::Report;
use crate::agent;
use crate::change::sha256_hex;
use crate::config::Settings;
use crate::evidence::baseline::Cache;
use crate::git::{Oid, Repo};

/// Specs come and go without changing a test's result, and the policy counts by its settings.
const NOT_TESTED: [&str; 2] = ["\topenspec", "\t.asdlc"];

pub fn keep_baseline(repo: &Repo, tree: &Oid, settings: &Settings, report: &Report) -> Result<()> {
    Cache::Summaries.put(&baseline_key(repo, tree, settings)?, report);
    Ok(())
}

/// The last baseline of `tree` under these settings.
pub fn baseline(repo: &Repo, tree: &Oid, settings: &Settings) -> Result<Option<Report>> {
    Ok(Cache::Summaries.get(&baseline_key(repo, tree, settings)?))
}

/// Notes that the agent of these settings has finished a call.
pub fn keep_agent(settings: &Settings) {
    Cache::Summaries.put(&agent_key(settings), &true);
}

pub fn has_agent_worked(settings: &Settings) -> bool {
    Cache::Summaries.get(&agent_key(settings)).unwrap_or(false)
}

fn baseline_key(repo: &Repo, tree: &Oid, settings: &Settings) -> Result<String> {
    let top = repo.git(["ls-tree", "-z", "--full-tree", tree.as_str()])?.line()?;
    let is_tested = |entry: &&str| !NOT_TESTED.iter().any(|name| entry.ends_with(name));
    let files = Vec::from_iter(top.split('\0').filter(is_tested));
    let version = env!("CARGO_PKG_VERSION");
    Ok(sha256_hex(format!("{version} {files:?} {}", digest_of(settings)).as_bytes()))
}

/// A digest of the settings that a baseline depends on.
pub fn digest_of(settings: &Settings) -> String {
    let Settings { sandbox, services, projects, test, checks, .. } = settings;
    sha256_hex(format!("{sandbox:?} {services:?} {projects:?} {test:?} {checks:?}").as_bytes())
}

fn agent_key(settings: &Settings) -> String {
    let programs = Vec::from_iter(agent::programs(settings).iter().map(|tool| tool.program));
    let agent = &settings.agent;
    sha256_hex(format!("{programs:?} {:?} {:?}", agent.command, agent.base_url).as_bytes())
}
