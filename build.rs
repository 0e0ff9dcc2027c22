//! Embeds the guest, so that asdlc is one file. `src/sandbox/docker/` uses both forms of it:
//!
//! - its source, from which any host can build it;
//! - in a release, its programs: each `asdlc-guest-ARCHITECTURE` of the folder that the variable
//!   `ASDLC_RELEASED_GUESTS` names.

use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

const GUESTS_VARIABLE: &str = "ASDLC_RELEASED_GUESTS";
const FNV_OFFSET: u128 = 0x6c62272e07bb014262b821756295c58d;
const FNV_PRIME: u128 = 0x1000000000000000000013b;

/// A file to embed, and the name that it gets.
struct Entry {
    name: String,
    file: PathBuf,
}

fn main() -> io::Result<()> {
    if env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|it| it == "msvc") {
        // Syntax trees are walked by recursion, so the main thread gets the stack that it has on Unix.
        println!("cargo::rustc-link-arg-bins=/STACK:{}", 8 << 20);
    }
    let source = guest_source()?;
    println!("cargo::rustc-env=GUEST_SOURCE_DIGEST={:032x}", digest(&source)?);
    write_table("guest_source.rs", &source)?;
    write_table("guests.rs", &released_guests()?)
}

/// The guest as a package of its own, with the workspace's lock file.
fn guest_source() -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (name, place) in
        [("Cargo.lock", "Cargo.lock"), ("Cargo.toml", "guest/Cargo.toml"), ("src", "guest/src")]
    {
        println!("cargo::rerun-if-changed={place}");
        collect(name, place.as_ref(), &mut entries)?;
    }
    entries.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(entries)
}

/// Adds the file at `place`, or all that a folder there holds but hidden files.
fn collect(name: &str, place: &Path, entries: &mut Vec<Entry>) -> io::Result<()> {
    if place.is_file() {
        entries.push(Entry { name: name.to_owned(), file: place.to_owned() });
        return Ok(());
    }
    for inner in fs::read_dir(place)? {
        let inner = inner?.file_name().to_string_lossy().into_owned();
        if !inner.starts_with('.') {
            collect(&format!("{name}/{inner}"), &place.join(&inner), entries)?;
        }
    }
    Ok(())
}

/// The guests' programs, by architecture. A build from source has none.
fn released_guests() -> io::Result<Vec<Entry>> {
    println!("cargo::rerun-if-env-changed={GUESTS_VARIABLE}");
    let Some(folder) = env::var_os(GUESTS_VARIABLE) else { return Ok(Vec::new()) };
    println!("cargo::rerun-if-changed={}", folder.display());
    let mut entries = Vec::new();
    for architecture in ["aarch64", "x86_64"] {
        let file = Path::new(&folder).join(format!("asdlc-guest-{architecture}"));
        if file.is_file() {
            entries.push(Entry { name: architecture.to_owned(), file });
        }
    }
    if entries.is_empty() {
        let folder = folder.display();
        return Err(io::Error::other(format!("{GUESTS_VARIABLE}: {folder} holds no guest")));
    }
    Ok(entries)
}

fn digest(entries: &[Entry]) -> io::Result<u128> {
    let mut digest = FNV_OFFSET;
    for entry in entries {
        for byte in entry.name.bytes().chain(fs::read(&entry.file)?) {
            digest = (digest ^ u128::from(byte)).wrapping_mul(FNV_PRIME);
        }
    }
    Ok(digest)
}

/// Writes a Rust expression of the type `&[(&str, &[u8])]`.
fn write_table(table: &str, entries: &[Entry]) -> io::Result<()> {
    let mut rows = String::new();
    for Entry { name, file } in entries {
        rows += &format!("({name:?}, include_bytes!({:?})),\n", path::absolute(file)?);
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join(table), format!("&[\n{rows}]\n"))
}
