//! Which JDK a project gets.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::ci_tools::runs_tests;
use crate::ecosystems::interface::{
    SetupFiles, SetupRequest, SystemProgram, Toolchain, Version, WantedVersion, nearest_version,
};

pub static WITH_MAVEN: Toolchain = Toolchain {
    companions: &["maven"],
    distribution: &[JAVAC, SystemProgram { program: "mvn", packages: "maven" }],
    ..JDK
};

pub static JDK: Toolchain = Toolchain {
    name: "openjdk",
    version,
    companions: &[],
    replaced_dependencies: &[],
    variables: &[("JAVA_HOME", "{prefix}/lib/jvm")],
    home_variables: &[],
    distribution: &[JAVAC],
};

const JAVAC: SystemProgram = SystemProgram { program: "javac", packages: "default-jdk-headless" };
/// The releases with long-term support. Any other stands for the next of these.
const SUPPORTED: [u32; 5] = [8, 11, 17, 21, 25];
/// From 23 on, javac skips the annotation processors on the class path, and says nothing.
const USUAL: u32 = 21;

fn version(request: &SetupRequest) -> Result<WantedVersion> {
    static OF_GRADLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)").unwrap());
    static OF_SDKMAN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^java=(\d+)").unwrap());
    static OLDEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<(?:[\w.]*release|java\.version|[\w.]*source)>(\d+)<").unwrap()
    });
    let project = request.project;
    let first_in = |pattern: &Regex, text: String| release(&pattern.captures(&text)?[1]);
    let scripts = project.text("build.gradle")? + &project.text("build.gradle.kts")?;
    let pinned = request.pinned_version(&[".java-version"], &["java"])?;
    let actions = request.ci.actions_beside(runs_tests);
    let tested = actions.iter().flat_map(|action| action.input("java-version").split_whitespace());
    let tested = tested.filter_map(release).map(|release| Version(vec![release]));

    let named = (pinned.as_deref().and_then(release))
        .or(first_in(&OF_SDKMAN, request.root.text(".sdkmanrc")?))
        .or(first_in(&OF_GRADLE, scripts))
        .or(nearest_version(tested, USUAL).map(|version| version.0[0]));
    let oldest = first_in(&OLDEST, project.text("pom.xml")?).unwrap_or_default();
    let wanted = named.unwrap_or(newest_for_gradle(project)?.max(oldest));
    let supported = SUPPORTED.into_iter().find(|release| *release >= wanted);
    Ok(WantedVersion::Series(Version(vec![supported.unwrap_or(wanted)])))
}

/// The release in `17`, `1.8` or `temurin-21.0.2`.
fn release(text: &str) -> Option<u32> {
    let numbers =
        Version::parse(text.trim_start_matches(|it: char| it.is_alphabetic() || it == '-'))?;
    numbers.0.into_iter().find(|number| *number != 1)
}

/// The usual release, unless the project's Gradle is too old to run on it.
fn newest_for_gradle(project: &dyn SetupFiles) -> Result<u32> {
    let wrapper = project.text("gradle/wrapper/gradle-wrapper.properties")?;
    let gradle = wrapper.rsplit_once("/gradle-").and_then(|(_, rest)| Version::parse(rest));
    Ok(match gradle {
        Some(Version(numbers)) if numbers < vec![7, 3] => 11,
        Some(Version(numbers)) if numbers < vec![8, 5] => 17,
        _ => USUAL,
    })
}
