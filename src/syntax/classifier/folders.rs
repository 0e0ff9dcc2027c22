//! What a folder with a suggestive name, such as `test`, `fixtures` or `docs`, really holds.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::names;
use crate::ecosystems::{self, others};

/// The names that suggest something other than product code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// A name that nothing but tests ever has, such as `__snapshots__` and `testdata`.
    Reserved,
    Tests,
    Test,
    Spec,
    EndToEnd,
    Fixtures,
    Snapshots,
    /// `Docs` and `Examples` count only at the top of the repository.
    Docs,
    Examples,
}

/// What the files in a folder are taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Tests,
    /// The folder's data belongs to tests, and its source code is product code.
    TestData,
    Support,
    /// The folder's source code is product code, and the rest is support.
    SupportWithCode,
    /// The folder's name means nothing.
    Plain,
}

/// What the base shows about one folder. All is false for a folder that the base lacks.
#[derive(Default)]
pub struct Facts {
    pub exists: bool,
    /// Whether it lies directly in the repository's root, or beside a manifest.
    pub is_at_project_root: bool,
    /// Whether it has a file that makes it a package.
    pub is_package: bool,
    pub is_in_package: bool,
    /// Whether it has a manifest of its own, and a `src` folder.
    pub is_project: bool,
    /// SourceFile files at any depth that are not named like tests.
    pub modules: Vec<Utf8PathBuf>,
    /// Test files, but for those in a test folder further down.
    pub tests: Vec<Utf8PathBuf>,
    /// Whether one of `modules` declares tests, or fixtures for a runner.
    pub has_test_code: bool,
}

impl Name {
    pub fn of(folder: &Utf8Path) -> Option<Name> {
        let is_top = || folder.parent() == Some("".as_ref());
        Some(match folder.file_name()? {
            "test_data" | "test-data" => Name::Reserved,
            name if ecosystems::lists(|names| names.test_folders, name) => Name::Reserved,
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
            Name::Docs if self.modules.iter().any(|it| is_library_root(it)) => {
                Role::SupportWithCode
            }
            Name::Docs | Name::Examples => Role::Support,
        }
    }

    pub fn has_tests(&self) -> bool {
        self.has_test_code || !self.tests.is_empty()
    }

    fn has_modules(&self) -> bool {
        self.modules.iter().any(|it| !names::is_package_marker(it))
    }

    fn has_own_code(&self, folder: &Utf8Path) -> bool {
        let is_own =
            |it: &Utf8PathBuf| it.parent() == Some(folder) && !names::is_package_marker(it);
        self.is_project || self.modules.iter().any(is_own)
    }

    /// Whether most of its modules have a test of their own name, as helpers of tests do not.
    fn is_tested_code(&self) -> bool {
        let tested =
            HashSet::<_>::from_iter(self.tests.iter().map(|test| names::tested_stem(test)));
        let modules = self.modules.iter().filter(|module| !names::is_package_marker(module));
        let stems: Vec<&str> = modules.filter_map(|module| module.file_stem()).collect();
        let with_test = stems.iter().filter(|stem| tested.contains(*stem)).count();
        let without_test = stems.len() - with_test;
        with_test > 0 && with_test >= without_test.max(tested.len() / 2)
    }

    /// Whether a folder named `test` is what the product offers to its users' tests.
    fn is_test_library(&self, folder: &Utf8Path) -> bool {
        let is_in_lib = folder.iter().any(|it| it == "lib")
            && self.modules.iter().any(|it| others::keeps_product_in_lib(it));
        let is_subpackage = self.is_in_package && self.is_package && self.has_modules();
        !self.is_at_project_root
            && !self.has_tests()
            && (is_subpackage || is_in_lib || self.is_project)
    }
}

fn is_library_root(path: &Utf8Path) -> bool {
    ecosystems::file_names(|names| names.library_roots).any(|root| path.ends_with(root))
}
