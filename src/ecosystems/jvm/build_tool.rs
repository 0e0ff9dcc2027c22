//! The projects of Maven and Gradle, and Maven's modules.

use camino::Utf8Path;
use roxmltree::{Document, Node, ParsingOptions};

use super::{gradle, maven, setup, toolchain};
use crate::ecosystems::interface::{
    BuildTool, Dependency, Detection, Manifest, ManifestRole, RunnerDetection, TestSample, Words,
    Workspaces, path_from,
};

pub static MAVEN: BuildTool = BuildTool {
    name: "maven",
    manifests: &["pom.xml"],
    reads: |name| name == "pom.xml",
    read_manifest: read_pom,
    workspaces: Workspaces::OneBuild { nests: true },
    runners: &[&maven::RUNNER],
    detection: RunnerDetection {
        detect: |_| Detection::Supported(&maven::RUNNER),
        works_without_manifest: false,
        precedence: 20,
        is_setting: |_| false,
        inherited_settings: &[],
        sample_tests: |_| TestSample::default(),
    },
    toolchain: &toolchain::WITH_MAVEN,
    setup: setup::MAVEN,
};

pub static GRADLE: BuildTool = BuildTool {
    name: "gradle",
    manifests: GRADLE_SCRIPTS,
    reads: |name| GRADLE_SCRIPTS.contains(&name),
    read_manifest: |_, _| Manifest::default(),
    workspaces: Workspaces::None,
    runners: &[&gradle::RUNNER],
    detection: RunnerDetection {
        detect: |_| Detection::Supported(&gradle::RUNNER),
        precedence: 10,
        ..MAVEN.detection
    },
    toolchain: &toolchain::JDK,
    setup: setup::GRADLE,
};

const GRADLE_SCRIPTS: Words =
    &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

fn read_pom(path: &Utf8Path, text: &str) -> Manifest {
    let folder = path.parent().unwrap_or(path);
    let mut manifest = Manifest::default();
    let options = ParsingOptions { allow_dtd: true, ..Default::default() };
    let Ok(pom) = Document::parse_with_options(text.trim_start(), options) else { return manifest };
    let all = |tag: &'static str| pom.descendants().filter(move |node| node.has_tag_name(tag));
    let text_of = |node: Node| node.text().unwrap_or_default().trim().to_owned();
    let is_in = |node: &Node, tag: &str| node.ancestors().any(|it| it.has_tag_name(tag));

    for module in all("module").chain(all("subproject")).filter(|it| !is_in(it, "build")) {
        let member = text_of(module).trim_end_matches("/pom.xml").to_owned();
        if is_in(&module, "profile") {
            manifest.optional_members.extend(path_from(folder, &member));
        }
        manifest.members.push(member);
        manifest.role = ManifestRole::Workspace;
    }
    let mut needed = Vec::new();
    for artifact in all("artifactId") {
        let is_import = artifact.parent().is_some_and(|dependency| {
            dependency.children().any(|it| it.has_tag_name("scope") && text_of(it) == "import")
        });
        if artifact.parent() == Some(pom.root_element()) {
            manifest.name = Some(text_of(artifact));
        } else if is_import || !is_in(&artifact, "dependencyManagement") {
            needed.push(text_of(artifact));
        }
    }
    let own = manifest.name.as_deref().unwrap_or_default();
    let needed = needed.iter().map(|artifact| artifact.replace("${project.artifactId}", own));
    manifest.dependencies = needed.map(dependency_on).collect();
    manifest
}

/// A property in an artifact's id could stand for anything.
fn dependency_on(artifact: String) -> Dependency {
    match artifact.split_once("${").zip(artifact.rsplit_once('}')) {
        Some(((start, _), (_, end))) => {
            Dependency::Partial { start: start.into(), end: end.into() }
        }
        None => Dependency::Named(artifact),
    }
}
