//! How Rust's projects keep tests apart from product code.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use crate::ecosystems::interface::{Conventions, Import, Imports};
use crate::support::paths::Portable;

pub static CONVENTIONS: Conventions = Conventions {
    is_test_name: |path| Some(is_test_name(path)),
    product_root: |_| None,
    folder_is_package: false,
    defines_fixtures: |_| false,
    is_test_module,
    test_library_words: &[],
    imports: Some(Imports {
        pathspecs: &["*.rs"],
        read: |file, text, _| modules(file, text),
        is_settled_by_path: |_| false,
        declares_every_module: true,
    }),
};

fn is_test_name(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    ["tests", "test"].contains(&stem) || stem.ends_with("_tests") || stem.ends_with("_test")
}

/// Inline tests do not make a file a test.
fn is_test_module(text: &str) -> Option<bool> {
    if text.contains("#![cfg(test)]") {
        return Some(true);
    }
    text.contains("#[cfg(test)]").then_some(false)
}

/// The files of the modules that `file` declares.
fn modules(file: &Utf8Path, text: &str) -> Vec<Import> {
    static MODULE: LazyLock<Regex> = LazyLock::new(|| {
        let attributes = r"(?:[ \t]*(?:#\[[^\]]*\]|//.*)\s*)*";
        Regex::new(&format!(r"(?m)^({attributes})[ \t]*(?:pub(?:\([^)]*\))? +)?mod +(\w+);"))
            .unwrap()
    });
    static ONLY_IN_TESTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"cfg\((?:test\)|all\([^\]]*\btest\b)").unwrap());
    let folder = match file.file_stem() {
        Some("lib" | "main" | "mod") => file.parent().unwrap_or(file).to_owned(),
        _ => file.with_extension(""),
    };
    let mut imports = Vec::new();
    for module in MODULE.captures_iter(text) {
        let name = &module[2];
        let test_folder = ONLY_IN_TESTS.is_match(&module[1]).then(|| folder.slash(name));
        for path in [format!("{name}.rs"), format!("{name}/mod.rs")] {
            imports.push(Import { path: folder.slash(path), test_folder: test_folder.clone() });
        }
    }
    imports
}
