//! What a file's own name says about it.

use camino::Utf8Path;

use crate::ecosystems::{self, Conventions, Imports, others};

const PROSE_EXTENSIONS: [&str; 4] = ["md", "mdx", "rst", "adoc"];
/// How the names of a project's notices start.
const NOTICES: [&str; 8] =
    ["README", "LICENSE", "LICENCE", "COPYING", "NOTICE", "CHANGE", "AUTHORS", "HISTORY"];

/// The conventions of the file's language, if asdlc drives it.
pub fn conventions_of(path: &Utf8Path) -> Option<&'static Conventions> {
    Some(ecosystems::of_source(path)?.conventions())
}

pub fn imports_of(path: &Utf8Path) -> Option<&'static Imports> {
    conventions_of(path)?.imports.as_ref()
}

/// Whether the file is written in a programming language, with a grammar here or without.
pub fn is_source(path: &Utf8Path) -> bool {
    ecosystems::of_source(path).is_some()
        || path.extension().is_some_and(|it| ecosystems::lists(|names| names.related_sources, it))
}

/// Whether the file makes its folder the root of a project.
pub fn is_manifest(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    ecosystems::build_tools().any(|tool| tool.manifests.contains(&name))
        || others::ROOT_MANIFESTS.contains(&name)
}

/// Whether the file makes its folder a package.
pub fn is_package_marker(path: &Utf8Path) -> bool {
    path.file_name().is_some_and(|name| ecosystems::lists(|names| names.package_markers, name))
}

pub fn is_support(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let extension = path.extension().unwrap_or_default();
    let is_code = is_source(path) || extension == "sql";
    let is_settings = !is_code || name.contains(".config.") || name.contains(".workspace.");
    let mut prefixes = ecosystems::file_names(|names| names.tool_file_prefixes).chain(NOTICES);
    path.as_str().starts_with('.')
        || name.starts_with('.')
        || name == "CODEOWNERS"
        || extension == "lock"
        || PROSE_EXTENSIONS.contains(&extension)
        || is_manifest(path)
        || ecosystems::lists(|names| names.lock_files, name)
        || ecosystems::lists(|names| names.tool_files, name)
        || is_settings && prefixes.any(|prefix| name.starts_with(prefix))
}

pub fn is_snapshot(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("snap" | "golden" | "ambr"))
}

pub fn is_test(path: &Utf8Path) -> bool {
    let by_language = conventions_of(path).map_or(others::is_test_name as _, |it| it.is_test_name);
    by_language(path).unwrap_or_else(|| has_common_test_name(path))
}

/// Whether the file has one of the names that tests have in many languages.
fn has_common_test_name(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    let ends = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    is_snapshot(path)
        || ["test", "tests"].contains(&stem)
        || stem.starts_with("test_")
        || stem.starts_with("test-")
        || ends(&["_test", "-test", ".test", ".spec", ".test-d"])
        || ends(&[".cy", ".e2e", ".e2e-spec"]) && is_source(path)
}

/// Whether product code could have this test's name too, as `ab_test.py` and `test_mode.js` do.
pub fn is_doubtful_test(path: &Utf8Path) -> bool {
    imports_of(path).is_some_and(|imports| !(imports.is_settled_by_path)(path))
        && is_test(path)
        && !path.file_stem().unwrap_or_default().contains('.')
}

/// The stem of the file that a test is named after: `fee` for `test_fee.py` and `fee.test.ts`.
pub fn tested_stem(test: &Utf8Path) -> &str {
    let stem = test.file_stem().unwrap_or_default();
    let stem = stem.split('.').next().unwrap_or(stem);
    stem.trim_start_matches("test_").trim_end_matches("_test")
}

/// Whether product code by its path only serves development, as a benchmark or a story does.
/// What such a file imports need not be part of the product.
pub fn is_for_development(path: &Utf8Path) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "bench", "benchmark", "benchmarks", "demo", "dev", "example", "examples", "fixture",
        "fixtures", "fuzz", "mock", "mocks", "perf", "runtests", "scripts", "stories", "story",
        "test", "testing", "tests", "testutil", "testutils", "tools",
    ];
    let name = path.file_name().unwrap_or_default();
    let mut words = path.as_str().split(|c: char| !c.is_alphanumeric());
    words.any(|word| WORDS.contains(&word))
        || [".config.", ".conf.", ".setup.", "setupTests"].iter().any(|part| name.contains(part))
}
