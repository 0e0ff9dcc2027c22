//! Python's projects and their manifests. pip, uv, Poetry, PDM and Pipenv count as one tool.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use super::requirements::{name_of, normalised};
use super::{detection, pytest, setup, toolchain, unittest};
use crate::ecosystems::interface::{
    BuildTool, Dependency, Detection, Manifest, ManifestRole, ProjectFiles, RunnerDetection,
    Workspaces, json_strings, toml_as_json,
};

pub static PYTHON: BuildTool = BuildTool {
    name: "python",
    manifests: setup::MANIFESTS,
    reads: |name| {
        setup::MANIFESTS.contains(&name)
            || name.starts_with("requirements") && name.ends_with(".txt")
    },
    read_manifest,
    workspaces: Workspaces::SharedEnvironment,
    runners: &[&pytest::RUNNER, &unittest::UNITTEST, &unittest::DJANGO],
    detection: RunnerDetection {
        detect,
        works_without_manifest: true,
        precedence: 30,
        is_setting: detection::is_python_setting,
        inherited_settings: &["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt"],
        sample_tests: detection::sample_tests,
    },
    toolchain: &toolchain::PYTHON,
    setup: setup::SETUP,
};

fn detect(project: &ProjectFiles) -> Detection {
    Detection::Supported(match detection::detect(project) {
        detection::Runner::Pytest => &pytest::RUNNER,
        detection::Runner::Unittest => &unittest::UNITTEST,
        detection::Runner::Django => &unittest::DJANGO,
    })
}

/// Each tool has its own tables, so every key and the start of every string count as a dependency.
fn read_manifest(path: &Utf8Path, text: &str) -> Manifest {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)(?:^|["'])([A-Za-z][\w.-]*)"#).unwrap());
    if !path.ends_with("pyproject.toml") {
        return Manifest::default();
    }
    let manifest = toml_as_json(text);
    let words = WORD.captures_iter(text).map(|word| normalised(&word[1]));
    let workspace = &manifest["tool"]["uv"]["workspace"];
    let excluded = json_strings(&workspace["exclude"]).map(|path| format!("!{path}"));
    let members: Vec<String> = json_strings(&workspace["members"]).chain(excluded).collect();
    Manifest {
        name: name_of(&manifest),
        role: if members.is_empty() { ManifestRole::Package } else { ManifestRole::Workspace },
        members,
        dependencies: words.map(Dependency::Named).collect(),
        ..Manifest::default()
    }
}
