//! Cargo's packages and workspaces.

use camino::Utf8Path;

use super::{cargo_test, setup, toolchain};
use crate::ecosystems::interface::{
    BuildTool, Dependency, Detection, Manifest, ManifestRole, RunnerDetection, TestSample,
    Workspaces, json_entries, json_strings, path_from, toml_as_json,
};

pub static CARGO: BuildTool = BuildTool {
    name: "cargo",
    manifests: &["Cargo.toml"],
    reads: |name| name == "Cargo.toml",
    read_manifest,
    workspaces: Workspaces::OneBuild { nests: false },
    runners: &[&cargo_test::RUNNER],
    detection: RunnerDetection {
        detect: |_| Detection::Supported(&cargo_test::RUNNER),
        works_without_manifest: false,
        precedence: 50,
        is_setting: |path| path.ends_with(".cargo/config.toml") || path.ends_with("build.rs"),
        inherited_settings: &[],
        sample_tests: |_| TestSample::default(),
    },
    toolchain: &toolchain::RUST,
    setup: setup::SETUP,
};

fn read_manifest(path: &Utf8Path, text: &str) -> Manifest {
    let folder = path.parent().unwrap_or(path);
    let toml = toml_as_json(text);
    let workspace = &toml["workspace"];
    let name: Option<String> = toml["package"]["name"].as_str().map(Into::into);
    let excluded = json_strings(&workspace["exclude"]).map(|path| format!("!{path}/**"));
    let mut manifest = Manifest {
        role: if name.is_some() { ManifestRole::Package } else { ManifestRole::Workspace },
        name,
        members: json_strings(&workspace["members"]).chain(excluded).collect(),
        ..Manifest::default()
    };
    for (name, dependency) in json_entries(&workspace["dependencies"]) {
        if let Some(target) = dependency["path"].as_str().and_then(|it| path_from(folder, it)) {
            manifest.aliases.push((name.clone(), target));
        }
    }
    for table in json_entries(&toml["target"]).map(|(_, table)| table).chain([&toml]) {
        let lists = json_entries(table).filter(|(key, _)| key.ends_with("dependencies"));
        for (name, dependency) in lists.flat_map(|(_, list)| json_entries(list)) {
            let real_name = dependency["package"].as_str().unwrap_or(name);
            manifest.dependencies.push(Dependency::Named(real_name.to_owned()));
        }
    }
    manifest
}
