//! `mode = "auto"` on plain git.

use serde_json::Value;
use xtask::script::Script;
use xtask::world::{Sample, World};

use crate::ASDLC;

const CHANGE: &str = "cut-long-labels";
const SPEC: &str = "spec/cut-long-labels";
const WORK: &str = "impl/cut-long-labels";
const PROPOSAL: &str = "openspec/changes/cut-long-labels/proposal.md";
const AUTO: &str = "mode = \"auto\"\n";

fn world(policy: &str, overrides: &str) -> World {
    let mut world = World::local(ASDLC, Sample::Rust);
    world.allow_one_pr(policy);
    world.use_command_agent(&Script::fixture(CHANGE).overridden_by(overrides));
    world.log_prompts();
    world
}

fn run(world: &World, more: &[&str]) -> Value {
    let args = ["run", "Cut long labels", "--no-container", "--json"];
    world.run(&[&args, more].concat()).success().json()
}

fn ending(run: &Value) -> [&str; 2] {
    ["outcome", "branch"].map(|field| run[field].as_str().unwrap())
}

/// Each gate that does not pass on the implementation's branch.
fn gates_not_passed(world: &World) -> String {
    world.git(&["switch", WORK]);
    let report =
        world.run(&["verify", CHANGE, "--base", "main", "--json", "--no-container"]).json();
    let gates = report["gates"].as_array().unwrap().iter().filter(|it| it["status"] != "pass");
    let wanted = gates.filter(|it| it["status"] == "fail" || it["id"] == "approved-spec");
    wanted.map(|it| format!("{} {};", it["id"], it["status"]).replace('"', "")).collect()
}

fn squash(world: &World, branch: &str) {
    world.git(&["switch", "main"]);
    world.git(&["merge", "--squash", branch]);
    world.git(&["commit", "-m", "Merge"]);
}

#[test]
fn a_local_change_takes_one_branch_and_one_run() {
    let world = world(AUTO, "");
    assert_eq!(ending(&run(&world, &[])), ["awaiting-merge", WORK]);
    assert_eq!(world.roles(), "spec plan red green impl-review");
    assert_eq!(world.git(&["branch", "--list", SPEC]), "");
    assert_eq!(gates_not_passed(&world), "approved-spec skip;");

    world.write(PROPOSAL, world.read(PROPOSAL).replace("eight", "nine"));
    world.commit("Move the spec");
    assert_eq!(gates_not_passed(&world), "approved-spec skip;spec-tamper fail;");
    world.git(&["reset", "--hard", "HEAD^"]);

    squash(&world, WORK);
    assert_eq!(run(&world, &[])["outcome"], "nothing-to-do");
    assert_eq!(world.roles(), "");
    world.run(&["archive", CHANGE, "--yes"]).success();
}

#[test]
fn a_change_that_reaches_l3_needs_its_spec_merged_and_keeps_its_code() {
    let green = r#"[[reply]]
        role = "green"
        write."src/label.rs" = '''
pub fn label(name: &str) -> String {
    name.replace("password", "*").chars().take(8).collect()
}
'''"#;
    let world = world(AUTO, green);
    assert_eq!(ending(&run(&world, &[])), ["awaiting-merge", SPEC]);
    assert_eq!(world.roles(), "spec plan red green spec-review");
    assert_eq!(ending(&run(&world, &[])), ["awaiting-merge", SPEC]);

    // Taking the line out again does not lower the level.
    world.git(&["switch", WORK]);
    world.write(
        "src/label.rs",
        world.read("src/label.rs").replace(".replace(\"password\", \"*\")", ""),
    );
    world.commit("Show the word again");
    assert_eq!(gates_not_passed(&world), "approved-spec fail;risk-escape fail;");

    squash(&world, SPEC);
    assert_eq!(ending(&run(&world, &[])), ["awaiting-merge", WORK]);
    assert_eq!(world.roles(), "examine impl-review");
}

#[test]
fn an_amendment_moves_the_spec_to_its_own_branch() {
    let amend = format!(
        "[[reply]]\nrole = 'spec'\nwhen = '<amendment>'\nrun = 'echo - Wrapping. >>{PROPOSAL}'"
    );
    let world = world(AUTO, &amend);
    assert_eq!(ending(&run(&world, &["--stage", "spec"])), ["done", WORK]);
    let amended = run(&world, &["--stage", "spec", "--amend", "Leave wrapping out"]);
    assert_eq!(ending(&amended), ["awaiting-merge", SPEC]);

    squash(&world, SPEC);
    assert_eq!(ending(&run(&world, &[])), ["awaiting-merge", WORK]);
    assert!(world.git(&["show", &format!("{WORK}:{PROPOSAL}")]).ends_with("- Wrapping."));
}

#[test]
fn a_risky_proposal_takes_two_branches() {
    let mut world = world(AUTO, "");
    world.write_by_hand(Sample::Rust, "spec", None);
    let finished = world.root().join("finished");
    std::fs::rename(world.checkout().join("openspec"), &finished).unwrap();
    let author = format!("[[reply]]\nrole = 'spec'\nrun = 'cp -R {finished}/. openspec'");
    world.use_command_agent(&Sample::Rust.script().overridden_by(&author));
    let run = world.run(&["run", "Add payment retry", "--no-container", "--json"]);
    assert_eq!(ending(&run.success().json()), ["awaiting-merge", "spec/add-payment-retry"]);
    assert!(run.stderr.contains("two pull requests: L3 payments"), "{}", run.stderr);
}

