//! What a file's own name says about it.

use camino::Utf8Path;

use crate::syntax::Language;

#[rustfmt::skip]
const OTHER_SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "clj", "cpp", "cs", "cxx", "dart", "erl", "ex", "exs", "fs", "groovy", "h", "hpp",
    "hs", "jl", "kt", "lua", "ml", "php", "pl", "pm", "pyi", "pyx", "rb", "scala", "sh", "svelte",
    "swift", "vue", "zig",
];
const PROSE_EXTENSIONS: &[&str] = &["md", "mdx", "rst", "adoc"];
/// A folder that holds one of these is the root of a project.
#[rustfmt::skip]
const MANIFESTS: &[&str] = &[
    "Cargo.toml", "go.mod", "package.json", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile",
    "requirements.txt", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json",
];
#[rustfmt::skip]
const TOOL_FILES: &[&str] = &[
    "go.sum", "go.work", "go.work.sum", "package-lock.json", "npm-shrinkwrap.json",
    "pnpm-lock.yaml", "pnpm-workspace.yaml", "bun.lockb", "tox.ini", "pytest.ini", "pytest.toml",
    "noxfile.py", "MANIFEST.in", "mvnw", "mvnw.cmd", "gradlew", "gradlew.bat", "gradle.properties",
    "gradle.lockfile", "gradle-wrapper.properties", "gradle-wrapper.jar", "libs.versions.toml",
    "CODEOWNERS",
];
#[rustfmt::skip]
const SUPPORT_PREFIXES: &[&str] = &[
    "README", "LICENSE", "LICENCE", "COPYING", "NOTICE", "CHANGE", "AUTHORS", "HISTORY",
    "requirements", "constraints", "tsconfig", "build.gradle", "settings.gradle", "jest.config",
    "vitest.config", "vitest.workspace", "vite.config", "babel.config",
];

/// Whether it is written in a programming language, with a grammar here or without.
pub fn is_source(path: &Utf8Path) -> bool {
    Language::of(path).is_some()
        || path.extension().is_some_and(|it| OTHER_SOURCE_EXTENSIONS.contains(&it))
}

pub fn is_manifest(path: &Utf8Path) -> bool {
    path.file_name().is_some_and(|name| MANIFESTS.contains(&name))
}

pub fn is_support(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let extension = path.extension().unwrap_or_default();
    let is_code = is_source(path) || extension == "sql";
    let is_settings = !is_code || name.contains(".config.") || name.contains(".workspace.");
    path.as_str().starts_with('.')
        || name.starts_with('.')
        || extension == "lock"
        || PROSE_EXTENSIONS.contains(&extension)
        || MANIFESTS.contains(&name)
        || TOOL_FILES.contains(&name)
        || is_settings && SUPPORT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub fn is_snapshot(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("snap" | "golden" | "ambr"))
}

pub fn is_test(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    let ends = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    match path.extension().unwrap_or_default() {
        "go" => ends(&["_test"]),
        "rs" => ["tests", "test"].contains(&stem) || ends(&["_tests", "_test"]),
        "java" | "kt" | "scala" | "cs" | "php" | "swift" => ends(&["Test", "Tests"]),
        _ if is_snapshot(path) => true,
        // Elixir's tests are scripts, which end in `.exs`.
        "ex" => false,
        "rb" | "lua" if ends(&["_spec"]) => true,
        _ => {
            ["conftest", "test", "tests"].contains(&stem)
                || stem.starts_with("test_")
                || stem.starts_with("test-")
                || ends(&["_test", "-test", ".test", ".spec", ".test-d"])
                || is_source(path) && ends(&[".cy", ".e2e", ".e2e-spec"])
        }
    }
}

/// Whether product code could have this test's name too, as `ab_test.py` and `test_mode.js` do.
pub fn is_doubtful_test(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    matches!(Language::of(path), Some(Language::Python | Language::Script | Language::Rust))
        && is_test(path)
        && stem != "conftest"
        && !stem.contains('.')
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
