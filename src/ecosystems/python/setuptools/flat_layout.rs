//! What setuptools finds in a project that lists nothing, by the rules of its version 84.

use std::collections::BTreeSet;

use super::selection::{Selection, with_subpackages};
use crate::ecosystems::interface::OPENSPEC_FOLDER;

/// Names that it passes over, for a folder and for a module alike.
const NEITHER: [&str; 11] = [
    "benchmark",
    "benchmarks",
    "build",
    "example",
    "examples",
    "exercise",
    "exercises",
    "fabfile",
    "tasks",
    "test",
    "tests",
];
const NO_PACKAGE: [&str; 25] = [
    "bin",
    "changelog",
    "ci",
    "debian",
    "dist",
    "doc",
    "docs",
    "documentation",
    "env",
    "ez_setup",
    "htmlcov",
    "manpages",
    "news",
    "newsfragments",
    "python",
    "requirements",
    "scripts",
    "site_scons",
    "tools",
    "unit_test",
    "unit_tests",
    "util",
    "utils",
    "venv",
    OPENSPEC_FOLDER,
];
const NO_MODULE: [&str; 12] = [
    "SConstruct",
    "Sconstruct",
    "conanfile",
    "conftest",
    "dodo",
    "manage",
    "noxfile",
    "pavement",
    "sConstruct",
    "sconstruct",
    "setup",
    "toxfile",
];
const STUBS: &str = "-stubs";

/// The settings that give what it finds without `openspec/`. `None` if the sources are in `src/`,
/// or if it finds nothing, or more than it agrees to build.
pub fn discover(paths: &[String]) -> Option<Selection> {
    let folders = BTreeSet::from_iter(paths.iter().filter_map(|it| Some(it.split_once('/')?.0)));
    if folders.contains("src") {
        return None;
    }
    let is_package = |name: &&str| {
        let is_valid = is_identifier(name) || name.ends_with(STUBS) && !name.contains('.');
        is_valid && !is_passed_over(name, &NO_PACKAGE)
    };
    let packages = Vec::from_iter(folders.into_iter().filter(is_package));
    let mut modules = Vec::new();
    match packages.iter().filter(|name| !name.ends_with(STUBS)).count() {
        0 => {
            modules = all_modules(paths);
            modules.retain(|name| !is_passed_over(name, &NO_MODULE));
            if modules.len() > 1 || modules.is_empty() && packages.is_empty() {
                return None;
            }
        }
        1 => {}
        _ => return None,
    }
    Some(Selection {
        include: packages.iter().flat_map(|name| with_subpackages(name)).collect(),
        exclude: unimportable(paths, &packages),
        modules,
    })
}

/// The modules at the root.
pub fn all_modules(paths: &[String]) -> Vec<String> {
    let names = paths.iter().filter_map(|path| path.strip_suffix(".py"));
    names.filter(|name| is_identifier(name)).map(String::from).collect()
}

/// Patterns for the folders within `packages` that Python cannot import. Discovery leaves them
/// out, and a finder would take them in.
fn unimportable(paths: &[String], packages: &[&str]) -> Vec<String> {
    let mut patterns = BTreeSet::new();
    for path in paths {
        let mut folders = Vec::from_iter(path.split('/'));
        folders.pop();
        let Some(package) = folders.first().filter(|name| packages.contains(name)) else {
            continue;
        };
        let Some(odd) = (1..folders.len()).find(|at| !is_identifier(folders[*at])) else {
            continue;
        };
        if folders[odd].contains('.') {
            // No finder enters it.
        } else if folders[odd].contains('-') {
            patterns.insert(format!("{package}.*-*"));
        } else {
            let is_plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
            let name = folders[..=odd].join(".").replace(|c| !is_plain(c), "?");
            patterns.extend(with_subpackages(&name));
        }
    }
    patterns.into_iter().collect()
}

fn is_passed_over(name: &str, names: &[&str]) -> bool {
    name.starts_with('_') || NEITHER.contains(&name) || names.contains(&name)
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}
