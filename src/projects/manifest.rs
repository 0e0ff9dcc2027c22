//! What a manifest says about the repository's other packages. One that is broken says little,
//! and its own tool will complain about it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;
use roxmltree::{Document, Node, ParsingOptions};
use serde_json::Value;

use crate::config::InnerPath;
use crate::runners::Runner;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Npm,
    Cargo,
    Maven,
    Gradle,
    Go,
    Python,
}

pub struct Manifest {
    pub tool: Tool,
    pub folder: Utf8PathBuf,
    pub text: String,
    pub name: Option<String>,
    /// Paths or globs from its folder. One that starts with `!` takes folders out again.
    pub members: Vec<String>,
    /// The folders of the members that only a profile of Maven's lists.
    pub optional: Vec<Utf8PathBuf>,
    /// The names of the packages that it uses. Most are not the repository's own.
    needs: Vec<String>,
    /// Further names by which its members know a folder.
    aliases: Vec<(String, Utf8PathBuf)>,
}

/// A folder, and a folder or file that it depends on.
pub type Edge = (Utf8PathBuf, Utf8PathBuf);

impl Tool {
    pub fn behind(runner: &Runner) -> Option<Tool> {
        Some(match runner {
            Runner::Node | Runner::Jest | Runner::Vitest => Tool::Npm,
            Runner::Cargo => Tool::Cargo,
            Runner::Maven { .. } => Tool::Maven,
            Runner::Gradle => Tool::Gradle,
            Runner::Go => Tool::Go,
            Runner::Pytest => Tool::Python,
            Runner::Command { .. } => return None,
        })
    }

    fn of(path: &Utf8Path) -> Option<Tool> {
        Some(match path.file_name()? {
            _ if path.iter().any(|part| part == "node_modules") => return None,
            "package.json" | "pnpm-workspace.yaml" | "tsconfig.json" => Tool::Npm,
            "Cargo.toml" => Tool::Cargo,
            "pom.xml" => Tool::Maven,
            "build.gradle" | "build.gradle.kts" | "settings.gradle" | "settings.gradle.kts" => {
                Tool::Gradle
            }
            "go.mod" => Tool::Go,
            "pyproject.toml" | "setup.py" | "setup.cfg" | "pytest.ini" | "Pipfile" => Tool::Python,
            name if name.starts_with("requirements") && name.ends_with(".txt") => Tool::Python,
            _ => return None,
        })
    }
}

impl Manifest {
    pub fn is_one(path: &Utf8Path) -> bool {
        Tool::of(path).is_some()
    }

    pub fn read(path: &Utf8Path, text: &str) -> Option<Manifest> {
        let mut manifest = Manifest {
            tool: Tool::of(path)?,
            folder: path.parent()?.to_owned(),
            text: text.to_owned(),
            name: None,
            members: Vec::new(),
            optional: Vec::new(),
            needs: Vec::new(),
            aliases: Vec::new(),
        };
        let toml = || toml_edit::de::from_str::<Value>(text).unwrap_or_default();
        match path.file_name()? {
            "package.json" => manifest.read_npm(&serde_json::from_str(text).unwrap_or_default()),
            "pnpm-workspace.yaml" => {
                let workspace: Value = yaml_serde::from_str(text).unwrap_or_default();
                manifest.members = strings(&workspace["packages"]).collect();
            }
            "Cargo.toml" => manifest.read_cargo(&toml()),
            "pom.xml" => manifest.read_maven(text),
            "go.mod" => {
                let code = text.lines().filter_map(|line| line.split("//").next());
                let words = code.flat_map(str::split_whitespace);
                let words = words.map(|word| word.trim_matches('"').to_owned());
                manifest.name = words.clone().skip_while(|word| word != "module").nth(1);
                manifest.needs = words.collect();
            }
            "pyproject.toml" => manifest.read_python(&toml(), text),
            _ => {}
        }
        Some(manifest)
    }

    fn read_npm(&mut self, package: &Value) {
        self.name = package["name"].as_str().map(Into::into);
        let workspaces = &package["workspaces"];
        self.members = strings(workspaces).chain(strings(&workspaces["packages"])).collect();
        let lists = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
        for (name, version) in lists.iter().flat_map(|list| entries(&package[list])) {
            // `"short": "workspace:@shop/long@*"`
            let real = version.as_str().and_then(|it| it.split_once(':')?.1.rsplit_once('@'));
            self.needs.push(real.map_or(name.as_str(), |(real, _)| real).to_owned());
        }
    }

