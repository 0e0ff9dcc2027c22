//! `go test`. An id is the package's import path and the test, as in `shop/retry::TestGivesUp/fast`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::build_tags;
use crate::ecosystems::interface::{
    Finished, Invocation, Narrowing, Outcome, RunRequest, Status, TestName, TestNaming,
    TestResults, TestRunner, ends_with_part, is_within,
};

pub static RUNNER: TestRunner = TestRunner {
    name: "go",
    naming_guide: NAMING_GUIDE,
    naming: &NAMING,
    probe: "go version",
    options: build_tags::options,
    invocations,
    parse: |finished, _| parse(finished),
    // `./...` does not enter another module.
    narrow: |_| Some(Narrowing::default()),
    is_steered_by: |_| false,
    succeeds_after_failures: false,
    selects_whole_files: false,
    needs_test_files: false,
    is_fallback: false,
};

static NAMING: TestNaming =
    TestNaming { id: "Go", distance, may_hold, case_start: |test| test.find('/') };

const NAMING_GUIDE: &str = "Name a test by its file and function, as in \
    `retry/retry_test.go::TestGivesUp`, and a subtest as `retry/retry_test.go::TestGivesUp/fast`. \
    Run the tests with `go test ./...`.";

fn invocations(request: &RunRequest) -> Vec<Invocation> {
    let names = request.names;
    let functions = names.iter().filter_map(|name| locate(*name).1.split('/').next());
    let functions: Vec<String> = functions.map(regex::escape).collect();
    let filter = (!names.is_empty()).then(|| format!("-run=^({})$", functions.join("|")));
    let invocation = |packages: Vec<String>| {
        let fixed = ["go", "test", "-json", "-count=1", "-failfast=false"].map(str::to_owned);
        let options = request.arguments.iter().cloned().chain(filter.clone());
        Invocation::new(fixed.into_iter().chain(options).chain(packages), &[])
    };
    // Each package is linked on its own, so first try only those that are named.
    let folders = names.iter().map(|name| locate(*name).0.filter(|folder| !folder.is_empty()));
    let folders: Option<BTreeSet<&str>> = folders.collect();
    let named = (folders.filter(|folders| !folders.is_empty()))
        .map(|folders| invocation(folders.iter().map(|folder| format!("./{folder}")).collect()));
    named.into_iter().chain([invocation(vec!["./...".into()])]).collect()
}

/// The package's folder, if the name gives one, and the test.
fn locate(name: TestName<'_>) -> (Option<&str>, &str) {
    match name.place {
        Some(".") => (Some(""), name.title),
        Some(file) if file.ends_with(".go") => {
            (Some(file.rsplit_once('/').map_or("", |(folder, _)| folder)), name.title)
        }
        Some(folder) => (Some(folder.trim_end_matches('/')), name.title),
        None => name.title.split_once("::").map_or((None, name.title), |(a, b)| (Some(a), b)),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(default)]
    package: String,
    test: Option<String>,
    #[serde(default)]
    output: String,
}

fn parse(finished: Finished<'_>) -> TestResults {
    let mut readable = String::new();
    let mut events = Vec::new();
    for line in finished.output.lines() {
        match serde_json::from_str::<Event>(line) {
            Ok(event) => {
                if !event.output.starts_with("=== ") && !event.output.contains("--- PASS") {
                    readable += &event.output;
                }
                events.push(event);
            }
            Err(_) => readable.extend([line, "\n"]),
        }
    }
    let mut results = TestResults::new(&readable);
    let mut running: BTreeMap<String, String> = BTreeMap::new();
    for line in readable.lines() {
        let unbuilt = line.strip_suffix(" [build failed]").or(line.strip_suffix(" [setup failed]"));
        if let Some(package) = unbuilt.and_then(|line| line.strip_prefix("FAIL")) {
            results.record(package.trim().to_owned(), Outcome::DidNotBuild);
        }
    }
    for Event { action, package, test, output } in events {
        let Some(test) = test else {
            let explained = results.broken().any(|id| is_within(id, &package, &["::"]));
            if action == "fail" && !explained {
                results.record_abnormal_end(&package, "the package failed outside its tests");
            }
            continue;
        };
        let id = format!("{package}::{test}");
        match action.as_str() {
            "run" => drop(running.insert(id, String::new())),
            "output" => drop(running.entry(id).and_modify(|message| *message += &output)),
            "fail" => results.record_failure(id.clone(), &running.remove(&id).unwrap_or_default()),
            "pass" | "skip" => {
                running.remove(&id);
                results
                    .record(id, if action == "pass" { Outcome::Passed } else { Outcome::Skipped });
            }
            _ => {}
        }
    }
    for (id, message) in running {
        results.record_failure(id, &message);
    }
    // A folder that is no package is reported under the path that was typed.
    let misnamed = results.outcomes.keys().any(|id| id.starts_with("./"));
    if misnamed || results.outcomes.is_empty() && finished.code != Some(0) {
        let blames_code = !misnamed && readable.contains(".go:");
        results.status = if blames_code { Status::DidNotBuild } else { Status::CouldNotStart };
    }
    results
}

fn may_hold(package: &str, name: TestName) -> bool {
    locate(name).0.is_none_or(|folder| folder.is_empty() || ends_with_part(package, folder, "/"))
}

/// The module's path is not known here. Of the packages that end with a folder's name, the one
/// with the shortest path is that folder.
fn distance(name: TestName, package: &str, test: &str) -> Option<usize> {
    let (folder, title) = locate(name);
    let fits = may_hold(package, name) && is_within(test, &title.replace(' ', "_"), &["/"]);
    fits.then(|| folder.map_or(0, |_| package.len()))
}
