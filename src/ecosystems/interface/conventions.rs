//! How an ecosystem's projects keep tests apart from product code.

use camino::{Utf8Path, Utf8PathBuf};

use super::Words;

/// What the classifier of files asks of a language. Each function gets a file of that language,
/// unless it says otherwise.
pub struct Conventions {
    /// Whether a file with this path is a test. `None` leaves it to the names that many languages
    /// share, such as `test_*`, `*_test` and `*.spec.*`.
    pub is_test_name: fn(&Utf8Path) -> Option<bool>,
    /// For any file: the folder around it below which all is product code, whatever it is called.
    pub product_root: fn(&Utf8Path) -> Option<&Utf8Path>,
    /// Whether a folder is one package, which is compiled the same whatever the folder is called.
    /// Other code then names the folder, and never one of its files.
    pub folder_is_package: bool,
    /// Whether a text defines fixtures for a test runner.
    pub defines_fixtures: fn(&str) -> bool,
    /// Whether a text says of itself that it is, or is not, made of tests. `None` leaves it to
    /// whether it declares any.
    pub is_test_module: fn(&str) -> Option<bool>,
    /// Words besides "assert" and "expect" which show that a file may check something.
    pub test_library_words: Words,
    /// `None` if a path alone always tells a test from product code.
    pub imports: Option<Imports>,
}

/// How to follow imports. What product code imports is product code, whatever it is called.
pub struct Imports {
    /// Git's pathspecs for the files that have imports.
    pub pathspecs: Words,
    /// Gives the files that a file with this path and text may import.
    pub read: fn(&Utf8Path, &str, IsPackage) -> Vec<Import>,
    /// Whether the path alone settles what the file is, so that no import can show otherwise.
    pub is_settled_by_path: fn(&Utf8Path) -> bool,
    /// Whether another file has to declare each module, and says there if it is only for tests.
    pub declares_every_module: bool,
}

/// Tells a package from a folder where an absolute import can start.
pub type IsPackage<'a> = &'a dyn Fn(&Utf8Path) -> bool;

pub struct Import {
    /// A place where the imported file could be. One import has several, so most do not exist.
    pub path: Utf8PathBuf,
    /// For a module that is compiled only for tests, the folder that holds its submodules.
    pub test_folder: Option<Utf8PathBuf>,
}

impl Import {
    pub fn of_product_code(path: Utf8PathBuf) -> Import {
        Import { path, test_folder: None }
    }
}
