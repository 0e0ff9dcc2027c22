//! One start of one runner: in which folder, and narrowed to which projects.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::Tool;
use super::workspace::{self, Member};
use super::{Listing, Project, Scope};
use crate::runners::{Finished, Invocation, Runner, Selection, TestName, TestRun};
use crate::support::paths::Portable;
use crate::support::patterns::Patterns;
use crate::support::text::shell_quoted;
use crate::syntax::{Classifier, Kind, Language};

/// The files that `node --test` finds by itself.
static NODE_TESTS: LazyLock<Patterns> =
    LazyLock::new(|| Patterns::built_in("test/ *.test.* *-test.* *_test.* test-*.* test.*"));

pub struct Launch {
    pub folder: Utf8PathBuf,
    pub runner: Runner,
    /// With names as the runner knows them, from `folder`.
    pub selection: Selection,
    /// The paths of the projects that it covers.
    pub projects: Vec<Utf8PathBuf>,
    /// Arguments that keep the runner from other projects.
    narrowing: Vec<String>,
    /// Other projects' Python code, which an installed copy must not stand in for.
    imports: Vec<Utf8PathBuf>,
}

impl Scope {
    /// `listing` gives the files to be tested. Only a monorepo needs it.
    pub fn launches(
        &self,
        selection: &Selection,
        listing: impl FnOnce() -> anyhow::Result<Listing>,
    ) -> anyhow::Result<Vec<Launch>> {
        if let Some(runner) = self.projects.sole_runner() {
            return Ok(vec![Launch::new("".as_ref(), runner, selection.clone())]);
        }
        if let Selection::Named(names) = selection {
            self.projects.require_runners_of(names)?;
        }
        Ok(self.launches_in(&listing()?, selection))
    }

    pub(super) fn launches_in(&self, listing: &Listing, selection: &Selection) -> Vec<Launch> {
        let members = workspace::members(listing);
        let mut left: Vec<&Project> =
            self.iter().filter(|it| it.has_tests_in(listing, self.projects.classifier())).collect();
        let mut launches = Vec::new();
        while let Some(&Project { home, runner: Some(runner), .. }) = left.first().as_ref() {
            let is_alike =
                |it: &mut &Project| it.home == *home && it.runner.as_ref() == Some(runner);
            let group: Vec<&Project> = left.extract_if(.., is_alike).collect();
            let Some(selection) = self.share_of(selection, &group) else { continue };
            let mut launch = Launch::new(home, runner, selection);
            launch.projects = group.iter().map(|project| project.path.clone()).collect();
            launches.extend(self.narrowed(launch, listing, &members));
        }
        launches
    }

    /// `None` if no name is for these projects.
    fn share_of(&self, selection: &Selection, group: &[&Project]) -> Option<Selection> {
        let Selection::Named(names) = selection else { return Some(Selection::All) };
        let is_theirs = |name: &&String| {
            self.projects.holder(name).is_none_or(|it| group.iter().any(|own| own.path == it.path))
        };
        let own = names.iter().filter(is_theirs).filter_map(|name| {
            let anywhere = || (!TestName::has_path(name)).then_some(name.as_str());
            TestName::within(name, &group[0].home).or_else(anywhere).map(str::to_owned)
        });
        match Vec::from_iter(own) {
            // A folder and a slash stand for all of that project.
            own if own.iter().any(String::is_empty) => Some(Selection::All),
            own => (!own.is_empty()).then_some(Selection::Named(own)),
        }
    }

    /// `None` if that leaves nothing to run.
    fn narrowed(
        &self,
        mut launch: Launch,
        listing: &Listing,
        members: &BTreeSet<Member>,
    ) -> Option<Launch> {
        let home = &launch.folder;
        let covered = &launch.projects;
        let tool = Tool::behind(&launch.runner);
        let is_covered = |path: &Utf8Path| {
            self.projects.owner(path).is_some_and(|it| covered.contains(&it.path))
        };
        let inner = |path: &Utf8Path| path.strip_prefix(home).unwrap_or(path).to_owned();
        let (wanted, unwanted): (Vec<&Member>, Vec<&Member>) = (members.iter())
            .filter(|member| member.root == *home && Some(member.tool) == tool)
            .partition(|member| is_covered(&member.folder));
        let others: Vec<&Utf8Path> = (self.projects.iter())
            .filter(|it| it.path.starts_with(home) && !covered.contains(&it.path))
            .filter(|it| {
                it.runner.as_ref().and_then(Tool::behind).is_none_or(|it| Some(it) == tool)
            })
            .map(|project| project.path.as_path())
            .collect();
        match &mut launch.runner {
            Runner::Cargo | Runner::Maven { .. } if unwanted.is_empty() => {}
            Runner::Cargo | Runner::Maven { .. } if wanted.is_empty() => return None,
            // Unlike `--package`, this still runs a member that Cargo knows and asdlc does not.
            Runner::Cargo => {
                launch.narrowing =
                    unwanted.iter().map(|it| format!("--exclude={}", it.name)).collect();
            }
            // `--projects` fails on a module whose profile is off, and only Maven knows if it is.
            Runner::Maven { .. } if wanted.iter().any(|it| listing.is_optional(&it.folder)) => {}
            Runner::Maven { modules } => {
                *modules = wanted.iter().map(|member| inner(&member.folder)).collect();
            }
            Runner::Pytest => {
                let ignored = others.iter().map(|path| format!("--ignore={}", inner(path)));
                launch.narrowing = ignored.collect();
                launch.imports = self.imports(home, listing);
            }
            Runner::Node | Runner::Jest | Runner::Vitest
                if launch.selection == Selection::All
                    && (!covered.iter().eq([home]) || !others.is_empty()) =>
            {
                launch.narrowing = self.script_filters(&launch, &others, listing);
                launch.narrowing.first()?;
            }
            _ => {}
        }
        Some(launch)
    }

