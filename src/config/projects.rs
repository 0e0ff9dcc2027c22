//! `[[projects]]` and `test.quick`.

use camino::Utf8PathBuf;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub path: Utf8PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a list of tests, or a shell command")]
pub enum Quick {
    Command(String),
    Tests(Vec<String>),
}
