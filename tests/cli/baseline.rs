//! What apply and verify make of a base whose suite or checks can vouch for nothing.

use xtask::story::{CHANGE, IMPL_BRANCH};
use xtask::world::{Sample, World};

use crate::{local, stage};

const NEED_A_DATABASE: &str = "fn connect() { panic!(\"no database at db:5432\") }
    #[test] fn a() { connect() } #[test] fn b() { connect() } #[test] fn c() { connect() }
    #[test] fn d() { connect() } #[test] fn e() { connect() }";

fn approved_with(files: &[(&str, &str)]) -> World {
    let world = local("");
    files.iter().for_each(|(path, content)| world.write(path, content));
    world.commit_spec(Sample::Rust);
    world
}

#[test]
fn a_suite_that_mostly_fails_stops_apply_until_the_policy_accepts_it() {
    let world = approved_with(&[("tests/orders.rs", NEED_A_DATABASE)]);
    let stopped = stage(&world, "apply");
    for words in ["5 of ", "no database at db:5432", "`[[services]]`", "`test.known_failures`"] {
        assert!(stopped.exits_with(2).stderr.contains(words), "{stopped}");
    }
    assert_eq!(world.roles(), "");

    world.write(".asdlc/policy.toml", "[test]\nknown_failures = ['tests/orders.rs']");
    world.commit("Accept the failures");
    stage(&world, "apply").success();
    for (role, prompt) in world.prompts() {
        assert!(prompt.contains("<already-failing>\ntests/orders.rs::a\n"), "{role}: {prompt}");
    }
}

#[test]
fn tests_that_the_runner_does_not_find_fail_the_gate_and_cost_no_repair() {
    let hidden = NEED_A_DATABASE.replace("#[test]", "#[cfg(any())] #[test]");
    let world = approved_with(&[("tests/one.rs", &hidden), ("tests/two.rs", &hidden)]);
    world.git(&["switch", "--create", IMPL_BRANCH]);
    world.write(&format!("openspec/changes/{CHANGE}/tasks.md"), "- [x] 1.1 All of it\n");
    world.commit("Implement it");
    world.git(&["switch", "main"]);

    let verified = stage(&world, "verify");
    let report = &verified.exits_with(1).stdout;
    assert!(report.contains("FAIL  test-suite") && report.contains("its files hold"), "{verified}");
    assert_eq!(world.roles(), "examine");
}

#[test]
fn a_repository_with_no_tests_gets_its_first() {
    let world = local("");
    world.git(&["rm", "--quiet", "tests/pay.rs"]);
    world.commit_spec(Sample::Rust);
    world.run(&["run", CHANGE, "--no-container"]).success();
}

#[test]
fn a_check_that_cannot_run_costs_no_model_call() {
    let policy = "[[checks]]\nname = 'lint'\ncommand = 'no-such-linter'";
    let world = approved_with(&[(".asdlc/policy.toml", policy)]);
    let stopped = stage(&world, "apply");
    assert!(stopped.exits_with(2).stderr.contains("no-such-linter"), "{stopped}");
    assert_eq!(world.roles(), "");
}
