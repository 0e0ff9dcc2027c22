//! History and tags in containers, the one that setup runs in included.

use crate::{SPEC, probe, without_forge};

#[test]
fn setup_reads_the_tags_and_runs_again_only_for_a_new_version() {
    let mut world = without_forge();
    let policy =
        "[sandbox]\nsetup = ['git describe --abbrev=0 > ~/version']\nsetup_inputs = ['none']";
    world.write(".asdlc/policy.toml", policy);
    world.commit("Add a policy");
    world.git(&["tag", "-a", "-m", "First release", "v1.0"]);
    let commands = "cat ~/version; git rev-list --count HEAD; git tag | xargs";
    assert_eq!(probe(&mut world, SPEC, commands).0, "v1.0\n2\nv1.0");

    world.git(&["commit", "--allow-empty", "-m", "Go on"]);
    world.git(&["tag", "deployed-17"]);
    let (seen, run) = probe(&mut world, SPEC, commands);
    assert!(seen == "v1.0\n3\ndeployed-17 v1.0" && run.stderr.contains("setup: reusing"), "{run}");

    world.git(&["tag", "-a", "-m", "Second release", "v2.0"]);
    assert_eq!(probe(&mut world, SPEC, "cat ~/version").0, "v2.0");
}

#[test]
fn the_specs_author_finds_what_setup_left_in_the_work_tree() {
    let mut world = without_forge();
    world.write(".asdlc/policy.toml", "[sandbox]\nsetup = ['echo built > made']");
    world.commit("Add a policy");
    assert_eq!(probe(&mut world, SPEC, "cat made; git status --short made").0, "built");
}

#[test]
fn a_cached_setup_brings_the_history_along() {
    let mut world = without_forge();
    world.write(".asdlc/policy.toml", "[sandbox]\nsetup = ['true']");
    world.commit("Add a policy");
    let written = "stat --format=%y /asdlc/git/history/pack/*.pack && git rev-list --count HEAD";
    let (first, _) = probe(&mut world, SPEC, written);
    assert!(first.ends_with("\n2"), "{first}");
    assert_eq!(probe(&mut world, SPEC, written).0, first);
}
