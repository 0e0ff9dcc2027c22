//! A team's names for branches and commits.

use std::os::unix::fs::PermissionsExt;

use xtask::story::{CHANGE, FOLDER, SPEC_BRANCH};
use xtask::world::{Run, Sample, World};

use crate::{ASDLC, stage, with_agent};

const NAMING: &str = r#"
[naming]
spec_branch = "feature/{ticket}-{id}-spec"
impl_branch = "feature/{ticket}-{id}"
commit = """
feat({ticket}): {summary}

Refs: {ticket}
Signed-off-by: Release Bot <bot@example.test>"""
"#;

fn world() -> World {
    let mut world = with_agent(World::with_origin(ASDLC, Sample::Rust), "");
    let tracker = world.asdlc_home().join("skills/tracker/fetch");
    executable(&tracker, "echo '# Add payment retry'; echo Retry timeouts.");
    world.use_command_agent(&Sample::Rust.script().answered());
    world
}

fn executable(path: &camino::Utf8Path, script: &str) {
    xtask::fixtures::write_file(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}

fn set_policy(world: &World, policy: &str) {
    world.write(".asdlc/policy.toml", policy);
    world.commit("Set house rules");
    world.git(&["push"]);
}

fn start(world: &World, more: &[&str]) -> Run {
    world.run(&[&["run", "Add payment retry", "--no-container", "--json"], more].concat())
}

fn changes(world: &World) -> Vec<String> {
    let status = world.run(&["status", "--json"]).success().json();
    let row = |it: &serde_json::Value| format!("{} {}", it["id"], it["branch"]).replace('"', "");
    status["changes"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_ticket_names_both_branches_and_every_commit_and_no_hook_runs() {
    let world = world();
    set_policy(&world, NAMING);
    world.git(&["switch", "--create", "feature/dark-mode"]);
    world.git(&["commit", "--allow-empty", "-m", "Somebody's own work"]);
    world.git(&["push", "origin", "HEAD"]);
    world.git(&["switch", "main"]);
    let hooks = world.checkout().join(".git/hooks");
    let ran = world.root().join("ran");
    for hook in ["pre-commit", "commit-msg", "pre-push", "reference-transaction"] {
        executable(&hooks.join(hook), &format!("touch {ran}; exit 1"));
    }

    let spec = "feature/PAY-12-add-payment-retry-spec";
    let work = "feature/PAY-12-add-payment-retry";
    let ticket = ["--from-issue", "tracker:PAY-12", "--id", CHANGE];
    assert_eq!(start(&world, &ticket).success().json()["branch"], spec);
    assert!(!ran.exists());
    std::fs::remove_dir_all(hooks).unwrap();
    assert_eq!(changes(&world), [format!("{CHANGE} {spec}")]);
    let again = world.run(&["run", CHANGE, "--no-container", "--json"]).success().json();
    assert_eq!(
        (&again["outcome"], world.roles()),
        (&"awaiting-merge".into(), "spec spec-review".into())
    );

    world.git(&["merge", "--squash", &format!("origin/{spec}")]);
    world.commit("Approve the spec");
    world.git(&["push", "origin", "main", &format!(":{spec}")]);
    stage(&world, "apply").success();
    let message = world.origin_git(&["log", "-1", "--format=%s%n%(trailers)", work]);
    let lines = Vec::from_iter(message.lines());
    assert!(
        lines[0].starts_with("feat(PAY-12): ") && lines[3].starts_with("Asdlc-Task: "),
        "{message}"
    );
    assert_eq!(lines[1..3], ["Refs: PAY-12", "Signed-off-by: Release Bot <bot@example.test>"]);
    let by_branch = world.run(&["run", work, "--dry-run", "--json"]).success().json();
    assert_eq!((&by_branch["change"], &by_branch["stage"]), (&CHANGE.into(), &"verify".into()));

    // With two changes in the work tree, the branch tells which one is meant.
    world.git(&["switch", work]);
    world.run(&["new", "Refund twice"]).success();
    assert_eq!(world.run(&["lint", "--json"]).success().json()["items"][0]["id"], CHANGE);

    let taken = start(&world, &["--id", "dark-mode-spec"]);
    assert!(taken.exits_with(2).stderr.contains("would be taken for another branch"), "{taken}");
}

#[test]
fn a_change_in_flight_keeps_its_branch_and_no_one_elses_is_taken() {
    let world = world();
    start(&world, &[]).success();
    set_policy(&world, NAMING);
    assert_eq!(changes(&world), [format!("{CHANGE} {SPEC_BRANCH}")]);
    assert_eq!(start(&world, &[]).success().json()["branch"], SPEC_BRANCH);

    let theirs = "feature/add-payment-retry";
    world.git(&["commit", "--allow-empty", "-m", "Somebody's own work"]);
    world.git(&["push", "origin", &format!("HEAD:refs/heads/{theirs}")]);
    world.git(&["reset", "--hard", "origin/main"]);
    world.git(&["merge", "--no-ff", "-m", "Approve", &format!("origin/{SPEC_BRANCH}")]);
    world.git(&["push"]);
    assert!(stage(&world, "apply").exits_with(2).stderr.contains("is in use for other work"));
    assert_eq!(world.roles(), "spec spec-review");

    world.git(&["push", "origin", &format!(":{theirs}")]);
    assert!(world.run(&["apply"]).success().stdout.contains(&format!("On {theirs}.")));
    assert!(world.checkout().join(FOLDER).exists());
}

#[test]
fn only_the_bases_policy_names_things_and_a_bad_template_costs_no_model_call() {
    let mut world = world();
    world.set_var("ASDLC_NAMING_COMMIT", "mine: {summary}");
    assert!(start(&world, &[]).exits_with(2).stderr.contains("only the policy may change"));
    world.remove_var("ASDLC_NAMING_COMMIT");
    for (keys, reason) in [
        ("spec_branch = 'design/{name}'", "`{name}` is not one of {id}, {ticket}"),
        ("pull_template = 'gone.md'", "gone.md, which is no file on main"),
    ] {
        set_policy(&world, &format!("[naming]\n{keys}"));
        assert!(start(&world, &[]).exits_with(2).stderr.contains(reason));
    }
    set_policy(&world, "[commit]\nsigned = true");
    assert!(start(&world, &[]).exits_with(2).stderr.contains("no key to sign with"));
    assert_eq!(world.roles(), "");
}

#[test]
fn a_tasks_title_cannot_turn_off_the_projects_ci() {
    let mut world = world();
    start(&world, &[]).success();
    world.git(&["merge", "--no-ff", "-m", "Approve", &format!("origin/{SPEC_BRANCH}")]);
    world.git(&["push"]);
    let script = Sample::Rust.script();
    let path = camino::Utf8PathBuf::from(format!("{FOLDER}/tasks.md"));
    let tasks =
        script.reply("plan", None, "").unwrap().write[&path].replace("] 1.1 ", "] 1.1 [skip ci] ");
    let plan = format!("[[reply]]\nrole = 'plan'\nwrite.'{path}' = '''\n{tasks}'''");
    world.use_command_agent(&script.overridden_by(&plan));
    stage(&world, "apply").success();
    let log = world.origin_git(&["log", "--all", "--format=%B"]);
    assert!(log.contains("skip ci") && !log.contains("[skip ci]"), "{log}");
}
