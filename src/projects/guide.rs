//! What an agent is told about the projects.

use super::{Project, Projects, in_folder};
use crate::config::Settings;

impl Projects {
    /// How to name a test in `tasks.md`, and how to run the tests.
    pub fn naming_guide(&self) -> String {
        if let Some(runner) = self.sole_runner() {
            return runner.naming_guide().to_owned();
        }
        let mut guide = "This repository has several projects. Every test's name starts with its \
            project's folder, so that its path leads from the repository's root: put the folder \
            and `/` before the examples below. Only the projects that a change touches and their \
            dependants need to be tested. A project's `.venv`, if it has one, holds its Python."
            .to_owned();
        let mut left: Vec<&Project> = self.iter().collect();
        while let Some(first) = left.first().copied() {
            let group = left.extract_if(.., |it| it.runner == first.runner).map(|project| {
                match (project.home == project.path, project.home.as_str()) {
                    (true, _) => format!("`{project}`"),
                    (false, "") => format!("`{project}` (run from the root)"),
                    (false, home) => format!("`{project}` (run from `{home}`)"),
                }
            });
            let folders = group.collect::<Vec<_>>().join(", ");
            if let Some(runner) = &first.runner {
                guide += &format!("\n\n{folders}, with `{runner}`: {}", runner.naming_guide());
            }
        }
        guide
    }

    /// The repository's checks and the projects', one shell command a line.
    pub fn check_commands(&self, settings: &Settings) -> String {
        let own = self.iter().flat_map(|project| {
            project.checks.iter().map(|it| format!("({})", in_folder(&project.path, &it.command)))
        });
        let shared = settings.checks.iter().map(|check| check.command.clone());
        shared.chain(own).collect::<Vec<_>>().join("\n")
    }
}
