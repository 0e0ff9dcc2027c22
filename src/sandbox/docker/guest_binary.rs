//! Chooses the program that a container gets as its guest: one for Linux, on the engine's architecture.
//!
//! A release carries a guest for each architecture. A source install has none: on Linux, asdlc
//! itself is the guest, and otherwise one is built once, from the source that asdlc carries.
//!
//! On Linux the first try is a guess that the engine is like this machine, which spares a call.

use std::env::{self, consts::ARCH};
use std::fs::{self, File};
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::engine;
use super::guest_build::{self, Architecture};
use super::seed::Executable;
use crate::config;
use crate::support::paths::Portable;

/// The guests of a release, by architecture. See `build.rs`.
static EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/guests.rs"));
/// What engines and loaders say of a program that cannot start.
const SIGNS_OF_MISFIT: [&str; 4] = ["GLIBC", "exec ", "shared librar", "Error relocating"];

static GUESS_HAS_FAILED: AtomicBool = AtomicBool::new(false);
/// The guest for the engine's architecture, once that has been asked for.
static FOR_ENGINE: Mutex<Option<Place>> = Mutex::new(None);

/// A program to try as a container's guest.
pub struct GuestBinary {
    place: Place,
    /// Whether it was chosen without asking the engine.
    is_guess: bool,
}

/// Where a guest's program is.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    Embedded(&'static [u8]),
    /// The running executable.
    Asdlc,
    Built(Utf8PathBuf),
}

impl GuestBinary {
    pub fn choose() -> Result<GuestBinary> {
        let may_guess = cfg!(target_os = "linux")
            && !GUESS_HAS_FAILED.load(Ordering::SeqCst)
            && !cache_folder().is_ok_and(|folder| folder.exists());
        if may_guess {
            let place = embedded(EMBEDDED, ARCH).unwrap_or(Place::Asdlc);
            return Ok(GuestBinary { place, is_guess: true });
        }
        let mut known = FOR_ENGINE.lock().unwrap();
        let place = match &*known {
            Some(place) => place.clone(),
            None => known.insert(find(&Architecture::of(&engine::platform()?)?)?).clone(),
        };
        Ok(GuestBinary { place, is_guess: false })
    }

    pub fn open(&self) -> Result<Executable> {
        let path = match &self.place {
            Place::Embedded(bytes) => {
                return Ok(Executable { content: Box::new(*bytes), size: bytes.len() as u64 });
            }
            Place::Asdlc => env::current_exe()?,
            Place::Built(path) => path.into(),
        };
        let file = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Executable { size: file.metadata()?.len(), content: Box::new(file) })
    }

    /// Whether this was a wrong guess, by what the engine or the loader printed when it did not start.
    pub fn is_misfit(&self, stderr: &str) -> bool {
        self.is_guess && SIGNS_OF_MISFIT.iter().any(|sign| stderr.contains(sign))
    }

    /// Makes the next choice ask the engine.
    pub fn reject(self) {
        GUESS_HAS_FAILED.store(true, Ordering::SeqCst);
    }

    /// Notes that this guest ran. If a guess did not, later runs do not guess.
    pub fn confirm(self) {
        if GUESS_HAS_FAILED.load(Ordering::SeqCst)
            && let Ok(folder) = cache_folder()
        {
            let _ = fs::create_dir_all(folder);
        }
    }
}

/// The folder for built guests of this version. It exists once a guess has not been enough.
fn cache_folder() -> Result<Utf8PathBuf> {
    let name = format!("asdlc-{}", guest_build::SOURCE_DIGEST);
    Ok(config::home()?.slash("cache/guests").slash(name))
}

fn embedded(guests: &[(&str, &'static [u8])], architecture: &str) -> Option<Place> {
    let (_, bytes) = guests.iter().find(|(name, _)| *name == architecture)?;
    Some(Place::Embedded(bytes))
}

/// A guest that runs in every image of `architecture`. It is built if there is none.
fn find(architecture: &Architecture) -> Result<Place> {
    if let Some(place) = embedded(EMBEDDED, architecture.name) {
        return Ok(place);
    }
    if cfg!(all(target_os = "linux", target_feature = "crt-static")) && architecture.name == ARCH {
        return Ok(Place::Asdlc);
    }
    let path = cache_folder()?.slash(format!("asdlc-guest-{}", architecture.name));
    if !path.exists() {
        let binary = guest_build::build(architecture)?;
        store(&binary, &path).with_context(|| format!("cannot write {path}"))?;
    }
    Ok(Place::Built(path))
}

/// Writes the whole file or none of it.
fn store(binary: &[u8], path: &Utf8Path) -> Result<()> {
    let folder = path.parent().expect("a guest is in a folder");
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.write_all(binary)?;
    staged.as_file().sync_all()?;
    Ok(staged.persist(path).map(drop)?)
}

#[cfg(test)]
mod tests {
    use std::io::read_to_string;

    use super::*;

    #[test]
    fn a_release_gives_each_engine_the_guest_of_its_architecture() {
        let guests: [(&str, &[u8]); 2] = [("aarch64", b"for arm"), ("x86_64", b"for intel")];
        for (platform, expected) in [("linux/arm64", "for arm"), ("linux/amd64", "for intel")] {
            let place = embedded(&guests, Architecture::of(platform).unwrap().name).unwrap();
            let opened = GuestBinary { place, is_guess: false }.open().unwrap();
            assert_eq!(opened.size, expected.len() as u64);
            assert_eq!(read_to_string(opened.content).unwrap(), expected);
        }
        assert_eq!(embedded(&guests[..1], "x86_64"), None);
    }

    #[test]
    fn only_a_guess_that_the_loader_refused_is_a_misfit() {
        let guest = |is_guess| GuestBinary { place: Place::Asdlc, is_guess };
        let refusal = "exec /asdlc/asdlc: exec format error";
        assert!(guest(true).is_misfit(refusal));
        assert!(!guest(true).is_misfit("Error response from daemon: no space left on device"));
        assert!(!guest(false).is_misfit(refusal));
    }
}
