//! `node --test`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::launcher;
use super::runner_support::{self, NAMING, NESTING, PROBE, PathFilter};
use crate::ecosystems::interface::{
    Finished, Invocation, Outcome, RunRequest, RunnerOptions, TestResults, TestRunner, is_within,
    patterns,
};
use crate::support::paths::Portable;
use crate::support::patterns::Patterns;
use crate::support::url;

pub static RUNNER: TestRunner = TestRunner {
    name: "node",
    naming_guide: NAMING_GUIDE,
    naming: &NAMING,
    probe: PROBE,
    options: |_| RunnerOptions::default(),
    invocations,
    parse: |finished, _| parse(finished),
    narrow: |request| runner_support::narrow(request, &FILTER),
    is_steered_by: |_| false,
    succeeds_after_failures: false,
    selects_whole_files: true,
    needs_test_files: true,
    is_fallback: true,
};

const FILTER: PathFilter = PathFilter {
    takes_folders: false,
    finds: |file| DEFAULT_TESTS.cover(file),
    argument: |path| format!("./{path}"),
};

/// The files that `node --test` finds by itself.
static DEFAULT_TESTS: LazyLock<Patterns> =
    LazyLock::new(|| patterns(["test/", "*.test.*", "*-test.*", "*_test.*", "test-*.*", "test.*"]));

const NAMING_GUIDE: &str = "Name a test by its file and title, as in \
    `test/retry.test.js::gives up after three tries`; inside a `describe`, the titles may be \
    joined, as in `test/retry.test.js::retry > gives up`. Write tests with `node:test`, and run \
    them with `node --test`.";

const REPORTER: &str = include_str!("node_test_reporter.mjs");

fn invocations(request: &RunRequest) -> Vec<Invocation> {
    let RunRequest { names, scratch, .. } = *request;
    let report = scratch.slash("node.jsonl");
    let reporter = url::encode(REPORTER);
    let invocation = |files: BTreeSet<String>| {
        let fixed = [
            "--test".into(),
            format!("--test-reporter=data:text/javascript,{reporter}"),
            format!("--test-reporter-destination={report}"),
            "--test-reporter=spec".into(),
            "--test-reporter-destination=stdout".into(),
        ];
        launcher::invocation("node", fixed.into_iter().chain(files).collect(), &report)
    };
    // Whole files run, because versions of node disagree on what a name pattern does to subtests.
    // One missing file stops them all, and then the whole suite runs.
    let files: Option<BTreeSet<String>> =
        names.iter().map(|name| Some(format!("./{}", name.place?))).collect();
    let named = files.filter(|files| !files.is_empty()).map(invocation);
    named.into_iter().chain([invocation(BTreeSet::new())]).collect()
}

#[derive(Deserialize)]
struct Event {
    r#type: String,
    file: Option<Utf8PathBuf>,
    name: String,
    nesting: usize,
    suite: bool,
    skipped: bool,
    failure: Option<String>,
}

fn parse(finished: Finished<'_>) -> TestResults {
    let mut results = TestResults::new(finished.output);
    let lines = finished.reports.iter().flat_map(|report| report.lines());
    let mut titles: Vec<String> = Vec::new();
    let mut unfinished: BTreeMap<String, isize> = BTreeMap::new();
    for event in lines.filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        let path = event.file.unwrap_or_default();
        let path = Utf8Path::new(path.as_str().trim_start_matches("file://"));
        let file = path.strip_prefix(finished.workspace).unwrap_or(path).to_string();
        if event.nesting == 0 && path.ends_with(event.name.trim_start_matches("./")) {
            if event.r#type == "test:fail" && unfinished.contains_key(&file) {
                results.record_abnormal_end(&file, "the file failed outside its tests");
            } else if event.r#type == "test:fail" {
                results.record(file, Outcome::DidNotBuild);
            }
            continue;
        }
        if event.r#type == "test:enqueue" {
            *unfinished.entry(file).or_default() += isize::from(event.nesting == 0);
            continue;
        }
        titles.truncate(event.nesting);
        titles.push(event.name);
        if event.r#type == "test:start" {
            continue;
        }
        *unfinished.entry(file.clone()).or_default() -= isize::from(event.nesting == 0);
        let id = format!("{file}::{}", titles.join(NESTING));
        let explained = || results.broken().any(|broken| is_within(broken, &id, &[NESTING]));
        if event.skipped {
            results.record(id, Outcome::Skipped);
        } else if event.r#type == "test:fail" && !(event.suite && explained()) {
            results.record_failure(id, &event.failure.unwrap_or_default());
        } else if !event.suite {
            results.record(id, Outcome::Passed);
        }
    }
    for (file, _) in unfinished.iter().filter(|(_, tests)| **tests > 0) {
        results.record_abnormal_end(file, "it ended before its last test");
    }
    if results.outcomes.is_empty() && finished.code != Some(0) {
        results.status = launcher::status_without_results(finished);
    }
    results
}
