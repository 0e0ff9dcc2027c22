//! nox: the calls of its sessions whose arguments are written out.

use std::sync::LazyLock;

use regex::Regex;

use crate::ecosystems::interface::{CiCommand, SetupFiles, UNKNOWN};

static CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bsession\.(install|run)\(((?:[^()]|\([^()]*\))*)\)").unwrap());
/// One argument of a call: a plain string, or anything else.
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""([^"]*)"|'([^']*)'|([^,\s](?:\([^)]*\)|\{[^}]*\}|[^,])*)"#).unwrap()
});

/// The commands of the sessions that `nox` names, or else of all.
pub fn commands(nox: &CiCommand, files: &dyn SetupFiles) -> Vec<CiCommand> {
    let mut wanted = nox.values_of(&["-s", "--session", "--sessions", "-e"]);
    wanted.retain(|name| !name.contains(UNKNOWN));
    let mut commands = Vec::new();
    for session in files.text_in(&nox.folder, "noxfile.py").split("\ndef ").skip(1) {
        let name = session.split('(').next().unwrap_or_default();
        // A session's name gets its Python's version behind it.
        if !wanted.is_empty() && !wanted.iter().any(|it| it.split('-').next() == Some(name)) {
            continue;
        }
        let mut packages = Vec::new();
        for (_, [method, arguments]) in CALL.captures_iter(session).map(|call| call.extract()) {
            match method {
                "install" => packages.extend(words(arguments)),
                _ => commands.push(CiCommand {
                    packages: packages.clone(),
                    ..nox.with_words(words(arguments))
                }),
            }
        }
    }
    commands
}

fn words(arguments: &str) -> Vec<String> {
    let word = |argument: regex::Captures| match argument.get(1).or(argument.get(2)) {
        Some(string) => Some(string.as_str().to_owned()),
        None if argument[3].contains('=') || argument[3].trim() == "*session.posargs" => None,
        None => Some(UNKNOWN.to_string()),
    };
    ARGUMENT.captures_iter(arguments).filter_map(word).collect()
}
