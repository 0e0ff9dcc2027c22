//! What pytest gets from the way that CI starts it.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::runner_options;
use crate::ecosystems::interface::{
    CiCommand, ProjectFiles, RunnerOptions, UNKNOWN, operands, shell_word,
};

/// The options that say how tests are loaded. The first command that has one decides.
const LOADING: [&str; 4] = ["--ds", "--dc", "--import-mode", "--doctest-glob"];
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-m", "-k", "-p", "-c", "-o", "-W", "-n", "--cov", "--cov-report", "--cov-config", "--ignore",
    "--deselect", "--ds", "--dc", "--rootdir", "--junitxml", "--doctest-glob",
];

pub fn is_pytest(command: &CiCommand) -> bool {
    ["pytest", "py.test"].contains(&command.program()) && !command.has_flag("--version")
}

/// CI's choice of paths is not taken over, since it may split the suite between its jobs.
pub fn options(project: &ProjectFiles) -> RunnerOptions {
    let commands: Vec<&CiCommand> = project.ci.commands.iter().filter(|it| is_pytest(it)).collect();
    let mut arguments = Vec::new();
    for name in LOADING {
        let value = commands.iter().flat_map(|it| it.values_of(&[name])).next();
        arguments.extend(value.map(|value| format!("{name}={value}")));
    }
    // What every job leaves out, such as tests that need the network, is no part of the suite.
    let markers: BTreeSet<Vec<&str>> = commands.iter().map(|it| it.values_of(&["-m"])).collect();
    if let [only] = &Vec::from_iter(markers)[..]
        && let [marker] = only[..]
        && marker.starts_with("not ")
    {
        arguments.push(format!("-m={marker}"));
    }
    arguments.extend(for_unusual_files(project, &commands));
    arguments.extend(for_doctests(project, &commands));
    arguments.retain(|argument| !argument.contains(UNKNOWN));
    runner_options::of("python3 -m pytest", arguments, commands.first().copied())
}

/// The option that adds the files which CI names, and which pytest would not find by their names.
fn for_unusual_files(project: &ProjectFiles, commands: &[&CiCommand]) -> Option<String> {
    let has_own_patterns = project.texts.values().any(|text| text.contains("python_files"));
    let named = commands.iter().flat_map(|command| operands(command.arguments(), WITH_VALUE));
    let is_unusual =
        |path: &&str| path.ends_with(".py") && project.has(path) && !is_collected(path.as_ref());
    let files = BTreeSet::from_iter(named.filter(is_unusual).map(shell_word));
    let files = Vec::from_iter(files).join(" ");
    (!files.is_empty() && !has_own_patterns)
        .then(|| format!("--override-ini=python_files=test_*.py *_test.py {files}"))
}

/// Whether pytest looks for tests in a file of this name.
pub fn is_collected(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    stem.starts_with("test_") || stem.ends_with("_test")
}

/// The arguments that add the doctests which CI runs, with pytest or with `python -m doctest`.
fn for_doctests(project: &ProjectFiles, commands: &[&CiCommand]) -> Vec<String> {
    let in_modules = commands.iter().copied().filter(|it| it.has_flag("--doctest-modules"));
    let on_their_own = project.ci.commands.iter().filter(|it| it.program() == "doctest");
    let commands: Vec<&CiCommand> = in_modules.chain(on_their_own).collect();
    if commands.is_empty() {
        return Vec::new();
    }
    let exists = |path: &&str| project.files.iter().any(|file| file.path.starts_with(path));
    let written = commands.iter().flat_map(|it| operands(it.arguments(), WITH_VALUE));
    let mut paths: BTreeSet<&str> =
        written.map(|it| it.trim_end_matches('/')).filter(exists).collect();

    let mut arguments = Vec::new();
    let (documents, modules): (Vec<&str>, Vec<&str>) =
        paths.iter().partition(|path| project.has(path) && !path.ends_with(".py"));
    if !modules.is_empty() || documents.is_empty() {
        arguments.push("--doctest-modules".to_owned());
    }
    arguments.extend(documents.iter().map(|path| format!("--doctest-glob={path}")));
    // With any path, pytest no longer looks for the other tests by itself.
    if !paths.is_empty() {
        let tests = project.written_in(&["py"]).filter(|file| file.is_test);
        paths.extend(tests.filter_map(|file| file.path.iter().next()));
    }
    arguments.extend(paths.iter().map(|path| format!("./{path}")));
    arguments
}
