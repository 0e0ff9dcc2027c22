//! Finds how a project's tests run. A runner that asdlc does not drive is reported as such, and
//! never replaced: another one would run other tests, or none.

mod languages;
mod python;
mod scripts;

use std::collections::BTreeMap;

use camino::Utf8Path;

pub use self::languages::is_foreign_manifest;
pub use self::python::{LOAD_TESTS, is_python_setting, may_escape_pytest};
pub use self::scripts::test_scripts;
use super::Runner;

/// What detection sees of a project. Paths start in its folder.
#[derive(Default)]
pub struct Folder<'a> {
    pub files: Vec<File<'a>>,
    /// The text of its manifests, and of the other files that can tell how its tests run.
    pub texts: BTreeMap<&'a Utf8Path, &'a str>,
    /// The text of such files in the folders above it.
    pub outer_texts: Vec<&'a str>,
}

pub struct File<'a> {
    pub path: &'a Utf8Path,
    /// A test, or a test's helper or data.
    pub is_test: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detected {
    Supported(Runner),
    Unsupported(Unsupported),
}

/// A way to run tests that needs `command` and `junit` in the policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported {
    /// Completes "the tests run with".
    pub name: String,
    /// What shows it.
    pub evidence: String,
    /// A command that should fit, and the reports that it writes.
    pub command: String,
    pub junit: &'static str,
    /// What that command needs besides the project's own dependencies.
    pub needs: &'static str,
    /// The supported runner of the same language, which the policy may name instead.
    pub alternative: Option<Runner>,
    /// Its tests drive a browser, and stand apart from the unit tests.
    pub is_for_browsers: bool,
}

/// How much of a project is written in one language.
#[derive(Clone, Copy, Default)]
struct Share {
    has_manifest: bool,
    files: usize,
    tests: usize,
}

const SCRIPTS: &[&str] = &["js", "mjs", "cjs", "ts", "mts", "cts", "jsx", "tsx"];
const JVM: &[&str] = &["java", "kt", "groovy", "scala"];

impl Folder<'_> {
    /// Among the runners that could start here, the one whose language has the most files.
    pub fn detect(&self) -> Option<Detected> {
        let python = ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt"];
        let gradle = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
        let candidates = [
            (Runner::Node, self.share(&["package.json"], SCRIPTS)),
            (Runner::Gradle, self.share(&gradle, JVM)),
            (Runner::MAVEN, self.share(&["pom.xml"], JVM)),
            (Runner::Pytest, self.share(&python, &["py"])),
            (Runner::Go, self.share(&["go.mod"], &["go"])),
            (Runner::Cargo, self.share(&["Cargo.toml"], &["rs"])),
        ];
        let can_start = |(runner, share): &(Runner, Share)| match runner {
            _ if share.has_manifest => true,
            Runner::Node => self.mentions_tests(SCRIPTS),
            Runner::Pytest => self.mentions_tests(&["py"]),
            _ => false,
        };
        let best = candidates.into_iter().filter(can_start).max_by_key(|(_, share)| share.files);
        let rival = match &best {
            // Any Rust file can hold tests.
            Some((Runner::Cargo, share)) => Share { tests: share.files, ..*share },
            Some((_, share)) => *share,
            None => Share::default(),
        };
        if let Some(foreign) = languages::outweighing(self, rival) {
            return Some(Detected::Unsupported(foreign));
        }
        Some(match best?.0 {
            Runner::Node => scripts::detect(self),
            Runner::Pytest => python::detect(self),
            runner => Detected::Supported(runner),
        })
    }

    /// The runner of its JavaScript, whatever else it holds.
    pub fn detect_for_scripts(&self) -> Detected {
        scripts::detect(self)
    }

    /// Whether it has the manifest of a language that has no runner here, and code to go with it.
    pub fn is_foreign(&self) -> bool {
        self.top_files().any(is_foreign_manifest)
            && matches!(self.detect(), Some(Detected::Unsupported(it)) if it.alternative.is_none())
    }

    fn share(&self, manifests: &[&str], extensions: &[&str]) -> Share {
        Share {
            has_manifest: manifests.iter().any(|name| self.has(name)),
            files: self.written_in(extensions).count(),
            tests: self.written_in(extensions).filter(|file| file.is_test).count(),
        }
    }

    fn mentions_tests(&self, extensions: &[&str]) -> bool {
        self.written_in(extensions).any(|file| file.path.as_str().contains("test"))
    }

    fn written_in<'s>(&'s self, extensions: &'s [&str]) -> impl Iterator<Item = &'s File<'s>> {
        self.files.iter().filter(|file| {
            let extension = file.path.as_str().rsplit_once('.').map(|(_, it)| it);
            extension.is_some_and(|it| extensions.contains(&it))
        })
    }

    fn top_files(&self) -> impl Iterator<Item = &Utf8Path> {
        self.files.iter().map(|file| file.path).filter(|path| !path.as_str().contains('/'))
    }

    fn has(&self, path: &str) -> bool {
        self.files.iter().any(|file| file.path.as_str() == path)
    }

    /// Empty for a file that is missing.
    fn text(&self, path: &str) -> &str {
        self.texts.get(Utf8Path::new(path)).copied().unwrap_or_default()
    }
}

impl Detected {
    pub fn runner(&self) -> Option<&Runner> {
        match self {
            Detected::Supported(runner) => Some(runner),
            Detected::Unsupported(_) => None,
        }
    }

    pub fn unsupported(&self) -> Option<&Unsupported> {
        match self {
            Detected::Supported(_) => None,
            Detected::Unsupported(unsupported) => Some(unsupported),
        }
    }
}
