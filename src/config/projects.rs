//! `[[projects]]` and `test.quick`.

use camino::Utf8PathBuf;
use serde::Deserialize;

use super::{Check, Globs};
use crate::ecosystems::path_from;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub path: InnerPath,
    pub runner: Option<String>,
    pub command: Option<String>,
    pub junit: Option<Globs>,
    /// Replaces what would be detected for this folder.
    pub setup: Option<Vec<String>>,
    /// Runs in its folder before each of its test runs.
    pub prepare: Option<Vec<String>>,
    #[serde(default)]
    pub checks: Vec<Check>,
    /// Besides what its manifests say.
    #[serde(default)]
    pub depends_on: Vec<InnerPath>,
}

/// A path from the repository's root, without `.` or `..`. The root itself is empty.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct InnerPath(pub Utf8PathBuf);

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a list of tests, or a shell command")]
pub enum Quick {
    Command(String),
    Tests(Vec<String>),
}

impl TryFrom<String> for InnerPath {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let is_plain = !written.starts_with('/') && !written.contains(['*', ':']);
        path_from("".as_ref(), &written).map(InnerPath).filter(|_| is_plain).ok_or_else(|| {
            format!(
                "`{written}` is not one path from the repository's root, such as `services/api`"
            )
        })
    }
}
