//! Tables of named scripts, as Hatch, PDM and Poe the Poet have them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::ecosystems::interface::{CiCommand, json_strings};

/// How deep scripts may call one another.
const MAX_DEPTH: usize = 3;
const MAX_COMMANDS: usize = 100;

/// The commands that `command` stands for, where its program may be the name of a `script`.
pub fn resolve<'a>(
    command: &CiCommand,
    script: &dyn Fn(&str) -> Option<&'a Value>,
) -> Vec<CiCommand> {
    let mut resolved = Vec::new();
    let mut pending = vec![(command.clone(), Vec::new())];
    while let Some((command, mut callers)) = pending.pop() {
        let name = command.program().to_owned();
        // A script may have the name of the program that it starts.
        let may_be_script = !callers.contains(&name) && callers.len() < MAX_DEPTH;
        match script(&name).filter(|_| may_be_script) {
            Some(definition) => {
                callers.push(name);
                let inner = command.script(&text_of(definition)).into_iter().rev();
                pending.extend(inner.map(|inner| (inner, callers.clone())));
            }
            None if resolved.len() == MAX_COMMANDS => break,
            None => resolved.push(command),
        }
    }
    resolved
}

/// A script as shell text, with the defaults for its arguments.
fn text_of(definition: &Value) -> String {
    static ARGUMENTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{args(?::([^}]*))?\}").unwrap());
    let lines = |value: &Value| match value.as_str() {
        Some(text) => text.to_owned(),
        None => Vec::from_iter(json_strings(value)).join("\n"),
    };
    let command = lines(&definition["cmd"]).replace('\n', " ");
    let others =
        [definition, &definition["shell"], &definition["composite"], &definition["sequence"]];
    let text = command + &others.map(lines).concat();
    ARGUMENTS.replace_all(&text, "$1").into_owned()
}
