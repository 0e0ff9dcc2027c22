//! What the detection of a test runner sees, and what it can find.

use std::collections::BTreeMap;

use camino::Utf8Path;

use super::{Ci, TestRunner};

/// The files of one project. Paths start in its folder.
#[derive(Default)]
pub struct ProjectFiles<'a> {
    pub files: Vec<ProjectFile<'a>>,
    /// The text of its manifests, and of the other files that can tell how its tests run.
    pub texts: BTreeMap<&'a Utf8Path, &'a str>,
    /// The text of the settings that it inherits from the folders above it.
    pub inherited_texts: Vec<&'a str>,
    /// What the base branch's CI does in its folder.
    pub ci: Ci,
}

pub struct ProjectFile<'a> {
    pub path: &'a Utf8Path,
    /// Whether it is a test, or a test's helper or data.
    pub is_test: bool,
}

/// How a project's tests run. A runner that asdlc does not drive is reported as such, and never
/// replaced: another one would run other tests, or none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detection {
    Supported(&'static TestRunner),
    Unsupported(Unsupported),
}

/// A way to run tests that needs `command` and `junit` in the policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported {
    /// The words that complete "the tests use".
    pub name: String,
    /// What shows that they do.
    pub evidence: String,
    /// A command that should fit.
    pub command: String,
    /// The reports that the command writes.
    pub junit: &'static str,
    /// What the command needs besides the project's own dependencies.
    pub needs: &'static str,
    /// The supported runner of the same language, which the policy may name instead.
    pub alternative: Option<&'static TestRunner>,
    /// Whether its tests drive a browser, and so stand apart from the unit tests.
    pub is_for_browsers: bool,
}

/// How much of a project is written in one language.
#[derive(Clone, Copy, Default)]
pub struct LanguageShare {
    pub has_manifest: bool,
    pub files: usize,
    pub tests: usize,
}

impl ProjectFiles<'_> {
    pub fn written_in<'s>(
        &'s self,
        extensions: &'s [&str],
    ) -> impl Iterator<Item = &'s ProjectFile<'s>> {
        self.files.iter().filter(|file| {
            let parts = file.path.as_str().rsplit_once('.');
            parts.is_some_and(|(_, extension)| extensions.contains(&extension))
        })
    }

    /// The files that lie directly in the project's folder.
    pub fn top_files(&self) -> impl Iterator<Item = &Utf8Path> {
        self.files.iter().map(|file| file.path).filter(|path| !path.as_str().contains('/'))
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.iter().any(|file| file.path.as_str() == path)
    }

    /// The text of a manifest or setting. Empty for a file that is missing.
    pub fn text(&self, path: &str) -> &str {
        self.texts.get(Utf8Path::new(path)).copied().unwrap_or_default()
    }
}

impl Detection {
    pub fn runner(&self) -> Option<&'static TestRunner> {
        match self {
            Detection::Supported(runner) => Some(runner),
            Detection::Unsupported(_) => None,
        }
    }

    pub fn unsupported(&self) -> Option<&Unsupported> {
        match self {
            Detection::Supported(_) => None,
            Detection::Unsupported(unsupported) => Some(unsupported),
        }
    }
}
