//! Removes the containers that earlier runs left. A started container ends with its host, so those
//! are the ones whose host died between creating and starting them.

use std::sync::OnceLock;
use std::thread::{self, JoinHandle};

use anyhow::Result;

use super::engine::{self, command};
use crate::support::os;

/// The label that names the machine and the process that made a container.
const OWNER_LABEL: &str = "asdlc.owner";

/// A sweep in the background. Dropping it waits for its end.
#[derive(Default)]
pub struct Sweep(OnceLock<JoinHandle<Result<()>>>);

impl Sweep {
    /// Starts the sweep, unless it has started.
    pub fn start(&self) {
        self.0.get_or_init(|| thread::spawn(remove_orphans));
    }
}

impl Drop for Sweep {
    fn drop(&mut self) {
        // A sweep that fails harms nothing, and the next run tries again.
        let _ = self.0.take().map(JoinHandle::join);
    }
}

/// The option that marks a new container as this process's.
pub fn owner_option() -> String {
    format!("--label={OWNER_LABEL}={}:{}", os::machine(), std::process::id())
}

fn remove_orphans() -> Result<()> {
    let label = if engine::is_podman() { "index .Labels" } else { ".Label" };
    let filter = format!("--filter=label={OWNER_LABEL}");
    let format = format!("--format={{{{.ID}}}} {{{{{label} \"{OWNER_LABEL}\"}}}}");
    let listing = command(&["ps", "--all", "--filter=status=created", &filter, &format])?.line()?;
    let this_machine = format!("{}:", os::machine());
    for (id, owner) in listing.lines().filter_map(|line| line.split_once(' ')) {
        let pid = owner.strip_prefix(&this_machine).and_then(|pid| pid.parse().ok());
        if pid.is_some_and(os::has_ended) {
            command(&["rm", "--volumes", id])?.output()?;
        }
    }
    Ok(())
}