    /// A project's folder where that is exact and the runner takes folders, and else its files.
    fn script_filters(
        &self,
        launch: &Launch,
        others: &[&Utf8Path],
        listing: &Listing,
    ) -> Vec<String> {
        let Launch { folder, runner, .. } = launch;
        let mut paths = Vec::new();
        for path in &launch.projects {
            let inner = |path: &Utf8Path| path.strip_prefix(folder).unwrap_or(path).to_owned();
            let holds_others = others.iter().any(|other| other.starts_with(path));
            if !holds_others && *runner != Runner::Node && path != folder {
                paths.push(format!("{}/", inner(path)));
                continue;
            }
            let is_own =
                |it: &&Utf8PathBuf| self.projects.owner(it).is_some_and(|it| it.path == *path);
            let files = listing.under(path).iter().filter(is_own).map(|file| inner(file));
            let files = files.filter(|file| {
                Language::of(file) == Some(Language::Script)
                    && self.projects.classifier().is_test_source(&folder.slash(file))
                    && (*runner != Runner::Node || NODE_TESTS.cover(file))
            });
            paths.extend(files.map(Utf8PathBuf::into_string));
        }
        let filter = |path: String| match runner {
            Runner::Jest => format!("/{}", regex::escape(&path)),
            Runner::Node => format!("./{path}"),
            _ => path.trim_start_matches('-').to_owned(),
        };
        paths.into_iter().map(filter).collect()
    }

    fn imports(&self, project: &Utf8Path, listing: &Listing) -> Vec<Utf8PathBuf> {
        let mut edges = self.projects.dependencies();
        let mut needed = vec![project];
        while let Some(at) = edges.iter().position(|(dependant, _)| needed.contains(dependant)) {
            needed.push(edges.swap_remove(at).1);
        }
        let is_wanted = |it: &&Project| {
            it.path != project && needed.contains(&&*it.path) && it.runner == Some(Runner::Pytest)
        };
        let folders = self.projects.iter().filter(is_wanted).map(|it| {
            let sources = it.path.slash("src");
            let holds_packages = !listing.under(&sources).is_empty()
                && listing.under(&sources.slash("__init__.py")).is_empty();
            if holds_packages { sources } else { it.path.clone() }
        });
        folders.collect()
    }
}

impl Project {
    /// A project that a branch adds or removes has none on one side.
    fn has_tests_in(&self, listing: &Listing, classifier: &Classifier) -> bool {
        let files = listing.under(&self.path);
        match self.runner {
            None => false,
            Some(Runner::Node) => files.iter().any(|file| classifier.is_test_source(file)),
            Some(_) => {
                files.iter().any(|file| kind_within(classifier, &self.path, file) != Kind::Support)
            }
        }
    }
}

/// To a project in `examples/`, its own code is no support.
pub(super) fn kind_within(classifier: &Classifier, project: &Utf8Path, file: &Utf8Path) -> Kind {
    match classifier.kind(file) {
        Kind::Production => Kind::Production,
        _ => classifier.kind(file.strip_prefix(project).unwrap_or(file)),
    }
}

impl Launch {
    fn new(folder: &Utf8Path, runner: &Runner, selection: Selection) -> Launch {
        Launch {
            folder: folder.to_owned(),
            runner: runner.clone(),
            selection,
            projects: vec![folder.to_owned()],
            narrowing: Vec::new(),
            imports: Vec::new(),
        }
    }

    /// As [`Runner::invocations`], but each starts in the repository's root.
    pub fn invocations(&self, scratch: &Utf8Path) -> Vec<Invocation> {
        let mut script = String::new();
        for folder in &self.imports {
            let folder = shell_quoted(folder.as_str());
            script +=
                &format!("export PYTHONPATH=\"$PWD\"/{folder}${{PYTHONPATH:+:$PYTHONPATH}}; ");
        }
        script += &with_own_python(&self.folder, "");
        let mut all = self.runner.invocations(&self.selection, scratch);
        for Invocation { argv, reports, .. } in &mut all {
            let end = argv.iter().position(|word| word == "--").unwrap_or(argv.len());
            argv.splice(end..end, self.narrowing.iter().cloned());
            if !script.is_empty() {
                argv.splice(
                    ..0,
                    ["sh", "-c", &format!("{script}exec \"$@\""), "sh"].map(Into::into),
                );
            }
            for report in reports {
                *report = self.folder.slash(&report).into_string();
            }
        }
        all
    }

    pub fn parse(&self, finished: Finished<'_>) -> TestRun {
        let folder = finished.workspace.slash(&self.folder);
        let workspace = folder.as_str().trim_end_matches('/').as_ref();
        self.runner.parse(Finished { workspace, ..finished })
    }
}

/// Shell text that runs `command` in a folder of the repository.
pub fn in_folder(folder: &Utf8Path, command: &str) -> String {
    match folder.as_str() {
        "" => command.to_owned(),
        _ => format!("cd {} || exit 127; {command}", shell_quoted(&format!("./{folder}"))),
    }
}

/// As [`in_folder`], with that folder's `.venv`, since two projects' requirements may conflict.
pub fn with_own_python(folder: &Utf8Path, command: &str) -> String {
    const OWN: &str = r#"export ASDLC_VENV="$PWD/.venv" UV_PROJECT_ENVIRONMENT="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"; "#;
    in_folder(folder, &format!("{}{command}", if folder == "" { "" } else { OWN }))
}
