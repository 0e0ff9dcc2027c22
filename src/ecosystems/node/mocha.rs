//! Mocha. Its own reports leave out the tests behind a failed hook and the files that did not
//! load, so a reporter of asdlc's writes one.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;
use serde_json::Value;

use super::launcher;
use super::runner_support::{self, NAMING, NESTING, PROBE, PathFilter};
use crate::ecosystems::interface::{
    FileEdit, Finished, Invocation, Outcome, RunRequest, RunnerOptions, TestResults, TestRunner,
    identifiers, plain,
};
use crate::support::paths::Portable;

pub static RUNNER: TestRunner = TestRunner {
    name: "mocha",
    naming_guide: NAMING_GUIDE,
    naming: &NAMING,
    probe: PROBE,
    options: |_| RunnerOptions::default(),
    invocations: |request| vec![invocation(request)],
    parse: |finished, _| parse(finished),
    narrow: |request| runner_support::narrow(request, &FILTER),
    is_steered_by: is_setting,
    succeeds_after_failures: false,
    selects_whole_files: true,
    needs_test_files: true,
    is_fallback: false,
};

const NAMING_GUIDE: &str = "Name a test by its file and title, as in \
    `test/retry.test.js::gives up after three tries`; inside a `describe`, the titles may be \
    joined, as in `test/retry.test.js::retry > gives up`. A file runs only if Mocha's settings or \
    the `test` script in package.json select it: by default it has to lie directly in `test/`. Run \
    the tests with `npx mocha`, and any options that this script gives it.";

const REPORTER: &str = include_str!("mocha_reporter.cjs");
/// Takes the reporter's text, and the command to run once that is a file.
const WRITE_REPORTER: &str = r#"printf %s "$1" > "$ASDLC_REPORT.cjs" && shift && exec "$@""#;
/// The last word on an option counts, so these overrule the script's and the config file's.
const OPTIONS: [&str; 4] = ["--bail=false", "--watch=false", "--parallel=false", "--color=false"];

/// A path on Mocha's command line would add to the files that its settings select. So the reporter
/// gets an option of its own, and leaves out the other files' tests.
const FILTER: PathFilter = PathFilter {
    takes_folders: true,
    finds: |_| true,
    argument: |path| format!("--asdlc-only={path}"),
};

fn invocation(request: &RunRequest) -> Invocation {
    let report = request.scratch.slash("mocha.jsonl");
    let mut arguments: Vec<String> = OPTIONS.map(str::to_owned).into();
    arguments.push(format!("--reporter={report}.cjs"));
    let files: Option<BTreeSet<&str>> = request.names.iter().map(|name| name.place).collect();
    arguments.extend(files.into_iter().flatten().map(FILTER.argument));

    let mut invocation = launcher::invocation("mocha", arguments, &report);
    invocation.argv.splice(..0, ["sh", "-c", WRITE_REPORTER, "sh", REPORTER].map(str::to_owned));
    invocation.env.push(("ASDLC_REPORT".into(), report.into_string()));
    invocation
}

/// A line of the report.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Event {
    Began,
    Test {
        file: Utf8PathBuf,
        titles: Vec<String>,
        outcome: Outcome,
        message: String,
    },
    NotLoaded {
        file: Utf8PathBuf,
        message: String,
    },
    /// A failure that belongs to no test, such as that of an `after` hook.
    FailedOutside {
        file: Option<Utf8PathBuf>,
        message: String,
    },
    Ended,
}

