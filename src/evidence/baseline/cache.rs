//! Keeps results on the host. It only saves time, so none of its errors ends a run.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use aws_lc_rs::hmac;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::change::sha256_hex;
use crate::config;
use crate::gateway::Provider;
use crate::support::paths::Portable;

const MAX_FILES: usize = 200;
/// A test may depend on the date or on a server, which no key describes.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

static OF_THIS_RUN: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub enum Cache {
    /// For this run only. Without a container a result depends on the whole machine, which no key
    /// can describe.
    InMemory,
    OnDisk,
    /// On disk too, for what only `asdlc doctor` reads. Nothing is judged against it.
    Summaries,
}

impl Cache {
    pub fn get<T: DeserializeOwned>(self, key: &str) -> Option<T> {
        let json = match self {
            Cache::InMemory => OF_THIS_RUN.lock().unwrap().get(key).cloned(),
            Cache::OnDisk | Cache::Summaries => {
                let path = self.folder().ok()?.slash(key);
                let is_stale = matches!(self, Cache::OnDisk) && is_too_old(&path);
                unsealed(key, &fs::read(path).ok().filter(|_| !is_stale)?)
            }
        };
        serde_json::from_slice(&json?).ok()
    }

    pub fn put(self, key: &str, result: &impl Serialize) {
        let json = serde_json::to_vec(result).expect("results are plain data");
        match self {
            Cache::InMemory => drop(OF_THIS_RUN.lock().unwrap().insert(key.into(), json)),
            Cache::OnDisk | Cache::Summaries => {
                drop(self.folder().and_then(|folder| write_file(&folder, key, &sealed(key, &json))))
            }
        }
    }

    pub fn remove(self, key: &str) {
        match self {
            Cache::InMemory => drop(OF_THIS_RUN.lock().unwrap().remove(key)),
            Cache::OnDisk | Cache::Summaries => {
                drop(self.folder().map(|it| fs::remove_file(it.slash(key))))
            }
        }
    }

    fn folder(self) -> Result<Utf8PathBuf> {
        let name = if let Cache::Summaries = self { "seen" } else { "baselines" };
        Ok(config::home()?.slash(name))
    }
}

/// `json` behind a line that only a holder of this run's model keys can write. The Action's cache
/// carries these files, and a pull request's own CI can write to that.
fn sealed(key: &str, json: &[u8]) -> Vec<u8> {
    let is_in_action = env::var_os("GITHUB_ACTIONS").is_some();
    let names = Provider::ALL.iter().flat_map(|it| it.key_variables()).filter(|_| is_in_action);
    let secret = String::from_iter(names.filter_map(|name| env::var(name).ok()));
    let secret = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let tag = hmac::sign(&secret, &[key.as_bytes(), json].concat());
    [sha256_hex(tag.as_ref()).as_bytes(), b"\n", json].concat()
}

fn unsealed(key: &str, content: &[u8]) -> Option<Vec<u8>> {
    let json = &content[memchr::memchr(b'\n', content)? + 1..];
    (sealed(key, json) == content).then(|| json.to_vec())
}

fn is_too_old(file: &Utf8Path) -> bool {
    let written = file.metadata().and_then(|metadata| metadata.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE))
}

fn write_file(folder: &Utf8Path, key: &str, content: &[u8]) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.persist(folder.slash(key))?;

    let mut oldest_first: Vec<fs::DirEntry> = fs::read_dir(folder)?.flatten().collect();
    oldest_first.sort_by_cached_key(|entry| entry.metadata().and_then(|it| it.modified()).ok());
    for entry in oldest_first.iter().rev().skip(MAX_FILES) {
        fs::remove_file(entry.path())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_counts_for_a_week() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (days, expected) in [(6, false), (8, true)] {
            let written = std::time::SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
            file.as_file().set_modified(written).unwrap();
            assert_eq!(is_too_old(Utf8Path::from_path(file.path()).unwrap()), expected);
        }
    }

    #[test]
    fn a_result_that_was_edited_or_moved_is_not_read() {
        let content = sealed("one", b"true");
        assert_eq!(unsealed("one", &content), Some(b"true".to_vec()));
        assert_eq!(unsealed("other", &content), None);
        assert_eq!(unsealed("one", &[&content[..], b" "].concat()), None);
        assert_eq!(unsealed("one", b"true"), None);
    }
}
