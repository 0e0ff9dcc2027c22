//! One container, from `create` to its removal.

use std::io::Read;
use std::process::Child;

use anyhow::Result;

use super::engine::{self, command};
use super::sweep;
use crate::config;
use crate::support::error;
use crate::support::process::Process;

/// The user and the group of every program in a sandbox's container.
pub const UID: u64 = 10001;

const FIXED_OPTIONS: [&str; 6] = [
    "--rm",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--log-driver=none",
    "--init=false",
    "--no-healthcheck",
];
/// Variables that Docker would fill from the user's own config, passwords included.
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy"];

/// A container without capabilities. The engine removes it when it ends, and so does dropping this.
pub struct Container {
    id: String,
    is_removed: bool,
}

impl Container {
    pub fn create(options: &[String], image: &str, arguments: &[&str]) -> Result<Container> {
        let mut own_options = vec![sweep::owner_option()];
        for name in PROXY_VARIABLES {
            own_options.push(format!("--env={name}="));
            own_options.push(format!("--env={}=", name.to_uppercase()));
        }
        let mut args = vec!["create"];
        args.extend(FIXED_OPTIONS);
        args.extend(own_options.iter().chain(options).map(String::as_str));
        args.extend(["--", image]);
        args.extend(arguments);

        let created = command(&args)?.output();
        if let Some(id) = created.as_ref().ok().and_then(|created| created.answer()) {
            return Ok(Container { id, is_removed: false });
        }
        engine::check_engine()?;
        Err(error::outside(
            format!("Docker cannot create a container from `{image}`: {}", created?.stderr),
            "Check the image's name in the settings, and that `docker run` can start it.",
        ))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Unpacks a tar archive at the container's root, with the archive's owners.
    pub fn copy_in(&self, archive: impl Read + Send) -> Result<()> {
        let root = format!("{}:/", self.id);
        let mut args = vec!["cp"];
        if engine::is_podman() {
            // Podman would otherwise give every file, the locked spec too, to the container's user.
            args.push("--archive=false");
        }
        args.extend(["-", &root]);
        command(&args)?.reading(archive).bytes().map(drop)
    }

    /// Starts the container. Gives the client that is attached to it, whose input is the container's.
    pub fn start(&self) -> Result<Child> {
        command(&["start", "--attach", "--interactive", &self.id])?.stream()
    }

    /// Notes that the container has ended by itself, which spares a call.
    pub fn mark_removed(&mut self) {
        self.is_removed = true;
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if !self.is_removed {
            let _ = command(&["rm", "--force", "--volumes", &self.id]).and_then(Process::output);
        }
    }
}

/// The option that runs a container as [`UID`].
pub fn user_option() -> String {
    format!("--user={UID}:{UID}")
}

/// The options that limit a container's memory and processes.
pub fn limit_options(settings: &config::Sandbox) -> Vec<String> {
    vec![format!("--memory={}", settings.memory), format!("--pids-limit={}", settings.pids)]
}
