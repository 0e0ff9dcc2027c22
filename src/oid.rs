//! The id of a git object.

use std::fmt;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::support::text;

/// An object's id in hexadecimal, of SHA-1 or of SHA-256.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Oid(String);

impl Oid {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..10]
    }

    pub fn is_sha256(&self) -> bool {
        self.0.len() == 64
    }
}

impl TryFrom<String> for Oid {
    type Error = anyhow::Error;

    fn try_from(hex: String) -> Result<Self> {
        if !matches!(hex.len(), 40 | 64) || !hex.bytes().all(|b| b.is_ascii_hexdigit()) {
            bail!("expected a git object id, and got {:?}", text::head(&hex, 80));
        }
        Ok(Oid(hex))
    }
}

impl std::str::FromStr for Oid {
    type Err = anyhow::Error;

    fn from_str(hex: &str) -> Result<Self> {
        hex.to_owned().try_into()
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
