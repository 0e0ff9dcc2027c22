//! The features with which CI runs the tests.

use super::ci_tools::TOOLCHAIN_VARIABLE;
use super::toolchain::{channel_of, is_preview, runs_tests};
use crate::ecosystems::interface::{
    Ci, CiCommand, ProjectFiles, RunnerOptions, UNKNOWN, shell_word,
};

const ALL: &str = "--all-features";

/// The widest choice that one command makes on a stable toolchain. Two commands' features may
/// exclude each other, so they are not joined.
pub fn options(project: &ProjectFiles) -> RunnerOptions {
    let commands =
        project.ci.commands.iter().filter(|it| runs_tests(it) && is_usual(it, &project.ci));
    let argument = if commands.clone().any(|command| command.has_flag(ALL)) {
        Some(ALL.to_owned())
    } else {
        let widest = commands.map(features_of).filter(|it| !it.is_empty()).max_by_key(Vec::len);
        widest.map(|features| format!("--features={}", features.join(",")))
    };
    RunnerOptions {
        by_hand: argument.as_ref().map(|it| format!("cargo test --workspace {}", shell_word(it))),
        arguments: Vec::from_iter(argument),
        ..RunnerOptions::default()
    }
}

/// Whether the command's features can be had together with the default ones, on a stable Rust.
fn is_usual(command: &CiCommand, ci: &Ci) -> bool {
    let own_job = ci.actions.iter().filter(|action| action.job == command.job);
    let of_command = command.variables.get(TOOLCHAIN_VARIABLE).map(String::as_str);
    let channel = of_command.or(own_job.filter_map(channel_of).next_back());
    let is_of_one_package = !command.values_of(&["-p", "--package", "--manifest-path"]).is_empty();
    !channel.is_some_and(is_preview)
        && !command.may_fail
        && !command.has_flag("--no-default-features")
        && !is_of_one_package
}

fn features_of(command: &CiCommand) -> Vec<&str> {
    let lists = command.values_of(&["--features", "-F"]).into_iter();
    let features = lists.flat_map(|list| list.split([',', ' '])).filter(|it| !it.is_empty());
    features.filter(|it| !it.contains(UNKNOWN) && !it.starts_with('-')).collect()
}
