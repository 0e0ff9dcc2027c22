//! How setuptools' settings choose what goes into a package.

use crate::ecosystems::interface::OPENSPEC_FOLDER;

/// How one file of settings chooses.
#[derive(PartialEq)]
pub enum Choice {
    /// The file leaves that to another one, or to setuptools.
    Open,
    /// The file names the root as the folder of sources, where every folder and module counts.
    WholeRoot,
    /// The file finds namespace packages at the root, and would find `openspec/`.
    FindsFolder,
    /// The file chooses in a way that `openspec/` does not affect.
    Unaffected,
}

/// What to add to the settings.
#[derive(Default)]
pub struct Selection {
    /// Patterns for a finder of namespace packages.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub modules: Vec<String>,
}

impl Choice {
    /// The choice of a finder of namespace packages with these arguments.
    pub fn of_finder(places: &[String], include: &[String], exclude: &[String]) -> Choice {
        let packages = [OPENSPEC_FOLDER, "openspec.changes", "openspec.specs"];
        let is_found =
            |name: &&str| (include.is_empty() || matches(include, name)) && !matches(exclude, name);
        let searches_root = places.is_empty() || places.iter().any(|place| is_root(place));
        if searches_root && packages.iter().any(is_found) {
            Choice::FindsFolder
        } else {
            Choice::Unaffected
        }
    }

    /// The choice of a map from packages to their folders, with no list of packages beside it.
    pub fn of_package_dirs(folders: &[(&str, &str)]) -> Choice {
        match folders {
            [] => Choice::Open,
            [("", folder)] if is_root(folder) => Choice::WholeRoot,
            _ => Choice::Unaffected,
        }
    }
}

/// The patterns for a package and all below it. `name*` would also match its same_name.
pub fn with_subpackages(package: &str) -> Vec<String> {
    vec![package.to_owned(), format!("{package}.*")]
}

fn is_root(folder: &str) -> bool {
    matches!(folder, "" | "." | "./")
}

/// Whether one of the shell `patterns` matches all of `name`.
fn matches(patterns: &[String], name: &str) -> bool {
    let mut globs = patterns.iter().filter_map(|pattern| globset::Glob::new(pattern).ok());
    globs.any(|glob| glob.compile_matcher().is_match(name))
}
