//! What all of Python's runners take from a command of CI.

use crate::ecosystems::interface::{CiCommand, RunnerOptions, UNKNOWN, shell_word};

/// The variables that decide what Python imports.
const VARIABLES: [&str; 2] = ["DJANGO_SETTINGS_MODULE", "PYTHONPATH"];

/// The options of a runner that people start as `program` with these `arguments`.
pub fn of(program: &str, arguments: Vec<String>, in_ci: Option<&CiCommand>) -> RunnerOptions {
    let mut variables = Vec::from_iter(in_ci.into_iter().flat_map(|it| it.variables.clone()));
    variables
        .retain(|(name, value)| VARIABLES.contains(&name.as_str()) && !value.contains(UNKNOWN));

    let assignments = variables.iter().map(|(name, value)| format!("{name}={}", shell_word(value)));
    let words = arguments.iter().map(|word| shell_word(word));
    let by_hand: Vec<String> = assignments.chain([program.to_owned()]).chain(words).collect();
    RunnerOptions {
        by_hand: (by_hand.len() > 1).then(|| by_hand.join(" ")),
        arguments,
        variables,
        prelude: String::new(),
    }
}
