//! Jest, and Vitest, which writes the same report. Ids are as those of `node --test`.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::node::NESTING;
use super::run::Naming;
use super::{Finished, Invocation, Outcome, Status, TestName, TestRun, plain};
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
pub const JEST_GUIDE: &str = naming_guide!("npx jest");
pub const VITEST_GUIDE: &str = naming_guide!("npx vitest run");

const LAUNCHER: &str = include_str!("jest_launcher.cjs");

pub fn jest(names: &[TestName], scratch: &Utf8Path) -> Invocation {
    let options = "jest --ci --json --bail=0 --coverage=false --watchAll=false --passWithNoTests \
        --outputFile=";
    invocation(options, names, scratch, |file| format!("(^|/){}$", regex::escape(file)))
}

pub fn vitest(names: &[TestName], scratch: &Utf8Path) -> Invocation {
    let options = "vitest --run --bail=0 --coverage.enabled=false --passWithNoTests \
        --reporter=default --reporter=json --outputFile.json=";
    invocation(options, names, scratch, |file| file.trim_start_matches('-').to_owned())
}

/// Whole files run: a pattern of titles would report their other tests as skipped.
fn invocation(
    up_to_report: &str,
    names: &[TestName],
    scratch: &Utf8Path,
    filter: fn(&str) -> String,
) -> Invocation {
    let report = scratch.slash("jest.json");
    let mut argv = ["node", "--input-type=commonjs", "-e", LAUNCHER].map(str::to_owned).to_vec();
    argv.extend(up_to_report.split(' ').map(str::to_owned));
    argv.last_mut().expect("it has words").push_str(report.as_str());
    let files: Option<BTreeSet<&str>> = names.iter().map(|name| name.place).collect();
    argv.extend(files.into_iter().flatten().map(filter));
    let invocation = Invocation::new(argv, &[("CI", "true"), ("NO_COLOR", "1")]);
    Invocation { reports: vec![report.into_string()], ..invocation }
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

pub fn parse(finished: Finished<'_>) -> TestRun {
    let mut run = TestRun::new(Naming::Node, finished.output);
    match finished.reports.first().map(|report| serde_json::from_str::<Report>(report)) {
        Some(Ok(report)) => {
            report.test_results.into_iter().for_each(|it| record(it, finished.workspace, &mut run));
        }
        Some(Err(cause)) => {
            run.record_abnormal_end("the report", &format!("it cannot be read: {cause}"));
        }
        None if finished.code == Some(0) || finished.output.contains("process.exit called") => {
            run.record_abnormal_end("the test run", "it ended without writing its report");
        }
        None => {}
    }
    if run.results.is_empty() && finished.code != Some(0) {
        run.status = Status::CouldNotStart;
    }
    run
}

fn record(file: File, workspace: &Utf8Path, run: &mut TestRun) {
    let path = file.name.strip_prefix(workspace).unwrap_or(&file.name);
    if file.status == "failed" && file.assertion_results.is_empty() {
        run.record(path.to_string(), Outcome::DidNotBuild);
        run.failures.insert(path.to_string(), plain(&file.message));
    } else if file.status == "failed"
        && file.assertion_results.iter().all(|test| test.status != "failed")
    {
        let why = format!("the file failed outside its tests\n{}", plain(&file.message));
        run.record_abnormal_end(path.as_str(), &why);
    }
    for test in file.assertion_results {
        // Vitest before 2.0 lists the file as a suite without a title.
        let titles = test.ancestor_titles.into_iter().filter(|title| !title.is_empty());
        let id = format!("{path}::{}", Vec::from_iter(titles.chain([test.title])).join(NESTING));
        let said = test.failure_messages.unwrap_or_default().join("\n");
        match test.status.as_str() {
            "passed" => run.record(id, Outcome::Passed),
            "failed" => run.record_failure(id, &plain(&said)),
            _ => run.record(id, Outcome::Skipped),
        }
    }
}
