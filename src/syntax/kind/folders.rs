//! What a folder with a suggestive name, such as `test`, `fixtures` or `docs`, really holds.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::names;

/// The names that suggest something other than product code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// Nothing but tests is ever called so, such as `__snapshots__` and `testdata`.
    Reserved,
    Tests,
    Test,
    Spec,
    EndToEnd,
    Fixtures,
    Snapshots,
    /// These two count only at the top of the repository.
    Docs,
    Examples,
}

/// What the files in a folder are taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Tests,
    /// Its data belongs to tests. Source code in it is product code.
    TestData,
    Support,
    /// Its source code is product code, and the rest is support.
    SupportWithCode,
    /// Its name means nothing.
    Plain,
}

/// What the base shows about one folder. All is false for a folder that the base lacks.
#[derive(Default)]
pub struct Facts {
    pub exists: bool,
    /// It lies directly in the repository's root, or beside a manifest.
    pub is_at_project_root: bool,
    /// It has an `__init__.py`.
    pub is_package: bool,
    pub is_in_package: bool,
    /// It has a manifest of its own, and a `src` folder.
    pub is_project: bool,
    /// Source files at any depth that are not named like tests.
    pub modules: Vec<Utf8PathBuf>,
    /// Test files, but for those in a test folder further down.
    pub tests: Vec<Utf8PathBuf>,
    /// One of `modules` declares tests, or fixtures for pytest.
    pub has_test_code: bool,
}

impl Name {
    pub fn of(folder: &Utf8Path) -> Option<Name> {
        let is_top = || folder.parent() == Some("".as_ref());
        Some(match folder.file_name()? {
            "__tests__"
            | "__mocks__"
            | "__snapshots__"
            | "__fixtures__"
            | "testdata"
            | "test_data"
            | "test-data"
            | "testFixtures"
            | "integrationTest"
            | "proptest-regressions" => Name::Reserved,
            "tests" => Name::Tests,
            "test" => Name::Test,
            "spec" => Name::Spec,
            "e2e" => Name::EndToEnd,
            "fixtures" => Name::Fixtures,
            "snapshots" => Name::Snapshots,
            "docs" | "doc" if is_top() => Name::Docs,
            "examples" | "benches" if is_top() => Name::Examples,
            _ => return None,
        })
    }
}

impl Facts {
    pub fn role(&self, name: Name, folder: &Utf8Path) -> Role {
        let is_root_suite = self.is_at_project_root && !self.is_tested_code();
        match name {
            Name::Reserved | Name::Tests => Role::Tests,
            Name::Test if self.is_test_library(folder) => Role::Plain,
            Name::Test => Role::Tests,
            Name::Spec if is_root_suite && (self.has_tests() || !self.exists) => Role::Tests,
            Name::Spec => Role::Plain,
            Name::EndToEnd if is_root_suite && (self.has_tests() || !self.is_package) => {
                Role::Tests
            }
            Name::Fixtures if self.has_test_code => Role::Tests,
            Name::Fixtures if self.is_at_project_root && !self.is_package => Role::Tests,
            Name::EndToEnd | Name::Fixtures | Name::Snapshots if self.has_own_code(folder) => {
                Role::Plain
            }
            Name::EndToEnd | Name::Fixtures | Name::Snapshots => Role::TestData,
            Name::Docs | Name::Examples if self.is_package => Role::SupportWithCode,
            Name::Docs if self.modules.iter().any(|it| it.ends_with("src/lib.rs")) => {
                Role::SupportWithCode
            }
            Name::Docs | Name::Examples => Role::Support,
        }
    }

    pub fn has_tests(&self) -> bool {
        self.has_test_code || !self.tests.is_empty()
    }

    fn has_modules(&self) -> bool {
        self.modules.iter().any(|it| !it.ends_with("__init__.py"))
    }

    fn has_own_code(&self, folder: &Utf8Path) -> bool {
        let is_own = |it: &Utf8PathBuf| it.parent() == Some(folder) && !it.ends_with("__init__.py");
        self.is_project || self.modules.iter().any(is_own)
    }

    /// Most of its modules have a test of their own name, as helpers of tests do not.
    fn is_tested_code(&self) -> bool {
        let tested =
            HashSet::<_>::from_iter(self.tests.iter().map(|test| names::tested_stem(test)));
        let stems = self.modules.iter().filter_map(|module| module.file_stem());
        let (with_test, without): (Vec<_>, Vec<_>) =
            stems.filter(|stem| *stem != "__init__").partition(|stem| tested.contains(stem));
        !with_test.is_empty() && with_test.len() >= without.len().max(tested.len() / 2)
    }

    /// Whether a folder named `test` is what the product offers to its users' tests.
    fn is_test_library(&self, folder: &Utf8Path) -> bool {
        let is_in_lib = folder.iter().any(|it| it == "lib")
            && self.modules.iter().any(|it| matches!(it.extension(), Some("rb" | "ex")));
        let is_subpackage = self.is_in_package && self.is_package && self.has_modules();
        !self.is_at_project_root
            && !self.has_tests()
            && (is_subpackage || is_in_lib || self.is_project)
    }
}
