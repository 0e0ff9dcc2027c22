//! How the JVM's projects keep tests apart from product code: by their standard layout.

use camino::Utf8Path;

use crate::ecosystems::interface::Conventions;

pub static CONVENTIONS: Conventions = Conventions {
    is_test_name,
    product_root,
    folder_is_package: false,
    defines_fixtures: |_| false,
    is_test_module: |_| None,
    test_library_words: &[],
    imports: None,
};

fn is_test_name(path: &Utf8Path) -> Option<bool> {
    let stem = path.file_stem().unwrap_or_default();
    // Groovy is also a language of scripts, which are named as those of any other.
    (path.extension() != Some("groovy")).then(|| stem.ends_with("Test") || stem.ends_with("Tests"))
}

/// Below `src/main/java`, folders are packages, and `SpeedTest.java` is no test.
fn product_root(path: &Utf8Path) -> Option<&Utf8Path> {
    const LANGUAGES: [&str; 5] = ["java", "kotlin", "scala", "groovy", "resources"];
    if !path.as_str().contains("src/main/") {
        return None;
    }
    let is_main = |folder: &&Utf8Path| {
        folder.file_name().is_some_and(|name| LANGUAGES.contains(&name))
            && folder.parent().is_some_and(|parent| parent.ends_with("src/main"))
    };
    path.ancestors().filter(is_main).last()
}
