//! One project of a repository.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};

use super::Listing;
use crate::ecosystems::Unsupported;
use crate::runners::Runner;
use crate::syntax::{Classifier, Kind};

#[derive(Clone, Default)]
pub struct Project {
    /// The project's folder, which is empty for the repository's root.
    pub path: Utf8PathBuf,
    pub runner: Option<Runner>,
    /// How its tests run, if no runner here can do that.
    pub unsupported: Option<Unsupported>,
    /// Where its runner starts: its own folder, or that of the workspace that drives it.
    pub home: Utf8PathBuf,
    /// The folder whose setup installs its dependencies.
    pub installed_from: Utf8PathBuf,
    pub setup: Option<Vec<String>>,
    /// The policy's commands that run before each of its test runs.
    pub prepare: Option<Vec<String>>,
    /// Whether its runner is more than a guess. The first tests of a package may correct a guess.
    pub(super) is_settled: bool,
    /// Whether it only stands for the tests between the other projects, and depends on them all.
    pub(super) owns_only_tests: bool,
    /// Whether the base lacks it.
    pub(super) is_added: bool,
}

impl Project {
    /// Whether its runner has anything to do in `listing`. A project that a branch adds or
    /// removes has no files on one side.
    pub(super) fn has_tests_in(&self, listing: &Listing, classifier: &Classifier) -> bool {
        let Some(runner) = &self.runner else { return false };
        if runner.built_in().is_some_and(|runner| runner.needs_test_files) {
            return listing.has_test_sources(&self.path, classifier);
        }
        listing.under(&self.path).iter().any(|it| self.kind_of(it, classifier) != Kind::Support)
    }

    /// What a file is to this project. To a project in `examples/`, its own code is no support.
    pub(super) fn kind_of(&self, file: &Utf8Path, classifier: &Classifier) -> Kind {
        match classifier.kind(file) {
            Kind::Production => Kind::Production,
            _ => classifier.kind(file.strip_prefix(&self.path).unwrap_or(file)),
        }
    }
}

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.path == "" { "." } else { self.path.as_str() })
    }
}
