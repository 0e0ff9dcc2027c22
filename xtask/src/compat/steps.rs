//! The steps of a change that are recorded, and how a release is brought to each.

use std::{process::Stdio, thread, time::Duration};

use super::{
    project::{AGENT_COMMAND, ONE_PR_CHANGE, Project},
    scripts::{self, AMENDMENT, WORKFLOW, sample_with},
};
use crate::{
    faults::OrFail,
    story::{CHANGE, FOLDER, IMPL_BRANCH, IMPL_PR, QUICK_PYTEST_POLICY, SPEC_BRANCH, SPEC_PR},
    world::{Host, Sample},
};

const POLICY_FILE: &str = ".asdlc/policy.toml";
const ONE_PR_POLICY: &str = r#"mode = "auto"
auto_merge = "squash"
[risk]
l2_paths = ["slip.cfg"]
"#;

/// A moment in the life of a change.
pub struct Step {
    /// The name of the recording's file.
    pub name: &'static str,
    pub start: Start,
    /// What happens between the start and this moment.
    pub reach: fn(&Project),
}

/// The state from which a step is reached.
#[derive(Clone, Copy)]
pub enum Start {
    /// The sample before asdlc has touched it.
    Sample(Host),
    /// The recording of an earlier step.
    After(&'static str),
}

pub const STEPS: &[Step] = &[
    first("adopted", Host::GitHub, adopt),
    after("adopted", "questions-asked", ask),
    after("questions-asked", "partly-answered", answer_one_question),
    after("questions-asked", "spec-reviewed", answer),
    after("spec-reviewed", "spec-merged", merge_spec),
    after("spec-merged", "planned", plan),
    after("planned", "one-task-done", do_first_task),
    after("one-task-done", "author-asks", ask_about_second_task),
    after("one-task-done", "task-given-up", give_up_second_task),
    after("one-task-done", "terminated", terminate_during_second_task),
    after("one-task-done", "push-refused", refuse_push_of_second_task),
    after("one-task-done", "verified", finish),
    after("verified", "review-fix-pushed", stop_review_before_first_reply),
    after("verified", "review-half-answered", stop_review_before_second_reply),
    after("verified", "review-done", review),
    after("verified", "amendment-proposed", amend),
    after("review-done", "merged", |project| project.merge(IMPL_BRANCH)),
    after("merged", "archive-proposed", propose_archive),
    after("spec-reviewed", "workflow-patch", edit_a_workflow),
    after("adopted", "one-pr-planned", plan_one_pr),
    after("one-pr-planned", "one-pr-verified", finish_one_pr),
    after("one-pr-verified", "one-pr-awaits-approval", raise_risk_of_one_pr),
    first("gitlab-questions-asked", Host::GitLab, adopt_and_ask),
    after("gitlab-questions-asked", "gitlab-one-task-done", approve_and_do_first_task),
    after("gitlab-one-task-done", "gitlab-review-done", finish_and_review),
    first("git-questions-asked", Host::PlainGit, adopt_and_ask),
    after("git-questions-asked", "git-one-task-done", approve_and_do_first_task),
    after("git-one-task-done", "git-verified", finish),
];

pub fn step_names() -> impl Iterator<Item = &'static str> {
    STEPS.iter().map(|step| step.name)
}

const fn first(name: &'static str, host: Host, reach: fn(&Project)) -> Step {
    Step { name, start: Start::Sample(host), reach }
}

const fn after(earlier: &'static str, name: &'static str, reach: fn(&Project)) -> Step {
    Step { name, start: Start::After(earlier), reach }
}

#[track_caller]
fn run_until(project: &Project, target: &str, outcome: &str) {
    let run = project.run_change(&[target]);
    assert_eq!(run.success().json()["outcome"], outcome, "{run}");
}

/// Has the release write the user's settings and the repository's files.
fn adopt(project: &Project) {
    let settings = [
        ("agent.harness", "command"),
        ("agent.command", AGENT_COMMAND),
        ("agent.timeout", "600"),
        ("limits.tries", "2"),
    ];
    for (key, value) in settings {
        project.run(&["config", "set", key, value]).success();
    }
    // Early releases have no `--no-baseline`. With no engine, no release builds an image.
    let no_engine = format!("unix://{}/no-engine.sock", project.root());
    project.run_command(project.command(&["init"]).env("DOCKER_HOST", no_engine)).success();
    project
        .write(POLICY_FILE, project.read(POLICY_FILE).replace("\n[test]\n", QUICK_PYTEST_POLICY));
    project.write_quick_pytest();
    project.commit("Adopt asdlc");
    project.push_main();
}

fn ask(project: &Project) {
    run_until(project, "Add payment retry", "needs-clarification");
}

fn answer_one_question(project: &Project) {
    let author =
        format!("[[reply]]\nrole = 'spec'\nrun = 'echo Three tries. >> {FOLDER}/design.md'");
    project.use_agent(&sample_with(&author));
    project.forge().comment(SPEC_PR, "reviewer", "Q2: three");
    run_until(project, CHANGE, "needs-clarification");
}

fn answer(project: &Project) {
    project.answer_questions();
    run_until(project, CHANGE, "awaiting-merge");
}

fn merge_spec(project: &Project) {
    project.merge(SPEC_BRANCH);
}

