//! pytest. Ids are its node ids.

use super::pytest_options;
use crate::ecosystems::interface::junit::{self, Case, UnloadedFile};
use crate::ecosystems::interface::{
    Finished, Invocation, Narrowing, NarrowingRequest, Outcome, RunRequest, Status, TestName,
    TestNaming, TestResults, TestRunner, distance_through_classes, is_within, path_may_hold,
};
use crate::support::paths::Portable;
use crate::support::text::shell_quoted;

pub static RUNNER: TestRunner = TestRunner {
    name: "pytest",
    naming_guide: NAMING_GUIDE,
    naming: &NAMING,
    probe: "python3 -m pytest --version || pytest --version",
    options: pytest_options::options,
    invocations,
    parse: |finished, _| parse(finished),
    narrow,
    is_steered_by: |_| false,
    succeeds_after_failures: false,
    selects_whole_files: true,
    needs_test_files: false,
    is_fallback: false,
};

pub static NAMING: TestNaming = TestNaming {
    id: "Pytest",
    distance: distance_through_classes,
    may_hold: path_may_hold,
    case_start: |test| test.find('['),
};

const OPTIONS: [&str; 8] = [
    "-pasdlc_subtests",
    "--override-ini=junit_family=xunit1",
    "--rootdir=.",
    "--maxfail=0",
    "--color=no",
    "-q",
    "--tb=short",
    "--continue-on-collection-errors",
];

/// Python takes a mutant of the same size, written in the same second, for its cached original.
pub const NO_BYTECODE: (&str, &str) = ("PYTHONDONTWRITEBYTECODE", "1");

const NAMING_GUIDE: &str = "Name a test by its pytest node id, as in \
    `tests/test_retry.py::test_gives_up` or `tests/test_retry.py::TestRetry::test_gives_up`; a \
    name without `[...]` covers all its parameters. Run the tests with `python3 -m pytest`.";

/// Puts the workspace's own packages first. An installed copy of the project, editable or not,
/// would otherwise be tested in place of each tree.
pub const OWN_CODE_FIRST: &str = r#"own=$PWD
if [ ! -e src/__init__.py ] && { [ -e pyproject.toml ] || [ -e setup.py ]; }; then own=$own:$PWD/src; fi
PYTHONPATH=$own${PYTHONPATH:+:$PYTHONPATH} exec "$@""#;

const PLUGIN: &str = include_str!("pytest_plugin.py");
/// Takes a folder and the plug-in's text, and the command to run once that can be imported.
/// The folder also holds pytest's cache. It starts empty, since some plug-ins skip what passed before.
const WRITE_PLUGIN: &str = r#"rm -rf "$1" && mkdir -p "$1" && printf %s "$2" > "$1/asdlc_subtests.py" || exit 126
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$1"; shift 2
"#;
/// The property that the plug-in gives a test.
const SUBTEST_PASSED: &str = "asdlc-subtest-passed";

fn invocations(request: &RunRequest) -> Vec<Invocation> {
    let RunRequest { names, scratch, .. } = *request;
    let report = scratch.slash("pytest.xml");
    let plugins = scratch.slash("pytest-plugins");
    let mut arguments =
        vec![format!("--junitxml={report}"), format!("--override-ini=cache_dir={plugins}/cache")];
    arguments.extend(OPTIONS.map(str::to_owned));
    arguments.extend(filters(names));
    arguments.extend_from_slice(request.arguments);
    let script = format!("{WRITE_PLUGIN}{OWN_CODE_FIRST}");
    [&["python3", "-m", "pytest"][..], &["pytest"]]
        .map(|program| {
            let argv = ["sh", "-c", &script, "sh", plugins.as_str(), PLUGIN]
                .into_iter()
                .chain(program.iter().copied())
                .chain(arguments.iter().map(String::as_str));
            let invocation = Invocation::new(argv, &[NO_BYTECODE]);
            Invocation { reports: vec![report.to_string()], ..invocation }
        })
        .into()
}

