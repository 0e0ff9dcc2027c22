//! The back end of `--no-container`: the guest is a child of this process, in a temporary folder.

use std::ffi::OsString;
use std::sync::Arc;

use anyhow::Result;
use asdlc_guest::protocol::Hello;
use asdlc_guest::{Layout, SUBCOMMAND};
use camino::Utf8PathBuf;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use super::backend::{Backend, Instance, SetupCache, StartOptions, Started};
use super::connection::{Connection, Greeting};
use super::language_data;
use super::network_environment::NetworkEnvironment;
use crate::config::Settings;
use crate::gateway::{Gateway, Provider, Trust};
use crate::secret;
use crate::support::process::Process;
use crate::support::{console, error};

/// Variables that hold credentials, whatever the settings say.
const CREDENTIALS: [&str; 12] = [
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
];
/// Variables that would lead git to the user's own repository.
const GIT_PLACES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// Runs guests on this machine, with the user's toolchains and network.
pub struct Local {
    settings: Settings,
}

/// A guest in a temporary folder.
struct LocalInstance {
    connection: Connection,
    layout: Layout,
    declares_services: bool,
    /// The folder, which is removed after the connection has closed, if the guest has not done so.
    _root: TempDir,
}

impl Local {
    pub fn new(settings: &Settings) -> Local {
        Local { settings: settings.clone() }
    }

    /// The variables to keep from the guest. It gets all others, since toolchains need them.
    fn hidden_variables(&self) -> Vec<OsString> {
        let Settings { jira, confluence, gitlab, figma, registries, .. } = &self.settings;
        let fixed = [&CREDENTIALS[..], &GIT_PLACES, &language_data::unsafe_to_inherit()].concat();
        let model_keys = Provider::ALL.into_iter().flat_map(Provider::key_variables);
        let mut names: Vec<OsString> = fixed.into_iter().map(OsString::from).collect();
        names.extend(model_keys.map(OsString::from));
        names.extend(secret::variables_in_use());
        names.extend([jira, confluence, gitlab, figma].map(|it| OsString::from(&it.token_env)));
        names.extend(registries.iter().map(|it| OsString::from(&it.token_env)));
        names
    }
}

impl Backend for Local {
    fn start(&self, _: StartOptions, gateway: &Arc<Gateway>) -> Result<Started> {
        // Setup and the test runners' commands are written for a POSIX system.
        if cfg!(windows) {
            return Err(error::usage(
                "on Windows, agents and gates run only in a container",
                "Leave out --no-container, or run asdlc inside WSL.",
            ));
        }
        let folder = tempfile::Builder::new().prefix("asdlc-").tempdir()?;
        let root = Utf8PathBuf::try_from(folder.path().canonicalize()?)?;
        let sh = Shell::new()?;
        let asdlc = std::env::current_exe()?;
        let mut guest = cmd!(sh, "{asdlc} {SUBCOMMAND} {root}");
        for name in self.hidden_variables() {
            guest = guest.env_remove(name);
        }
        let layout = Layout { root };
        let instance = LocalInstance {
            connection: Connection::new(Process::new(guest).stream()?, gateway.clone()),
            layout: layout.clone(),
            declares_services: !self.settings.services.is_empty(),
            _root: folder,
        };
        let languages = language_data::for_guest(&layout);
        let hello = Hello { forwarded: Vec::new(), programs: Vec::new(), languages };
        let gateway_port = match instance.connection.greet(hello)? {
            Greeting::Ready(ready) => ready.gateway_port,
            Greeting::Lost(lost) => return Err(lost.into_error()),
        };
        let surroundings =
            NetworkEnvironment::of_clone(&layout, gateway_port, &gateway.egress.registries);
        Ok(Started { instance: Box::new(instance), layout, gateway_port, surroundings })
    }

    fn trust(&self) -> Trust {
        Trust::Unconfined
    }

    fn enforces_spec_lock(&self) -> bool {
        false
    }

    fn memory_for_files(&self) -> Option<u64> {
        None
    }

    /// There is none, since the whole machine has a part in how setup and tests end.
    fn setup_cache(&self) -> Option<&dyn SetupCache> {
        None
    }

    fn setup_advice(&self) -> String {
        String::new()
    }
}

impl Instance for LocalInstance {
    fn connection(&self) -> &Connection {
        &self.connection
    }

    fn id(&self) -> &str {
        self.layout.root.as_str()
    }

    /// Programs run as the user, who has an account.
    fn ensure_account(&self) -> Result<()> {
        Ok(())
    }

    fn start_services(&mut self) -> Result<()> {
        if self.declares_services {
            console::progress(
                "warning: without a container no service starts, so the tests use this machine's",
            );
        }
        Ok(())
    }

    fn mark_services_used(&mut self) {}

    fn renew_services(&mut self) -> Result<()> {
        Ok(())
    }
}
