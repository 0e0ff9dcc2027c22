//! Finds the projects of a repository whose policy lists none, and the runner of each.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::folder::{detect_runner, is_foreign};
use super::workspace::Member;
use super::{Listing, Project};
use crate::ecosystems::{
    self, BuildTool, Ci, Detection, ManifestRole, Package, Placement, ProjectFile, ProjectFiles,
    TestRunner, Workspaces, others, patterns,
};
use crate::runners::Runner;
use crate::support::paths::Portable;
use crate::support::patterns::Patterns;
use crate::syntax::{Classifier, Kind};
use camino::{Utf8Path, Utf8PathBuf};

/// The folders in which a manifest is no part of the product.
static NOT_PRODUCT: LazyLock<Patterns> = LazyLock::new(|| {
    let anywhere = [
        ".*",
        "openspec",
        "docs",
        "doc",
        "examples",
        "example",
        "samples",
        "templates",
        "vendor",
        "third_party",
        "third-party",
        "test",
        "tests",
        "e2e",
        "fixtures",
    ];
    patterns(anywhere.into_iter().chain(ecosystems::file_names(|names| names.test_folders)))
});

pub struct Detector<'a> {
    pub listing: &'a Listing,
    pub members: &'a BTreeSet<Member>,
    pub classifier: &'a Classifier,
    /// The base branch's CI, whichever tree `listing` has.
    pub ci: &'a Ci,
}