/// Runs until the agent crashes at the start of `task`.
fn crash_at(project: &Project, task: &str) {
    let crash = format!("[[reply]]\nrole = 'red'\ntask = '{task}'\nrun = 'exit 9'");
    project.use_agent(&sample_with(&crash));
    project.run_change(&[CHANGE]).exits_with(3);
}

fn plan(project: &Project) {
    crash_at(project, "1.1");
}

fn do_first_task(project: &Project) {
    crash_at(project, "1.2");
}

fn ask_about_second_task(project: &Project) {
    let question = r#"{"question": "Does the first try count?"}"#;
    project.use_agent(&sample_with(&format!("[[reply]]\nrole = 'red'\nanswer = '{question}'")));
    run_until(project, CHANGE, "needs-clarification");
}

fn give_up_second_task(project: &Project) {
    project.use_agent(&sample_with("[[reply]]\nrole = 'green'\nrun = 'echo Half > NOTES.md'"));
    project.run_change(&[CHANGE]).exits_with(1);
}

/// Sends SIGTERM once the agent has written the task's code, and before it has ended.
fn terminate_during_second_task(project: &Project) {
    project.use_agent(&sample_with(
        r#"
        [[reply]]
        role = "green"
        run = '''
        sed -i.old 's/while True/for _ in range(3)/' payments/__init__.py
        rm payments/__init__.py.old
        echo '    raise Timeout' >> payments/__init__.py
        touch "$HOME/written"
        sleep 60
        '''
        "#,
    ));
    let mut command = project.run_change_command(&[CHANGE]);
    let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().or_fail();
    while !project.home().join("written").exists() {
        assert_eq!(run.try_wait().or_fail(), None, "the run ended before the code was written");
        thread::sleep(Duration::from_millis(20));
    }
    let kill = format!("kill -TERM {}", run.id());
    project.run_command(project.program("sh").args(["-c", &kill])).success();
    assert_eq!(run.wait().or_fail().code(), Some(143));
}

fn refuse_push_of_second_task(project: &Project) {
    project.forge().fail_next("POST /acme/payments.git/git-receive-pack", 500);
    project.run_change(&[CHANGE]).exits_with(3);
}

fn finish(project: &Project) {
    run_until(project, CHANGE, "awaiting-merge");
}

fn review(project: &Project) {
    project.forge().add_threads(IMPL_PR, Sample::Python.review());
    run_until(project, CHANGE, "done");
}

/// Runs a review round, in which the forge refuses the reply that holds `words`.
fn stop_review_at(project: &Project, words: &str) {
    project.forge().add_threads(IMPL_PR, Sample::Python.review());
    project.forge().fail_next(words, 422);
    project.run_change(&[CHANGE]).exits_with(3);
}

fn stop_review_before_first_reply(project: &Project) {
    stop_review_at(project, "Done in");
}

fn stop_review_before_second_reply(project: &Project) {
    stop_review_at(project, "A timeout from this gateway");
}

fn amend(project: &Project) {
    project.use_agent(&scripts::amending());
    project.run_change(&[CHANGE, "--stage", "spec", "--amend", AMENDMENT]).success();
}

fn propose_archive(project: &Project) {
    project.deliver_merge(IMPL_PR).success();
}

/// The spec allows a workflow, which the token may not push.
fn edit_a_workflow(project: &Project) {
    let path = format!("{FOLDER}/proposal.md");
    let allowance = format!("\n## Protected paths\n\n- `{WORKFLOW}`\n");
    let proposal = project.read_origin(SPEC_BRANCH, &path) + &allowance;
    project.forge().push(SPEC_BRANCH, "lead", "Allow a workflow", &[(&path, &proposal)]);
    merge_spec(project);
    project.forge().name_scopes("repo");
    project.use_agent(&scripts::writing_a_workflow());
    run_until(project, CHANGE, "needs-clarification");
}

fn plan_one_pr(project: &Project) {
    project.write(POLICY_FILE, [ONE_PR_POLICY, QUICK_PYTEST_POLICY].concat());
    project.write("label.py", "def label(name):\n    return name\n");
    project.commit("Add labels");
    project.push_main();
    let crash = "[[reply]]\nrole = 'red'\nrun = 'exit 9'";
    project.use_agent(&scripts::cutting_labels().overridden_by(crash));
    project.run_change(&["Cut long labels"]).exits_with(3);
}

fn finish_one_pr(project: &Project) {
    project.use_agent(&scripts::cutting_labels());
    run_until(project, ONE_PR_CHANGE, "awaiting-merge");
}

fn raise_risk_of_one_pr(project: &Project) {
    let branch = format!("impl/{ONE_PR_CHANGE}");
    project.forge().push(&branch, "lead", "Set the slip's width", &[("slip.cfg", "width = 8\n")]);
    project.use_agent(&scripts::cutting_labels());
    run_until(project, ONE_PR_CHANGE, "needs-clarification");
}

fn adopt_and_ask(project: &Project) {
    adopt(project);
    ask(project);
}

fn approve_and_do_first_task(project: &Project) {
    answer(project);
    merge_spec(project);
    do_first_task(project);
}

fn finish_and_review(project: &Project) {
    finish(project);
    review(project);
}
