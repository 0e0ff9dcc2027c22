//! All the projects of a repository, as the policy lists them or detection finds them.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::checks::Checks;
use super::detect::Detector;
use super::manifests::{self, Edge};
use super::preparation::Preparation;
use super::{Listing, Project, ci, guide, quick, shell, unsupported, workspace};
use crate::config::{self, Globs, POLICY_PATH, Settings};
use crate::ecosystems::{self, Ci, JobId, RunnerOptions};
use crate::git::{Oid, Repo};
use crate::runners::{Runner, Selection, name_within};
use crate::support::{error, text};
use crate::syntax::{Classifier, Kind};

/// The projects of the base branch. Another tree can add projects and dependencies, and take none
/// away.
#[derive(Clone)]
pub struct Projects {
    /// The projects, sorted by path.
    all: Vec<Project>,
    edges: BTreeSet<Edge>,
    declared: Vec<(config::Project, Option<Runner>)>,
    /// What the base has, whether or not the policy lists it.
    detected: BTreeSet<Utf8PathBuf>,
    pub(super) base: Arc<Listing>,
    classifier: Classifier,
    pub ci: Arc<Ci>,
    pub checks: Checks,
    pub(super) preparation: Preparation,
    /// The names in `test.env`, which overrule CI's variables.
    given_variables: Vec<String>,
    /// The options that were worked out, by a runner's folder and name.
    options: Arc<Mutex<HashMap<(Utf8PathBuf, String), RunnerOptions>>>,
}

impl Projects {
    pub fn of(repo: &Repo, settings: &Settings, base: &Oid) -> Result<Projects> {
        let classifier = Classifier::of(repo, settings, base)?;
        Projects::classified(settings, Listing::of_base(repo, base)?, classifier)
    }

