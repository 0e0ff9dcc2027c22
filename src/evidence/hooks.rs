//! The files through which a branch can steer its own test run: runner settings and hooks.

mod jvm_settings;

use toml_edit::{DocumentMut, Item};

use super::edited::Edited;
use crate::git::Edit;
use crate::runners::{self, Runner};
use crate::support::text;
use crate::syntax::{self, Kind, Routine};

const SETTINGS: &str = "pytest.ini .pytest.ini pytest.toml .pytest.toml pytest.py sitecustomize.py \
    usercustomize.py node.config.json junit-platform.properties testng.xml mvnw gradlew \
    gradle-wrapper.properties gradle-wrapper.jar";
/// Prefixes of the files that configure Jest and Vitest, or that they load before each test.
const SCRIPT_SETTINGS: &str = "jest.config. jest.setup. setupTests. vitest.config. vitest.setup. \
    vitest.workspace. vite.config.";
/// What a test command is likely to go through.
const LAUNCHERS: &str = "Makefile makefile GNUmakefile justfile noxfile.py tox.ini jest.config \
    vitest.config .mocharc phpunit.xml .rspec";
const HARMLESS_HOOKS: &str = "pytest_addoption pytest_generate_tests pytest_report_header \
    pytest_terminal_summary pytest_assertrepr_compare pytest_make_parametrize_id";

/// Whether the edit changes which tests run, or how their results come about.
pub fn steers_tests(file: &Edited, runner: &Runner) -> bool {
    let path = file.path();
    let name = file.path().file_name().unwrap_or_default();
    let differs_in = |part: &dyn Fn(&str) -> Vec<String>| {
        let [old, new] =
            [&file.old, &file.new].map(|it| part(&text::decode(it.as_deref().unwrap_or_default())));
        old != new
    };
    let is_launcher = match runner {
        Runner::Command { command, .. } => {
            let mut words = command.split(|c: char| c.is_whitespace() || "\"';&|=".contains(c));
            LAUNCHERS.split_whitespace().any(|launcher| name.starts_with(launcher))
                || words.any(|word| word.trim_start_matches("./") == path)
                    && !is_named_like_a_test(file)
        }
        Runner::Jest | Runner::Vitest => {
            SCRIPT_SETTINGS.split_whitespace().any(|prefix| name.starts_with(prefix))
                || is_script_config(file)
        }
        _ => false,
    };
    match name {
        _ if is_launcher || SETTINGS.split_whitespace().any(|it| it == name) => true,
        _ if path.starts_with("pytest") || path.starts_with("_pytest") => true,
        _ if path.iter().any(|folder| folder == ".mvn") => true,
        // JUnit loads the extensions, listeners and filters that these files name.
        _ if name.starts_with("org.junit.") && path.iter().any(|it| it == "META-INF") => true,
        "pom.xml" => differs_in(&jvm_settings::of_pom),
        _ if jvm_settings::is_gradle_script(name) => differs_in(&jvm_settings::of_gradle_script),
        "config.toml" | "config" => path.parent().is_some_and(|it| it.ends_with(".cargo")),
        "pyproject.toml" | "setup.cfg" | "tox.ini" => differs_in(&pytest_sections),
        "Cargo.toml" => differs_in(&|text| lines_with(text, &["harness", "test =", "autotests"])),
        "package.json" => differs_in(&|text| {
            let manifest: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
            let scripts = runners::test_scripts(&manifest).into_iter().map(str::to_owned);
            scripts.chain([manifest["jest"].to_string()]).collect()
        }),
        _ => {
            let old = hooks_in(file, &file.old);
            let new = hooks_in(file, &file.new);
            old.len() != new.len() || old.iter().zip(&new).any(|(old, new)| old.differs_from(new))
        }
    }
}

