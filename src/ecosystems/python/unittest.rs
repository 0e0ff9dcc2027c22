//! unittest, and Django's runner, which is built on it. Neither writes a report, so a script of
//! asdlc's starts them and listens. Ids are those that pytest would give.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{detection, pytest};
use crate::ecosystems::interface::{
    FileEdit, Finished, Invocation, Narrowing, Outcome, RunRequest, Status, TestResults,
    TestRunner, plain,
};
use crate::support::paths::Portable;

pub static UNITTEST: TestRunner = TestRunner {
    name: "unittest",
    naming_guide: "Name a test by its file, class and method, as in \
        `tests/test_retry.py::RetryTest::test_gives_up`. Only the methods of a `unittest.TestCase` \
        run, in a file that the command below finds.",
    naming: &pytest::NAMING,
    probe: "python3 --version",
    options: detection::unittest_options,
    invocations: |request| vec![invocation(request)],
    parse: |finished, _| parse(finished),
    narrow: |request| Some(Narrowing { arguments: Vec::new(), ..pytest::narrow(request)? }),
    is_steered_by: is_setting,
    succeeds_after_failures: false,
    selects_whole_files: true,
    needs_test_files: false,
    is_fallback: false,
};

pub static DJANGO: TestRunner = TestRunner {
    name: "django",
    probe: "python3 -m django --version",
    options: detection::django_options,
    ..UNITTEST
};

const REPORTER: &str = include_str!("unittest_reporter.py");
/// What Python 3.12 and later exit with if no test ran.
const NO_TESTS: Option<i32> = Some(5);

fn invocation(request: &RunRequest) -> Invocation {
    let report = request.scratch.slash("unittest.jsonl");
    let names: Vec<_> = request.names.iter().map(|name| (name.place, name.function())).collect();
    let names = serde_json::to_string(&names).expect("names are text");
    let start = ["sh", "-c", pytest::OWN_CODE_FIRST, "sh", "python3", "-c", REPORTER];
    let argv = start.into_iter().chain(request.arguments.iter().map(String::as_str));
    let variables =
        [pytest::NO_BYTECODE, ("ASDLC_REPORT", report.as_str()), ("ASDLC_TESTS", &names)];
    Invocation { reports: vec![report.to_string()], ..Invocation::new(argv, &variables) }
}

/// A line of the report.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Event {
    Began,
    Started { id: String },
    Result { id: String, outcome: Outcome, message: String },
    Ended,
}

fn parse(finished: Finished<'_>) -> TestResults {
    let mut results = TestResults::new(finished.output);
    let mut has_begun = false;
    let mut has_ended = false;
    let mut unfinished = BTreeSet::new();
    let lines = finished.reports.iter().flat_map(|report| report.lines());
    for event in lines.filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        match event {
            Event::Began => has_begun = true,
            Event::Ended => has_ended = true,
            Event::Started { id } => drop(unfinished.insert(id)),
            Event::Result { id, outcome, message } => {
                unfinished.remove(&id);
                results.record_case(id, outcome, &plain(&message));
            }
        }
    }
    if !has_begun {
        results.status = Status::CouldNotStart;
    } else if !has_ended || !unfinished.is_empty() {
        results.record_abnormal_end("the test run", "it ended before its last test");
    } else if results.outcomes.is_empty() && ![Some(0), NO_TESTS].contains(&finished.code) {
        // Django imports the settings and every model before it looks for tests.
        results.status = Status::DidNotBuild;
    }
    results
}

/// Whether the edit changes what starts the suite, or what builds it.
fn is_setting(edit: &FileEdit) -> bool {
    let builders = |text: &str| {
        let blocks = text.split("\n\n\n").filter(|block| block.contains("load_tests"));
        let runners = text.lines().filter(|line| line.starts_with("TEST_RUNNER"));
        blocks.chain(runners).map(str::to_owned).collect::<Vec<_>>()
    };
    ["manage.py", "runtests.py", "unittest.py"].contains(&edit.name())
        || edit.path.starts_with("unittest")
        || edit.path.extension() == Some("py") && edit.changes(builders)
}
