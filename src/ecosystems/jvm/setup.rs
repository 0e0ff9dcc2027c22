//! What Maven and Gradle must download before their tests can run.
//!
//! Both fetch part of it only when tests start, so setup starts them with a filter that fits none.
//! Setup also runs on a branch whose new tests do not compile yet, so a failed build is left for
//! the test run to report.

use crate::ecosystems::interface::{Setup, SetupBuilds, SetupCommand, SetupFiles};

pub const MAVEN: Setup = Setup {
    is_needed: |project| project.has("pom.xml"),
    builds_for_others: false,
    system_programs: |_| Ok(Vec::new()),
    inputs: &["pom.xml", ".mvn/"],
    fetches_by_itself: true,
    install: |request| Ok(maven_install(request.project)),
    runs_project_code: |_| Ok(true),
    builds: |_| Ok(SetupBuilds::Nothing),
    index_probe: None,
    project_environment: None,
};

/// The image has no Gradle of its own, so only a project with the wrapper is set up.
pub const GRADLE: Setup = Setup {
    is_needed: |project| project.has("gradlew"),
    inputs: &["*.gradle", "*.gradle.kts", "gradle.properties", "gradle.lockfile", "/gradle/"],
    install: |_| Ok(gradle_install()),
    ..MAVEN
};

fn maven_install(project: &dyn SetupFiles) -> Vec<SetupCommand> {
    // Surefire fetches its provider only if some class is selected, so the filter names a method.
    const ARGUMENTS: &str = "--batch-mode --quiet --fail-never '-Dtest=*#noSuchMethod' \
        -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false test";
    let wrapper = project.has("mvnw").then(|| format!("sh mvnw {ARGUMENTS} || "));
    let text = format!("{}mvn {ARGUMENTS}", wrapper.unwrap_or_default());
    vec![SetupCommand::new("mvn test, with no test selected", text)]
}

fn gradle_install() -> Vec<SetupCommand> {
    const START: &str = "sh gradlew --no-daemon --quiet";
    let no_tests = format!("{START} --continue test --tests NoSuchClass || true");
    vec![
        SetupCommand::new("gradlew help", format!("{START} help")),
        SetupCommand::new("gradlew test, with no test selected", no_tests),
    ]
}
