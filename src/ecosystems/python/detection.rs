//! Which of pytest, unittest and Django's runner a project uses, and how the last two start.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use super::pytest_options::{is_collected, is_pytest};
use super::runner_options;
use crate::ecosystems::interface::{
    CiCommand, ProjectFile, ProjectFiles, RunnerOptions, Search, TestSample, UNKNOWN,
};

/// The runner that a project's CI or files call for.
pub enum Runner {
    Pytest,
    Unittest,
    Django,
}

/// The flags of CI that stop early, or make the order of the tests vary.
const UNWANTED_FLAGS: [&str; 4] = ["-f", "--failfast", "--parallel", "--shuffle"];

/// How many files with names that pytest ignores are read, to see if they hold tests.
const MAX_SAMPLED_TESTS: usize = 200;

/// The line that declares unittest's hook for building a suite, which pytest never calls.
const LOAD_TESTS: &str = "^(def load_tests\\(|load_tests *=)";

/// Whether a file besides the manifests can tell how the tests run, or what they need.
pub fn is_python_setting(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    ["tox.ini", "tox.toml", "hatch.toml", "noxfile.py", "pytest.toml", "manage.py", "runtests.py"]
        .contains(&name)
        || path.as_str().contains("requirements") && matches!(path.extension(), Some("txt" | "in"))
        || path == "Makefile"
}

/// The tests that pytest may not run as unittest does.
pub fn sample_tests(paths: &[Utf8PathBuf]) -> TestSample {
    if !paths.iter().any(|path| path.as_str().ends_with(".py")) {
        return TestSample::default();
    }
    let mut unusual: Vec<&Utf8PathBuf> = paths.iter().filter(|it| may_escape_pytest(it)).collect();
    unusual.sort_by_key(|path| !path.file_name().is_some_and(|name| name.contains("test")));
    TestSample {
        files: unusual.into_iter().take(MAX_SAMPLED_TESTS).cloned().collect(),
        search: Some(Search { pattern: LOAD_TESTS, pathspecs: &["*test*.py"] }),
    }
}

/// Whether a file may hold tests under a name that pytest does not look for.
fn may_escape_pytest(path: &Utf8Path) -> bool {
    const HELPERS: &[&str] = &[
        "base", "common", "conftest", "helper", "mixin", "runtests", "testcase", "testing", "util",
    ];
    let stem = path.file_stem().unwrap_or_default();
    path.extension() == Some("py")
        && path.as_str().to_lowercase().contains("test")
        && !is_collected(path)
        && !HELPERS
            .iter()
            .any(|word| stem.trim_start_matches("test").starts_with(word) || stem == *word)
}

/// CI's own runner comes first. Without one, pytest stands for any suite that it collects whole.
pub fn detect(folder: &ProjectFiles) -> Runner {
    let settings = Settings::of(folder);
    let ci_runs = |is_it: fn(&CiCommand) -> bool| folder.ci.commands.iter().any(is_it);
    let has_tests = folder.written_in(&["py"]).any(|file| file.is_test);
    let has_django = has_tests && settings.say(&["django"]);
    let has_plugin = settings.say(&["pytest-django", "pytest_django"]);
    // A `conftest.py` can set Django up as the plug-in does.
    let pytest_has_django = has_plugin || settings.has_conftest;

    if ci_runs(is_pytest) {
        Runner::Pytest
    } else if has_django && !has_plugin && ci_runs(is_django) {
        Runner::Django
    } else if ci_runs(is_unittest) && !settings.has_conftest {
        Runner::Unittest
    } else if has_django && !pytest_has_django && django_start(folder, &settings).is_some() {
        Runner::Django
    } else if unittest_start(folder, &settings).is_some() {
        Runner::Unittest
    } else {
        Runner::Pytest
    }
}

/// Whether a command of CI starts any of the three.
pub fn runs_tests(command: &CiCommand) -> bool {
    is_pytest(command) || is_unittest(command) || is_django(command)
}

fn is_unittest(command: &CiCommand) -> bool {
    command.program() == "unittest"
}

fn is_django(command: &CiCommand) -> bool {
    let scripts = ["manage.py", "django-admin", "django-admin.py", "django"];
    command.program() == "runtests.py"
        || scripts.iter().any(|it| command.after(&[it, "test"]).is_some())
}

pub fn unittest_options(folder: &ProjectFiles) -> RunnerOptions {
    let in_files = || unittest_start(folder, &Settings::of(folder));
    let usual = || words(&["-m", "unittest", "discover"]);
    options_of(folder, is_unittest, || in_files().unwrap_or_else(usual))
}

pub fn django_options(folder: &ProjectFiles) -> RunnerOptions {
    let in_files = || django_start(folder, &Settings::of(folder));
    options_of(folder, is_django, || in_files().unwrap_or_else(|| words(&["-m", "django", "test"])))
}

/// The interpreter's arguments as in CI, or else `otherwise`. Of several commands, the shortest
/// leaves out the fewest tests.
fn options_of(
    folder: &ProjectFiles,
    is_runner: fn(&CiCommand) -> bool,
    otherwise: impl FnOnce() -> Vec<String>,
) -> RunnerOptions {
    let mut commands = folder.ci.commands.iter().filter(|it| is_runner(it));
    let of_ci = commands.clone().filter_map(interpreter_arguments).min_by_key(Vec::len);
    let arguments = of_ci.unwrap_or_else(otherwise);
    runner_options::of("python3", arguments, commands.next())
}

