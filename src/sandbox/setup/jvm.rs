//! What Maven and Gradle must download before their tests can run.

use anyhow::Result;

use super::Project;

pub fn maven_install(_project: &Project) -> Result<Vec<String>> {
    Ok(vec!["mvn --batch-mode --quiet test-compile".into()])
}

pub fn gradle_install(_project: &Project) -> Result<Vec<String>> {
    Ok(vec!["sh gradlew --no-daemon --quiet testClasses".into()])
}
