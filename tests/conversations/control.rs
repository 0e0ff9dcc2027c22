//! Steering, stopping, abandoning and restarting a change, and seeing that a run lives.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use xtask::github::{MergeMethod, PullState};
use xtask::story::{
    CHANGE, FOLDER, IMPL_BRANCH, IMPL_PR, QUICK_PYTEST_POLICY, SPEC_BRANCH, SPEC_PR,
};
use xtask::world::{Host, Run, Sample, World};

use crate::{CODE, START};

fn fresh(host: Host) -> World {
    let mut world = crate::on(host, &Sample::Python.script().answered());
    world.write(".asdlc/policy.toml", QUICK_PYTEST_POLICY);
    world.write_quick_pytest();
    world.commit("Run the tests quickly");
    world.push_main();
    world.log_prompts();
    world
}

fn approved(host: Host) -> World {
    let world = fresh(host);
    world.merge_spec(Sample::Python);
    world
}

fn run(world: &World, args: &[&str]) -> Run {
    world.run(&[&["run", "--no-container", "--json"], args].concat())
}

#[track_caller]
fn outcome(world: &World, args: &[&str]) -> Value {
    run(world, args).success().json()["outcome"].take()
}

fn status(world: &World) -> Value {
    world.run(&["status", CHANGE, "--json"]).success().json()["changes"][0].take()
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// A run that has reached red of task 1.2. That agent has left a file, and waits for the file `go`.
fn in_the_middle(world: &mut World) -> Child {
    let script = Sample::Python.script();
    let (path, text) = script.reply("red", Some("1.2"), "").unwrap().write.iter().next().unwrap();
    let root = world.root().to_owned();
    world.use_command_agent(&script.clone().overridden_by(&format!(
        "[[reply]]\nrole = 'red'\ntask = '1.2'\nwrite.'{path}' = '''\n{text}'''\n\
         run = 'echo Half > tests/half.txt; touch {root}/waits; until [ -e {root}/go ]; do sleep 0.1; done'"
    )));
    world.set_var("ASDLC_REVIEW_POLL", "1");
    let mut command = world.command(&["run", CHANGE, "--no-container", "--json"]);
    let run = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| root.join("waits").exists());
    world.use_command_agent(&script);
    world.set_var("ASDLC_REVIEW_POLL", "3600");
    world.prompts();
    run
}

#[track_caller]
fn end_of(run: Child) -> Value {
    let output = run.wait_with_output().unwrap();
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success(), "{summary}");
    summary["outcome"].clone()
}

fn comments(world: &World, pull: u64) -> String {
    String::from_iter(world.forge().pull(pull).comments.into_iter().map(|it| it.body + "\n"))
}

fn a_close_in_the_middle_of_a_task_ends_the_run_and_opens_no_other_pull(host: Host) {
    let mut world = approved(host);
    let running = in_the_middle(&mut world);
    world.forge().close(IMPL_PR);
    assert_eq!(end_of(running), "stopped");
    assert!(
        world.git(&["show", &format!("{}:tests/half.txt", world.kept_work())]).contains("Half")
    );

    assert!(
        run(&world, &[CHANGE]).exits_with(2).stderr.contains("was closed without being merged")
    );
    assert_eq!(status(&world)["next"], format!("asdlc run {CHANGE} --restart"));
    assert_eq!((world.forge().pulls().len(), world.roles()), (2, String::new()));

    let old = world.forge().pull(IMPL_PR).head_oid;
    assert_eq!(outcome(&world, &[CHANGE, "--restart"]), "awaiting-merge");
    assert_eq!(world.roles(), "plan red green red green examine impl-review");
    assert!(!world.origin_git(&["ls-tree", "-r", IMPL_BRANCH]).contains("half.txt"));
    assert_eq!(world.forge().pull(IMPL_PR + 1).state, PullState::Open);
    assert!(world.kept_work_at_origin().contains(&old[..10]));
}

