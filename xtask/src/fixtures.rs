//! Finds and reads what is under `fixtures/`.

use std::fs;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::script::Script;

/// A small repository under `fixtures/samples/`, with the replies and the review that fit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    Rust,
    Python,
}

impl Sample {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "payments-rust",
            Self::Python => "payments-python",
        }
    }

    pub fn folder(self) -> Utf8PathBuf {
        project_root().join("fixtures/samples").join(self.name())
    }

    /// The replies that take `add-payment-retry` through every stage.
    pub fn script(self) -> Script {
        Script::fixture(self.name())
    }

    /// The PR fixture with three threads on the code that [`Self::script`] writes.
    pub fn review(self) -> &'static str {
        match self {
            Self::Rust => "review-rust",
            Self::Python => "review-python",
        }
    }
}

pub fn project_root() -> &'static Utf8Path {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the project")
}

/// Reads `fixtures/<kind>/<name>.toml`, or `<name>.toml` if that is an absolute path.
pub(crate) fn load<T: DeserializeOwned>(kind: &str, name: &str) -> Result<T> {
    let path = project_root().join("fixtures").join(kind).join(format!("{name}.toml"));
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    toml_edit::de::from_str(&text).with_context(|| format!("{path} is not a valid fixture"))
}

/// Writes a file, making its folders first.
pub fn write_file(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    let folders = path.parent().map_or(Ok(()), fs::create_dir_all);
    folders.and_then(|()| fs::write(path, content)).with_context(|| format!("cannot write {path}"))
}

pub(crate) fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
