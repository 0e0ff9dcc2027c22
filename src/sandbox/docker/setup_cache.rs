//! Keeps a finished setup as an image. It comes from a container that only the base branch's
//! setup has run in, so nothing that an agent wrote can enter it.

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};

use super::engine;
use crate::change::sha256_hex;
use crate::sandbox::backend::CachedSetup;

const REPOSITORY: &str = "asdlc-setup";
/// The label that holds a [`CachedSetup`].
const LABEL: &str = "asdlc.setup";
/// How many of the newest images stay.
const KEPT: usize = 12;

pub fn tag_for(inputs: &str) -> String {
    let versioned = format!("{} {inputs}", env!("CARGO_PKG_VERSION"));
    format!("{REPOSITORY}:{}", &sha256_hex(versioned.as_bytes())[..32])
}

/// What is known of the setup, if the engine has its image.
pub fn find(tag: &str) -> Result<Option<CachedSetup>> {
    let label = engine::inspect(tag, &format!("{{{{index .Config.Labels \"{LABEL}\"}}}}"))?;
    Ok(label.and_then(|label| serde_json::from_slice(&BASE64.decode(label).ok()?).ok()))
}

/// Saves a container as the image `tag`, and removes the oldest images.
pub fn store(tag: &str, container_id: &str, setup: &CachedSetup) -> Result<()> {
    let label = format!("--change=LABEL {LABEL}={}", BASE64.encode(serde_json::to_vec(setup)?));
    engine::command(&["commit", &label, container_id, tag])?.bytes()?;

    let newest_first = engine::command(&["images", "--format={{.Tag}}", REPOSITORY])?.line()?;
    for old in newest_first.lines().skip(KEPT) {
        // The engine keeps one that is in use.
        engine::command(&["rmi", &format!("{REPOSITORY}:{old}")])?.output()?;
    }
    Ok(())
}
