//! Limits for code that is known to be wrong, and runs outside a container: a mutant.
//!
//! It gets an empty home folder. Where the system can enforce it, it writes only in the sandbox.

use std::env;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

use super::files;
use crate::sandbox::layout::Layout;
use crate::support::paths::Portable;

/// Where toolchains keep themselves: the variable that says so, and the place in the user's home.
const TOOLCHAINS: [(&str, &str); 16] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("GOPATH", "go"),
    ("GOENV", ".config/go/env"),
    ("GOCACHE", if cfg!(target_os = "macos") { "Library/Caches/go-build" } else { GO_CACHE }),
    ("PYTHONUSERBASE", ".local"),
    ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
    ("NPM_CONFIG_USERCONFIG", ".npmrc"),
    ("PYENV_ROOT", ".pyenv"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("MISE_CONFIG_DIR", ".config/mise"),
    ("VOLTA_HOME", ".volta"),
    ("MAVEN_USER_HOME", ".m2"),
    ("GRADLE_RO_DEP_CACHE", ".gradle/caches"),
    ("GIT_CONFIG_GLOBAL", ".gitconfig"),
];
const GO_CACHE: &str = ".cache/go-build";
/// Each would lead back into the user's own home.
const HOME_FOLDERS: [&str; 6] = [
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "GRADLE_USER_HOME",
];

/// Starts a [`command`] under the limits.
pub fn spawn(command: &mut Command, layout: &Layout) -> io::Result<Child> {
    let home = layout.root.slash("mutant/home");
    let temporary = layout.root.slash("mutant/tmp");
    files::remove(temporary.as_ref())?;
    fs::create_dir_all(&temporary)?;
    fs::create_dir_all(&home)?;

    for name in HOME_FOLDERS {
        command.env_remove(name);
    }
    for (name, place) in toolchains() {
        if variable(command, name).is_empty() {
            command.env(name, place);
        }
    }
    command.env("HOME", &home).env("TMPDIR", &temporary);
    // The JVM reads neither variable. Maven itself keeps the user's settings and repository.
    let java_options = variable(command, "JAVA_TOOL_OPTIONS");
    let java_options = format!("{java_options} -Duser.home={home} -Djava.io.tmpdir={temporary}");
    command.env("JAVA_TOOL_OPTIONS", java_options);
    if let Some(own_home) = env::home_dir() {
        let maven_options = variable(command, "MAVEN_OPTS");
        command.env("MAVEN_OPTS", format!("-Duser.home={} {maven_options}", own_home.display()));
    }
    spawn_restricted(command, layout)
}

/// The value that the program would get.
fn variable(command: &Command, name: &str) -> String {
    let given = command.get_envs().find(|(key, _)| *key == name).and_then(|(_, value)| value);
    let value = given.map(ToOwned::to_owned).or_else(|| env::var_os(name));
    value.unwrap_or_default().to_string_lossy().into_owned()
}

fn toolchains() -> Vec<(&'static str, PathBuf)> {
    let find = |(name, usual): (&'static str, &str)| {
        let in_home = || Some(env::home_dir()?.join(usual)).filter(|path| path.exists());
        Some((name, env::var_os(name).map(PathBuf::from).or_else(in_home)?))
    };
    TOOLCHAINS.into_iter().filter_map(find).collect()
}

/// The folders that may be written. Go refuses to work without its build cache, which holds
/// nothing that it cannot rebuild.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn writable(layout: &Layout) -> Vec<PathBuf> {
    let go_cache = toolchains().into_iter().filter(|(name, _)| *name == "GOCACHE");
    go_cache.map(|(_, path)| path).chain([layout.root.clone().into(), "/dev".into()]).collect()
}

#[cfg(target_os = "macos")]
pub fn command(program: &str, layout: &Layout) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = "(version 1) (allow default) (deny file-write*)".to_owned();
    for (index, folder) in writable(layout).iter().enumerate() {
        command.arg("-D").arg(format!("FOLDER{index}={}", folder.display()));
        profile += &format!(" (allow file-write* (subpath (param \"FOLDER{index}\")))");
    }
    command.args(["-p", &profile, program]);
    command
}

#[cfg(not(target_os = "macos"))]
pub fn command(program: &str, _: &Layout) -> Command {
    Command::new(program)
}

#[cfg(not(target_os = "linux"))]
fn spawn_restricted(command: &mut Command, _: &Layout) -> io::Result<Child> {
    command.spawn()
}

/// Landlock binds the calling thread and its children, so a thread of its own starts the program.
/// A kernel that lacks a restriction goes without it.
#[cfg(target_os = "linux")]
fn spawn_restricted(command: &mut Command, layout: &Layout) -> io::Result<Child> {
    use landlock::{
        ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
        path_beneath_rules,
    };

    let restrict = || -> Result<(), RulesetError> {
        let writes = AccessFs::from_write(ABI::V3);
        let ruleset = Ruleset::default().handle_access(writes)?.scope(Scope::Signal)?.create()?;
        ruleset.add_rules(path_beneath_rules(writable(layout), writes))?.restrict_self().map(drop)
    };
    std::thread::scope(|scope| {
        let starter = scope.spawn(|| {
            restrict().map_err(io::Error::other)?;
            command.spawn()
        });
        starter.join().expect("starting a program does not panic")
    })
}
