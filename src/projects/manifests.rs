//! The manifests of a repository, and the dependencies between its folders that they declare.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use crate::ecosystems::{self, BuildTool, Dependency, Manifest, path_from};

/// A manifest, with its place and its tool.
pub struct ManifestFile {
    pub tool: &'static BuildTool,
    pub folder: Utf8PathBuf,
    pub content: Manifest,
    /// The folders and files that it names by a relative path.
    paths: Vec<Utf8PathBuf>,
}

/// A folder, and a folder or file that it depends on.
pub type Edge = (Utf8PathBuf, Utf8PathBuf);

impl ManifestFile {
    /// The tool that reads this file, if it is a manifest.
    pub fn tool_of(path: &Utf8Path) -> Option<&'static BuildTool> {
        let name = path.file_name()?;
        let tool = ecosystems::build_tools().find(|tool| (tool.reads)(name))?;
        (!ecosystems::is_installed(path)).then_some(tool)
    }

    pub fn read(path: &Utf8Path, text: &str) -> Option<ManifestFile> {
        let tool = ManifestFile::tool_of(path)?;
        let folder = path.parent()?.to_owned();
        let content = (tool.read_manifest)(path, text);
        // A workspace lists its members, and does not depend on them.
        let paths =
            if content.members.is_empty() { relative_paths(&folder, text) } else { Vec::new() };
        Some(ManifestFile { tool, folder, content, paths })
    }
}

/// Every tool writes a path dependency as `../name`, whatever it calls the key.
fn relative_paths(folder: &Utf8Path, text: &str) -> Vec<Utf8PathBuf> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)(?:^|[\s"':=>])(\.\.?[/\\][\w@./\\-]*)"#).unwrap());
    PATH.captures_iter(text).filter_map(|found| path_from(folder, &found[1])).collect()
}

pub fn edges(manifests: &BTreeMap<Utf8PathBuf, ManifestFile>) -> BTreeSet<Edge> {
    // The folders that each tool knows by each name.
    let mut folders: BTreeMap<(&str, &str), Vec<&Utf8Path>> = BTreeMap::new();
    for ManifestFile { tool, folder, content, .. } in manifests.values() {
        let own = content.name.iter().map(|name| (name, folder));
        for (name, folder) in own.chain(content.aliases.iter().map(|(name, at)| (name, at))) {
            folders.entry((tool.name, name)).or_default().push(folder);
        }
    }
    let mut edges = BTreeSet::new();
    for manifest in manifests.values() {
        let tool = manifest.tool.name;
        let mut needed: Vec<&Utf8Path> = manifest.paths.iter().map(|it| it.as_path()).collect();
        for dependency in &manifest.content.dependencies {
            match dependency {
                Dependency::Named(name) => {
                    needed.extend(folders.get(&(tool, name)).into_iter().flatten());
                }
                Dependency::Partial { start, end } => {
                    let fitting = folders.iter().filter(|((other_tool, name), _)| {
                        *other_tool == tool && name.starts_with(start) && name.ends_with(end)
                    });
                    needed.extend(fitting.flat_map(|(_, folders)| folders));
                }
            }
        }
        edges.extend(needed.into_iter().map(|it| (manifest.folder.clone(), it.to_owned())));
    }
    edges
}
