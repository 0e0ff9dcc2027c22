//! Go's modules.

use super::{build_tags, go_test, setup, toolchain};
use crate::ecosystems::interface::{
    BuildTool, Dependency, Detection, Manifest, RunnerDetection, Workspaces,
};

pub static GO: BuildTool = BuildTool {
    name: "go",
    manifests: &["go.mod"],
    reads: |name| name == "go.mod",
    read_manifest: |_, text| read_manifest(text),
    workspaces: Workspaces::None,
    runners: &[&go_test::RUNNER],
    detection: RunnerDetection {
        detect: |_| Detection::Supported(&go_test::RUNNER),
        works_without_manifest: false,
        precedence: 40,
        is_setting: |_| false,
        inherited_settings: &[],
        sample_tests: build_tags::sample_tests,
    },
    toolchain: &toolchain::GO,
    setup: setup::SETUP,
};

/// Any word outside a comment may be the path of a module that this one needs.
fn read_manifest(text: &str) -> Manifest {
    let code = text.lines().filter_map(|line| line.split("//").next());
    let words = code.flat_map(str::split_whitespace).map(|word| word.trim_matches('"').to_owned());
    Manifest {
        name: words.clone().skip_while(|word| word != "module").nth(1),
        dependencies: words.map(Dependency::Named).collect(),
        ..Manifest::default()
    }
}