    fn read_cargo(&mut self, manifest: &Value) {
        let workspace = &manifest["workspace"];
        self.name = manifest["package"]["name"].as_str().map(Into::into);
        let excluded = strings(&workspace["exclude"]).map(|path| format!("!{path}/**"));
        self.members = strings(&workspace["members"]).chain(excluded).collect();
        for (name, dependency) in entries(&workspace["dependencies"]) {
            let path = dependency["path"].as_str();
            let folder = path.and_then(|path| InnerPath::reached(&self.folder, path));
            self.aliases.extend(folder.map(|folder| (name.clone(), folder.0)));
        }
        for table in entries(&manifest["target"]).map(|(_, table)| table).chain([manifest]) {
            let lists = entries(table).filter(|(key, _)| key.ends_with("dependencies"));
            for (name, dependency) in lists.flat_map(|(_, list)| entries(list)) {
                self.needs.push(dependency["package"].as_str().unwrap_or(name).to_owned());
            }
        }
    }

    fn read_maven(&mut self, text: &str) {
        let options = ParsingOptions { allow_dtd: true, ..Default::default() };
        let Ok(pom) = Document::parse_with_options(text.trim_start(), options) else { return };
        let all = |tag: &'static str| pom.descendants().filter(move |node| node.has_tag_name(tag));
        let text_of = |node: Node| node.text().unwrap_or_default().trim().to_owned();
        let is_in = |node: &Node, tag: &str| node.ancestors().any(|it| it.has_tag_name(tag));
        let modules = all("module").chain(all("subproject")).filter(|it| !is_in(it, "build"));
        for module in modules {
            let path = text_of(module).trim_end_matches("/pom.xml").to_owned();
            if is_in(&module, "profile") {
                self.optional.extend(InnerPath::reached(&self.folder, &path).map(|it| it.0));
            }
            self.members.push(path);
        }
        for artifact in all("artifactId") {
            let is_import = artifact.parent().is_some_and(|dependency| {
                dependency.children().any(|it| it.has_tag_name("scope") && text_of(it) == "import")
            });
            if artifact.parent() == Some(pom.root_element()) {
                self.name = Some(text_of(artifact));
            } else if is_import || !is_in(&artifact, "dependencyManagement") {
                self.needs.push(text_of(artifact));
            }
        }
        let own = self.name.as_deref().unwrap_or_default();
        self.needs.iter_mut().for_each(|it| *it = it.replace("${project.artifactId}", own));
    }

    /// Each tool has its own tables, so every key and the start of every string count.
    fn read_python(&mut self, manifest: &Value, text: &str) {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?m)(?:^|["'])([A-Za-z][\w.-]*)"#).unwrap());
        let normal = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
        let name = manifest["project"].get("name").unwrap_or(&manifest["tool"]["poetry"]["name"]);
        self.name = name.as_str().map(normal);
        self.needs = WORD.captures_iter(text).map(|word| normal(&word[1])).collect();
    }

    /// Every tool writes a path dependency as `../name`, whatever it calls the key.
    fn paths(&self) -> impl Iterator<Item = Utf8PathBuf> {
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?m)(?:^|[\s"':=>])(\.\.?[/\\][\w@./\\-]*)"#).unwrap());
        // A workspace lists its members, and does not depend on them.
        let text = if self.members.is_empty() { &self.text } else { "" };
        PATH.captures_iter(text).filter_map(|it| Some(InnerPath::reached(&self.folder, &it[1])?.0))
    }
}

pub fn edges(manifests: &BTreeMap<Utf8PathBuf, Manifest>) -> BTreeSet<Edge> {
    let mut folders: BTreeMap<(Tool, &str), Vec<&Utf8Path>> = BTreeMap::new();
    for manifest in manifests.values() {
        let own = manifest.name.iter().map(|name| (name, &manifest.folder));
        for (name, folder) in own.chain(manifest.aliases.iter().map(|(name, at)| (name, at))) {
            folders.entry((manifest.tool, name)).or_default().push(folder);
        }
    }
    let mut edges = BTreeSet::new();
    for manifest in manifests.values() {
        let mut needed: Vec<&Utf8Path> = Vec::new();
        for need in &manifest.needs {
            match need.split_once("${").zip(need.rsplit_once('}')) {
                // A property of Maven's could stand for anything.
                Some(((start, _), (_, end))) => {
                    let fits = folders.iter().filter(|((tool, name), _)| {
                        *tool == manifest.tool && name.starts_with(start) && name.ends_with(end)
                    });
                    needed.extend(fits.flat_map(|(_, folders)| folders));
                }
                None => needed.extend(folders.get(&(manifest.tool, need)).into_iter().flatten()),
            }
        }
        let needed = needed.into_iter().map(Utf8Path::to_owned).chain(manifest.paths());
        edges.extend(needed.map(|needed| (manifest.folder.clone(), needed)));
    }
    edges
}

fn strings(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(Into::into)
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}