    /// The projects of files that are not committed yet, whose names alone must tell tests from
    /// code.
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
        let ci = ci::read(&base);
        let mut projects = Projects {
            checks: Checks::of(settings, &ci),
            ci: Arc::new(ci),
            preparation: Preparation::of(settings),
            given_variables: test.env.0.iter().map(|(name, _)| name.clone()).collect(),
            options: Arc::default(),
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

    /// The same projects, and what another tree adds.
    pub fn with(&self, repo: &Repo, tree: &Oid) -> Result<Projects> {
        Ok(match self.sole_runner() {
            Some(_) => self.clone(),
            None => self.clone().joined_with(&Listing::of_tree(repo, tree)?),
        })
    }

    pub(super) fn joined_with(mut self, listing: &Listing) -> Projects {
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
                        && self.base.has_test_sources(&found.path, &self.classifier) => {}
                Err(at) => self.all.insert(at, Project { is_added: true, ..found }),
            }
        }
        self
    }

    /// Takes in the dependencies of `listing`. Gives its declared projects, and its detected ones.
    fn survey(&mut self, listing: &Listing) -> (Vec<Project>, Vec<Project>) {
        let members = workspace::members(listing);
        let detector =
            Detector { listing, members: &members, classifier: &self.classifier, ci: &self.ci };
        let mut declared = Vec::new();
        let detected = detector.projects();
        for (project, runner) in &self.declared {
            let path = &project.path.0;
            let setup = project.setup.clone();
            let prepare = project.prepare.clone();
            declared.push(Project { setup, prepare, ..detector.project(path, runner.clone()) });
            self.edges.extend(project.depends_on.iter().map(|it| (path.clone(), it.0.clone())));
        }
        self.edges.extend(manifests::edges(&listing.manifests));
        (declared, detected)
    }

    /// Refuses a list of projects that cannot be right. A mistake here would leave tests out in
    /// silence.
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
        if self.all.iter().all(|project| project.runner.is_none()) {
            return Err(no_runner("test", "cannot tell how this repository's tests run".into()));
        }
        Ok(())
    }

    /// Fails if some project's tests cannot run. Changes to the other projects still can.
    pub fn require_runners(&self) -> Result<()> {
        self.iter().try_for_each(|project| self.require_runner(project))
    }

    /// Fails if one of the named tests lies in a project whose tests cannot run.
    pub fn require_runners_of(&self, names: &[String]) -> Result<()> {
        let mut holders = names.iter().filter_map(|name| self.holder(name));
        holders.try_for_each(|project| self.require_runner(project))
    }

    pub(super) fn require_runner(&self, project: &Project) -> Result<()> {
        let detected = self.declared.is_empty().then_some(&self.all[..]);
        unsupported::require_runner(project, detected)
    }

    /// What the base's CI and files add to the command line of a `runner` that starts in `folder`.
    pub(super) fn options(&self, folder: &Utf8Path, runner: &Runner) -> RunnerOptions {
        let Some(built_in) = runner.built_in() else { return RunnerOptions::default() };
        let work_out = || {
            let Projects { base, classifier, ci, .. } = self;
            let detector = Detector { listing: base, members: &BTreeSet::new(), classifier, ci };
            let mut options = (built_in.options)(&detector.view(folder, base.under(folder)));
            options.variables.retain(|(name, _)| !self.given_variables.contains(name));
            options
        };
        let mut known = self.options.lock().unwrap();
        known.entry((folder.to_owned(), runner.to_string())).or_insert_with(work_out).clone()
    }

    /// Tells an agent how to name a test in `tasks.md`, and how to run the tests.
    pub fn naming_guide(&self) -> String {
        let mut guide = match self.sole_runner() {
            Some(runner) => runner.naming_guide().to_owned(),
            None => guide::for_monorepo(&self.all),
        };
        let mut commands = Vec::new();
        for project in self.iter() {
            let options = project.runner.as_ref().map(|runner| self.options(&project.home, runner));
            let by_hand =
                options.and_then(|it| it.by_hand).map(|it| shell::in_folder(&project.home, &it));
            commands.extend(by_hand.filter(|command| !commands.contains(command)));
        }
        if !commands.is_empty() {
            guide += &format!(
                "\n\nIn this repository, run the tests with this instead:\n{}",
                commands.join("\n")
            );
        }
        let preparation = self.preparation.commands(&Vec::from_iter(self.iter()), &self.base);
        if !preparation.is_empty() {
            guide += &format!(
                "\n\nThe services start empty. Before you run tests, run:\n{}",
                preparation.join("\n")
            );
        }
        guide
    }

    /// Whether the repository's files define CI jobs that run commands.
    pub fn has_ci(&self) -> bool {
        self.ci.commands.iter().any(|command| command.job != JobId::ELSEWHERE)
    }

    /// The checks, one shell command a line.
    pub fn check_commands(&self) -> String {
        let commands = self.checks.all.iter().map(|check| match check.folder.as_str() {
            "" => check.by_hand(),
            _ => format!("({})", check.by_hand()),
        });
        commands.collect::<Vec<_>>().join("\n")
    }

    /// Shell text that succeeds if some project's runner is installed. It runs no test.
    pub fn probe(&self) -> String {
        let probes = self.iter().filter_map(|project| {
            let probe = project.runner.as_ref()?.probe();
            Some(format!("({})", shell::in_project(&project.home, &probe)))
        });
        probes.collect::<Vec<_>>().join(" || ")
    }

    /// The tests that the `entries` of `test.quick` stand for. `None` if `tree` has none of them.
    pub fn select(&self, repo: &Repo, tree: &Oid, entries: &[String]) -> Result<Option<Selection>> {
        quick::select(repo, tree, entries, &self.classifier, |path| self.owner(path))
    }

    /// `projects`, and all that they depend on, however far removed.
    pub(super) fn with_dependencies<'a>(
        &'a self,
        mut projects: Vec<&'a Utf8Path>,
    ) -> Vec<&'a Utf8Path> {
        let mut edges = self.dependencies();
        while let Some(at) = edges.iter().position(|(dependant, _)| projects.contains(dependant)) {
            projects.push(edges.swap_remove(at).1);
        }
        projects
    }

    /// Each dependant with what it needs. Either is a project's path, where it lies in one.
    pub(super) fn dependencies(&self) -> Vec<(&Utf8Path, &Utf8Path)> {
        let mut all = Vec::new();
        for (folder, needed) in &self.edges {
            let dependant = self.owner(folder).map_or(&**folder, |owner| &owner.path);
            // To read one file of the project around it is not to depend on that whole project.
            let owner = self.owner(needed).filter(|it| !dependant.starts_with(&it.path));
            let needed = owner.map_or(&**needed, |owner| &owner.path);
            if dependant != needed {
                all.push((dependant, needed));
            }
        }
        for outer in self.iter().filter(|project| project.owns_only_tests) {
            let inner = self.iter().filter(|it| it.path.starts_with(&outer.path));
            all.extend(inner.map(|inner| (&*outer.path, &*inner.path)));
        }
        all
    }

    /// Tells tests from product code, by the policy and by what the base holds.
    pub fn classifier(&self) -> &Classifier {
        &self.classifier
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Project> {
        self.all.iter()
    }

    /// Whether some project has a setup that another does not need.
    pub fn are_installed_apart(&self) -> bool {
        let setup_of = |project: &Project| {
            let tool = project.runner.as_ref().and_then(Runner::build_tool);
            (project.installed_from.clone(), tool, project.setup.clone())
        };
        self.all.windows(2).any(|pair| setup_of(&pair[0]) != setup_of(&pair[1]))
    }

    /// The runner of the repository's only project. `None` in a monorepo.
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

    /// The project that a test's name starts with.
    pub(super) fn holder(&self, name: &str) -> Option<&Project> {
        self.all.iter().rfind(|project| name_within(name, &project.path).is_some())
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
            ecosystems::runner_names("")
        ),
    )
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
