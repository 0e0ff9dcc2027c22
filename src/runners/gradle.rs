//! Gradle. Its own reports have only display names, so an init script writes one with the methods.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::jvm::{self, Case, End, Results};
use super::{Finished, Invocation, Outcome, TestName, TestRun};
use crate::support::paths::Portable;

pub const NAMING_GUIDE: &str = "Name a test by its file, class and method, as in \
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
const OPTIONS: &str = "--no-daemon --continue --console=plain \
    -Dorg.gradle.configuration-cache=false -Dorg.gradle.unsafe.configuration-cache=false";

pub fn invocations(names: &[TestName], scratch: &Utf8Path) -> Vec<Invocation> {
    let report = scratch.slash("gradle.txt").into_string();
    let classes = Vec::from_iter(jvm::classes_of(names)).join(",");
    let script = [jvm::LIST_SOURCES, SCRIPT].concat();
    let invocation = |program: &[&str]| {
        let start = ["sh", "-c", &script, "sh", INIT_SCRIPT];
        let argv = start.iter().chain(program).copied().chain(OPTIONS.split(' '));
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
    said: String,
}

pub fn parse(finished: Finished<'_>) -> TestRun {
    let lines = || finished.reports.iter().flat_map(|report| report.lines());
    let mut results = Results::new(finished.output, lines().filter(|it| it.starts_with("./")));
    for event in lines().filter_map(|line| serde_json::from_str::<Event>(line).ok()) {
        let module = event.folder.strip_prefix(finished.workspace).unwrap_or(&event.folder);
        let outcome = match event.result.as_str() {
            "SUCCESS" => Outcome::Passed,
            "SKIPPED" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        let Event { class, method, said, .. } = &event;
        results.record(Case { module: module.as_str(), class, suite: None, method, outcome, said });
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
    results.ended(end, |_| true)
}
