//! What a file is for, judged by its path.

use anyhow::Result;
use camino::Utf8Path;

use super::Language;
use crate::config::Settings;
use crate::git::{Oid, Repo};
use crate::patterns::Patterns;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Tests, their helpers and their data.
    Test,
    Production,
    /// Docs, specs, manifests, lock files and tools' settings.
    Support,
}

/// Tells tests from product code, for the gates, the test-first cycle and the risk rating.
#[derive(Clone, Default)]
pub struct Classifier {
    test_paths: Patterns,
    product_paths: Patterns,
}

impl Classifier {
    /// `base` is a tree of the base branch, so that no change has a say in how it is read.
    pub fn of(_repo: &Repo, settings: &Settings, _base: &Oid) -> Result<Classifier> {
        Ok(Classifier::new(settings))
    }

    pub fn new(settings: &Settings) -> Classifier {
        Classifier {
            test_paths: settings.test.paths.clone(),
            product_paths: settings.test.product_paths.clone(),
        }
    }

    pub fn kind(&self, path: &Utf8Path) -> Kind {
        if self.product_paths.cover(path) {
            Kind::Production
        } else if self.test_paths.cover(path) {
            Kind::Test
        } else {
            kind_of(path)
        }
    }

    /// Whether `path` is a test or a test's helper, in a language that has a grammar.
    pub fn is_test_source(&self, path: &Utf8Path) -> bool {
        Language::of(path).is_some() && self.kind(path) == Kind::Test
    }

    /// Whether `path` is a test source, or product code that can have tests inside it.
    pub fn may_hold_tests(&self, path: &Utf8Path) -> bool {
        let kind = self.kind(path);
        kind == Kind::Test || super::may_hold_inline_tests(path, kind)
    }
}

const TEST_FOLDERS: &str = "test tests __tests__ __mocks__ __snapshots__ __fixtures__ testdata \
    test_data test-data fixtures snapshots spec e2e testFixtures integrationTest proptest-regressions";
const SUPPORT_FOLDERS: &str = "openspec docs doc examples benches";
const PROSE_EXTENSIONS: &str = "md mdx rst adoc";
const SUPPORT_FILES: &str = "Cargo.toml go.mod go.sum go.work go.work.sum package.json \
    package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml bun.lockb \
    pyproject.toml setup.py setup.cfg tox.ini pytest.ini pytest.toml noxfile.py MANIFEST.in \
    Pipfile pom.xml mvnw mvnw.cmd gradlew gradlew.bat gradle.properties gradle.lockfile \
    gradle-wrapper.properties gradle-wrapper.jar libs.versions.toml Gemfile composer.json CODEOWNERS";
const SUPPORT_PREFIXES: &str = "README LICENSE LICENCE COPYING NOTICE CHANGE AUTHORS HISTORY \
    requirements constraints tsconfig build.gradle settings.gradle jest.config vitest.config \
    vitest.workspace vite.config babel.config";

pub fn kind_of(path: &Utf8Path) -> Kind {
    let listed = |list: &str, word: &str| list.split(' ').any(|entry| entry == word);
    let name = path.file_name().unwrap_or_default();
    let extension = path.extension().unwrap_or_default();
    let folders: Vec<&str> =
        path.parent().map(|parent| parent.iter().collect()).unwrap_or_default();
    let top = folders.first().copied().unwrap_or_default();
    // Go compiles a package the same whatever its folder is called.
    let holds_tests = |folder: &&str| match extension {
        "go" => *folder == "testdata" || ["test", "tests"].contains(&top),
        _ => listed(TEST_FOLDERS, folder) && (*folder != "spec" || top == "spec"),
    };
    // Below `src/main/java`, folders are packages, and `SpeedTest.java` is no test.
    let is_main = |it: &[&str]| matches!(it, ["src", "main", "java" | "kotlin" | "resources"]);
    let main = folders.windows(3).position(is_main);
    let outer_folders = &folders[..main.unwrap_or(folders.len())];
    if top == "openspec" {
        Kind::Support
    } else if main.is_none() && is_test_name(path) || outer_folders.iter().any(holds_tests) {
        Kind::Test
    } else if listed(SUPPORT_FOLDERS, top)
        || path.as_str().starts_with('.')
        || name.starts_with('.')
        || listed(PROSE_EXTENSIONS, extension)
        || listed(SUPPORT_FILES, name)
        || extension == "lock"
        || SUPPORT_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
            && (Language::of(path).is_none()
                || name.contains(".config.")
                || name.contains(".workspace."))
    {
        Kind::Support
    } else {
        Kind::Production
    }
}

fn is_test_name(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    let ends = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    match path.extension().unwrap_or_default() {
        "go" => ends(&["_test"]),
        "rs" => ["tests", "test"].contains(&stem) || ends(&["_tests", "_test"]),
        "java" | "kt" | "scala" | "cs" | "php" | "swift" => ends(&["Test", "Tests"]),
        "snap" | "golden" => true,
        _ => {
            ["conftest", "test", "tests"].contains(&stem)
                || stem.starts_with("test_")
                || stem.starts_with("test-")
                || ends(&["_test", "-test", ".test", ".spec", ".test-d"])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_tell_what_files_are_for() {
        let cases = [
            (Kind::Test, "tests/data/a.md conftest.py a/b_test.go src/a.spec.ts src/a/tests.rs"),
            (Kind::Test, "src/test/java/A.java pay/testdata/a.json src/__snapshots__/a.snap"),
            (Kind::Support, "README.md openspec/changes/x/tests/a.py a/Cargo.toml uv.lock"),
            (Kind::Support, "requirements-dev.txt .gitignore docs/conf.py jest.config.js"),
            (Kind::Support, "mvnw a/pom.xml gradle/libs.versions.toml web/vite.config.ts"),
            (Kind::Production, "a/src/main/java/shop/fixtures/SpeedTest.java"),
            (Kind::Production, "src/contest.py src/requirements.py a/fixtures/load.go rates.json"),
        ];
        for (kind, paths) in cases {
            for path in paths.split(' ') {
                assert_eq!(kind_of(path.into()), kind, "{path}");
            }
        }
    }
}