#[test]
fn a_close_on_github() {
    a_close_in_the_middle_of_a_task_ends_the_run_and_opens_no_other_pull(Host::GitHub);
}

#[test]
fn a_close_on_gitlab() {
    a_close_in_the_middle_of_a_task_ends_the_run_and_opens_no_other_pull(Host::GitLab);
}

fn a_live_run_shows_and_only_a_writer_stops_it(host: Host) {
    let mut world = approved(host);
    let running = in_the_middle(&mut world);
    for (login, body) in [("stranger", "/asdlc stop"), ("lead", "/asdlc stop using floats")] {
        world.forge().comment(IMPL_PR, login, body);
    }
    let step = "apply: the agent's step `red 1.2`";
    wait_until(|| comments(&world, IMPL_PR).contains(&format!("**asdlc is working** on {step}")));
    assert_eq!(status(&world)["step"], step);
    let mut elsewhere = world.command(&["status", CHANGE]);
    elsewhere.env("ASDLC_HOME", world.another_home());
    assert!(world.run_command(&mut elsewhere).success().stdout.contains(step));

    world.forge().comment(IMPL_PR, "lead", "/asdlc stop");
    assert_eq!(end_of(running), "stopped");
    let said = comments(&world, IMPL_PR);
    assert!(said.contains("No run is going on") && said.contains("keeps its work"), "{said}");
    assert_eq!(
        (&status(&world)["state"], &status(&world)["step"]),
        (&"stopped".into(), &Value::Null)
    );
    if matches!(host, Host::GitHub) {
        let remark = world.github().comment_event(IMPL_PR, "lead", "One more thing");
        assert!(world.deliver(&remark, &[]).success().stdout.contains("is stopped"));
    }

    assert_eq!(outcome(&world, &[CHANGE, "--stage", "apply"]), "done");
    assert_eq!(world.read_origin(IMPL_BRANCH, "tests/half.txt"), "Half\n");
    assert_eq!(status(&world)["state"], "due");
}

#[test]
fn a_stop_on_github() {
    a_live_run_shows_and_only_a_writer_stops_it(Host::GitHub);
}

#[test]
fn a_stop_on_gitlab() {
    a_live_run_shows_and_only_a_writer_stops_it(Host::GitLab);
}

#[test]
fn a_new_comment_reaches_the_next_step_and_not_the_examiner() {
    let mut world = approved(Host::GitHub);
    let running = in_the_middle(&mut world);
    world.forge().comment(IMPL_PR, "stranger", "UNSEEN");
    world.forge().open_thread(IMPL_PR, "lead", CODE, 18, "Count the tries with `range`");
    std::fs::write(world.root().join("go"), "").unwrap();
    assert_eq!(end_of(running), "awaiting-merge");
    let prompts = world.prompts();
    assert!(prompts.iter().all(|(_, prompt)| !prompt.contains("UNSEEN")));
    let told = prompts.iter().filter(|(_, prompt)| prompt.contains("Count the tries"));
    assert_eq!(Vec::from_iter(told.map(|(role, _)| role)), ["green", "impl-review"]);
}

