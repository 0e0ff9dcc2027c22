//! The checks of a repository and of its projects: those of the policy, or else those of CI.

use camino::{Utf8Path, Utf8PathBuf};

use super::detected_checks::DetectedChecks;
use super::shell;
use crate::config::{self, Settings};
use crate::ecosystems::{self, Checker, Ci, CiCommand};

#[derive(Clone, Default)]
pub struct Checks {
    pub all: Vec<ProjectCheck>,
    /// The names of CI's checks that asdlc does not know how to repeat.
    pub unknown: Vec<String>,
}

#[derive(Clone)]
pub struct ProjectCheck {
    pub name: String,
    /// Shell text to run in `folder`.
    pub command: String,
    pub folder: Utf8PathBuf,
    pub origin: CheckOrigin,
}

#[derive(Clone)]
pub enum CheckOrigin {
    Policy,
    /// A check of CI, which counts only if it passes on the base.
    Ci {
        checker: &'static Checker,
        command: Box<CiCommand>,
    },
}

impl Checks {
    /// Any check in the policy replaces all of CI's, and so does an empty list.
    pub fn of(settings: &Settings, ci: &Ci) -> Checks {
        let of_projects = settings.projects.iter().flatten().flat_map(|project| {
            project.checks.iter().map(|check| ProjectCheck::of_policy(check, &project.path.0))
        });
        let of_root =
            settings.checks.iter().flatten().map(|it| ProjectCheck::of_policy(it, "".as_ref()));
        let all: Vec<ProjectCheck> = of_root.chain(of_projects).collect();
        if settings.checks.is_some() || !all.is_empty() {
            return Checks { all, unknown: Vec::new() };
        }
        let DetectedChecks { known, others } = DetectedChecks::of(ci);
        let mut all = Vec::<ProjectCheck>::new();
        for check in known {
            let mut name = named_in(&check.in_ci.folder, &check.name);
            // CI may run one tool twice, with other arguments.
            if all.iter().any(|earlier| earlier.name == name) {
                name += " (2)";
            }
            all.push(ProjectCheck {
                name,
                command: check.command,
                folder: check.in_ci.folder.clone(),
                origin: CheckOrigin::Ci { checker: check.checker, command: Box::new(check.in_ci) },
            });
        }
        Checks { all, unknown: others }
    }
}

impl ProjectCheck {
    pub fn of_policy(check: &config::Check, folder: &Utf8Path) -> ProjectCheck {
        ProjectCheck {
            name: named_in(folder, &check.name),
            command: check.command.clone(),
            folder: folder.to_owned(),
            origin: CheckOrigin::Policy,
        }
    }

    pub fn is_detected(&self) -> bool {
        matches!(self.origin, CheckOrigin::Ci { .. })
    }

    /// The command as a person would type it in the repository's root.
    pub fn by_hand(&self) -> String {
        shell::in_folder(&self.folder, &self.command)
    }

    /// The command with the dependencies of its folder.
    pub fn script(&self) -> String {
        shell::in_project(&self.folder, &self.command)
    }

    /// The package that `tool` has to install for this check, and CI's command.
    pub fn package_for(&self, tool: &ecosystems::BuildTool) -> Option<ecosystems::CheckerUse<'_>> {
        let CheckOrigin::Ci { checker, command } = &self.origin else { return None };
        let ecosystem = ecosystems::ALL.iter().find(|it| it.build_tools().contains(&tool))?;
        let is_own = ecosystem.ci_tools().checkers.iter().any(|it| it.command == checker.command);
        Some(ecosystems::CheckerUse { package: checker.package.filter(|_| is_own)?, command })
    }
}

fn named_in(folder: &Utf8Path, name: &str) -> String {
    if folder == "" { name.to_owned() } else { format!("{folder}: {name}") }
}
