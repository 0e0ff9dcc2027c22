//! What can steer any of Node's runners. A framework's own config files are in its `TestRunner`; one
//! that can be started through such a file, or set up in `package.json`, is named here too.

use serde_json::Value;

use super::detection::test_scripts;
use crate::ecosystems::interface::{FileEdit, Hooks};

pub static HOOKS: Hooks = Hooks {
    steers_tests,
    launchers: &["jest.config", "vitest.config", ".mocharc"],
    functions: None,
    restore: |_, _| None,
    command_variables: &[],
};

fn steers_tests(edit: &FileEdit) -> bool {
    match edit.name() {
        "node.config.json" => true,
        "package.json" => edit.changes(test_settings),
        _ => false,
    }
}

/// The scripts that run the tests, and the frameworks' settings in the manifest.
fn test_settings(text: &str) -> Vec<String> {
    let package: Value = serde_json::from_str(text).unwrap_or_default();
    let scripts = test_scripts(&package).into_iter().map(str::to_owned);
    scripts.chain([package["jest"].to_string()]).collect()
}
