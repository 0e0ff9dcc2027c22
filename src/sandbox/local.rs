//! Starts the guest on this machine, in a temporary folder, for `--no-container`.

use std::process::Child;

use anyhow::Result;
use camino::Utf8PathBuf;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use super::layout::Layout;
use crate::config::Settings;
use crate::gateway::Provider;
use crate::secret;
use crate::support::process::Process;

/// The user's toolchains need the user's environment. These have no business in it.
const WITHHELD: &[&str] = &[
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ASDLC_AGENT_API_KEY",
    "ASDLC_AGENT_HEADERS",
    // Each holds the token of a GitLab CI job.
    "CI_JOB_TOKEN",
    "CI_REPOSITORY_URL",
    "CI_REGISTRY_PASSWORD",
    "CI_DEPENDENCY_PROXY_PASSWORD",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    // Build output that two checkouts share would let one's results stand for the other's.
    "CARGO_TARGET_DIR",
    // Each would send a package somewhere else than into the sandbox's folder.
    "PIP_TARGET",
    "PIP_PREFIX",
    "PIP_ROOT",
    "PIP_PYTHON",
    "UV_SYSTEM_PYTHON",
    "PIPENV_SYSTEM",
    "PIPENV_IGNORE_VIRTUALENVS",
    "NPM_CONFIG_GLOBAL",
    "npm_config_global",
];

pub fn start(settings: &Settings) -> Result<(Child, TempDir, Layout)> {
    let dir = tempfile::Builder::new().prefix("asdlc-").tempdir()?;
    let root = Utf8PathBuf::try_from(dir.path().canonicalize()?)?;
    let sh = Shell::new()?;
    let asdlc = std::env::current_exe()?;
    let model_keys = Provider::ALL.into_iter().flat_map(Provider::key_variables);
    let guest = (WITHHELD.iter().chain(model_keys))
        .fold(cmd!(sh, "{asdlc} guest {root}"), |guest, name| guest.env_remove(name));
    let guest = secret::variables_in_use().iter().fold(guest, |guest, name| guest.env_remove(name));
    let Settings { jira, confluence, gitlab, figma, registries, .. } = settings;
    let trackers = [jira, confluence, gitlab, figma].map(|it| &it.token_env);
    let named = registries.iter().map(|it| &it.token_env).chain(trackers);
    let guest = named.fold(guest, |guest, name| guest.env_remove(name));
    Ok((Process::new(guest).stream()?, dir, Layout { root }))
}
