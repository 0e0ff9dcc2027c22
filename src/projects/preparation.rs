//! What runs before each test run, once the services are up: usually a database's migrations.

use camino::Utf8Path;

use super::{Listing, Project, shell};
use crate::config::Settings;
use crate::ecosystems;
use crate::support::paths::Portable;

/// The settings that decide what prepares a test run.
#[derive(Clone)]
pub struct Preparation {
    /// The repository's own commands, which run in its root.
    given: Option<Vec<String>>,
    has_services: bool,
}

impl Preparation {
    pub fn of(settings: &Settings) -> Preparation {
        Preparation {
            given: settings.test.prepare.clone(),
            has_services: !settings.services.is_empty(),
        }
    }

    /// The shell commands for these projects, each of which starts in the repository's root.
    pub fn commands(&self, projects: &[&Project], base: &Listing) -> Vec<String> {
        let mut commands = self.given.clone().unwrap_or_default();
        for project in projects {
            let own = match &project.prepare {
                Some(own) => own.clone(),
                None if self.has_services && self.given.is_none() => {
                    migrations(&project.path, base)
                }
                None => Vec::new(),
            };
            commands.extend(own.iter().map(|command| shell::in_project(&project.path, command)));
        }
        commands
    }
}

/// These may fail, since the tests may make their own schema in another database. Tests that do
/// need it then fail by themselves.
fn migrations(folder: &Utf8Path, base: &Listing) -> Vec<String> {
    let migrators = ecosystems::ALL.iter().flat_map(|it| it.ci_tools().migrators);
    let used = migrators.filter(|migrator| !base.under(&folder.slash(migrator.file)).is_empty());
    used.map(|migrator| format!("{} || true", migrator.command)).collect()
}
