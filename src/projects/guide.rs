//! What an agent is told about the tests of a monorepo.

use super::Project;
use crate::ecosystems;

pub fn for_monorepo(projects: &[Project]) -> String {
    let mut guide = "This repository has several projects. Every test's name starts with its \
        project's folder, so that its path leads from the repository's root: put the folder \
        and `/` before the examples below. Only the projects that a change touches and their \
        dependants need to be tested."
        .to_owned();
    for environment in ecosystems::build_tools().flat_map(|it| &it.setup.project_environment) {
        guide += &format!(" {}", environment.guide);
    }
    let mut left: Vec<&Project> = projects.iter().collect();
    while let Some(first) = left.first().copied() {
        let group = left.extract_if(.., |it| it.runner == first.runner);
        let folders = group.map(with_start).collect::<Vec<_>>().join(", ");
        if let Some(runner) = &first.runner {
            guide += &format!("\n\n{folders}, with `{runner}`: {}", runner.naming_guide());
        }
    }
    guide
}

/// A project's folder, and where its runner starts if that is elsewhere.
fn with_start(project: &Project) -> String {
    match project.home.as_str() {
        home if home == project.path => format!("`{project}`"),
        "" => format!("`{project}` (run from the root)"),
        home => format!("`{project}` (run from `{home}`)"),
    }
}