/// Given node ids, pytest runs nothing if one is missing. Patterns have no such fault.
fn filters(names: &[TestName]) -> Vec<String> {
    let files: Option<Vec<String>> =
        names.iter().map(|name| name.place.map(shell_quoted)).collect();
    let is_word = |word: &&str| {
        !["", "and", "or", "not"].contains(word)
            && word.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let words: Option<Vec<&str>> =
        names.iter().map(|name| name.function().rsplit("::").next().filter(is_word)).collect();
    let files = files.map(|files| format!("--override-ini=python_files={}", files.join(" ")));
    let words = words.map(|words| format!("-k={}", words.join(" or ")));
    files.into_iter().chain(words).filter(|_| !names.is_empty()).collect()
}

fn parse(finished: Finished<'_>) -> TestResults {
    const INTERRUPTED: Option<i32> = Some(2);
    const NO_TESTS: Option<i32> = Some(5);
    let mut results = TestResults::new(finished.output);
    for report in finished.reports {
        for case in junit::cases(report, &mut results) {
            match unloaded_file(&case) {
                Some(file) => results.record_case(file.path, file.outcome, &case.message),
                None => results.record_case(node_id(&case), outcome_of(&case), &case.message),
            }
        }
    }
    if finished.reports.is_empty() {
        if finished.output.contains("while loading conftest") {
            results.status = Status::DidNotBuild;
        } else if finished.code == Some(0) || finished.code.is_none() {
            results.record_abnormal_end("pytest", "it ended without writing its report");
        } else {
            results.status = Status::CouldNotStart;
        }
    } else if finished.code == INTERRUPTED || finished.output.contains("! _pytest.outcomes.Exit") {
        results.record_abnormal_end("pytest", "it was stopped before the last test");
    } else if results.outcomes.is_empty() && ![Some(0), NO_TESTS].contains(&finished.code) {
        results.record_abnormal_end("pytest", "it failed before the first test");
    }
    results
}

/// A test that skipped only some of its subtests has passed.
fn outcome_of(case: &Case) -> Outcome {
    match case.outcome {
        Outcome::Skipped if case.properties.iter().any(|it| it == SUBTEST_PASSED) => {
            Outcome::Passed
        }
        outcome => outcome,
    }
}

/// The report joins folders, module and classes with dots. Its `file` says where the module ends,
/// except for an inherited test, where it names the parent's file.
fn node_id(case: &Case) -> String {
    let by_file = case.file.as_deref().and_then(|file| {
        let module = file.trim_end_matches(".py").replace('/', ".");
        is_within(&case.class, &module, &["."]).then(|| (file.to_owned(), module.len()))
    });
    let (file, module_length) = by_file.unwrap_or_else(|| {
        let module = case.class.rsplit_once('.').map_or(case.class.as_str(), |(module, _)| module);
        (module.replace('.', "/") + ".py", module.len())
    });
    format!("{file}{}::{}", case.class[module_length..].replace('.', "::"), case.name)
}

/// pytest reports a file that it could not or would not import as a case of its own.
pub fn unloaded_file(case: &Case) -> Option<UnloadedFile> {
    if !case.message.trim_start().starts_with("collection ") {
        return None;
    }
    let is_broken =
        case.outcome == Outcome::Failed && case.message.starts_with("collection failure");
    Some(UnloadedFile {
        path: case.file.clone().unwrap_or_else(|| case.name.replace('.', "/") + ".py"),
        outcome: if is_broken { Outcome::DidNotBuild } else { case.outcome },
    })
}

/// Other projects are ignored. Those that this one needs go on the import path, so that no
/// installed copy stands in for them.
pub fn narrow(request: &NarrowingRequest) -> Option<Narrowing> {
    let mut narrowing = Narrowing::default();
    for project in &request.other_projects {
        narrowing.arguments.push(format!("--ignore={}", request.relative(project)));
    }
    for project in request.repository.dependencies_of(request.folder) {
        let sources = project.slash("src");
        let holds_packages = request.repository.exists(&sources)
            && !request.repository.exists(&sources.slash("__init__.py"));
        let folder = shell_quoted(if holds_packages { sources.as_str() } else { project.as_str() });
        narrowing.prelude +=
            &format!("export PYTHONPATH=\"$PWD\"/{folder}${{PYTHONPATH:+:$PYTHONPATH}}; ");
    }
    Some(narrowing)
}
