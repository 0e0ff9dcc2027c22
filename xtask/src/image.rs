//! The container images of the tests, made from Debian trees so that they need no registry.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use xshell::{Shell, cmd};

use crate::{fixtures::sha256_hex, tools};

const TREE_OPTIONS: &[&str] = &[
    "--variant=essential",
    "--include=apt,git,python3,python3-pip,python3-pytest,python3-venv,gcc,libc6-dev",
    "--dpkgopt=force-unsafe-io",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    "--dpkgopt=path-exclude=/usr/share/man/*",
];
/// Everything of a toolchain but `share`, which holds its documentation.
const TOOLCHAIN_FOLDERS: &[&str] = &["bin", "lib"];
const SETTINGS: &str = "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const JAVA_USERS: &str = "root:x:0:0::/root:/bin/sh\npostgres:x:999:999::/tmp:/bin/sh\n";
const JAVA_SETTINGS: [&str; 3] = [
    "ENV PATH=/usr/lib/jvm/default-java/bin:/usr/local/bin:/usr/bin:/bin",
    "USER postgres",
    "CMD cd /usr/lib/postgresql/*/bin && ./initdb --auth=trust --no-sync /tmp/data \
     && exec ./postgres -D /tmp/data -k /tmp -F",
];

/// The tag of the test image, which must have been built.
pub fn tag() -> Result<String> {
    built(recipe_tag(&Shell::new()?)?)
}

fn built(tag: String) -> Result<String> {
    ensure!(exists(&tag), "Docker has no image {tag}: start Docker and run cargo xtask ci");
    Ok(tag)
}

/// Builds the test image unless Docker has it, and gives its tag.
pub fn build() -> Result<String> {
    let sh = Shell::new()?;
    let tag = recipe_tag(&sh)?;
    if exists(&tag) {
        return Ok(tag);
    }
    check_docker()?;
    let toolchain = Utf8PathBuf::from(cmd!(sh, "rustc --print sysroot").read()?);
    ensure!(
        toolchain.join("lib/rustlib/multirust-config.toml").exists(),
        "the image takes a copy of {toolchain}, which holds more than Rust: install Rust with rustup"
    );
    let mmdebstrap = tools::fetch_mmdebstrap()?;
    let claude_folder = tools::fetch_claude()?.with_file_name("");

    eprintln!("Building the image {tag}; this takes a few minutes, once");
    let scratch = tempfile::tempdir_in(tools::cache()?)?;
    let tree = scratch.path().join("tree.tar");
    let suite = debian_suite()?;
    let sources = apt_sources();
    // mmdebstrap looks on PATH for the programs that come with it.
    let path = format!("{}:{}", mmdebstrap.with_file_name(""), sh.var("PATH")?);
    cmd!(sh, "{mmdebstrap} --quiet {TREE_OPTIONS...} {suite} {tree} {sources...}")
        .env("PATH", path)
        .quiet()
        .run()
        .context("mmdebstrap could not make a Debian tree; it needs root or user namespaces")?;
    // The folders' entries and not the folders, which the tree has: Docker refuses a path twice.
    let mut toolchain_entries = Vec::new();
    for folder in TOOLCHAIN_FOLDERS {
        for entry in toolchain.join(folder).read_dir_utf8()? {
            toolchain_entries.push(format!("{folder}/{}", entry?.file_name()));
        }
    }
    let append = || cmd!(sh, "tar --append --file {tree} --owner=0 --group=0 --mode=a+rX").quiet();
    append()
        .args(["--transform=s,^,./usr/local/,S", "-C", toolchain.as_str()])
        .args(toolchain_entries)
        .run()?;
    append()
        .args(["--transform=s,^,./usr/local/bin/,S", "-C", claude_folder.as_str(), "claude"])
        .run()?;
    cmd!(sh, "docker import --change {SETTINGS} {tree} {tag}").quiet().ignore_stdout().run()?;
    Ok(tag)
}

/// The tag of the image that holds Maven and PostgreSQL, which must have been built.
pub fn java_tag() -> Result<String> {
    built(java_recipe_tag()?)
}

/// Started with no command, the image is a PostgreSQL server that trusts the user `postgres`.
pub fn build_java() -> Result<String> {
    let tag = java_recipe_tag()?;
    if exists(&tag) {
        return Ok(tag);
    }
    check_docker()?;
    let sh = Shell::new()?;
    let tree = tools::fetch_java_tree()?;
    eprintln!("Building the image {tag}");
    let scratch = tempfile::tempdir_in(tools::cache()?)?;
    sh.change_dir(scratch.path());
    sh.write_file("etc/passwd", JAVA_USERS)?;
    let unused = ["doc", "locale", "man"].map(|name| format!("--exclude=./usr/share/{name}"));
    let settings = JAVA_SETTINGS.map(|it| format!("--change={it}"));
    cmd!(sh, "tar --create --file tree.tar --owner=0 --group=0 --mode=a+rX {unused...} ./etc/passwd -C {tree} .")
        .quiet()
        .run()?;
    cmd!(sh, "docker import {settings...} tree.tar {tag}").quiet().ignore_stdout().run()?;
    Ok(tag)
}

/// Fails unless a Docker engine answers.
pub fn check_docker() -> Result<()> {
    let sh = Shell::new()?;
    let answer = cmd!(sh, "docker version").quiet().ignore_stdout().ignore_stderr().run();
    answer.ok().context("Docker is not installed or its engine does not answer")
}

/// Whether Docker holds the image `tag`.
pub fn exists(tag: &str) -> bool {
    Shell::new().is_ok_and(|sh| {
        cmd!(sh, "docker image inspect {tag}").quiet().ignore_stdout().ignore_stderr().run().is_ok()
    })
}

fn recipe_tag(sh: &Shell) -> Result<String> {
    let recipe = [
        &debian_suite()?,
        &TREE_OPTIONS.join(" "),
        &cmd!(sh, "rustc --version").read()?,
        &TOOLCHAIN_FOLDERS.join(" "),
        tools::CLAUDE_SDK_VERSION,
        SETTINGS,
    ];
    Ok(tag_of("asdlc-test", &recipe))
}

fn java_recipe_tag() -> Result<String> {
    let recipe = [&debian_suite()?, tools::JAVA_PACKAGES, JAVA_USERS, &JAVA_SETTINGS.join(" ")];
    Ok(tag_of("asdlc-test-java", &recipe))
}

fn tag_of(name: &str, recipe: &[&str]) -> String {
    format!("{name}:{}", &sha256_hex(recipe.join("\n"))[..12])
}

/// The host's own release, so that its toolchain and its build of asdlc run in the image.
fn debian_suite() -> Result<String> {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let suite = release.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME="));
    Ok(suite
        .context("the test image can be built only on Debian or a system derived from it")?
        .to_owned())
}

fn apt_sources() -> Vec<PathBuf> {
    let parts = fs::read_dir("/etc/apt/sources.list.d").into_iter().flatten().flatten();
    let mut sources: Vec<PathBuf> = parts.map(|entry| entry.path()).collect();
    sources.push("/etc/apt/sources.list".into());
    sources.retain(|path| {
        path.is_file() && path.extension().is_some_and(|it| it == "list" || it == "sources")
    });
    sources.sort();
    sources
}
