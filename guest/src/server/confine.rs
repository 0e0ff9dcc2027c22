//! Limits for code that is known to be wrong, and runs outside a container: a mutant.
//!
//! Such code gets an empty home folder. Where the system can enforce it, it writes only in the sandbox.

use std::env;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};

use super::files;
use crate::languages::{Confinement, ExtendedVariable, ToolHome};
use crate::layout::Layout;

/// Variables that would lead any program back into the user's own home.
const XDG_FOLDERS: [&str; 5] =
    ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"];

/// Starts a [`command`] under the limits.
pub fn spawn(command: &mut Command, layout: &Layout, rules: &Confinement) -> io::Result<Child> {
    let home = layout.confined_home();
    let temporary = layout.confined_temporary();
    files::remove(temporary.as_ref())?;
    fs::create_dir_all(&temporary)?;
    fs::create_dir_all(&home)?;

    for name in XDG_FOLDERS.into_iter().chain(rules.removed_variables.iter().map(String::as_str)) {
        command.env_remove(name);
    }
    for tool in &rules.tool_homes {
        if let Some(place) = place_of(tool)
            && variable(command, &tool.variable).is_empty()
        {
            command.env(&tool.variable, place);
        }
    }
    command.env("HOME", &home).env("TMPDIR", &temporary);
    for ExtendedVariable { name, prefix, suffix } in &rules.extended_variables {
        let value = variable(command, name);
        command.env(name, format!("{prefix}{value}{suffix}"));
    }
    spawn_restricted(command, &writable(layout, rules))
}

/// The value that the program would get.
fn variable(command: &Command, name: &str) -> String {
    let given = command.get_envs().find(|(key, _)| *key == name).and_then(|(_, value)| value);
    let value = given.map(ToOwned::to_owned).or_else(|| env::var_os(name));
    value.unwrap_or_default().to_string_lossy().into_owned()
}

/// Where the user has a tool, if anywhere.
fn place_of(tool: &ToolHome) -> Option<PathBuf> {
    let in_home = || Some(env::home_dir()?.join(&tool.default)).filter(|path| path.exists());
    env::var_os(&tool.variable).map(PathBuf::from).or_else(in_home)
}

/// The folders that may be written.
fn writable(layout: &Layout, rules: &Confinement) -> Vec<PathBuf> {
    let of_tools = rules.tool_homes.iter().filter(|tool| tool.is_writable).filter_map(place_of);
    of_tools.chain([layout.root.clone().into(), "/dev".into()]).collect()
}

/// A command for [`spawn`]. On macOS, the limits come from a program that wraps it.
#[cfg(target_os = "macos")]
pub fn command(program: &str, layout: &Layout, rules: &Confinement) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = "(version 1) (allow default) (deny file-write*)".to_owned();
    for (index, folder) in writable(layout, rules).iter().enumerate() {
        command.arg("-D").arg(format!("FOLDER{index}={}", folder.display()));
        profile += &format!(" (allow file-write* (subpath (param \"FOLDER{index}\")))");
    }
    command.args(["-p", &profile, program]);
    command
}

/// A command for [`spawn`].
#[cfg(not(target_os = "macos"))]
pub fn command(program: &str, _: &Layout, _: &Confinement) -> Command {
    Command::new(program)
}

#[cfg(not(target_os = "linux"))]
fn spawn_restricted(command: &mut Command, _writable: &[PathBuf]) -> io::Result<Child> {
    command.spawn()
}

/// Starts the program from a thread of its own, since Landlock binds the calling thread and its
/// children. A kernel that lacks a restriction goes without it.
#[cfg(target_os = "linux")]
fn spawn_restricted(command: &mut Command, writable: &[PathBuf]) -> io::Result<Child> {
    use landlock::{
        ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
        path_beneath_rules,
    };

    let restrict = || -> Result<(), RulesetError> {
        let writes = AccessFs::from_write(ABI::V3);
        let ruleset = Ruleset::default().handle_access(writes)?.scope(Scope::Signal)?.create()?;
        ruleset.add_rules(path_beneath_rules(writable, writes))?.restrict_self().map(drop)
    };
    std::thread::scope(|scope| {
        let starter = scope.spawn(|| {
            restrict().map_err(io::Error::other)?;
            command.spawn()
        });
        starter.join().expect("starting a program does not panic")
    })
}
