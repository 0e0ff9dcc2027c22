//! Which files count as tests, and which runner a project gets.

use xtask::story::{CHANGE, IMPL_BRANCH};
use xtask::world::{Sample, World};

use crate::{local, stage};

const AVA: &str = r#"{"scripts": {"test": "ava --serial"}}"#;

#[test]
fn a_runner_that_is_not_supported_stops_apply_before_any_agent_and_doctor_says_why() {
    let world = local("");
    world.git(&["rm", "-q", "Cargo.toml"]);
    world.write("package.json", AVA);
    world.write("test/retry.js", "it('retries', () => {});\n");
    world.commit_spec(Sample::Rust);

    let apply = stage(&world, "apply");
    apply.exits_with(2);
    assert_eq!(world.roles(), "");
    let doctor = world.run(&["doctor"]);
    for words in ["which use AVA", "command = \"npx ava --serial --tap", "junit = "] {
        assert!(apply.stderr.contains(words), "{apply}");
        assert!(doctor.exits_with(1).stdout.contains(words), "{doctor}");
    }
}

#[test]
fn a_change_to_a_project_without_a_runner_does_not_pass_on_the_tests_of_another() {
    let world = World::local(crate::ASDLC, Sample::Rust);
    world.git(&["rm", "-rq", "Cargo.toml", "src"]);
    world.write("api/Cargo.toml", "[package]\nname = \"api\"\nedition = \"2021\"\n[workspace]\n");
    world.write("api/src/lib.rs", "#[test]\nfn adds() {\n    assert_eq!(1 + 1, 2);\n}\n");
    world.write("gem/Gemfile", "");
    world.write("gem/lib/fee.rb", "FEE = 1\n");
    world.commit_spec(Sample::Rust);
    world.git(&["switch", "--create", IMPL_BRANCH]);
    world.write_by_hand(Sample::Rust, "plan", None);
    world.write("gem/lib/fee.rb", "FEE = 2\n");
    world.commit("Raise the fee");

    let verify = world.run(&["verify", CHANGE, "--no-container"]);
    for words in ["`gem`, which use Ruby", "path = \"gem\"\n", "path = \"api\""] {
        assert!(verify.exits_with(2).stderr.contains(words), "{verify}");
    }
}

#[test]
fn risk_follows_the_layout_of_the_base_and_then_the_policy() {
    let world = World::without_runner(crate::ASDLC, Sample::Rust);
    let rules = |policy: &str| {
        world.git(&["switch", "main"]);
        world.write(".asdlc/policy.toml", policy);
        world.write("src/snapshots/mod.rs", "fn limit() -> u8 {\n    1\n}\n");
        world.commit("Keep snapshots");
        world.git(&["switch", "--force-create", "more"]);
        world.write("src/snapshots/store.rs", "fn size() -> u8 {\n    2\n}\n");
        world.commit("Store them");
        world.run(&["assess", "--json"]).success().json()["signals"][0]["rule"].clone()
    };
    assert_eq!(rules(""), "local");
    assert_eq!(rules("[test]\npaths = ['src/snapshots/']\n"), "added-tests");
}