fn an_approved_change_is_abandoned_while_it_runs(host: Host) {
    let mut world = approved(host);
    let running = in_the_middle(&mut world);
    let asked = world.run(&["abandon", CHANGE]);
    assert!(asked.exits_with(2).stderr.contains(&format!("delete {IMPL_BRANCH}")), "{asked}");
    match host {
        Host::GitHub => _ = world.run(&["abandon", CHANGE, "--yes"]).success(),
        _ => _ = world.forge().comment(IMPL_PR, "lead", "/asdlc abandon"),
    }
    assert_eq!(end_of(running), if matches!(host, Host::GitHub) { "stopped" } else { "abandoned" });

    let forge = world.forge();
    assert_eq!(forge.pull(IMPL_PR).state, PullState::Closed);
    assert!(
        comments(&world, IMPL_PR).contains("This change is abandoned. Unfinished work stays at")
    );
    assert_eq!(world.origin_git(&["branch", "--list", IMPL_BRANCH]), "");
    let kept = world.kept_work();
    assert!(kept.lines().count() == 2 && kept.lines().all(|it| it.contains("/unused/")), "{kept}");
    assert_eq!(outcome(&world, &[CHANGE]), "abandoned");

    if host == Host::GitHub {
        let late = world.deliver(&forge.comment_event(IMPL_PR, "lead", "/asdlc abandon"), &[]);
        assert!(late.success().stdout.contains("its work is set aside already"), "{late}");
    }

    forge.merge(IMPL_PR + 1, "lead", MergeMethod::Squash);
    assert_eq!(world.origin_git(&["ls-tree", "main", FOLDER]), "");
    world.git(&["pull"]);
    world.git(&["branch", "-D", SPEC_BRANCH]);
    let status = world.run(&["status"]);
    assert!(status.success().stdout.starts_with("No change is active"), "{status}");
    assert!(run(&world, &[CHANGE]).exits_with(2).stderr.contains("there is no change"));
    assert_eq!((forge.pulls().len(), world.roles()), (3, String::new()));
}

#[test]
fn abandoning_on_github() {
    an_approved_change_is_abandoned_while_it_runs(Host::GitHub);
}

#[test]
fn abandoning_on_gitlab() {
    an_approved_change_is_abandoned_while_it_runs(Host::GitLab);
}

#[test]
fn a_comment_on_the_merged_spec_abandons_it_and_a_restart_takes_that_back() {
    let world = approved(Host::GitHub);
    let command = world.github().comment_event(SPEC_PR, "lead", "/asdlc abandon");
    assert_eq!(world.deliver(&command, &[]).success().json()["outcome"], "abandoned");
    assert!(!world.github().pull(SPEC_PR + 1).is_draft);

    assert_eq!(outcome(&world, &[CHANGE, "--restart"]), "awaiting-merge");
    assert_eq!(world.github().pull(SPEC_PR + 1).state, PullState::Closed);
    world.github().merge(SPEC_PR + 2, "lead", MergeMethod::Squash);
    let late = world.run(&["abandon", CHANGE, "--yes"]);
    assert!(late.exits_with(2).stderr.contains("is implemented and merged"), "{late}");
}

fn a_spec_begins_again_from_its_request_and_can_be_abandoned(host: Host) {
    let world = fresh(host);
    assert_eq!(outcome(&world, START), "awaiting-merge");
    let request = world.read_origin(SPEC_BRANCH, &format!("{FOLDER}/intake/index.md"));
    world.forge().push(
        SPEC_BRANCH,
        "lead",
        "Add notes",
        &[(&format!("{FOLDER}/notes.md"), "Old\n")],
    );
    world.prompts();

    assert_eq!(outcome(&world, &[CHANGE, "--restart"]), "awaiting-merge");
    assert_eq!(world.roles(), "spec spec-review");
    assert_eq!(world.forge().pull(SPEC_PR).state, PullState::Closed);
    assert_eq!(world.read_origin(SPEC_BRANCH, &format!("{FOLDER}/intake/index.md")), request);
    assert!(!world.origin_git(&["ls-tree", "-r", SPEC_BRANCH]).contains("notes.md"));

    world.run(&["abandon", CHANGE, "--yes"]).success();
    assert!(world.forge().pulls().iter().all(|pull| pull.state == PullState::Closed));
    assert_eq!(world.origin_git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn restarting_a_spec_on_github() {
    a_spec_begins_again_from_its_request_and_can_be_abandoned(Host::GitHub);
}

#[test]
fn restarting_a_spec_on_gitlab() {
    a_spec_begins_again_from_its_request_and_can_be_abandoned(Host::GitLab);
}
