//! Python's projects and their manifests. pip, uv, Poetry and Pipenv count as one tool.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use super::{detection, pytest, setup};
use crate::ecosystems::interface::{BuildTool, Dependency, Manifest, Workspaces, toml_as_json};

pub static PYTHON: BuildTool = BuildTool {
    name: "python",
    manifests: setup::MANIFESTS,
    reads: |name| {
        setup::MANIFESTS.contains(&name)
            || name.starts_with("requirements") && name.ends_with(".txt")
    },
    read_manifest,
    workspaces: Workspaces::None,
    runners: &[&pytest::RUNNER],
    detection: detection::DETECTION,
    setup: setup::SETUP,
};

/// Each tool has its own tables, so every key and the start of every string count as a dependency.
fn read_manifest(path: &Utf8Path, text: &str) -> Manifest {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)(?:^|["'])([A-Za-z][\w.-]*)"#).unwrap());
    if !path.ends_with("pyproject.toml") {
        return Manifest::default();
    }
    let manifest = toml_as_json(text);
    let name = manifest["project"].get("name").unwrap_or(&manifest["tool"]["poetry"]["name"]);
    let words = WORD.captures_iter(text).map(|word| normalised(&word[1]));
    Manifest {
        name: name.as_str().map(normalised),
        dependencies: words.map(Dependency::Named).collect(),
        ..Manifest::default()
    }
}

/// A package's name in the one spelling by which indexes know it.
fn normalised(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}
