//! Runs on one change take turns on a machine. Between machines, a push is leased instead.

use std::fs::{self, File};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::Run;
use crate::change::sha256_hex;
use crate::config::{self, Layers};
use crate::support::paths::Portable;
use crate::support::{console, process};

/// The kernel ends it with the process, so a killed run holds nobody up.
pub struct Turn(File);

impl Run<'_> {
    /// Waits for this run's turn, and reads the change again if another has ended since `read_at`.
    pub fn take_turn(&mut self, user: &Layers, read_at: SystemTime) -> Result<Turn> {
        let job = &self.job;
        let place = job.place.address.as_ref().map_or(job.repo.dir().to_string(), |it| it.url());
        let folder = config::home()?.slash("locks");
        let path = folder.slash(&sha256_hex(format!("{place} {}", job.change).as_bytes())[..16]);
        let file = (fs::create_dir_all(&folder))
            .and_then(|()| File::options().write(true).create(true).truncate(false).open(&path))
            .with_context(|| format!("cannot write {path}; ASDLC_HOME can name another folder"))?;
        let is_used = file.metadata()?.len() > 0;
        let must_wait = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
        if must_wait {
            console::progress(format_args!("waiting for another run on {} to end", job.change));
            file.lock()?;
        }
        if must_wait || is_used && file.metadata()?.modified()? >= read_at {
            let change = job.change.clone();
            let base = Some(job.base.branch.as_str());
            let mut fresh =
                Run::of_change(job.place, user, job.launcher.isolation, change, base, None)?;
            fresh.job.named_track = job.named_track;
            *self = fresh;
        }
        process::save_work_on_signal();
        Ok(Turn(file))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = self.0.set_len(1).and_then(|()| self.0.set_modified(SystemTime::now()));
    }
}
