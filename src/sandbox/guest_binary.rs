//! The binary that a container gets: this version of asdlc, for Linux on the engine's architecture.
//!
//! On Linux this executable is tried first, which asks nothing of the engine. Where it does not
//! run, and on other systems, the guest is the one that the release put beside it, or else is built
//! in a container from the source that this executable carries.

use std::env::{self, consts::ARCH};
use std::fs;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use toml_edit::DocumentMut;

use super::docker;
use super::image::network::{host_files, network_options};
use super::seed::{HomeFile, tar_of};
use crate::support::paths::Portable;
use crate::support::{console, error, text};
use crate::{config, secret};

static SOURCES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));
/// Every binary that was built from the same source holds these bytes, whatever its target.
const STAMP: &str = concat!("asdlc-", env!("SOURCES_DIGEST"));

/// What engines and loaders say of a binary that cannot start.
const SIGNS_OF_MISFIT: [&str; 4] = ["GLIBC", "exec ", "shared librar", "Error relocating"];
const RUST_IMAGE: &str = "rust:1-slim";
/// Takes the source on its input, and prints the binary. Cargo finds the mirrors in the folder above.
/// `cargo install` would ignore the lock file. As PID 1, the shell obeys a signal only in `wait`,
/// and with a trap.
const BUILD: &str = "trap 'exit 143' TERM; tar -xm --no-same-owner -C /tmp && . /tmp/host/variables \
    && cd /tmp/host/source && export RUSTFLAGS='-C target-feature=+crt-static' \
    && { cargo build --release --target host-tuple --target-dir /tmp/target >&2 & wait $!; } \
    && cat /tmp/target/*/release/asdlc";
const BUILD_TIMEOUT: Duration = Duration::from_secs(60 * 60);

static OWN_HAS_FAILED: AtomicBool = AtomicBool::new(false);
static FOUND: Mutex<Option<Utf8PathBuf>> = Mutex::new(None);

struct Architecture {
    /// As Rust and the release's files call it.
    name: &'static str,
    elf_machine: u8,
}

pub fn path() -> Result<Utf8PathBuf> {
    if is_own_assumed() {
        return own();
    }
    let mut found = FOUND.lock().unwrap();
    match &*found {
        Some(path) => Ok(path.clone()),
        None => Ok(found.insert(find(&Architecture::of(&docker::platform()?)?)?).clone()),
    }
}

/// Runs `start`, which starts a container from [`path`] and greets it. If this executable turns
/// out not to run there, runs it again with a guest that does.
pub fn retrying<T>(start: impl Fn() -> Result<T>) -> Result<T> {
    let was_assumed = is_own_assumed();
    match start() {
        Err(failure) if was_assumed && is_misfit(&failure) => {
            OWN_HAS_FAILED.store(true, Ordering::SeqCst);
            let started = start()?;
            // Spares later runs the first try.
            let _ = fs::create_dir_all(cache()?);
            Ok(started)
        }
        result => result,
    }
}

fn is_misfit(failure: &anyhow::Error) -> bool {
    let said = failure.to_string();
    said.starts_with("the sandbox failed") && SIGNS_OF_MISFIT.iter().any(|it| said.contains(it))
}

fn is_own_assumed() -> bool {
    cfg!(target_os = "linux")
        && !OWN_HAS_FAILED.load(Ordering::SeqCst)
        && !cache().is_ok_and(|folder| folder.exists())
}

/// Past any link, so that what lies beside it is the release's folder.
fn own() -> Result<Utf8PathBuf> {
    let path = Utf8PathBuf::try_from(env::current_exe()?)?;
    path.canonical().context("cannot find asdlc's own binary")
}

/// Exists once this version has needed another guest than itself.
fn cache() -> Result<Utf8PathBuf> {
    Ok(config::home()?.slash("cache/guests").slash(STAMP))
}

fn find(architecture: &Architecture) -> Result<Utf8PathBuf> {
    if cfg!(all(target_os = "linux", target_feature = "crt-static")) && architecture.name == ARCH {
        return own();
    }
    let name = format!("asdlc-guest-{}", architecture.name);
    let released = own()?.sibling(&name);
    let built = cache()?.slash(&name);
    if let Ok(binary) = fs::read(&released) {
        let stamp = std::hint::black_box(STAMP).as_bytes();
        if architecture.runs(&binary) && memchr::memmem::find(&binary, stamp).is_some() {
            return Ok(released);
        }
        console::progress(format_args!("warning: {released} is not of this build of asdlc"));
    }
    if !built.exists() {
        store(&build(architecture)?, &built).with_context(|| format!("cannot write {built}"))?;
    }
    Ok(built)
}

