//! The projects of a repository, which of them a change affects, and how to start their tests.
//! A repository that is no monorepo is one project at its root.

mod detect;
mod guide;
mod launch;
mod listing;
mod manifest;
mod probe;
mod quick;
mod scope;
mod unsupported;
mod workspace;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

pub use self::launch::{Launch, in_folder, with_own_python};
pub use self::listing::Listing;
pub use self::scope::{Scope, Standing};
use crate::config::{self, Check, Globs, POLICY_PATH, Settings};
use crate::git::{Oid, Repo};
use crate::runners::{Runner, TestName, Unsupported};
use crate::support::{error, text};
use crate::syntax::{Classifier, Kind};
use detect::Survey;
use manifest::Edge;

#[derive(Clone, Default)]
pub struct Project {
    /// Empty for the repository's root.
    pub path: Utf8PathBuf,
    pub runner: Option<Runner>,
    /// How its tests run, if no runner here can do that.
    pub unsupported: Option<Unsupported>,
    /// Where its runner starts: its own folder, or that of the workspace that drives it.
    pub home: Utf8PathBuf,
    /// The folder whose setup installs its dependencies.
    pub installed_from: Utf8PathBuf,
    pub setup: Option<Vec<String>>,
    pub checks: Vec<Check>,
    /// A package without tests has only a guess for a runner, which its first tests may correct.
    is_settled: bool,
    /// It stands for the tests that lie between the other projects, and depends on them all.
    owns_only_tests: bool,
    /// The base does not have it.
    is_added: bool,
}

/// Decided by the base branch. Another tree can add projects and dependencies, and take none away.
#[derive(Clone)]
pub struct Projects {
    /// Sorted by path.
    all: Vec<Project>,
    edges: BTreeSet<Edge>,
    declared: Vec<(config::Project, Option<Runner>)>,
    /// What the base has, whether or not the policy lists it.
    detected: BTreeSet<Utf8PathBuf>,
    base: Arc<Listing>,
    classifier: Classifier,
}

impl Projects {
    pub fn of(repo: &Repo, settings: &Settings, base: &Oid) -> Result<Projects> {
        let classifier = Classifier::of(repo, settings, base)?;
        Projects::classified(settings, Listing::of_base(repo, base)?, classifier)
    }

    /// For files that are not committed yet, whose names alone must tell tests from code.
    pub fn new(settings: &Settings, base: Listing) -> Result<Projects> {
        Projects::classified(settings, base, Classifier::default().with_policy(settings))
    }

    fn classified(settings: &Settings, base: Listing, classifier: Classifier) -> Result<Projects> {
        let test = &settings.test;
        let at_root = runner_from("test", &test.runner, &test.command, &test.junit)?;
        let mut declared = Vec::new();
        for project in settings.projects.iter().flatten() {
            let config::Project { path, runner, command, junit, .. } = project;
            let own = runner_from("projects", runner, command, junit)?;
            declared.push((project.clone(), own.or(at_root.clone().filter(|_| path.0 == ""))));
        }
        let mut projects = Projects {
            all: Vec::new(),
            edges: BTreeSet::new(),
            declared,
            detected: BTreeSet::new(),
            base: Arc::new(base),
            classifier,
        };
        if projects.declared.is_empty() && at_root.is_some() {
            projects.all.push(Project { runner: at_root, ..Project::default() });
            return Ok(projects);
        }
        let base = projects.base.clone();
        let (declared, detected) = projects.survey(&base);
        projects.detected = detected.iter().map(|project| project.path.clone()).collect();
        projects.all = if declared.is_empty() { detected } else { declared };
        projects.all.sort_by(|one, other| one.path.cmp(&other.path));
        projects.check()?;
        Ok(projects)
    }

    /// With what another tree adds.
    pub fn with(&self, repo: &Repo, tree: &Oid) -> Result<Projects> {
        Ok(match self.sole_runner() {
            Some(_) => self.clone(),
            None => self.clone().joined_with(&Listing::of_tree(repo, tree)?),
        })
    }

    fn joined_with(mut self, listing: &Listing) -> Projects {
        let (declared, mut detected) = self.survey(listing);
        if !declared.is_empty() {
            let is_inside_one = |path: &Utf8Path| self.owner(path).is_some_and(|it| it.path != "");
            detected.retain(|it| {
                !self.detected.contains(&it.path) && it.path != "" && !is_inside_one(&it.path)
            });
        }
        for found in declared.into_iter().chain(detected) {
            match self.all.binary_search_by(|known| known.path.cmp(&found.path)) {
                Ok(at) if self.all[at].is_settled || !found.is_settled => {}
                Ok(at) => self.all[at] = Project { is_added: self.all[at].is_added, ..found },
                // Old tests stay with the runner that the base chose for them.
                Err(_)
                    if self.owner(&found.path).is_some()
                        && self.has_test_sources(&self.base, &found.path) => {}
                Err(at) => self.all.insert(at, Project { is_added: true, ..found }),
            }
        }
        self
    }

