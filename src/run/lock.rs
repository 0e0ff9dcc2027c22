//! The lock that lets one run at a time work on a change on this machine. Between machines, each
//! push names the commit that it expects to replace.

use std::fs::{self, File};
use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::change::sha256_hex;
use crate::config;
use crate::observe::Change;
use crate::support::console;
use crate::support::paths::Portable;

/// A lock on one change. The kernel releases it with the process, so a killed run holds nobody up.
pub struct ChangeLock {
    file: File,
    has_waited: bool,
}

impl ChangeLock {
    /// Waits until no other run holds the lock.
    pub fn acquire(change: &Change) -> Result<ChangeLock> {
        let repository =
            change.workplace.address.as_ref().map_or(change.repo.dir().to_string(), |it| it.url());
        let folder = config::home()?.slash("locks");
        let path =
            folder.slash(&sha256_hex(format!("{repository} {}", change.id).as_bytes())[..16]);
        let file = (fs::create_dir_all(&folder))
            .and_then(|()| File::options().write(true).create(true).truncate(false).open(&path))
            .with_context(|| format!("cannot write {path}; ASDLC_HOME can name another folder"))?;

        let must_wait = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
        if must_wait {
            console::progress(format_args!("waiting for another run on {} to end", change.id));
            file.lock()?;
        }
        Ok(ChangeLock { file, has_waited: must_wait })
    }

    /// Whether another run has released the lock since `time`, and so may have moved the change.
    pub fn was_released_since(&self, time: SystemTime) -> Result<bool> {
        let metadata = self.file.metadata()?;
        Ok(self.has_waited || metadata.len() > 0 && metadata.modified()? >= time)
    }
}

/// The file's one byte says that the lock has been released, and its time says when.
impl Drop for ChangeLock {
    fn drop(&mut self) {
        let _ = self.file.set_len(1).and_then(|()| self.file.set_modified(SystemTime::now()));
    }
}