fn build(architecture: &Architecture) -> Result<Vec<u8>> {
    let image = env::var("ASDLC_RUST_IMAGE").ok().filter(|it| !it.is_empty());
    let image = image.as_deref().unwrap_or(RUST_IMAGE);
    console::progress(format_args!(
        "guest: building asdlc for Linux on {} in {image}; that takes some minutes, once",
        architecture.name
    ));
    let input = tar_of(&[host_files(), source_files("host/source".as_ref())?].concat())?;
    let network = network_options("--env");
    let run = ["run", "--interactive", "--rm", "--log-driver=none", "--entrypoint=sh"];
    let args = run.into_iter().chain(network.iter().map(String::as_str));
    let args = Vec::from_iter(args.chain(["--", image, "-c", BUILD]));
    let built = docker::command(&args)?.stdin(&input).deadline(BUILD_TIMEOUT).output()?;
    if built.succeeded() && architecture.runs(&built.stdout) {
        return Ok(built.stdout);
    }
    let account = match built.succeeded() {
        true => format!("{image} made no program for {}", architecture.name),
        false => secret::redact(&text::tail(&built.stderr, 3000), &secret::of_host()),
    };
    Err(error::outside(
        format!("cannot build the binary that runs inside the container:\n{account}"),
        "Check the network, name another image with Rust and a C compiler in ASDLC_RUST_IMAGE, \
         or install all the files of a release.",
    ))
}

fn source_files(folder: &Utf8Path) -> Result<Vec<HomeFile>> {
    let file = |&(path, content): &(&str, &[u8])| {
        let content = if path == "Cargo.toml" { without_tests(content)? } else { content.into() };
        Ok(HomeFile::new(folder.slash(path), content))
    };
    SOURCES.iter().map(file).collect()
}

/// Cargo refuses a manifest that names files which are not there.
fn without_tests(manifest: &[u8]) -> Result<Vec<u8>> {
    let mut manifest: DocumentMut = text::decode(manifest).parse()?;
    manifest.remove("test");
    manifest["target"]["cfg(unix)"]["dev-dependencies"] = toml_edit::Item::None;
    for key in ["members", "default-members"] {
        manifest["workspace"][key] = toml_edit::Item::None;
    }
    Ok(manifest.to_string().into())
}

fn store(binary: &[u8], path: &Utf8Path) -> Result<()> {
    let folder = path.parent().expect("a guest is in a folder");
    fs::create_dir_all(folder)?;
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.write_all(binary)?;
    staged.as_file().sync_all()?;
    Ok(staged.persist(path).map(drop)?)
}

impl Architecture {
    fn of(platform: &str) -> Result<Architecture> {
        match platform {
            "linux/amd64" => Ok(Architecture { name: "x86_64", elf_machine: 62 }),
            "linux/arm64" => Ok(Architecture { name: "aarch64", elf_machine: 183 }),
            _ => Err(error::usage(
                format!("the Docker engine runs {platform}, not linux/amd64 or linux/arm64"),
                "Switch it to Linux containers, or choose another with `docker context use`.",
            )),
        }
    }

    fn runs(&self, binary: &[u8]) -> bool {
        binary.starts_with(b"\x7fELF") && binary.get(18..20) == Some(&[self.elf_machine, 0])
    }
}

#[cfg(test)]
mod tests {
    use xshell::{Shell, cmd};

    use super::*;

    #[test]
    fn the_carried_source_is_a_package_that_cargo_accepts() {
        let sh = Shell::new().unwrap();
        let dir = sh.create_temp_dir().unwrap();
        sh.change_dir(dir.path());
        for file in source_files("".as_ref()).unwrap() {
            sh.write_file(file.path, file.content).unwrap();
        }
        let cargo = env!("CARGO");
        let listing = cmd!(sh, "{cargo} metadata --offline --no-deps --format-version=1").read();
        let listing = listing.unwrap();
        assert!(listing.contains("main.rs") && !listing.contains("xtask"), "{listing}");
    }
}
