//! What can steer pytest.

use super::pytest;
use crate::ecosystems::interface::{FileEdit, HookFunctions, Hooks};

pub static HOOKS: Hooks = Hooks {
    steers_tests,
    launchers: &["noxfile.py", "tox.ini"],
    functions: Some(HookFunctions {
        marker: "pytest_",
        steers_tests: |name| name.starts_with("pytest_") && !HARMLESS_HOOKS.contains(&name),
    }),
    restore: |_, _| None,
    command_variables: &[pytest::NO_BYTECODE],
};

const SETTINGS: [&str; 7] = [
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pytest.py",
    "sitecustomize.py",
    "usercustomize.py",
];
/// The files in which pytest has a section among those of other tools.
const SHARED_SETTINGS: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];
const HARMLESS_HOOKS: [&str; 6] = [
    "pytest_addoption",
    "pytest_generate_tests",
    "pytest_report_header",
    "pytest_terminal_summary",
    "pytest_assertrepr_compare",
    "pytest_make_parametrize_id",
];

fn steers_tests(edit: &FileEdit) -> bool {
    let replaces_pytest = edit.path.starts_with("pytest") || edit.path.starts_with("_pytest");
    replaces_pytest
        || SETTINGS.contains(&edit.name())
        || SHARED_SETTINGS.contains(&edit.name()) && edit.changes(pytest_sections)
}

fn pytest_sections(text: &str) -> Vec<String> {
    let mut is_inside = false;
    let mut lines = Vec::new();
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        if line.starts_with('[') {
            is_inside = line.contains("pytest");
        }
        if is_inside || line.contains("addopts") {
            lines.push(line.to_owned());
        }
    }
    lines
}
