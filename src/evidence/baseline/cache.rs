//! Keeps the base's results on the host. It only saves time, so none of its errors ends a run.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::sync::Mutex;

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::config;
use crate::support::paths::Portable;

const MAX_FILES: usize = 200;

static OF_THIS_RUN: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub enum Lifetime {
    /// Without a container a result depends on the whole machine, which no key can describe.
    ThisRun,
    AcrossRuns,
}

pub fn read(key: &str, lifetime: Lifetime) -> Option<Vec<u8>> {
    match lifetime {
        Lifetime::ThisRun => OF_THIS_RUN.lock().unwrap().get(key).cloned(),
        Lifetime::AcrossRuns => fs::read(folder().ok()?.slash(key)).ok(),
    }
}

/// `None` removes the entry.
pub fn write(key: &str, content: Option<Vec<u8>>, lifetime: Lifetime) {
    match (lifetime, content) {
        (Lifetime::ThisRun, Some(content)) => {
            drop(OF_THIS_RUN.lock().unwrap().insert(key.into(), content))
        }
        (Lifetime::ThisRun, None) => drop(OF_THIS_RUN.lock().unwrap().remove(key)),
        (Lifetime::AcrossRuns, Some(content)) => drop(write_file(key, &content)),
        (Lifetime::AcrossRuns, None) => drop(folder().map(|it| fs::remove_file(it.slash(key)))),
    }
}

fn write_file(key: &str, content: &[u8]) -> Result<()> {
    let folder = folder()?;
    fs::create_dir_all(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    file.write_all(content)?;
    file.persist(folder.slash(key))?;

    let mut oldest_first: Vec<fs::DirEntry> = fs::read_dir(&folder)?.flatten().collect();
    oldest_first.sort_by_cached_key(|entry| entry.metadata().and_then(|it| it.modified()).ok());
    for entry in oldest_first.iter().rev().skip(MAX_FILES) {
        fs::remove_file(entry.path())?;
    }
    Ok(())
}

fn folder() -> Result<Utf8PathBuf> {
    Ok(config::home()?.slash("baselines"))
}
