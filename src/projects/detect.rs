//! Finds the projects of a repository whose policy lists none, and the runner of each.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::manifest::Tool;
use super::workspace::Member;
use super::{Listing, Project};
use crate::runners::detect::{File, Folder, is_foreign_manifest};
use crate::runners::{Detected, Runner, Unsupported};
use crate::support::paths::Portable;
use crate::support::patterns::Patterns;
use crate::syntax::{Classifier, Kind};

/// A manifest in one of these is not a part of the product.
static ASIDE: LazyLock<Patterns> = LazyLock::new(|| {
    Patterns::built_in(
        ".* openspec docs doc examples example samples templates vendor third_party third-party \
         test tests __tests__ e2e testdata fixtures __fixtures__",
    )
});

pub struct Survey<'a> {
    pub listing: &'a Listing,
    pub members: &'a BTreeSet<Member>,
    pub classifier: &'a Classifier,
}

impl Survey<'_> {
    pub fn projects(&self) -> Vec<Project> {
        self.projects_in("".as_ref())
    }

    fn projects_in(&self, folder: &Utf8Path) -> Vec<Project> {
        let whole = self.project(folder, None);
        let tools = self.tools_in(folder);
        let members = |tool: Tool| {
            let own = self.members.iter().filter(|it| it.root == folder && it.tool == tool);
            own.map(|member| self.project(&member.folder, None)).collect::<Vec<_>>()
        };
        if whole.unsupported.is_some() && self.view(folder, self.listing.under(folder)).is_foreign()
        {
            return vec![whole];
        }
        let only_npm = tools.iter().all(|tool| *tool == Tool::Npm);
        let alternative = whole.unsupported.as_ref().and_then(|it| it.alternative.as_ref());
        let mut parts = match whole.runner.as_ref().or(alternative).and_then(Tool::behind) {
            Some(tool @ (Tool::Cargo | Tool::Maven | Tool::Npm)) if !only_npm => members(tool),
            _ if only_npm => members(Tool::Npm),
            _ => Vec::new(),
        };
        let is_workspace = !parts.is_empty();
        if only_npm && folder == "" {
            for other in self.outermost_besides(&parts) {
                parts.extend(self.projects_in(&other));
            }
        }
        let is_detected = whole.runner.is_some() || whole.unsupported.is_some();
        if parts.is_empty() {
            return Vec::from_iter(is_detected.then_some(whole));
        }
        // One command runs the tests of all, as for the projects of a .NET solution.
        let is_like_whole = |part: &Project| {
            let names = [part, &whole].map(|it| it.unsupported.as_ref().map(|it| &it.name));
            part.runner.is_none() && names[0] == names[1]
        };
        if parts.len() > 1 && parts.iter().all(is_like_whole) {
            return vec![whole];
        }
        if matches!(whole.runner, Some(Runner::Cargo | Runner::Maven { .. })) && !only_npm {
            return parts;
        }

        let taken: BTreeSet<&Utf8Path> = parts.iter().map(|part| &*part.path).collect();
        let files = self.listing.under(folder).iter();
        let rest: Vec<&Utf8PathBuf> =
            files.filter(|file| !file.ancestors().any(|it| taken.contains(it))).collect();
        // Browser tests have a runner of their own.
        let browser_tests = folder.slash("e2e");
        let has_tests = (rest.iter())
            .any(|file| self.classifier.is_test_source(file) && !file.starts_with(&browser_tests));
        if has_tests && !is_workspace && !tools.is_empty() {
            return vec![whole];
        }
        match self.view(folder, rest).detect() {
            Some(Detected::Supported(runner)) if has_tests => parts.push(Project {
                runner: Some(runner),
                unsupported: None,
                owns_only_tests: true,
                ..whole
            }),
            Some(Detected::Unsupported(other)) => {
                let is_foreign = other.alternative.is_none();
                if is_foreign && self.is_tested(folder, &taken)
                    || has_tests && !other.is_for_browsers
                {
                    parts.push(Project {
                        runner: None,
                        unsupported: Some(other),
                        owns_only_tests: !is_foreign,
                        is_settled: true,
                        ..whole
                    });
                }
            }
            _ => {}
        }
        parts
    }

    /// The project at `path`, with the runner that is given or else the one that its files call for.
    pub fn project(&self, path: &Utf8Path, given: Option<Runner>) -> Project {
        // A member, or else a folder of members inside a workspace.
        let members = self.members.iter().filter(|it| it.folder.starts_with(path));
        let mut members = members.filter(|it| path.starts_with(&it.root) && it.root != path);
        let detected = self.view(path, self.listing.under(path)).detect();
        let own = detected.as_ref().and_then(Detected::runner).cloned();
        let tool = given.as_ref().or(own.as_ref()).and_then(Tool::behind);
        let member = members.clone().find(|it| Some(it.tool) == tool).or_else(|| members.next());
        let root = member.map_or(path, |member| &member.root);

        let outer = member.map_or("".as_ref(), |member| member.root.as_path());
        let (own, shared) = match member.map(|member| member.tool) {
            Some(Tool::Cargo) => (Some(Runner::Cargo), Some(Runner::Cargo)),
            Some(Tool::Maven) => (Some(Runner::MAVEN), Some(Runner::MAVEN)),
            _ => self.script_runners(path, own, outer),
        };
        let is_a_guess = given.is_none()
            && own.as_ref().is_none_or(|it| *it == Runner::Node)
            && !self.has_test_sources(path);
        let unsupported = match detected {
            _ if given.is_some() => None,
            Some(Detected::Unsupported(other)) if own.is_none() => Some(other),
            _ if own == Some(Runner::Node) && outer != path => self.borrowed_runner(path, outer),
            _ => None,
        };
        let runner = given.or(own).filter(|_| unsupported.is_none());
        let home = if shared.is_some() && runner == shared { outer } else { path };
        Project {
            path: path.to_owned(),
            home: home.to_owned(),
            installed_from: root.to_owned(),
            is_settled: !is_a_guess && runner.is_some() || unsupported.is_some(),
            runner,
            unsupported,
            ..Project::default()
        }
    }

    /// A package's own runner, and the one that would have to start in `outer`. Jest and Vitest
    /// are often installed and configured only there.
    fn script_runners(
        &self,
        path: &Utf8Path,
        own: Option<Runner>,
        outer: &Utf8Path,
    ) -> (Option<Runner>, Option<Runner>) {
        let configs = |folder: &Utf8Path| -> Vec<&Utf8Path> {
            let names = ["jest.config.", "vitest.config.", "vitest.workspace.", "vite.config."];
            names.iter().filter_map(|name| self.listing.starting(folder, name)).collect()
        };
        let has_config = |folder: &Utf8Path| {
            let package: Value =
                serde_json::from_str(self.listing.package_json(folder)).unwrap_or_default();
            !configs(folder).is_empty() || package.get("jest").is_some()
        };
        let shared = self.script_runner_for(path, outer).runner().cloned();
        let borrows =
            own == Some(Runner::Node) && !self.listing.package_json(path).contains(" --test");
        if !matches!(shared, Some(Runner::Jest | Runner::Vitest)) || !borrows && own != shared {
            return (own, None);
        }
        // Such settings are for a build.
        if borrows && has_config(path) && !self.has_test_sources(path) {
            return (own, None);
        }
        let starts_outside = !has_config(path) && (borrows || has_config(outer));
        (shared.clone(), shared.filter(|_| starts_outside))
    }

    /// What the settings in `outer` make of the tests of the package at `path`.
    fn script_runner_for(&self, path: &Utf8Path, outer: &Utf8Path) -> Detected {
        let settings = self.listing.directly_in(outer);
        let test = self.listing.under(path).iter().find(|it| self.classifier.is_test_source(it));
        self.view(outer, settings.chain(test)).detect_for_scripts()
    }

    /// The workspace's runner, if it is unsupported and the package names none for its tests.
    fn borrowed_runner(&self, path: &Utf8Path, outer: &Utf8Path) -> Option<Unsupported> {
        let has_own = self.listing.package_json(path).contains(" --test");
        let shared = self.script_runner_for(path, outer).unsupported().cloned();
        shared.filter(|it| !has_own && !it.is_for_browsers && self.has_test_sources(path))
    }

    /// What detection sees of `files`, which lie at or below `folder`.
    fn view<'f>(
        &'f self,
        folder: &Utf8Path,
        files: impl IntoIterator<Item = &'f Utf8PathBuf>,
    ) -> Folder<'f> {
        let mut view = Folder::default();
        for file in files {
            let path = file.strip_prefix(folder).unwrap_or(file);
            view.files.push(File { path, is_test: self.classifier.kind(file) == Kind::Test });
            view.texts.extend(self.listing.text(file).map(|text| (path, text)));
        }
        for outer in folder.ancestors().skip(1) {
            let settings = ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt"];
            let texts = settings.iter().filter_map(|name| self.listing.text(&outer.slash(name)));
            view.outer_texts.extend(texts);
        }
        view
    }

    /// Whether `folder` has tests of any language outside the projects in `taken`.
    fn is_tested(&self, folder: &Utf8Path, taken: &BTreeSet<&Utf8Path>) -> bool {
        let mut files = self.listing.under(folder).iter();
        files.any(|file| {
            self.classifier.kind(file) == Kind::Test
                && !file.ancestors().any(|it| taken.contains(it))
        })
    }

    fn has_test_sources(&self, folder: &Utf8Path) -> bool {
        self.listing.under(folder).iter().any(|path| self.classifier.is_test_source(path))
    }

    fn tools_in(&self, folder: &Utf8Path) -> BTreeSet<Tool> {
        let here = self.listing.manifests.iter().filter(|(_, it)| it.folder == folder);
        here.filter(|(path, _)| !path.ends_with("tsconfig.json")).map(|(_, it)| it.tool).collect()
    }

    /// The outermost folders below the root that have a manifest, and lie apart from `known`.
    fn outermost_besides(&self, known: &[Project]) -> Vec<Utf8PathBuf> {
        let files = self.listing.under("".as_ref()).iter();
        let foreign: BTreeSet<&Utf8Path> =
            files.filter(|it| is_foreign_manifest(it)).filter_map(|it| it.parent()).collect();
        let mut folders = foreign.clone();
        folders.extend(self.listing.manifests.values().map(|manifest| manifest.folder.as_path()));
        let mut found: Vec<Utf8PathBuf> = Vec::new();
        for folder in folders.into_iter().filter(|it| *it != "" && !ASIDE.cover(it)) {
            let tools = self.tools_in(folder);
            // A package that its workspace leaves out was left out on purpose.
            let is_left_out = !known.is_empty() && tools.iter().all(|tool| *tool == Tool::Npm);
            let is_project = foreign.contains(folder) || !tools.is_empty() && !is_left_out;
            let mut taken = known.iter().map(|project| &project.path).chain(&found);
            if is_project && !taken.any(|it| folder.starts_with(it)) {
                found.push(folder.to_owned());
            }
        }
        found
    }
}