/// `None` if only CI knows what the command is.
fn interpreter_arguments(command: &CiCommand) -> Option<Vec<String>> {
    let mut arguments = match command.program() {
        "unittest" => words(&["-m", "unittest"]),
        "manage.py" | "runtests.py" => vec![command.words[0].clone()],
        _ => words(&["-m", "django"]),
    };
    let mut rest = command.arguments().iter().peekable();
    while let Some(word) = rest.next() {
        if UNWANTED_FLAGS.contains(&word.split('=').next()?) {
            rest.next_if(|value| *value == "auto" || value.parse::<u32>().is_ok());
        } else {
            arguments.push(word.clone());
        }
    }
    let is_known = command.globs.is_empty() && !arguments.concat().contains(UNKNOWN);
    is_known.then_some(arguments)
}

fn words(written: &[&str]) -> Vec<String> {
    written.iter().map(ToString::to_string).collect()
}

/// What a project's manifests and settings say, in lower case and without comments.
struct Settings {
    text: String,
    has_conftest: bool,
    has_pytest_ini: bool,
}

impl Settings {
    fn of(folder: &ProjectFiles) -> Settings {
        let own = folder.texts.iter().filter(|(path, _)| {
            let is_python = matches!(path.extension(), Some("toml" | "cfg" | "ini" | "txt"));
            is_python || is_python_setting(path) || ["setup.py", "Pipfile"].contains(&path.as_str())
        });
        let texts = own.map(|(_, text)| text).chain(&folder.inherited_texts);
        let lines = texts.flat_map(|text| text.lines()).filter(|it| !it.trim().starts_with('#'));
        Settings {
            text: lines.collect::<Vec<_>>().join("\n").to_lowercase().replace(".pytest_cache", ""),
            has_conftest: folder.files.iter().any(|file| file.path.ends_with("conftest.py")),
            has_pytest_ini: folder.has("pytest.ini") || folder.has("pytest.toml"),
        }
    }

    fn say(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.text.contains(word))
    }

    fn choose_pytest(&self) -> bool {
        // Linters have rules and plug-ins with pytest in their names.
        static PYTEST: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?:^|[^-\w])py\.?test\b").unwrap());
        self.has_conftest || self.has_pytest_ini || PYTEST.is_match(&self.text)
    }
}

/// The interpreter's arguments that start Django's runner, if the files show any.
fn django_start(folder: &ProjectFiles, settings: &Settings) -> Option<Vec<String>> {
    let script = |name: &str| {
        let is_it = |path: &&Utf8Path| {
            let folders: Vec<&str> = path.iter().collect();
            let is_aside = ["example", "demo", "doc"].iter().any(|it| folders[0].contains(it));
            path.ends_with(name) && folders.len() <= 2 && !is_aside
        };
        folder.files.iter().map(|file| file.path).filter(is_it).min_by_key(|it| it.as_str().len())
    };
    if let Some(path) = script("runtests.py") {
        return Some(words(&[path.as_str()]));
    }
    if let Some(path) = script("manage.py") {
        return Some(words(&[path.as_str(), "test", "--noinput"]));
    }
    static ADMIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:django-admin(?:\.py)?|-m django|manage\.py)\W+test\b").unwrap()
    });
    let has_settings = |file: &&ProjectFile| {
        file.is_test && ["settings.py", "test_settings.py"].iter().any(|it| file.path.ends_with(it))
    };
    let modules = folder.files.iter().filter(has_settings).map(|file| file.path);
    let module = modules.min_by_key(|path| path.as_str().len());
    if !ADMIN.is_match(&settings.text) && (module.is_none() || settings.choose_pytest()) {
        return None;
    }
    let module = module.map(|path| path.with_extension("").as_str().replace('/', "."));
    let mut arguments = words(&["-m", "django", "test", "--noinput"]);
    arguments.extend(module.map(|module| format!("--settings={module}")));
    Some(arguments)
}

/// The interpreter's arguments that start unittest, if pytest would miss some of the tests.
fn unittest_start(folder: &ProjectFiles, settings: &Settings) -> Option<Vec<String>> {
    static HOOK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("(?m){LOAD_TESTS}")).unwrap());
    static TEST_CLASS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?ms)^class \w+\([^)]*Test[^)]*\):.*^\s+(?:async )?def test").unwrap()
    });
    let sources = || folder.texts.iter().filter(|(path, _)| path.extension() == Some("py"));
    let has_collected_files = folder.written_in(&["py"]).any(|file| is_collected(file.path));
    if settings.say(&["python_files"]) || settings.choose_pytest() && has_collected_files {
        return None;
    }
    // Beside files that pytest finds, a module of another name is more likely one that they import.
    let is_missed = |path: &Utf8Path| {
        let stem = path.file_stem().unwrap_or_default().to_lowercase();
        let is_named_like_tests = stem.starts_with("test") || stem.ends_with("tests");
        may_escape_pytest(path) && (is_named_like_tests || !has_collected_files)
    };
    // A hook that only discovers the usual files adds nothing to what pytest finds.
    let adds_tests = |text: &str| !text.contains(".discover(") || text.contains("doctest");
    let missed = sources().find(|(path, text)| is_missed(path) && TEST_CLASS.is_match(text));
    let hooked = sources().find(|(_, text)| HOOK.is_match(text) && adds_tests(text));
    let pattern = match missed.and_then(|(path, _)| path.file_name()).unwrap_or("test") {
        name if name.starts_with("test") => "test*.py",
        name if name.ends_with("tests.py") && !has_collected_files => "*tests.py",
        name if name.contains("test") => "*test*.py",
        _ => "*.py",
    };
    let mut arguments = words(&["-m", "unittest", "discover", "-p", pattern]);
    // Discovery does not enter a folder that is no package.
    let top = missed.or(hooked)?.0.iter().next().filter(|it| !it.ends_with(".py"));
    if let Some(top) = top.filter(|top| !folder.has(&format!("{top}/__init__.py"))) {
        arguments.extend(words(&["-s", top]));
    }
    Some(arguments)
}
