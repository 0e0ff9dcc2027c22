//! A tool that builds projects, with the files by which such a project is found.

use std::cmp::Ordering;
use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Detection, Manifest, ProjectFiles, Setup, TestRunner, Toolchain, Unsupported, Words};

/// A build tool or package manager. Tools that share their manifests count as one.
pub struct BuildTool {
    /// A name that no other tool has.
    pub name: &'static str,
    /// The names of the files that make their folder a project of this tool.
    pub manifests: Words,
    /// Whether [`BuildTool::read_manifest`] should get the file of this name.
    pub reads: fn(&str) -> bool,
    /// Reads the file with this path and text. A broken one says little, and is no error: its own
    /// tool will complain about it.
    pub read_manifest: fn(&Utf8Path, &str) -> Manifest,
    pub workspaces: Workspaces,
    pub runners: &'static [&'static TestRunner],
    pub detection: RunnerDetection,
    pub toolchain: &'static Toolchain,
    pub setup: Setup,
}

/// How a tool treats the members that a manifest lists.
#[derive(Clone, Copy)]
pub enum Workspaces {
    /// asdlc takes the whole build for one project.
    None,
    /// A single start of the tool's only runner, in the workspace's root, tests the members.
    OneBuild {
        /// Whether a member can list members too, which the outermost build then drives.
        nests: bool,
    },
    /// Each member is a package with a runner of its own, unless `place` finds that it uses the
    /// workspace's. A repository's root may have such a manifest only for its development tools.
    Packages { place: fn(&Package) -> Placement },
    /// Each member is a project with a runner of its own, and the root installs them all.
    SharedEnvironment,
}

/// A package, and the workspace or repository around it.
pub struct Package<'a> {
    /// The runner that the package's own files call for.
    pub runner: &'static TestRunner,
    pub files: &'a ProjectFiles<'a>,
    pub has_test_sources: bool,
    /// The files that lie directly in the workspace's root, and one of the package's tests.
    pub root: &'a ProjectFiles<'a>,
}

/// How a [`Package`]'s tests run.
pub struct Placement {
    pub runner: &'static TestRunner,
    pub starts_in_root: bool,
    /// The workspace's runner, if the package relies on it and asdlc does not drive it.
    pub unsupported: Option<Unsupported>,
}

/// How to find the runner of one of the tool's projects.
pub struct RunnerDetection {
    pub detect: fn(&ProjectFiles) -> Detection,
    /// Whether test files alone, with no manifest, make a project of this tool.
    pub works_without_manifest: bool,
    /// Among tools whose languages have equally many files, the highest number wins.
    pub precedence: u8,
    /// Whether detection needs the text of this file, which is no manifest.
    pub is_setting: fn(&Utf8Path) -> bool,
    /// The names of the settings that also count from the folders above a project.
    pub inherited_settings: Words,
    /// Chooses, from all of a repository's paths, the tests whose text detection needs.
    pub sample_tests: fn(&[Utf8PathBuf]) -> TestSample,
}

/// The test files that detection wants to read.
#[derive(Default)]
pub struct TestSample {
    pub files: Vec<Utf8PathBuf>,
    /// A search for further ones.
    pub search: Option<Search>,
}

/// A search with `git grep -E`.
pub struct Search {
    pub pattern: &'static str,
    pub pathspecs: Words,
}

impl PartialEq for BuildTool {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for BuildTool {}

impl Ord for BuildTool {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name.cmp(other.name)
    }
}

impl PartialOrd for BuildTool {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for BuildTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