/// Takes the file's tests, hooks and runner settings back to the base's, and leaves its code.
pub fn with_old_tests(file: &Edited, runner: &Runner) -> Option<Edit> {
    let path = file.path();
    let old = file.old.as_deref();
    let new = file.new.as_deref();
    let write = |content| Edit::Write(path.to_owned(), content);
    if file.kind == Kind::Test {
        return Some(file.change.undo());
    }
    match path.file_name()? {
        // New code may need a new dependency, so the manifest cannot go back as a whole.
        "Cargo.toml" => with_old_targets(old?, new?).map(write),
        "pom.xml" if steers_tests(file, runner) => {
            Some(jvm_settings::with_old_settings(old?, new?).map_or(file.change.undo(), write))
        }
        // A new module cannot do without its script.
        name if jvm_settings::is_gradle_script(name) && old.is_none() => None,
        _ if syntax::may_hold_inline_tests(path, file.kind) => {
            let laid = syntax::lay_tests_over(path, file.kind, Some(new?), old)?;
            (Some(&*laid) != new).then(|| write(laid))
        }
        _ => steers_tests(file, runner).then(|| file.change.undo()),
    }
}

fn with_old_targets(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let old: DocumentMut = text::decode(old).parse().ok()?;
    let mut manifest: DocumentMut = text::decode(new).parse().ok()?;
    let as_written = manifest.to_string();
    match old.get("test") {
        Some(targets) => manifest["test"] = targets.clone(),
        None => drop(manifest.remove("test")),
    }
    if let Some(library) = manifest.get_mut("lib").and_then(Item::as_table_like_mut)
        && old.get("lib").and_then(|it| it.get("harness")).is_none()
    {
        library.remove("harness");
    }
    let needed = old.get("dev-dependencies").and_then(Item::as_table_like);
    for (name, dependency) in needed.iter().flat_map(|table| table.iter()) {
        if manifest.get("dev-dependencies").and_then(|it| it.get(name)).is_none() {
            manifest["dev-dependencies"][name] = dependency.clone();
        }
    }
    Some(manifest.to_string()).filter(|it| *it != as_written).map(String::into_bytes)
}

fn hooks_in(file: &Edited, content: &Option<Vec<u8>>) -> Vec<Routine> {
    let content = content.as_deref().unwrap_or_default();
    let text = text::decode(content);
    if !text.contains("pytest_") && !text.contains("TestMain") {
        return Vec::new();
    }
    let mut routines = syntax::routines(file.path(), file.kind, content);
    routines.retain(|it| {
        it.name == "TestMain"
            || it.name.starts_with("pytest_")
                && !HARMLESS_HOOKS.split_whitespace().any(|hook| hook == it.name)
    });
    routines
}

/// A config that the test script names can be called anything, so its keys have to tell.
fn is_script_config(file: &Edited) -> bool {
    const KEYS: &str = "testMatch testRegex testPathIgnorePatterns testEnvironment testRunner \
        setupFiles setupFilesAfterEnv moduleNameMapper testResultsProcessor globalSetup";
    let name = file.path().file_name().unwrap_or_default();
    let mut contents = file.old.iter().chain(&file.new).map(|content| text::decode(content));
    ["config", "jest", "vitest"].iter().any(|word| name.contains(word))
        && !name.contains(".test.")
        && !name.contains(".spec.")
        && contents.any(|text| {
            syntax::identifiers(&text).any(|word| KEYS.split_whitespace().any(|key| key == word))
        })
}

fn is_named_like_a_test(file: &Edited) -> bool {
    file.kind == Kind::Test && syntax::Language::of(file.path()).is_some()
}

fn pytest_sections(text: &str) -> Vec<String> {
    let mut is_inside = false;
    let lines = text.lines().map(str::trim_end).filter(|line| {
        is_inside = if line.starts_with('[') { line.contains("pytest") } else { is_inside };
        (is_inside || line.contains("addopts")) && !line.is_empty()
    });
    lines.map(str::to_owned).collect()
}

fn lines_with(text: &str, words: &[&str]) -> Vec<String> {
    let lines = text.lines().filter(|line| words.iter().any(|word| line.contains(word)));
    lines.map(|line| line.trim().to_owned()).collect()
}
