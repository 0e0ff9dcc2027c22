//! Finds the projects of a repository whose policy lists none, and the runner of each.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::manifest::Tool;
use super::workspace::Member;
use super::{Listing, Project};
use crate::paths::Portable;
use crate::patterns::Patterns;
use crate::runners::Runner;
use crate::syntax::{self, Kind, Language};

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
}

impl Survey<'_> {
    pub fn projects(&self) -> Vec<Project> {
        self.projects_in("".as_ref())
    }

    fn projects_in(&self, folder: &Utf8Path) -> Vec<Project> {
        let (whole, tools) = (self.project(folder, None), self.tools_in(folder));
        let members = |tool: Tool| {
            let own = self.members.iter().filter(|it| it.root == folder && it.tool == tool);
            own.map(|member| self.project(&member.folder, None)).collect::<Vec<_>>()
        };
        let only_npm = tools.iter().all(|tool| *tool == Tool::Npm);
        let mut parts = match whole.runner.as_ref().and_then(Tool::behind) {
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
        if parts.is_empty() {
            return Vec::from_iter(whole.runner.is_some().then_some(whole));
        }
        if matches!(whole.runner, Some(Runner::Cargo | Runner::Maven { .. })) && !only_npm {
            return parts;
        }

        let mut rest = self.listing.within(folder);
        let taken: BTreeSet<&Utf8Path> = parts.iter().map(|part| &*part.path).collect();
        rest.retain(|file| !folder.slash(file).ancestors().any(|it| taken.contains(it)));
        // Browser tests have a runner of their own.
        let has_tests = rest.iter().any(|file| is_test_code(file) && !file.starts_with("e2e"));
        if has_tests && !is_workspace && !tools.is_empty() {
            return vec![whole];
        }
        let runner = Runner::detect(&rest, self.listing.package_json(folder));
        if has_tests && runner.is_some() {
            parts.push(Project { runner, owns_only_tests: true, ..whole });
        }
        parts
    }

    /// The project at `path`, with the runner that is given or else the one that its files call for.
    pub fn project(&self, path: &Utf8Path, given: Option<Runner>) -> Project {
        let files = self.listing.within(path);
        // A member, or else a folder of members inside a workspace.
        let members = self.members.iter().filter(|it| it.folder.starts_with(path));
        let mut members = members.filter(|it| path.starts_with(&it.root) && it.root != path);
        let own = Runner::detect(&files, self.listing.package_json(path));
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
            && !files.iter().any(|file| is_test_code(file));
        let runner = given.or(own);
        let home = if shared.is_some() && runner == shared { outer } else { path };
        Project {
            path: path.to_owned(),
            home: home.to_owned(),
            installed_from: root.to_owned(),
            is_settled: !is_a_guess && runner.is_some(),
            runner,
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
        let signs = [configs(outer), vec!["package.json".as_ref()]].concat();
        let shared = Runner::detect(&signs, self.listing.package_json(outer));
        let borrows =
            own == Some(Runner::Node) && !self.listing.package_json(path).contains(" --test");
        if !matches!(shared, Some(Runner::Jest | Runner::Vitest)) || !borrows && own != shared {
            return (own, None);
        }
        // Such settings are for a build.
        if borrows && has_config(path) && !self.listing.within(path).into_iter().any(is_test_code) {
            return (own, None);
        }
        let starts_outside = !has_config(path) && (borrows || has_config(outer));
        (shared.clone(), shared.filter(|_| starts_outside))
    }

    fn tools_in(&self, folder: &Utf8Path) -> BTreeSet<Tool> {
        let here = self.listing.manifests.iter().filter(|(_, it)| it.folder == folder);
        here.filter(|(path, _)| !path.ends_with("tsconfig.json")).map(|(_, it)| it.tool).collect()
    }

    /// The outermost folders below the root that have a manifest, and lie apart from `known`.
    fn outermost_besides(&self, known: &[Project]) -> Vec<Utf8PathBuf> {
        let folders: BTreeSet<&Utf8PathBuf> =
            self.listing.manifests.values().map(|manifest| &manifest.folder).collect();
        let mut found: Vec<Utf8PathBuf> = Vec::new();
        for folder in folders.into_iter().filter(|it| *it != "" && !ASIDE.cover(it)) {
            let tools = self.tools_in(folder);
            // A package that its workspace leaves out was left out on purpose.
            let is_left_out = !known.is_empty() && tools.iter().all(|tool| *tool == Tool::Npm);
            let mut taken = known.iter().map(|project| &project.path).chain(&found);
            if !tools.is_empty() && !is_left_out && !taken.any(|it| folder.starts_with(it)) {
                found.push(folder.clone());
            }
        }
        found
    }
}

pub fn is_test_code(path: &Utf8Path) -> bool {
    Language::of(path).is_some() && syntax::kind_of(path) == Kind::Test
}
