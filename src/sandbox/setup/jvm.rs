//! What Maven and Gradle must download before their tests can run.
//!
//! Both fetch part of it only when tests start, so setup starts them with a filter that fits none.
//! Setup also runs on a branch whose new tests do not compile yet, so a failed build is left for
//! the test run to report.

use super::Project;

/// Surefire fetches its provider only if some class is selected, so the filter names a method.
const MAVEN: &str = "--batch-mode --quiet --fail-never '-Dtest=*#noSuchMethod' \
    -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false test";
const GRADLE: &str = "sh gradlew --no-daemon --quiet";

pub fn maven_install(project: &Project) -> Vec<String> {
    let wrapper = project.has("mvnw").then(|| format!("sh mvnw {MAVEN} || "));
    vec![format!("{}mvn {MAVEN}", wrapper.unwrap_or_default())]
}

pub fn gradle_install() -> Vec<String> {
    vec![format!("{GRADLE} help"), format!("{GRADLE} --continue test --tests NoSuchClass || true")]
}
