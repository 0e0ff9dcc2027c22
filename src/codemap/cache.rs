//! The terms of each blob, in one file for each repository.
//!
//! Terms stay on disk and are read when asked for, so a large repository takes little memory. The
//! file holds what the latest map needed, so it never grows past one commit's worth.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;

use super::terms::{Record, Terms};
use crate::change::sha256_hex;
use crate::config;
use crate::git::{Oid, Repo};
use crate::support::paths::Portable;
use crate::support::{console, os};

/// Change the number whenever the same blob would give other terms.
const FORMAT: &str = concat!("asdlc ", env!("CARGO_PKG_VERSION"), " terms 1\n");
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// A key, then three numbers: the blob's bytes, its words, and the bytes of records that follow.
const HEADER: usize = 16 + 3 * 4;

pub type Key = [u8; 16];

#[derive(Clone, Copy)]
pub struct Slot {
    /// The size of the blob.
    pub bytes: u32,
    pub words: u32,
    length: u32,
    offset: u64,
}

#[derive(Default)]
pub struct Cache {
    file: Option<File>,
    pub slots: HashMap<Key, Slot>,
}

/// The next cache, which replaces the old one at once or not at all.
pub struct Writer {
    out: BufWriter<NamedTempFile>,
    slots: HashMap<Key, Slot>,
    offset: u64,
}

/// The same bytes are parsed differently under another extension.
pub fn key(path: &Utf8Path, blob: &Oid) -> Key {
    let id = u128::from_str_radix(&blob.as_str()[..32], 16).expect("an id is hexadecimal");
    let extension = path.extension().unwrap_or_default().bytes();
    (id ^ extension.fold(0, |all: u128, byte| all.rotate_left(8) ^ u128::from(byte))).to_le_bytes()
}

/// A repository's work trees share one.
pub fn path_for(repo: &Repo) -> Result<Utf8PathBuf> {
    let dir = repo.git(["rev-parse", "--path-format=absolute", "--git-common-dir"])?.bytes()?;
    Ok(config::home()?.slash("cache/maps").slash(&sha256_hex(&dir)[..16]))
}

impl Cache {
    /// A file that is missing, cut short or of another version is an empty cache.
    pub fn load(path: &Utf8Path) -> Cache {
        File::open(path).and_then(Cache::scan).unwrap_or_default()
    }

    fn scan(file: File) -> io::Result<Cache> {
        let end = file.metadata()?.len();
        let mut input = BufReader::new(&file);
        let mut format = [0; FORMAT.len()];
        let mut slots = HashMap::new();
        input.read_exact(&mut format)?;
        let mut offset = FORMAT.len() as u64;
        while offset < end && format == FORMAT.as_bytes() {
            let mut key = Key::default();
            let mut numbers = [[0; 4]; 3];
            input.read_exact(&mut key)?;
            input.read_exact(numbers.as_flattened_mut())?;
            let [bytes, words, length] = numbers.map(u32::from_le_bytes);
            slots.insert(key, Slot { bytes, words, length, offset: offset + HEADER as u64 });
            offset += HEADER as u64 + u64::from(length);
            input.seek_relative(length.into())?;
        }
        Ok(if offset == end { Cache { file: Some(file), slots } } else { Cache::default() })
    }

    pub fn read(&self, Slot { bytes, words, length, offset }: Slot) -> io::Result<Terms> {
        let mut records = vec![Record::default(); length as usize / size_of::<Record>()];
        let file = self.file.as_ref().expect("a cache with a slot has a file");
        os::read_exact_at(file, records.as_flattened_mut(), offset)?;
        Ok(Terms { bytes, words, records })
    }
}

impl Writer {
    /// With a home that cannot be written, the terms last for this run only.
    pub fn beside(path: &Utf8Path) -> io::Result<Writer> {
        let dir = path.parent().expect("the cache is inside a folder");
        let staged = sweep(dir).and_then(|()| NamedTempFile::new_in(dir));
        let mut out = BufWriter::with_capacity(1 << 16, staged.or_else(|_| NamedTempFile::new())?);
        out.write_all(FORMAT.as_bytes())?;
        Ok(Writer { out, slots: HashMap::new(), offset: FORMAT.len() as u64 })
    }

    pub fn add(&mut self, key: Key, Terms { bytes, words, records }: Terms) -> io::Result<()> {
        let length = records.as_flattened().len() as u32;
        self.out.write_all(&key)?;
        self.out.write_all([bytes, words, length].map(u32::to_le_bytes).as_flattened())?;
        self.out.write_all(records.as_flattened())?;
        let offset = self.offset + HEADER as u64;
        self.slots.insert(key, Slot { bytes, words, length, offset });
        self.offset = offset + u64::from(length);
        Ok(())
    }

    pub fn finish(self, path: &Utf8Path) -> io::Result<Cache> {
        // On Windows, `persist` cannot replace a file that another run is reading.
        let (file, staged) = self.out.into_inner()?.keep()?;
        if let Err(cause) = fs::rename(&staged, path) {
            console::progress(format_args!("warning: cannot keep {path}: {cause}"));
            let _ = fs::remove_file(staged);
        }
        Ok(Cache { file: Some(file), slots: self.slots })
    }
}

/// Makes the folder, and removes what other repositories and killed runs left long ago.
fn sweep(dir: &Utf8Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    for entry in fs::read_dir(dir)?.flatten() {
        let age = entry.metadata().and_then(|it| it.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > KEPT_FOR) {
            // Another run may have removed it first.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_file_gives_back_what_was_written_and_nothing_else_when_cut(
            texts in prop::collection::hash_map(any::<Key>(), ".{0,40}", 0..4),
            cut: prop::sample::Index,
        ) {
            let dir = tempfile::tempdir().unwrap();
            let path = Utf8Path::from_path(dir.path()).unwrap().join("cache");
            let mut writer = Writer::beside(&path).unwrap();
            texts.iter().for_each(|(key, text)| writer.add(*key, Terms::of_text(text)).unwrap());
            writer.finish(&path).unwrap();
            prop_assert_eq!(Cache::load(&path).slots.len(), texts.len());

            let whole = fs::read(&path).unwrap();
            for bytes in [&whole[..], &whole[..cut.index(whole.len())]] {
                fs::write(&path, bytes).unwrap();
                let cache = Cache::load(&path);
                for (key, slot) in &cache.slots {
                    prop_assert_eq!(cache.read(*slot).unwrap(), Terms::of_text(&texts[key]));
                }
            }
        }
    }
}
