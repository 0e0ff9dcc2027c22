//! Jest, and Vitest, which writes the same report.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::launcher;
use super::runner_support::{self, NAMING, NESTING, PROBE, PathFilter};
use crate::ecosystems::interface::{
    FileEdit, Finished, Invocation, Outcome, RunRequest, RunnerOptions, TestResults, TestRunner,
    identifiers, plain,
};
use crate::support::paths::Portable;

macro_rules! naming_guide {
    ($command:literal) => {
        concat!(
            "Name a test by its file and title, as in `src/retry.test.ts::gives up after three \
            tries`; inside a `describe`, the titles may be joined, as in \
            `src/retry.test.ts::retry > gives up`. Titles are those that the runner prints, so put \
            the cases of an `each` in a `describe` and name that: it covers all the tests in it. \
            Snapshots are not written when the tests are judged, so keep them as files. Run the \
            tests with `",
            $command,
            "`, and any options that the `test` script in package.json gives it."
        )
    };
}
pub static JEST: TestRunner = TestRunner {
    name: "jest",
    naming_guide: naming_guide!("npx jest"),
    naming: &NAMING,
    probe: PROBE,
    options: |_| RunnerOptions::default(),
    invocations: |request| vec![invocation(&JEST_COMMAND, request)],
    parse: |finished, _| parse(finished),
    narrow: |request| runner_support::narrow(request, &JEST_COMMAND.project_filter),
    is_steered_by: is_setting,
    succeeds_after_failures: false,
    selects_whole_files: true,
    needs_test_files: false,
    is_fallback: false,
};

pub static VITEST: TestRunner = TestRunner {
    name: "vitest",
    naming_guide: naming_guide!("npx vitest run"),
    invocations: |request| vec![invocation(&VITEST_COMMAND, request)],
    narrow: |request| runner_support::narrow(request, &VITEST_COMMAND.project_filter),
    ..JEST
};

/// How the command lines of the two differ.
struct CommandLine {
    program: &'static str,
    options: &'static [&'static str],
    report_option: &'static str,
    /// The argument that selects one file.
    file_filter: fn(&str) -> String,
    project_filter: PathFilter,
}

const JEST_COMMAND: CommandLine = CommandLine {
    program: "jest",
    options: &[
        "--ci",
        "--json",
        "--bail=0",
        "--coverage=false",
        "--watchAll=false",
        "--passWithNoTests",
    ],
    report_option: "--outputFile",
    file_filter: |file| format!("(^|/){}$", regex::escape(file)),
    project_filter: PathFilter {
        takes_folders: true,
        finds: |_| true,
        argument: |path| format!("/{}", regex::escape(path)),
    },
};

const VITEST_COMMAND: CommandLine = CommandLine {
    program: "vitest",
    options: &[
        "--run",
        "--bail=0",
        "--coverage.enabled=false",
        "--passWithNoTests",
        "--reporter=default",
        "--reporter=json",
    ],
    report_option: "--outputFile.json",
    file_filter: without_leading_dashes,
    project_filter: PathFilter {
        takes_folders: true,
        finds: |_| true,
        argument: without_leading_dashes,
    },
};

fn without_leading_dashes(path: &str) -> String {
    path.trim_start_matches('-').to_owned()
}

/// Whole files run: a pattern of titles would report their other tests as skipped.
fn invocation(command: &CommandLine, request: &RunRequest) -> Invocation {
    let report = request.scratch.slash("jest.json");
    let mut arguments: Vec<String> = command.options.iter().map(ToString::to_string).collect();
    arguments.push(format!("{}={report}", command.report_option));
    let files: Option<BTreeSet<&str>> = request.names.iter().map(|name| name.place).collect();
    arguments.extend(files.into_iter().flatten().map(command.file_filter));
    launcher::invocation(command.program, arguments, &report)
}

/// Whether a file configures Jest or Vitest, or is one that they load before each test.
fn is_setting(edit: &FileEdit) -> bool {
    const PREFIXES: [&str; 7] = [
        "jest.config.",
        "jest.setup.",
        "setupTests.",
        "vitest.config.",
        "vitest.setup.",
        "vitest.workspace.",
        "vite.config.",
    ];
    const KEYS: [&str; 10] = [
        "testMatch",
        "testRegex",
        "testPathIgnorePatterns",
        "testEnvironment",
        "testRunner",
        "setupFiles",
        "setupFilesAfterEnv",
        "moduleNameMapper",
        "testResultsProcessor",
        "globalSetup",
    ];
    let name = edit.name();
    if PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return true;
    }
    // A config that the test script names can be called anything, so its keys have to tell.
    ["config", "jest", "vitest"].iter().any(|word| name.contains(word))
        && !name.contains(".test.")
        && !name.contains(".spec.")
        && edit.texts().iter().any(|text| identifiers(text).any(|word| KEYS.contains(&word)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: Utf8PathBuf,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

fn parse(finished: Finished<'_>) -> TestResults {
    let mut results = TestResults::new(finished.output);
    match finished.reports.first().map(|report| serde_json::from_str::<Report>(report)) {
        Some(Ok(report)) => {
            report
                .test_results
                .into_iter()
                .for_each(|it| record(it, finished.workspace, &mut results));
        }
        Some(Err(cause)) => {
            results.record_abnormal_end("the report", &format!("it cannot be read: {cause}"));
        }
        None if finished.code == Some(0) || finished.output.contains("process.exit called") => {
            results.record_abnormal_end("the test run", "it ended without writing its report");
        }
        None => {}
    }
    if results.outcomes.is_empty() && finished.code != Some(0) {
        results.status = launcher::status_without_results(finished);
    }
    results
}

fn record(file: File, workspace: &Utf8Path, results: &mut TestResults) {
    let path = file.name.strip_prefix(workspace).unwrap_or(&file.name);
    if file.status == "failed" && file.assertion_results.is_empty() {
        results.record(path.to_string(), Outcome::DidNotBuild);
        results.failures.insert(path.to_string(), plain(&file.message));
    } else if file.status == "failed"
        && file.assertion_results.iter().all(|test| test.status != "failed")
    {
        let why = format!("the file failed outside its tests\n{}", plain(&file.message));
        results.record_abnormal_end(path.as_str(), &why);
    }
    for test in file.assertion_results {
        let titles = test.ancestor_titles.into_iter();
        let id = format!("{path}::{}", Vec::from_iter(titles.chain([test.title])).join(NESTING));
        let message = test.failure_messages.unwrap_or_default().join("\n");
        match test.status.as_str() {
            "passed" => results.record(id, Outcome::Passed),
            "failed" => results.record_failure(id, &plain(&message)),
            _ => results.record(id, Outcome::Skipped),
        }
    }
}
