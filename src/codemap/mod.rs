//! The code map, `explore.md`: where in a commit a requirement is most likely to land.
//!
//! Every file is reduced to counts of its words, which are cached by blob. Only the few files
//! that the map shows are parsed again, for their signatures.

mod cache;
mod entry;
mod index;
mod map;
mod query;
mod rank;
mod render;
mod terms;
mod usage;

use anyhow::Result;

pub use self::map::Map;
use crate::git::{Oid, Repo};

pub const FILE_NAME: &str = "explore.md";

/// The map as Markdown. The same commit and requirement always give the same text.
pub fn build(repo: &Repo, commit: &Oid, requirement: &str) -> Result<String> {
    Ok(Map::of(repo, commit, requirement)?.to_string())
}
