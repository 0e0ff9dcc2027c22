//! Whether pytest can stand for the way a Python project runs its tests.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use super::pytest;
use crate::ecosystems::interface::{
    Detection, ProjectFile, ProjectFiles, RunnerDetection, Search, TestSample, Unsupported,
};
use crate::support::text::shell_quoted;

pub const DETECTION: RunnerDetection = RunnerDetection {
    detect,
    works_without_manifest: true,
    precedence: 30,
    is_setting: is_python_setting,
    inherited_settings: &["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt"],
    sample_tests,
};

/// How many files with names that pytest ignores are read, to see if they hold tests.
const MAX_SAMPLED_TESTS: usize = 200;

/// The line that declares unittest's hook for building a suite, which pytest never calls.
const LOAD_TESTS: &str = "^(def load_tests\\(|load_tests *=)";
const XML_RUNNER: &str = "--testrunner xmlrunner.extra.djangotestrunner.XMLTestRunner";

/// Whether a file besides the manifests can tell how the tests run, or what they need.
fn is_python_setting(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    ["tox.ini", "noxfile.py", "pytest.toml", "manage.py", "runtests.py"].contains(&name)
        || path.as_str().contains("requirements") && matches!(path.extension(), Some("txt" | "in"))
        || path == "Makefile"
}

/// The tests that pytest may not run as unittest does.
fn sample_tests(paths: &[Utf8PathBuf]) -> TestSample {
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

fn is_collected(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    stem.starts_with("test_") || stem.ends_with("_test")
}

fn detect(folder: &ProjectFiles) -> Detection {
    let settings = Settings::of(folder);
    match django(folder, &settings).or_else(|| unittest(folder, &settings)) {
        Some(unsupported) => Detection::Unsupported(unsupported),
        None => Detection::Supported(&pytest::RUNNER),
    }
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

fn django(folder: &ProjectFiles, settings: &Settings) -> Option<Unsupported> {
    let has_tests = folder.written_in(&["py"]).any(|file| file.is_test);
    // A `conftest.py` can set Django up as the plug-in does.
    let is_ready = settings.say(&["pytest-django", "pytest_django"]) || settings.has_conftest;
    if !has_tests || is_ready || !settings.say(&["django"]) {
        return None;
    }
    let script = |name: &str| {
        let is_it = |path: &&Utf8Path| {
            let folders: Vec<&str> = path.iter().collect();
            let is_aside = ["example", "demo", "doc"].iter().any(|it| folders[0].contains(it));
            path.ends_with(name) && folders.len() <= 2 && !is_aside
        };
        folder.files.iter().map(|file| file.path).filter(is_it).min_by_key(|it| it.as_str().len())
    };
    let unsupported = |evidence: &str, start: String| {
        Some(with_xml_runner(
            "Django's test runner",
            format!("{evidence}, and no pytest-django"),
            format!("{start} {XML_RUNNER}"),
        ))
    };
    if let Some(path) = script("runtests.py") {
        return unsupported(path.as_str(), format!("python {}", shell_quoted(path.as_str())));
    }
    if let Some(path) = script("manage.py") {
        return unsupported(path.as_str(), format!("python {} test", shell_quoted(path.as_str())));
    }
    static ADMIN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:django-admin(?:\.py)?|-m django|manage\.py)\W+test\b").unwrap()
    });
    let has_settings = |file: &&ProjectFile| {
        file.is_test && ["settings.py", "test_settings.py"].iter().any(|it| file.path.ends_with(it))
    };
    let modules = folder.files.iter().filter(has_settings).map(|file| file.path);
    let module = modules.min_by_key(|path| path.as_str().len());
    let evidence = match ADMIN.find(&settings.text) {
        Some(command) => format!("`{}`", command.as_str()),
        None => module.filter(|_| !settings.choose_pytest())?.to_string(),
    };
    let option = module.map(|path| path.with_extension("").as_str().replace('/', "."));
    let option = option.map(|it| format!(" --settings {}", shell_quoted(&it)));
    unsupported(&evidence, format!("python -m django test{}", option.unwrap_or_default()))
}

fn unittest(folder: &ProjectFiles, settings: &Settings) -> Option<Unsupported> {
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
    let (evidence, pattern) = match (missed, hooked) {
        (Some((path, _)), _) => {
            let name = path.file_name().unwrap_or_default();
            let pattern = match name {
                _ if name.starts_with("test") => "test*.py",
                _ if name.ends_with("tests.py") && !has_collected_files => "*tests.py",
                _ if name.contains("test") => "*test*.py",
                _ => "*.py",
            };
            (format!("pytest would not collect {path}"), pattern)
        }
        (None, Some((path, _))) => {
            (format!("pytest would not call `load_tests` in {path}"), "test*.py")
        }
        (None, None) => return None,
    };
    // Discovery does not enter a folder that is no package.
    let top = missed.or(hooked)?.0.iter().next().filter(|it| !it.ends_with(".py"));
    let start = top.filter(|top| !folder.has(&format!("{top}/__init__.py")));
    let start = start.map(|top| format!(" -s {}", shell_quoted(top))).unwrap_or_default();
    let command = format!("python -m xmlrunner discover{start} -p '{pattern}'");
    Some(with_xml_runner("unittest", evidence, command))
}

fn with_xml_runner(name: &str, evidence: String, command: String) -> Unsupported {
    Unsupported {
        name: name.to_owned(),
        evidence,
        command,
        junit: "TEST-*.xml",
        needs: "the package unittest-xml-reporting",
        alternative: Some(&pytest::RUNNER),
        is_for_browsers: false,
    }
}
