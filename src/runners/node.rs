//! `node --test`. An id is the file and the titles down to the test, as in
//! `test/retry.test.js::retry > gives up`.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::run::Naming;
use super::{Finished, Invocation, Outcome, Status, TestName, TestRun, is_within};
use crate::support::paths::Portable;

pub const NAMING_GUIDE: &str = "Name a test by its file and title, as in \
    `test/retry.test.js::gives up after three tries`; inside a `describe`, the titles may be \
    joined, as in `test/retry.test.js::retry > gives up`. Write tests with `node:test`, and run \
    them with `node --test`.";

const REPORTER: &str = include_str!("node_reporter.mjs");
pub const NESTING: &str = " > ";

pub fn invocations(names: &[TestName], scratch: &Utf8Path) -> Vec<Invocation> {
    let report = scratch.slash("node.jsonl");
    let reporter: String = REPORTER.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let invocation = |files: BTreeSet<String>| {
        let fixed = [
            "node".into(),
            "--test".into(),
            format!("--test-reporter=data:text/javascript,{reporter}"),
            format!("--test-reporter-destination={report}"),
            "--test-reporter=spec".into(),
            "--test-reporter-destination=stdout".into(),
        ];
        let invocation = Invocation::new(fixed.into_iter().chain(files), &[("NO_COLOR", "1")]);
        Invocation { reports: vec![report.to_string()], ..invocation }
    };
    // Whole files, because versions of node disagree on what a name pattern does to subtests.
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

pub fn parse(finished: Finished<'_>) -> TestRun {
    let mut run = TestRun::new(Naming::Node, finished.output);
    let lines = finished.reports.iter().flat_map(|report| report.lines());
    let mut titles: Vec<String> = Vec::new();
    let mut unfinished: BTreeMap<String, isize> = BTreeMap::new();
    for event in lines.filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        let path = event.file.unwrap_or_default();
        let path = Utf8Path::new(path.as_str().trim_start_matches("file://"));
        let file = path.strip_prefix(finished.workspace).unwrap_or(path).to_string();
        if event.nesting == 0 && path.ends_with(event.name.trim_start_matches("./")) {
            if event.r#type == "test:fail" && unfinished.contains_key(&file) {
                run.record_abnormal_end(&file, "the file failed outside its tests");
            } else if event.r#type == "test:fail" {
                run.record(file, Outcome::DidNotBuild);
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
        let explained = || run.broken().any(|broken| is_within(broken, &id, &[NESTING]));
        if event.skipped {
            run.record(id, Outcome::Skipped);
        } else if event.r#type == "test:fail" && !(event.suite && explained()) {
            run.record_failure(id, &event.failure.unwrap_or_default());
        } else if !event.suite {
            run.record(id, Outcome::Passed);
        }
    }
    for (file, _) in unfinished.iter().filter(|(_, tests)| **tests > 0) {
        run.record_abnormal_end(file, "it ended before its last test");
    }
    if run.results.is_empty() && finished.code != Some(0) {
        run.status = Status::CouldNotStart;
    }
    run
}

pub fn distance(name: TestName, file: &str, test: &str) -> Option<usize> {
    if name.place.is_some_and(|place| place != file) {
        return None;
    }
    let inner = test.match_indices(NESTING).map(|(at, _)| &test[at + NESTING.len()..]);
    [test].into_iter().chain(inner).position(|test| {
        is_within(test, name.title, &[NESTING])
            || is_within(test, &name.title.replace("::", NESTING), &[NESTING])
            || test.replace(NESTING, " ") == name.title
    })
}
