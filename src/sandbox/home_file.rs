//! Files that the host gives to a sandbox.

use camino::Utf8PathBuf;

/// A file for the sandbox's home folder, which only its owner can read.
#[derive(Clone)]
pub struct HomeFile {
    pub path: Utf8PathBuf,
    pub content: Vec<u8>,
    pub is_executable: bool,
}

impl HomeFile {
    pub fn new(path: impl Into<Utf8PathBuf>, content: impl Into<Vec<u8>>) -> HomeFile {
        HomeFile { path: path.into(), content: content.into(), is_executable: false }
    }
}
