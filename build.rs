//! Embeds what the binary is built from, so that a host can build a guest of exactly its own
//! version, or recognise one. `src/sandbox/guest_binary.rs` uses both.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const ROOTS: [&str; 4] = ["Cargo.toml", "Cargo.lock", "build.rs", "src"];
const FNV_OFFSET: u128 = 0x6c62272e07bb014262b821756295c58d;
const FNV_PRIME: u128 = 0x1000000000000000000013b;

fn main() -> io::Result<()> {
    if env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|it| it == "msvc") {
        // Syntax trees are walked by recursion, so the main thread gets the stack that it has on Unix.
        println!("cargo::rustc-link-arg-bins=/STACK:{}", 8 << 20);
    }
    let mut files = Vec::new();
    for root in ROOTS {
        println!("cargo::rerun-if-changed={root}");
        collect(root, &mut files)?;
    }
    files.sort();
    let (mut entries, mut digest) = (String::new(), FNV_OFFSET);
    for path in files {
        let source = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})"#);
        entries += &format!("({path:?}, include_bytes!({source})),\n");
        for byte in path.bytes().chain(fs::read(&path)?) {
            digest = (digest ^ u128::from(byte)).wrapping_mul(FNV_PRIME);
        }
    }
    println!("cargo::rustc-env=SOURCES_DIGEST={digest:032x}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("sources.rs"), format!("&[\n{entries}]\n"))
}

fn collect(path: &str, files: &mut Vec<String>) -> io::Result<()> {
    if Path::new(path).is_file() {
        files.push(path.to_owned());
        return Ok(());
    }
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && name != "tests" && name != "tests.rs" {
            collect(&format!("{path}/{name}"), files)?;
        }
    }
    Ok(())
}
