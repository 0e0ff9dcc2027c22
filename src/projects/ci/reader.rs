//! Follows the steps of CI down to the programs that they start.

use std::cell::RefCell;
use std::collections::HashMap;

use camino::Utf8Path;

use super::{compose, github, make, other_services, pre_commit};
use crate::ecosystems::{self, Ci, CiCommand, JobId, SetupFiles, UNKNOWN, path_from, with_started};

/// The folders in which projects keep the scripts that CI runs.
const SCRIPT_FOLDERS: [&str; 7] = ["scripts", "script", "bin", "tools", "ci", ".ci", ".github"];
/// The words in the names of the scripts that test or check.
const SCRIPT_WORDS: [&str; 8] = ["test", "lint", "check", "format", "fmt", "style", "typ", "ci"];

/// Whether [`read`] needs the text of this file.
pub fn is_read(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    github::is_read(path)
        || compose::is_read(path)
        || other_services::FILES.contains(&path.as_str())
        || path == pre_commit::CONFIG
        || make::FILES.contains(&name) && path.iter().count() <= 3
        || is_script(path)
        || is_package_list(path)
}

fn is_package_list(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.ends_with(".txt")
        && (name.contains("apt") || name.contains("packages"))
        && path.iter().count() <= 3
}

fn is_script(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_in_place = match path.extension() {
        Some("sh") => path.iter().count() <= 3,
        Some(_) => false,
        None => path.parent().is_some_and(|it| SCRIPT_FOLDERS.contains(&it.as_str())),
    };
    is_in_place && SCRIPT_WORDS.iter().any(|word| name.contains(word))
}

pub fn read(files: &dyn SetupFiles) -> Ci {
    let mut steps = github::steps(files);
    other_services::add_steps(files, &mut steps);
    // A hosted service runs the hooks of many repositories, and leaves no trace in their files.
    let elsewhere = CiCommand { job: JobId::ELSEWHERE, ..CiCommand::default() };
    if steps.commands.is_empty() {
        steps.commands.push(elsewhere.with_words(["make", "test"]));
    }
    steps.commands.extend(pre_commit::hooks(&elsewhere, files));

    let launches = RefCell::new(HashMap::new());
    let started = |command: &CiCommand| {
        // The entries of a matrix mostly run the same commands.
        let key = CiCommand { job: JobId::default(), ..command.clone() };
        let mut launches = launches.borrow_mut();
        let known = launches.entry(key).or_insert_with(|| started_by(command, files));
        let of_job = |inner: &CiCommand| CiCommand { job: command.job, ..inner.clone() };
        known.as_ref().map(|commands: &Vec<CiCommand>| commands.iter().map(of_job).collect())
    };
    let commands = with_started(steps.commands, &started);
    steps.services.extend(commands.iter().flat_map(|command| compose::services(command, files)));
    Ci { commands, ..steps }
}

fn started_by(command: &CiCommand, files: &dyn SetupFiles) -> Option<Vec<CiCommand>> {
    match command.program() {
        _ if command.hook_revision.is_some() => None,
        _ if !command.argument_files.is_empty() => Some(vec![with_argument_files(command, files)]),
        "make" | "just" => Some(make::commands(command, files)),
        // The hooks are read in any case.
        "pre-commit" | "pre_commit" | "prek" => Some(Vec::new()),
        "sh" | "bash" => match command.arguments() {
            [flag, script, ..] if flag.starts_with('-') && flag.ends_with('c') => {
                Some(command.script(script))
            }
            arguments => {
                in_script(command, arguments.iter().find(|it| !it.starts_with('-'))?, files)
            }
        },
        _ => in_script(command, command.words.first()?, files).or_else(|| {
            ecosystems::ALL.iter().find_map(|it| (it.ci_tools().started_by)(command, files))
        }),
    }
}

fn with_argument_files(command: &CiCommand, files: &dyn SetupFiles) -> CiCommand {
    let mut whole = CiCommand { argument_files: Vec::new(), ..command.clone() };
    for path in &command.argument_files {
        let text = files.text_in(&command.folder, path);
        let text = if text.is_empty() { UNKNOWN.to_string() } else { text };
        whole.words.extend(text.split_whitespace().map(String::from));
    }
    whole
}

/// The commands of the shell script at `path`, if that is one of the repository's.
fn in_script(command: &CiCommand, path: &str, files: &dyn SetupFiles) -> Option<Vec<CiCommand>> {
    path_from(&command.folder, path).filter(|it| is_script(it))?;
    let text = files.text_in(&command.folder, path);
    let is_for_shell = path.ends_with(".sh") || text.lines().next()?.contains("sh");
    let arguments = command.words.iter().skip_while(|word| *word != path).skip(1);
    let parameters = Vec::from_iter((1..).map(|number: u32| number.to_string()).zip(arguments));
    let mut start = command.clone();
    start.variables.extend(parameters.iter().map(|(name, word)| (name.clone(), (*word).clone())));
    let mut commands = is_for_shell.then(|| start.script(&text))?;
    // A script's parameters are not in the environment of what it starts.
    for started in &mut commands {
        started.variables.retain(|name, _| parameters.iter().all(|(number, _)| number != name));
    }
    Some(commands)
}