impl Detector<'_> {
    pub fn projects(&self) -> Vec<Project> {
        self.projects_in("".as_ref())
    }

    fn projects_in(&self, folder: &Utf8Path) -> Vec<Project> {
        let whole = self.project(folder, None);
        if whole.unsupported.is_some() && is_foreign(&self.view(folder, self.listing.under(folder)))
        {
            return vec![whole];
        }
        let tools = self.tools_in(folder);
        // Such a manifest may only hold the repository's development tools.
        let is_loose = tools
            .iter()
            .all(|tool| has_separate_packages(tool) || self.installs_members(tool, folder));
        let alternative = whole.unsupported.as_ref().and_then(|it| it.alternative);
        let runner = whole.runner.as_ref().and_then(Runner::built_in);
        let driver = runner.or(alternative).map(ecosystems::build_tool_of);
        let is_part = |member: &&Member| {
            member.root == folder
                && if is_loose { !is_one_build(member.tool) } else { Some(member.tool) == driver }
        };
        let members = self.members.iter().filter(is_part);
        let mut parts: Vec<Project> = members.map(|it| self.project(&it.folder, None)).collect();
        let is_workspace = !parts.is_empty();
        if is_loose && folder == "" {
            for other in self.outermost_besides(&parts) {
                parts.extend(self.projects_in(&other));
            }
        }
        let is_detected = whole.runner.is_some() || whole.unsupported.is_some();
        if parts.is_empty() {
            return Vec::from_iter(is_detected.then_some(whole));
        }
        // One command then runs the tests of all, as it does for the projects of a solution.
        let is_like_whole = |part: &Project| {
            let names = [part, &whole].map(|it| it.unsupported.as_ref().map(|it| &it.name));
            part.runner.is_none() && names[0] == names[1]
        };
        if parts.len() > 1 && parts.iter().all(is_like_whole) {
            return vec![whole];
        }
        if runner.is_some() && driver.is_some_and(is_one_build) && !is_loose {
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
        match detect_runner(&self.view(folder, rest)) {
            Some(Detection::Supported(runner)) if has_tests => parts.push(Project {
                runner: Some(Runner::BuiltIn(runner)),
                unsupported: None,
                owns_only_tests: true,
                ..whole
            }),
            Some(Detection::Unsupported(other)) => {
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
        let files = self.view(path, self.listing.under(path));
        let detected = detect_runner(&files);
        let detected_runner = detected.as_ref().and_then(Detection::runner);
        let tool = match &given {
            Some(given) => given.build_tool(),
            None => detected_runner.map(ecosystems::build_tool_of),
        };
        let member = self.member_at(path, tool);
        let workspace = member.map_or("".as_ref(), |member| member.root.as_path());
        let placement = match member.filter(|member| is_one_build(member.tool)) {
            Some(member) => {
                let runner = member.tool.runners[0];
                Some(Placement { runner, starts_in_root: true, unsupported: None })
            }
            None => detected_runner.map(|runner| self.placement(runner, path, &files, workspace)),
        };

        let own = placement.as_ref().map(|placement| placement.runner);
        let is_a_guess = given.is_none()
            && own.is_none_or(|runner| runner.is_fallback)
            && !self.listing.has_test_sources(path, self.classifier);
        let unsupported = match &placement {
            _ if given.is_some() => None,
            Some(placement) => placement.unsupported.clone().filter(|_| workspace != path),
            None => detected.as_ref().and_then(Detection::unsupported).cloned(),
        };
        let runner = given.or(own.map(Runner::BuiltIn)).filter(|_| unsupported.is_none());
        let starts_in_root = placement.is_some_and(|placement| placement.starts_in_root)
            && runner.as_ref().and_then(Runner::built_in) == own;
        Project {
            path: path.to_owned(),
            home: if starts_in_root { workspace } else { path }.to_owned(),
            installed_from: member.map_or(path, |member| &member.root).to_owned(),
            is_settled: !is_a_guess && runner.is_some() || unsupported.is_some(),
            runner,
            unsupported,
            ..Project::default()
        }
    }

    /// The member at or below `path` of a workspace around it. One of `tool` comes first.
    fn member_at(&self, path: &Utf8Path, tool: Option<&BuildTool>) -> Option<&Member> {
        let members = self.members.iter().filter(|it| it.folder.starts_with(path));
        let mut members = members.filter(|it| path.starts_with(&it.root) && it.root != path);
        members.clone().find(|it| Some(it.tool) == tool).or_else(|| members.next())
    }

    /// Asks the runner's tool whether the project at `path` relies on the folder `root`.
    fn placement(
        &self,
        runner: &'static TestRunner,
        path: &Utf8Path,
        files: &ProjectFiles,
        root: &Utf8Path,
    ) -> Placement {
        let Workspaces::Packages { place } = ecosystems::build_tool_of(runner).workspaces else {
            return Placement { runner, starts_in_root: false, unsupported: None };
        };
        let test = self.listing.under(path).iter().find(|it| self.classifier.is_test_source(it));
        let root = self.view(root, self.listing.directly_in(root).chain(test));
        place(&Package { runner, files, has_test_sources: test.is_some(), root: &root })
    }

    /// What detection sees of `files`, which lie at or below `folder`.
    pub fn view<'f>(
        &'f self,
        folder: &Utf8Path,
        files: impl IntoIterator<Item = &'f Utf8PathBuf>,
    ) -> ProjectFiles<'f> {
        let mut view = ProjectFiles { ci: self.ci.in_folder(folder), ..ProjectFiles::default() };
        for file in files {
            let path = file.strip_prefix(folder).unwrap_or(file);
            view.files
                .push(ProjectFile { path, is_test: self.classifier.kind(file) == Kind::Test });
            view.texts.extend(self.listing.text(file).map(|text| (path, text)));
        }
        for outer in folder.ancestors().skip(1) {
            let settings = ecosystems::build_tools().flat_map(|it| it.detection.inherited_settings);
            let texts = settings.filter_map(|name| self.listing.text(&outer.slash(name)));
            view.inherited_texts.extend(texts);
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

    /// Whether `folder` is the root of a workspace whose members share what `tool` installs there.
    fn installs_members(&self, tool: &BuildTool, folder: &Utf8Path) -> bool {
        matches!(tool.workspaces, Workspaces::SharedEnvironment)
            && self.members.iter().any(|member| member.root == folder && member.tool == tool)
    }

    fn tools_in(&self, folder: &Utf8Path) -> BTreeSet<&'static BuildTool> {
        let here = self.listing.manifests.values().filter(|it| it.folder == folder);
        here.filter(|it| it.content.role != ManifestRole::References).map(|it| it.tool).collect()
    }

    /// The outermost folders below the root that have a manifest, and lie apart from `known`.
    fn outermost_besides(&self, known: &[Project]) -> Vec<Utf8PathBuf> {
        let files = self.listing.under("".as_ref()).iter();
        let foreign: BTreeSet<&Utf8Path> =
            files.filter(|it| others::is_manifest(it)).filter_map(|it| it.parent()).collect();
        let mut folders = foreign.clone();
        folders.extend(self.listing.manifests.values().map(|manifest| manifest.folder.as_path()));
        let mut found: Vec<Utf8PathBuf> = Vec::new();
        for folder in folders.into_iter().filter(|it| *it != "" && !NOT_PRODUCT.cover(it)) {
            let tools = self.tools_in(folder);
            // A package that its workspace leaves out was left out on purpose.
            let is_left_out =
                !known.is_empty() && tools.iter().all(|tool| has_separate_packages(tool));
            let is_project = foreign.contains(folder) || !tools.is_empty() && !is_left_out;
            let mut taken = known.iter().map(|project| &project.path).chain(&found);
            if is_project && !taken.any(|it| folder.starts_with(it)) {
                found.push(folder.to_owned());
            }
        }
        found
    }
}

fn has_separate_packages(tool: &BuildTool) -> bool {
    matches!(tool.workspaces, Workspaces::Packages { .. })
}

fn is_one_build(tool: &BuildTool) -> bool {
    matches!(tool.workspaces, Workspaces::OneBuild { .. })
}
