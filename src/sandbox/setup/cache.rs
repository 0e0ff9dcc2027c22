//! Keeps a finished setup as an image. It comes from a container that only the base branch's
//! setup has run in, so nothing that an agent wrote can enter it.

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};

use crate::change::sha256_hex;
use crate::gateway::Learned;
use crate::sandbox::docker::{self, Container};

const REPOSITORY: &str = "asdlc-setup";
const HOSTS_LABEL: &str = "asdlc.hosts";
const KEPT: usize = 12;

pub fn tag_for(inputs: &str) -> String {
    let versioned = format!("{} {inputs}", env!("CARGO_PKG_VERSION"));
    format!("{REPOSITORY}:{}", &sha256_hex(versioned.as_bytes())[..32])
}

/// The hosts that the setup reached, if the engine has its image.
pub fn find(tag: &str) -> Result<Option<Learned>> {
    let label = docker::inspect(tag, &format!("{{{{index .Config.Labels \"{HOSTS_LABEL}\"}}}}"))?;
    Ok(label.and_then(|label| serde_json::from_slice(&BASE64.decode(label).ok()?).ok()))
}

pub fn store(tag: &str, container: &Container, hosts: &Learned) -> Result<()> {
    let label =
        format!("--change=LABEL {HOSTS_LABEL}={}", BASE64.encode(serde_json::to_vec(hosts)?));
    docker::command(&["commit", "--pause=false", &label, container.id(), tag])?.bytes()?;

    let newest_first = docker::command(&["images", "--format={{.Tag}}", REPOSITORY])?.line()?;
    for old in newest_first.lines().skip(KEPT) {
        // The engine keeps one that is in use.
        docker::command(&["rmi", &format!("{REPOSITORY}:{old}")])?.output()?;
    }
    Ok(())
}
