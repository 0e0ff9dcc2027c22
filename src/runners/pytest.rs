//! pytest. Ids are its node ids.

use camino::Utf8Path;

use super::junit::{self, Case};
use super::run::Naming;
use super::{Finished, Invocation, Status, TestName, TestRun, is_within, shell_quoted};
use crate::support::paths::Portable;

pub const NAMING_GUIDE: &str = "Name a test by its pytest node id, as in \
    `tests/test_retry.py::test_gives_up` or `tests/test_retry.py::TestRetry::test_gives_up`; a \
    name without `[...]` covers all its parameters. Run the tests with `python3 -m pytest`.";

/// Puts the workspace's own packages first. An installed copy of the project, editable or not,
/// would otherwise be tested in place of each tree.
const OWN_CODE_FIRST: &str = r#"own=$PWD
if [ ! -e src/__init__.py ] && { [ -e pyproject.toml ] || [ -e setup.py ]; }; then own=$own:$PWD/src; fi
PYTHONPATH=$own${PYTHONPATH:+:$PYTHONPATH} exec "$@""#;

pub fn invocations(names: &[TestName], scratch: &Utf8Path) -> Vec<Invocation> {
    let report = scratch.slash("pytest.xml");
    let mut arguments = vec![
        format!("--junitxml={report}"),
        format!("--override-ini=cache_dir={scratch}/pytest-cache"),
    ];
    let fixed = "--override-ini=junit_family=xunit1 --rootdir=. --maxfail=0 --color=no -q \
        --tb=short --continue-on-collection-errors";
    arguments.extend(fixed.split(' ').map(str::to_owned));
    arguments.extend(filters(names));
    [&["python3", "-m", "pytest"][..], &["pytest"]]
        .map(|program| {
            let argv = ["sh", "-c", OWN_CODE_FIRST, "sh"]
                .iter()
                .chain(program)
                .copied()
                .chain(arguments.iter().map(String::as_str));
            let invocation = Invocation::new(argv, &[("PYTHONDONTWRITEBYTECODE", "1")]);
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

pub fn parse(finished: Finished<'_>) -> TestRun {
    const INTERRUPTED: Option<i32> = Some(2);
    const NO_TESTS: Option<i32> = Some(5);
    let mut run = TestRun::new(Naming::Pytest, finished.output);
    junit::record(finished.reports, &mut run, node_id);
    if finished.reports.is_empty() {
        if finished.output.contains("while loading conftest") {
            run.status = Status::DidNotBuild;
        } else if finished.code == Some(0) || finished.code.is_none() {
            run.record_abnormal_end("pytest", "it ended without writing its report");
        } else {
            run.status = Status::CouldNotStart;
        }
    } else if finished.code == INTERRUPTED || finished.output.contains("! _pytest.outcomes.Exit") {
        run.record_abnormal_end("pytest", "it was stopped before the last test");
    } else if run.results.is_empty() && ![Some(0), NO_TESTS].contains(&finished.code) {
        run.record_abnormal_end("pytest", "it failed before the first test");
    }
    run
}

/// The report joins folders, module and classes with dots. Its `file` says where the module ends,
/// except for an inherited test, where it names the parent's file.
fn node_id(case: &Case) -> String {
    if let Some(file) = case.whole_file() {
        return file;
    }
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

pub fn distance(name: TestName, file: &str, test: &str) -> Option<usize> {
    if name.place.is_some_and(|place| place != file) {
        return None;
    }
    // A name may leave out the classes around its test.
    let inner = test.match_indices("::").map(|(at, _)| &test[at + 2..]);
    let fits = |test| is_within(test, name.title, &["[", "::"]);
    [test].into_iter().chain(inner).position(fits)
}
