//! What agents were told and said during one run, kept on the host without credentials.

use std::fs::{self, File};
use std::io::{self, Write};

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::change::ChangeId;
use crate::config;
use crate::secret::{self, Secret};
use crate::support::os;
use crate::support::paths::Portable;

/// How many runs' logs are kept.
const KEPT: usize = 50;
const MAX_BYTES: usize = 32 << 20;

pub struct Log {
    pub path: Utf8PathBuf,
    file: File,
    size: usize,
    known: Vec<Secret>,
}

impl Log {
    pub fn create(change: &ChangeId) -> Result<Log> {
        let folder = config::home()?.slash("logs");
        fs::create_dir_all(&folder)?;
        let mut older =
            folder.read_dir()?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
        older.retain(|path| path.extension().is_some_and(|it| it == "log"));
        older.sort();
        older.iter().rev().skip(KEPT - 1).for_each(|path| drop(fs::remove_file(path)));

        let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ");
        let path = folder.slash(format!("{time}-{change}-{}.log", std::process::id()));
        let file = os::append_privately(path.as_ref())?;
        Ok(Log { path, file, size: 0, known: secret::of_host() })
    }

    /// Appends a line. A log that cannot be written stops no run.
    pub fn add(&mut self, text: &str) {
        if self.size < MAX_BYTES {
            self.size += text.len() + 1;
            let end = if self.size < MAX_BYTES { "\n" } else { "\n[the log is full]\n" };
            let _ = self
                .file
                .write_all((secret::redact(text.trim_end(), &self.known) + end).as_bytes());
        }
    }
}
