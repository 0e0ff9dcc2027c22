//! Keeps the scanned history of base branches on the host. It only saves time, so a cache that
//! cannot be read or written ends no run.
//!
//! An entry is one file: a line with the manifest, the pack, and the pack's index.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;

use super::base::{Built, Manifest};
use crate::change::sha256_hex;
use crate::config;
use crate::git::{Oid, Repo, Tag};
use crate::secret;
use crate::support::paths::Portable;

/// Change the number whenever the same commits would give another entry.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), " history 1");
/// How many of the newest entries stay, of all repositories together.
const KEPT: usize = 12;

/// The entries for one repository with its present tags.
pub struct Cache {
    /// The start of each entry's name. The id of its newest commit follows.
    prefix: String,
}

/// The history of a base branch, ready to be sent.
pub struct Entry {
    pub manifest: Manifest,
    content: Content,
}

/// Where an entry's pack and index are.
enum Content {
    /// At this offset. The file stays open, since another run may remove it.
    InFile(Mutex<File>, u64),
    InMemory(Vec<u8>),
}

impl Cache {
    pub fn new(repo: &Repo, tags: &[Tag]) -> Cache {
        // A credential that only this machine knows calls for a new scan. One with a known shape,
        // such as a token that is renewed for each run, was looked for anyway.
        let known = secret::of_host();
        let mut shapeless: Vec<&str> = known.iter().map(|it| it.expose()).collect();
        shapeless.retain(|value| secret::redact(value, &[]) == *value);
        shapeless.sort_unstable();
        shapeless.dedup();
        let inputs = format!("{FORMAT} {} {tags:?} {shapeless:?}", repo.dir());
        Cache { prefix: format!("{}-", &sha256_hex(inputs.as_bytes())[..16]) }
    }

    /// The newest commit of each entry.
    pub fn tips(&self) -> Vec<Oid> {
        let tip_of =
            |path: &Utf8PathBuf| path.file_name()?.strip_prefix(&self.prefix)?.parse().ok();
        newest_first().iter().filter_map(tip_of).collect()
    }

    /// The entry for `tip`, unless it is missing or damaged.
    pub fn get(&self, tip: &Oid) -> Option<Entry> {
        read(&self.path(tip).ok()?).ok()
    }

    /// Makes an entry of `built`, and keeps it if it is complete.
    pub fn put(&self, built: Built) -> Entry {
        if built.is_complete {
            let _ = self.write(&built);
        }
        Entry { manifest: built.manifest, content: Content::InMemory(built.content) }
    }

    fn write(&self, built: &Built) -> Result<()> {
        fs::create_dir_all(folder()?)?;
        let mut file = NamedTempFile::new_in(folder()?)?;
        file.write_all(&serde_json::to_vec(&built.manifest)?)?;
        file.write_all(b"\n")?;
        file.write_all(&built.content)?;
        file.persist(self.path(&built.manifest.tip)?)?;
        for old in newest_first().iter().skip(KEPT) {
            fs::remove_file(old)?;
        }
        Ok(())
    }

    fn path(&self, tip: &Oid) -> Result<Utf8PathBuf> {
        Ok(folder()?.slash(format!("{}{tip}", self.prefix)))
    }
}

impl Entry {
    /// The pack, and then its index.
    pub fn content(&self) -> Result<Vec<u8>> {
        match &self.content {
            Content::InMemory(content) => Ok(content.clone()),
            Content::InFile(file, offset) => {
                let mut file = file.lock().unwrap();
                let mut content = Vec::new();
                file.seek(SeekFrom::Start(*offset))?;
                file.read_to_end(&mut content)?;
                Ok(content)
            }
        }
    }
}

fn read(path: &Utf8Path) -> Result<Entry> {
    let file = File::open(path)?;
    let mut line = String::new();
    let offset = BufReader::with_capacity(64 << 10, &file).read_line(&mut line)?;
    let manifest: Manifest = serde_json::from_str(&line)?;
    let size = offset + manifest.pack_bytes + manifest.index_bytes;
    ensure!(file.metadata()?.len() == size as u64, "{path} is cut short");
    Ok(Entry { manifest, content: Content::InFile(Mutex::new(file), offset as u64) })
}

/// Every file of the cache.
fn newest_first() -> Vec<Utf8PathBuf> {
    let Ok(Ok(entries)) = folder().map(|it| it.read_dir_utf8()) else { return Vec::new() };
    let mut paths: Vec<Utf8PathBuf> = entries.flatten().map(|entry| entry.into_path()).collect();
    paths.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
    paths.reverse();
    paths
}

fn folder() -> Result<Utf8PathBuf> {
    Ok(config::home()?.slash("cache/history"))
}
