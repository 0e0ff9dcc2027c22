//! The build tags with which CI runs the tests.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use super::ci_tools::runs_tests;
use crate::ecosystems::interface::{ProjectFiles, RunnerOptions, Search, TestSample, shell_word};

/// Finds the tests that are built only under some condition.
pub fn sample_tests(paths: &[Utf8PathBuf]) -> TestSample {
    let has_tests = paths.iter().any(|path| path.as_str().ends_with("_test.go"));
    let search = Search { pattern: "^//go:build ", pathspecs: &["*_test.go"] };
    TestSample { files: Vec::new(), search: has_tests.then_some(search) }
}

/// The tags of CI that bring tests in and take none out. The others choose between variants.
pub fn options(project: &ProjectFiles) -> RunnerOptions {
    let tests = project.texts.iter().filter(|(path, _)| path.as_str().ends_with("_test.go"));
    let conditions =
        tests.flat_map(|(_, text)| text.lines().find_map(|it| it.strip_prefix("//go:build ")));
    let terms: BTreeSet<&str> =
        conditions.flat_map(|it| it.split([' ', '&', '|', '(', ')', '\r'])).collect();
    let only_adds = |tag: &&str| terms.contains(tag) && !terms.contains(format!("!{tag}").as_str());

    let commands = project.ci.commands.iter().filter(|it| runs_tests(it));
    let lists = commands.flat_map(|command| command.values_of(&["-tags", "--tags"]));
    let tags = lists.flat_map(|list| list.split([',', ' '])).filter(|tag| !tag.is_empty());
    let tags = Vec::from_iter(tags.filter(only_adds).collect::<BTreeSet<_>>());
    let argument = (!tags.is_empty()).then(|| format!("-tags={}", tags.join(",")));
    RunnerOptions {
        by_hand: argument.as_ref().map(|it| format!("go test {} ./...", shell_word(it))),
        arguments: Vec::from_iter(argument),
        ..RunnerOptions::default()
    }
}
