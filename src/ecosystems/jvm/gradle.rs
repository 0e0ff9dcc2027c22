//! Gradle. Its own reports have only display names, so an init script writes one with the methods.

use camino::Utf8PathBuf;
use serde::Deserialize;

use super::results::{self, Case, End, Recorder};
use crate::ecosystems::interface::{
    Finished, Invocation, Narrowing, Outcome, RunRequest, RunnerOptions, TestResults, TestRunner,
};
use crate::support::paths::Portable;

pub static RUNNER: TestRunner = TestRunner {
    name: "gradle",
    naming_guide: NAMING_GUIDE,
    naming: &results::NAMING,
    probe: results::PROBE,
    options: |_| RunnerOptions::default(),
    invocations,
    parse: |finished, _| parse(finished),
    narrow: |_| Some(Narrowing::default()),
    is_steered_by: |_| false,
    succeeds_after_failures: true,
    selects_whole_files: true,
    needs_test_files: false,
    is_fallback: false,
};

const NAMING_GUIDE: &str = "Name a test by its file, class and method, as in \
    `src/test/java/com/shop/RetryTest.java::RetryTest::givesUp`. In a subproject, the path starts \
    with the subproject's folder. A nested class follows the outer one, as in \
    `src/test/java/com/shop/RetryTest.java::RetryTest::WhenDown::givesUp`. \
    Use the method's name, without \
    parameters and never its display name; it covers all its cases. Only the `test` tasks run. Run \
    them with `./gradlew test`, or `gradle test` if there is no wrapper.";

const INIT_SCRIPT: &str = include_str!("gradle_init.gradle");
/// Takes the init script's text, and Gradle's command.
const SCRIPT: &str = r#"[ "$3" != gradlew ] || [ -f gradlew ] || exit 127
printf %s "$1" > "$ASDLC_REPORT.gradle"; shift
sources > "$ASDLC_REPORT"
exec "$@" --init-script "$ASDLC_REPORT.gradle" test"#;
/// A cached configuration would leave the init script out.
const OPTIONS: [&str; 4] =
    ["--no-daemon", "--continue", "--console=plain", "-Dorg.gradle.configuration-cache=false"];

fn invocations(request: &RunRequest) -> Vec<Invocation> {
    let RunRequest { names, scratch, .. } = *request;
    let report = scratch.slash("gradle.txt").into_string();
    let classes = Vec::from_iter(results::classes_of(names)).join(",");
    let script = [results::LIST_SOURCES, SCRIPT].concat();
    let invocation = |program: &[&str]| {
        let start = ["sh", "-c", &script, "sh", INIT_SCRIPT];
        let argv = start.iter().chain(program).copied().chain(OPTIONS);
        let env = [("ASDLC_REPORT", report.as_str()), ("ASDLC_CLASSES", &classes)];
        Invocation { reports: vec![report.clone()], ..Invocation::new(argv, &env) }
    };
    vec![invocation(&["sh", "gradlew"]), invocation(&["gradle"])]
}

#[derive(Deserialize)]
struct Event {
    folder: Utf8PathBuf,
    class: String,
    method: String,
    result: String,
    message: String,
}

fn parse(finished: Finished<'_>) -> TestResults {
    let lines = || finished.reports.iter().flat_map(|report| report.lines());
    let mut recorder = Recorder::new(finished.output, lines().filter(|it| it.starts_with("./")));
    for event in lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        let module = event.folder.strip_prefix(finished.workspace).unwrap_or(&event.folder);
        let outcome = match event.result.as_str() {
            "SUCCESS" => Outcome::Passed,
            "SKIPPED" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        let Event { class, method, message, .. } = &event;
        recorder.record(Case {
            module: module.as_str(),
            class,
            suite: None,
            method,
            outcome,
            message,
        });
    }
    let says = |words: &str| finished.output.contains(words);
    let end = if lines().any(|line| line == "ended early") {
        End::Crashed
    } else if finished.code == Some(0) {
        End::Built
    } else if says("Execution failed for task") && !says("Could not resolve all") {
        End::Failed
    } else {
        End::Obstructed
    };
    recorder.ended(end, |_| true)
}