    /// Takes in the dependencies of `listing`. Gives its declared projects, and its detected ones.
    fn survey(&mut self, listing: &Listing) -> (Vec<Project>, Vec<Project>) {
        let members = workspace::members(listing);
        let survey = Survey { listing, members: &members, classifier: &self.classifier };
        let mut declared = Vec::new();
        let detected = survey.projects();
        for (project, runner) in &self.declared {
            let path = &project.path.0;
            let setup = project.setup.clone();
            let checks = project.checks.clone();
            declared.push(Project { setup, checks, ..survey.project(path, runner.clone()) });
            self.edges.extend(project.depends_on.iter().map(|it| (path.clone(), it.0.clone())));
        }
        self.edges.extend(manifest::edges(&listing.manifests));
        (declared, detected)
    }

    /// A mistake here would leave tests out in silence.
    fn check(&self) -> Result<()> {
        let fix = |message: String| {
            Err(error::usage(message, format!("Fix [[projects]] in {POLICY_PATH}.")))
        };
        if let Some([twice, _]) = self.all.windows(2).find(|pair| pair[0].path == pair[1].path) {
            return fix(format!("the project `{twice}` is listed twice"));
        }
        for needed in self.declared.iter().flat_map(|(project, _)| &project.depends_on) {
            let paths = self.all.iter().map(|project| project.path.as_str());
            if self.base.under(&needed.0).is_empty() && !paths.clone().any(|it| needed.0 == it) {
                let nearest = text::nearest(needed.0.as_str(), paths).unwrap_or_default();
                return fix(format!(
                    "`depends_on` names `{}`, which does not exist; the nearest project is `{nearest}`",
                    needed.0
                ));
            }
        }
        let has_tests = |project: &&Project| {
            self.base.under(&project.path).iter().any(|it| self.classifier.kind(it) == Kind::Test)
        };
        // In a monorepo that was detected, the other projects can still be worked on.
        let can_test_some = self.iter().any(|it| it.runner.is_some() && has_tests(&it));
        for project in self.iter() {
            if !can_test_some || !self.declared.is_empty() && has_tests(&project) {
                self.require_runner(project)?;
            }
        }
        let is_unknown = |it: &&Project| it.runner.is_none() && it.unsupported.is_none();
        if let Some(project) = self.all.iter().filter(is_unknown).find(has_tests) {
            return Err(no_runner("projects", format!("cannot tell how `{project}`'s tests run")));
        }
        match self.all.iter().any(|project| project.runner.is_some()) {
            true => Ok(()),
            false => Err(no_runner("test", "cannot tell how this repository's tests run".into())),
        }
    }

    /// Tells tests from product code, by the policy and by what the base holds.
    pub fn classifier(&self) -> &Classifier {
        &self.classifier
    }

    pub fn iter(&self) -> impl Iterator<Item = &Project> {
        self.all.iter()
    }

    /// `None` in a monorepo.
    pub fn sole_runner(&self) -> Option<&Runner> {
        match &self.all[..] {
            [only] if only.path == "" && self.declared.is_empty() => only.runner.as_ref(),
            _ => None,
        }
    }

    /// The innermost project around `path`.
    pub fn owner(&self, path: &Utf8Path) -> Option<&Project> {
        let find = |folder| self.all.binary_search_by(|it| it.path.as_path().cmp(folder)).ok();
        path.ancestors().find_map(find).map(|at| &self.all[at])
    }

    fn has_test_sources(&self, listing: &Listing, folder: &Utf8Path) -> bool {
        listing.under(folder).iter().any(|path| self.classifier.is_test_source(path))
    }

    /// The project that a test's name starts with.
    fn holder(&self, name: &str) -> Option<&Project> {
        self.all.iter().rfind(|project| TestName::within(name, &project.path).is_some())
    }
}

fn runner_from(
    table: &str,
    name: &Option<String>,
    command: &Option<String>,
    junit: &Option<Globs>,
) -> Result<Option<Runner>> {
    match (command, junit, name) {
        (Some(command), Some(junit), _) => {
            Ok(Some(Runner::Command { command: command.clone(), junit: junit.to_vec() }))
        }
        (Some(_), None, _) => Err(no_runner(
            table,
            format!("`{table}.command` gives no per-test results without `{table}.junit`"),
        )),
        (None, _, Some(name)) => Runner::named(name)
            .map(Some)
            .ok_or_else(|| no_runner(table, format!("`{name}` is not a test runner"))),
        (None, _, None) => Ok(None),
    }
}

fn no_runner(table: &str, message: String) -> anyhow::Error {
    let heading = if table == "test" { "[test]" } else { "[[projects]]" };
    error::usage(
        message,
        format!(
            "In {POLICY_PATH} on the base branch, under {heading}, set `runner` to {}, or set \
             `command` and `junit`.",
            Runner::NAMES
        ),
    )
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.path == "" { "." } else { self.path.as_str() })
    }
}

impl fmt::Display for Projects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(runner) = self.sole_runner() {
            return runner.fmt(f);
        }
        let entry = |project: &Project| match (&project.runner, &project.unsupported) {
            (Some(runner), _) => format!("{project} ({runner})"),
            (None, Some(other)) => format!("{project} (no runner for {})", other.name),
            (None, None) => project.to_string(),
        };
        f.write_str(&self.all.iter().map(entry).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod runner_tests;
#[cfg(test)]
mod tests;