fn parse(finished: Finished<'_>) -> TestResults {
    let mut results = TestResults::new(finished.output);
    let relative =
        |file: &Utf8Path| file.strip_prefix(finished.workspace).unwrap_or(file).to_string();
    let mut has_begun = false;
    let mut has_ended = false;
    let lines = finished.reports.iter().flat_map(|report| report.lines());
    for event in lines.filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        match event {
            Event::Began => has_begun = true,
            Event::Ended => has_ended = true,
            Event::Test { file, titles, outcome, message } => {
                let id = format!("{}::{}", relative(&file), titles.join(NESTING));
                results.record_case(id, outcome, &plain(&message));
            }
            Event::NotLoaded { file, message } => {
                results.record(relative(&file), Outcome::DidNotBuild);
                results.failures.insert(relative(&file), plain(&message));
            }
            Event::FailedOutside { file, message } => {
                let suite = file.map_or("the test run".to_owned(), |file| relative(&file));
                let reason = format!("it failed outside its tests\n{}", plain(&message));
                results.record_abnormal_end(&suite, &reason);
            }
        }
    }
    if !has_ended && (has_begun || finished.code == Some(0)) {
        results.record_abnormal_end("the test run", "it ended before its last test");
    } else if results.outcomes.is_empty() && finished.code != Some(0) {
        results.status = launcher::status_without_results(finished);
    }
    results
}

/// Whether the edit changes Mocha's settings, or a plug-in with hooks for every test.
fn is_setting(edit: &FileEdit) -> bool {
    const PLUG_IN_EXPORTS: [&str; 3] = ["mochaHooks", "mochaGlobalSetup", "mochaGlobalTeardown"];
    let name = edit.name();
    if name == "package.json" {
        return edit.changes(|text| {
            serde_json::from_str::<Value>(text).unwrap_or_default()["mocha"].clone()
        });
    }
    // A config that the test script names can be called anything, but nearly always says whose it
    // is.
    let is_config = name.contains("mocha") && !name.contains(".test.") && !name.contains(".spec.");
    let is_script =
        edit.path.extension().is_some_and(|it| it.ends_with("js") || it.ends_with("ts"));
    let is_data = matches!(edit.path.extension(), Some("json" | "jsonc" | "yml" | "yaml"));
    let is_plug_in = |text: &str| identifiers(text).any(|word| PLUG_IN_EXPORTS.contains(&word));
    is_config && (is_script || is_data) || is_script && edit.texts().iter().any(|it| is_plug_in(it))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::interface::Status;

    const BEGAN: &str = r#"{"type":"began"}"#;
    const PASSED: &str =
        r#"{"type":"test","file":"/w/a.js","titles":["a","b"],"outcome":"passed","message":""}"#;

    fn parsed(code: i32, lines: &[&str]) -> TestResults {
        let reports = &[lines.join("\r\n")];
        parse(Finished {
            code: Some(code),
            timed_out: false,
            output: "",
            reports,
            workspace: "/w".as_ref(),
        })
    }

    #[test]
    fn a_run_is_green_only_if_it_got_to_its_end() {
        let whole = parsed(0, &[BEGAN, PASSED, r#"{"type":"ended"}"#]);
        assert_eq!(whole.outcomes, [("a.js::a > b".into(), Outcome::Passed)].into());
        for cut_short in [parsed(0, &[BEGAN, PASSED]), parsed(0, &[])] {
            assert!(cut_short.broken().eq(["the test run (ended abnormally)"]));
        }
        assert_eq!(parsed(1, &[]).status, Status::CouldNotStart);
    }

    #[test]
    fn settings_and_plug_ins_steer_it_and_tests_do_not() {
        let steers = |path: &str, new: &str| {
            is_setting(&FileEdit {
                path: path.as_ref(),
                old: Some(b"{}"),
                new: Some(new.as_bytes()),
            })
        };
        assert!(steers(".mocharc.yml", "ignore: a") && steers("config/mocha.unit.json", "[]"));
        assert!(steers("package.json", r#"{"mocha": {"grep": "a"}}"#));
        assert!(steers("test/setup.mjs", "export const mochaHooks = {};"));
        assert!(!steers("package.json", r#"{"devDependencies": {"mocha": "10"}}"#));
        assert!(!steers("test/mocha.test.js", "it()") && !steers("docs/mocha.md", "mochaHooks"));
    }
}
