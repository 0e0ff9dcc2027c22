//! What the files and folders of the JVM's languages are called.

use crate::ecosystems::interface::{FileNames, ToolOutput};

pub static FILE_NAMES: FileNames = FileNames {
    sources: &["java", "kt", "groovy", "scala"],
    related_sources: &[],
    headers: &[],
    dependency_lists: &["pom.xml", "*.gradle", "*.gradle.kts", "*.versions.toml"],
    lock_files: &["gradle.lockfile"],
    build_settings: &["*.lockfile", "gradle.properties", "gradle-wrapper.*", ".mvn"],
    tool_files: &[
        "mvnw",
        "mvnw.cmd",
        "gradlew",
        "gradlew.bat",
        "gradle.properties",
        "gradle-wrapper.properties",
        "gradle-wrapper.jar",
        "libs.versions.toml",
    ],
    tool_file_prefixes: &["build.gradle", "settings.gradle"],
    package_markers: &[],
    folder_modules: &[],
    entry_points: &[],
    library_roots: &[],
    test_folders: &["testFixtures", "integrationTest"],
    separate_tests: &["**/src/it/**"],
    dependency_folders: &[],
    output: ToolOutput {
        caches: &[r"\.gradle"],
        anywhere: &[
            "target/(?:classes|test-classes|surefire-reports)",
            "build/(?:libs|classes|tmp|reports)",
        ],
        at_root: &["target"],
        extensions: &["class"],
    },
};
