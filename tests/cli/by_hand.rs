//! The whole workflow with local commands, and no agent.

use serde_json::{Value, json};
use xtask::story::{CHANGE, FOLDER, IMPL_BRANCH, SPEC_BRANCH};
use xtask::world::{Sample, World};

use crate::ASDLC;

fn status(world: &World) -> Value {
    let row = &world.run(&["status", "--json"]).success().json()["changes"][0];
    json!([row["stage"], row["next"]])
}

#[test]
fn status_names_each_next_command_from_new_to_archive() {
    let world = World::with_origin(ASDLC, Sample::Rust);
    let next = |stage: &str, command: &str| json!([stage, format!("asdlc {command} {CHANGE}")]);
    world.run(&["new", "Add payment retry", "--from-file", "prd.md"]).success();
    assert_eq!(status(&world), next("spec", "lint"));
    assert!(world.run(&["apply"]).exits_with(1).stderr.contains("not approved"));

    world.git(&["switch", "--create", SPEC_BRANCH]);
    world.commit("Scaffold");
    assert!(world.run(&["pr"]).exits_with(1).stderr.contains("placeholder"));
    std::fs::remove_dir_all(world.checkout().join(FOLDER).join("specs")).unwrap();
    world.write_by_hand(Sample::Rust, "spec", None);
    world.commit("Write the spec");
    assert_eq!(status(&world), next("spec", "pr"));
    world.write("prd.md", "Not committed, so not pushed");
    world.run(&["pr"]).success();
    assert_eq!(world.origin_git(&["rev-parse", SPEC_BRANCH]), world.git(&["rev-parse", "HEAD"]));
    world.git(&["restore", "prd.md"]);

    world.git(&["push", "origin", "HEAD:main"]);
    world.git(&["switch", "main"]);
    assert_eq!(status(&world), next("apply", "apply"));
    assert!(
        world.run(&["apply", CHANGE]).success().stdout.contains("Scenario: Third timeout is final")
    );
    assert_eq!(world.git(&["branch", "--show-current"]), IMPL_BRANCH);

    world.write_by_hand(Sample::Rust, "plan", None);
    assert_eq!(world.run(&["apply", "--json"]).success().json()["next_task"]["number"], "1.1");
    world.write_by_hand(Sample::Rust, "red", Some("1.2"));
    world.write_by_hand(Sample::Rust, "green", Some("1.1"));
    insta::assert_snapshot!(world.run(&["test"]).exits_with(1).stdout, @r"
    pass  Second try succeeds
            tests/retry.rs::second_try_succeeds passed
    pass  Declined card is not retried
            tests/retry.rs::declined_card_is_not_retried passed
    FAIL  Third timeout is final
            tests/retry.rs::third_timeout_is_final failed
    ");
    world.commit("Retry");
    assert!(
        world.run(&["pr", "--no-container"]).exits_with(1).stdout.contains("Nothing was pushed")
    );
    assert_eq!(world.origin_git(&["branch", "--list", IMPL_BRANCH]), "");

    world.write_by_hand(Sample::Rust, "green", Some("1.2"));
    world.run(&["test"]).success();
    let tasks = format!("{FOLDER}/tasks.md");
    world.write(&tasks, world.read(&tasks).replace("[ ]", "[x]"));
    world.commit("Give up after three tries");
    assert_eq!(status(&world), next("verify", "pr"));
    world.run(&["pr", "--no-container"]).success();

    world.git(&["push", "origin", "HEAD:main"]);
    assert_eq!(status(&world), next("archive", "archive"));
    world.run(&["archive"]).success();
    assert!(world.run(&["status"]).success().stdout.contains("No change is active"));
}

#[test]
fn pr_never_overwrites_what_someone_else_pushed() {
    let world = World::with_origin(ASDLC, Sample::Rust);
    world.git(&["switch", "--create", SPEC_BRANCH]);
    world.write_by_hand(Sample::Rust, "spec", None);
    world.commit("Theirs");
    world.git(&["push", "origin", SPEC_BRANCH]);
    world.git(&["commit", "--amend", "-m", "Mine"]);
    assert!(world.run(&["pr"]).exits_with(2).stderr.contains("has commits that HEAD lacks"));
    assert_eq!(world.origin_git(&["log", "-1", "--format=%s", SPEC_BRANCH]), "Theirs");
}

#[test]
fn init_is_safe_to_repeat_and_its_files_are_valid() {
    let world = World::local(ASDLC, Sample::Rust);
    world.write(".github/workflows/asdlc.yaml", "mine");
    let first = world.run(&["init", "--no-baseline", "--json"]).success().json();
    assert_eq!(
        (&first["runner"], &first["kept"]),
        (&json!("cargo"), &json!([".github/workflows/asdlc.yml"]))
    );
    let prompt = include_str!("../../src/agent/prompts/red.md");
    assert!(world.read(".claude/skills/asdlc-apply/SKILL.md").contains(prompt));
    assert!(
        world.read(".agents/skills/asdlc-spec/SKILL.md").starts_with("---\nname: asdlc-spec\n")
    );

    // Each example in the policy works when it is uncommented.
    let policy = world.read(".asdlc/policy.toml");
    let is_example = |line: &&str| line.starts_with("[[") || line.split(' ').nth(1) == Some("=");
    let lines =
        policy.lines().map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line));
    world.write(".asdlc/policy.toml", lines.collect::<Vec<_>>().join("\n"));
    world.commit("Use asdlc");
    assert!(world.run(&["config", "get", "checks"]).success().stdout.contains("make lint"));
    world.run(&["lint", "--all"]).success();

    let before = world.checkout_state();
    assert_eq!(
        world.run(&["init", "--no-baseline", "--json"]).success().json()["created"],
        json!([])
    );
    assert_eq!(world.checkout_state(), before);
}

#[test]
fn new_keeps_what_is_written() {
    let world = World::local(ASDLC, Sample::Rust);
    assert_eq!(
        world.run(&["new", "Add payment retry", "--json"]).success().json()["change"],
        CHANGE
    );
    world.write(&format!("{FOLDER}/proposal.md"), "mine");
    std::fs::remove_file(world.checkout().join(FOLDER).join("design.md")).unwrap();
    let before = world.checkout_state();
    assert!(world.run(&["new", "add payment retry"]).success().stdout.starts_with("kept"));
    assert_eq!(world.checkout_state(), before);
    world.run(&["new"]).exits_with(2);
}

#[test]
fn doctor_reports_every_fault_with_its_fix() {
    let mut world = World::local(ASDLC, Sample::Rust);
    world.set_var("DOCKER_HOST", format!("unix://{}/no-engine.sock", world.root()));
    world.write(".asdlc/policy.toml", "[test]\nruner = 'cargo'");
    let report = world.run(&["doctor", "--json"]).exits_with(1).json();
    let failed =
        report["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "failed");
    let with_fix = failed.map(|check| json!([check["name"], check["fix"].is_string()]));
    assert_eq!(
        Value::from_iter(with_fix),
        json!([["policy", true], ["engine", true], ["agent", true]])
    );
}