#[test]
fn only_the_policy_of_the_base_allows_one_branch() {
    let mut world = world("", "");
    world.set_var("ASDLC_MODE", "auto");
    let refused = world.run(&["run", "Cut long labels", "--no-container"]);
    assert!(refused.exits_with(2).stderr.contains("only the policy"), "{}", refused.stderr);
    world.remove_var("ASDLC_MODE");
    assert_eq!(ending(&run(&world, &[])), ["awaiting-merge", SPEC]);

    world.git(&["branch", WORK, SPEC]);
    world.git(&["switch", WORK]);
    world.write(".asdlc/policy.toml", AUTO);
    world.commit("Allow it");
    assert!(gates_not_passed(&world).starts_with("approved-spec fail;"));
}

/// A spec's author who also writes the plan and the tests, and then runs `more`.
fn author_who_goes_on(more: &str) -> String {
    let script = Script::fixture(CHANGE);
    let steps = ["spec", "plan", "red"].map(|role| script.reply(role, None, "").unwrap());
    let files = steps.iter().flat_map(|step| &step.write);
    let writes = files.map(|(path, text)| format!("write.'{path}' = '''\n{text}'''\n"));
    format!("[[reply]]\nrole = 'spec'\nrun = '''{more} '''\n{}", String::from_iter(writes))
}

#[test]
fn the_plan_and_tests_that_come_with_the_spec_outlast_the_run_and_are_seen_to_fail() {
    let world = world(AUTO, &author_who_goes_on("true"));
    run(&world, &["--stage", "spec"]);
    let files = world.git(&["diff", "--name-only", "main", WORK]);
    let names = Vec::from_iter(files.lines().filter_map(|path| path.rsplit('/').next()));
    assert_eq!(names, ["request.md", "proposal.md", "spec.md"]);

    assert_eq!(ending(&run(&world, &[])), ["awaiting-merge", WORK]);
    assert_eq!(world.roles(), "spec green impl-review");
    let task = world.git(&["log", "-1", "--format=%b", WORK]);
    assert!(task.contains("long_name_is_cut: failed before, passes now"), "{task}");
    assert_eq!(world.kept_work(), "");

    // The request has no index, and is still told from another that spells the same id.
    let other = world.run(&["run", "Cut long, labels", "--dry-run", "--json"]);
    assert_ne!(other.success().json()["change"], CHANGE);
    assert_eq!(run(&world, &["--dry-run"])["change"], CHANGE);
}

#[test]
fn tests_that_come_with_the_spec_cause_no_warning_in_ci() {
    let mut world = World::with_origin(ASDLC, Sample::Rust);
    world.allow_one_pr(AUTO);
    world.use_command_agent(&Script::fixture(CHANGE).overridden_by(&author_who_goes_on("true")));
    world.set_var("GITHUB_ACTIONS", "true");
    let run = world.run(&["run", "Cut long labels", "--stage", "spec", "--no-container"]);
    assert_ne!(world.kept_work_at_origin(), "");
    assert!(!run.success().stderr.contains("warning"), "{run}");
}

#[test]
fn code_that_comes_with_the_spec_is_undone_before_red_counts() {
    let code = "sed -i 's/name.into()/name.chars().take(8).collect()/' src/label.rs";
    let world = world(AUTO, &author_who_goes_on(code));
    assert_eq!(ending(&run(&world, &[])), ["awaiting-merge", WORK]);
    let prompts = world.prompts();
    let roles = Vec::from_iter(prompts.iter().map(|(role, _)| role.as_str()));
    assert_eq!(roles, ["spec", "red", "green", "impl-review"]);
    assert!(prompts[1].1.contains("those edits were undone in: src/label.rs"));
}

#[test]
fn tests_that_come_with_a_spec_for_two_branches_are_named_as_dropped() {
    let risky = format!("echo 'Risk: L2' >>{PROPOSAL}");
    let world = world(AUTO, &author_who_goes_on(&risky));
    let run = world.run(&["run", "Cut long labels", "--no-container"]);
    assert!(run.success().stderr.contains("tasks.md, tests/label.rs"), "{run}");
    assert_eq!(world.roles(), "spec spec-review");
    let files = world.git(&["diff", "--name-only", "main", SPEC]);
    assert!(!files.contains("tasks.md") && !files.contains("tests/"), "{files}");
}

#[test]
fn a_fault_in_the_spec_that_nobody_reviewed_goes_to_a_person() {
    let finding = format!(r#"{{"severity": "blocker", "path": "{PROPOSAL}", "message": "Ten."}}"#);
    let reviewer = format!(
        "[[reply]]\nrole = 'impl-review'\nwhen = 'Review the spec too'\n\
         answer = '{{\"verdict\": \"revise\", \"findings\": [{finding}]}}'"
    );
    let world = world(AUTO, &reviewer);
    let run = world.run(&["run", "Cut long labels", "--no-container"]);
    assert!(run.exits_with(1).stdout.contains("--stage spec --amend"), "{run}");
    assert_eq!(world.roles(), "spec plan red green impl-review");
}
