//! GitHub as a company has it: narrow tokens, rules on branches, and an API that lags.

use std::fs;

use serde_json::{Value, json};
use xtask::fixtures::project_root;
use xtask::github::{CheckRun, Grant, MergeMethod, PullState, ReviewState};
use xtask::script::Script;
use xtask::story::{CHANGE, IMPL_BRANCH, IMPL_PR, SPEC_BRANCH, SPEC_PR};
use xtask::world::{Sample, World};

use crate::common::wrap;
use crate::event::finish_change;
use crate::scene::{Scene, fixer, triage};
use crate::{ASDLC, CODE, FIX, START};

/// Does `work` with the token of the job `run` of this workflow.
fn as_workflow<T>(world: &World, workflow: &str, work: impl FnOnce() -> T) -> T {
    let grant = Grant::of_job(workflow, "run").unwrap();
    world.github().with_workflows_token(move || grant.clone(), work)
}

fn shipped_workflow() -> String {
    fs::read_to_string(project_root().join("src/init/workflow.yml")).unwrap()
}

/// A failed job on the head of the pull request.
fn failed_job(world: &World, pull: u64, workflow: &str, name: &str) -> CheckRun {
    CheckRun {
        sha: world.github().pull(pull).head_oid,
        name: name.into(),
        workflow: workflow.into(),
        event: "pull_request".into(),
        is_running: false,
        failure_log: Some("It broke.".into()),
    }
}

fn all_said_on(world: &World, pull: u64) -> String {
    world.github().pull(pull).comments.into_iter().map(|comment| comment.body).collect()
}

#[test]
fn only_the_last_run_of_somebody_elses_job_is_failing_ci() {
    let scene = Scene::implemented(&fixer("It broke", &format!("echo '# again' >> {CODE}")));
    let github = scene.github();
    github.make_private();
    github.add_check(failed_job(&scene, IMPL_PR, "asdlc", "Run"));
    github.finish_check(IMPL_PR, "flaky", Some("It broke."));
    github.finish_check(IMPL_PR, "flaky", None);
    github.finish_check(IMPL_PR, "slow", Some("It broke."));
    github.add_check(CheckRun { is_running: true, ..failed_job(&scene, IMPL_PR, "CI", "slow") });
    assert_eq!(scene.outcome(&["35"]), "awaiting-merge");

    github.add_check(failed_job(&scene, IMPL_PR, "Nightly", "Run"));
    assert_eq!(as_workflow(&scene, &shipped_workflow(), || scene.outcome(&["35"])), "done");
    assert_eq!(scene.roles(), "fix");
}

#[test]
fn checks_that_the_token_may_not_read_are_named_on_the_pull_request() {
    let scene = Scene::implemented("");
    let github = scene.github();
    github.make_private();
    (0..120).for_each(|at| github.finish_check(IMPL_PR, &format!("job {at}"), None));
    let older = shipped_workflow().replace("checks: read", "checks: none");
    let thread = scene.suggest(1, "# Cards.");
    assert_eq!(as_workflow(&scene, &older, || scene.outcome(&["35"])), "done");
    assert!(scene.state(&thread).0);
    assert!(all_said_on(&scene, IMPL_PR).contains("`checks: read`"));
}

#[test]
fn a_gates_job_that_failed_before_is_named_beside_the_verdict() {
    let scene = Scene::implemented("");
    scene.github().add_check(failed_job(&scene, IMPL_PR, "asdlc gates", "asdlc/verify"));
    scene.asdlc(&["35", "--stage", "verify"]).success();
    assert!(all_said_on(&scene, IMPL_PR).contains("Re-run it"));
}

#[test]
fn praise_leaves_an_approved_branch_behind_its_base() {
    let mut scene = Scene::implemented("");
    let github = scene.github();
    github.set_rules(|rules| {
        rules.required_approvals = 1;
        rules.dismisses_stale_approvals = true;
    });
    github.push("main", "lead", "Add notes", &[("notes.md", "Notes\n")]);
    github.review(IMPL_PR, "reviewer", ReviewState::Approved, "LGTM, nice tests");
    scene.play(&triage(&[]));
    assert_eq!(scene.outcome(&["35"]), "done");
    assert_eq!(scene.github().merge_state(IMPL_PR), "CLEAN");
}

#[test]
fn a_branch_that_takes_no_merge_gets_its_fix_without_one() {
    let scene = Scene::implemented("");
    scene.github().add_ruleset("~ALL", &["REQUIRED_LINEAR_HISTORY"]);
    scene.github().push("main", "lead", "Add notes", &[("notes.md", "Notes\n")]);
    let thread = scene.suggest(1, "# Cards.");
    assert_eq!(scene.outcome(&["35"]), "done");
    assert!(scene.state(&thread).0);
}

#[test]
fn without_issues_a_deferred_request_stays_in_its_thread() {
    let scene = Scene::implemented(&triage(&[("PRRT_1", "defer", "That is another change.")]));
    scene.github().set_rules(|rules| rules.has_no_issues = true);
    let thread = scene.remark(1, "Add refunds too.");
    assert_eq!(scene.outcome(FIX), "done");
    let (is_resolved, reply) = scene.state(&thread);
    assert!(!is_resolved && reply.contains("has no issues"), "{reply}");
    scene.assert_at_rest(IMPL_PR);
}

#[test]
fn a_renamed_repository_takes_writes_under_its_old_name() {
    let scene = Scene::new("");
    scene.github().rename("acme/billing");
    assert_eq!(scene.outcome(START), "needs-clarification");
    assert_eq!(scene.github().pull(SPEC_PR).labels, ["asdlc:needs-clarification"]);
}

#[test]
fn a_remote_is_known_behind_an_alias_of_gits_or_of_ssh() {
    let scene = Scene::new("");
    let forge = || scene.run(&["doctor", "--json"]).json()["checks"][1]["detail"].take();
    let served_at = scene.git(&["remote", "get-url", "origin"]);
    scene.git(&["remote", "set-url", "origin", "git@work:acme/payments.git"]);
    scene.git(&[
        "config",
        &format!("url.{}.insteadOf", scene.origin()),
        "git@work:acme/payments.git",
    ]);
    wrap(&scene, "ssh", "echo hostname elsewhere.test");
    assert!(forge().as_str().unwrap().starts_with("none: plain git"));
    assert!(scene.asdlc(&[START, &["--dry-run"]].concat()).stderr.contains("work is not known as"));

    scene.git(&["config", "--remove-section", &format!("url.{}", scene.origin())]);
    scene.git(&["config", &format!("url.{served_at}.insteadOf"), "git@work:acme/payments.git"]);
    wrap(&scene, "ssh", "[ \"$*\" = '-G -- work' ] && printf 'user git\\nhostname github.com\\n'");
    assert_eq!(forge(), "github.com/acme/payments, with write access");

    scene.git(&["remote", "set-url", "origin", "hub:acme/payments"]);
    scene.git(&["config", "url.https://github.com/.insteadOf", "hub:"]);
    assert!(scene.run(&["init", "--no-baseline"]).success().stdout.contains(".github/workflows"));
}

#[test]
fn a_reader_is_shown_the_status() {
    let scene = Scene::asked("");
    scene.github().comment(SPEC_PR, "lead", "Q1: no");
    scene.github().give_token_to("stranger");
    let status = scene.run(&["status"]);
    assert!(status.success().stderr.contains("may not see who has write access"), "{status}");
}

#[test]
fn the_status_goes_on_the_commit_that_was_pushed() {
    let scene = Scene::asked("");
    let github = scene.github();
    github.lag_behind_pushes(9);
    let answer = github.comment_event(SPEC_PR, "lead", "Go with the recommendations");
    as_workflow(&scene, &shipped_workflow(), || scene.deliver(&answer, &[])).success();
    let pushed = scene.origin_git(&["rev-parse", SPEC_BRANCH]);
    assert_eq!(github.statuses().pop().unwrap().sha, pushed);
}

#[test]
fn a_push_outlasts_a_timeout_and_an_edit_of_the_bases_workflows() {
    let scene = Scene::implemented("");
    let github = scene.github();
    github.push("main", "lead", "Add CI", &[(".github/workflows/ci.yml", "on: push\n")]);
    github.set_rules(|rules| {
        rules.workflow_check_timeouts = 1;
        rules.refuses_old_workflows = true;
    });
    // An unfinished task is pushed with no merge of its own.
    let tasks = format!("openspec/changes/{CHANGE}/tasks.md");
    let unticked = scene.read_origin(IMPL_BRANCH, &tasks).replace("[x] 1.2", "[ ] 1.2");
    github.push(IMPL_BRANCH, "lead", "Do it again", &[(&tasks, &unticked)]);
    assert_eq!(scene.outcome(&["35"]), "awaiting-merge");
    assert_eq!(scene.read_origin(IMPL_BRANCH, ".github/workflows/ci.yml"), "on: push\n");
}

#[test]
fn the_archive_follows_a_bots_merge_where_no_push_may_be_forced() {
    let world = crate::on_github(&Sample::Python.script());
    let github = world.github();
    github.add_ruleset("~ALL", &["NON_FAST_FORWARD"]);
    for id in ["zebra", "mole"] {
        let mut merged = github.pull_event(finish_change(&world, id), "lead", "closed");
        merged.payload["pull_request"]["merged_by"] = json!({ "login": "app[bot]" });
        assert_eq!(world.deliver(&merged, &[]).success().json()["outcome"], "awaiting-merge");
    }
    let living = world.read_origin("asdlc/archive/main", "openspec/specs/payments/spec.md");
    assert!(living.contains("zebra") && living.contains("mole"), "{living}");
    let author = world.origin_git(&["log", "-1", "--format=%ae", "asdlc/archive/main"]);
    assert_eq!(author, "developer@example.com");

    fs::write(world.home().join(".gitconfig"), github.git_config()).unwrap();
    let merged = github.pull_event(finish_change(&world, "ant"), "lead", "closed");
    world.deliver(&merged, &[]).success();
    let author = world.origin_git(&["log", "-1", "--format=%ae", "asdlc/archive/main"]);
    assert!(author.ends_with("github-actions[bot]@users.noreply.github.com"), "{author}");

    let mut of_a_spec = github.pull_event(SPEC_PR, "lead", "closed");
    of_a_spec.payload["pull_request"]["merged_by"] = json!({ "login": "app[bot]" });
    assert_eq!(world.deliver(&of_a_spec, &[]).success().json()["outcome"], "nothing-to-do");
}

/// A small change that may merge itself, after `prepare` has had its pull request once it is open.
fn small_change(prepare: impl FnOnce(&World)) -> (World, Value) {
    small_change_in(World::on_github(ASDLC, Sample::Rust), prepare)
}

fn small_change_in(mut world: World, prepare: impl FnOnce(&World)) -> (World, Value) {
    world.allow_one_pr("mode = \"auto\"\nauto_merge = \"squash\"\n[test]\nmutants = 0\n");
    world.use_command_agent(&Script::fixture("cut-long-labels"));
    let run = |args: &[&str]| {
        let start = ["run", "Cut long labels", "--no-container", "--json"];
        world.run(&[&start, args].concat()).success().json()
    };
    run(&["--stage", "spec"]);
    world.github().lag_behind_pushes(4);
    run(&["--stage", "apply"]);
    prepare(&world);
    let summary = run(&[]);
    (world, summary)
}

#[test]
fn a_change_that_has_nothing_to_wait_for_is_merged_and_archived() {
    let (world, summary) = small_change(|world| {
        let own_job = CheckRun { is_running: true, ..failed_job(world, 34, "asdlc", "Run") };
        world.github().add_check(own_job);
    });
    assert_eq!(world.github().pull(34).state, PullState::Merged);
    assert_eq!((&summary["branch"], &summary["pr"]), (&json!("asdlc/archive/main"), &json!(35)));
}

#[test]
fn a_change_is_not_merged_before_ci_has_started() {
    let with_ci = || {
        let world = World::on_github(ASDLC, Sample::Rust);
        let workflow = "on: pull_request\njobs: { unit: { steps: [{ run: cargo test }] } }\n";
        world.write(".github/workflows/ci.yml", workflow);
        world
    };
    let (world, _) = small_change_in(with_ci(), |_| {});
    assert_eq!(world.github().pull(34).state, PullState::Open);
    assert!(all_said_on(&world, 34).contains("your CI has not reported"));

    let (world, _) = small_change_in(with_ci(), |it| it.github().finish_check(34, "unit", None));
    assert_eq!(world.github().pull(34).state, PullState::Merged);
}

#[test]
fn a_spec_that_is_not_small_says_why_it_has_its_own_pull_request() {
    let mut world = World::on_github(ASDLC, Sample::Python);
    world.write(".asdlc/policy.toml", "mode = 'auto'\n");
    world.commit("Let small changes take one pull request");
    world.push_main();
    world.use_command_agent(&Sample::Python.script().answered());
    world.run(&["run", "Add payment retry", "--no-container"]).success();
    let body = world.github().pull(SPEC_PR).body;
    assert!(body.contains("Why this takes two pull requests") && body.contains("L3 payments"));
}

#[test]
fn a_change_is_queued_where_there_is_a_queue_and_never_merged_past_running_ci() {
    let (mut world, _) =
        small_change(|it| it.github().set_rules(|rules| rules.has_merge_queue = true));
    assert!(world.github().is_queued(34));
    world.use_command_agent(
        &Script::fixture("cut-long-labels").overridden_by("[[reply]]\nrole = 'triage'"),
    );
    world.github().comment(34, "lead", "/asdlc fix the wording");
    // The triage gives no answer, so the stage ends before it could queue the change again.
    world.run(&["run", "34", "--stage", "fix", "--no-container"]).exits_with(3);
    assert!(!world.github().is_queued(34), "it would merge under the next stage");

    let (world, _) = small_change(|world| {
        world
            .github()
            .add_check(CheckRun { is_running: true, ..failed_job(world, 34, "CI", "unit") });
    });
    assert_eq!(world.github().pull(34).state, PullState::Open);
    assert!(all_said_on(&world, 34).contains("`unit` has not passed"));
    world.github().merge(34, "lead", MergeMethod::Squash);
}

#[test]
fn a_request_to_verify_has_a_queue_of_its_own() {
    let scene = Scene::implemented("");
    let queue = |comment| {
        let event = scene.github().comment_event(IMPL_PR, "lead", comment);
        scene.deliver(&event, &["--mode=decide"]).success().json()["queue"].take()
    };
    assert_eq!(queue("/asdlc"), CHANGE);
    assert_ne!(queue("/asdlc verify"), CHANGE);
}

#[test]
fn a_cancelled_job_says_so() {
    let mut world = Scene::asked("");
    let pid = world.root().join("pid");
    world.play(&format!("[[reply]]\nrole = 'spec'\nrun = 'kill -INT $(cat {pid}); sleep 20'"));
    let answer = world.github().comment_event(SPEC_PR, "lead", "No, and four in all.");
    let child = world.delivery(&answer, &["--no-container"]).spawn().unwrap();
    fs::write(&pid, child.id().to_string()).unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    let said = all_said_on(&world, SPEC_PR);
    assert!(said.contains("a signal stopped the run") && !said.contains("has started"), "{said}");
}

#[test]
fn doctor_names_the_command_for_each_thing_that_the_action_lacks() {
    let world = crate::on_github(&Sample::Python.script());
    let github = world.github();
    let rows = || {
        let checks = world.run(&["doctor", "--json"]).json()["checks"].take();
        let is_of_github = |row: &&Value| {
            ["rules", "label", "secret", "actions"].contains(&row["name"].as_str().unwrap())
        };
        let rows = checks.as_array().unwrap().iter().filter(is_of_github);
        String::from_iter(rows.map(|it| format!("{} {} {}\n", it["name"], it["status"], it["fix"])))
    };
    assert_eq!(rows(), "\"rules\" \"ok\" null\n");

    world.run(&["init", "--no-baseline"]).success();
    assert!(rows().contains("\"secret\" \"not-seen\""), "only an administrator sees secrets");
    github.give_token_to("lead");
    github.add_ruleset("~DEFAULT_BRANCH", &["PULL_REQUEST"]);
    github.add_ruleset("~ALL", &["PULL_REQUEST", "REQUIRED_LINEAR_HISTORY"]);
    github.set_rules(|rules| {
        rules.forbids_pulls_by_actions = true;
        rules.secrets = vec!["ANTHROPIC_KEY"];
    });
    let faults = rows();
    assert_eq!(faults.matches("\"failed\"").count(), 4, "{faults}");
    for command in [
        "gh api repos/acme/payments/rulesets/2",
        "gh label create asdlc --repo github.com/acme/payments",
        "gh secret set ANTHROPIC_API_KEY --repo github.com/acme/payments",
        "-F can_approve_pull_request_reviews=true",
    ] {
        assert!(faults.contains(command), "{faults}");
    }

    github.set_rules(|rules| {
        rules.rulesets.pop();
        rules.labels = vec!["asdlc"];
        rules.secrets = vec!["OPENAI_API_KEY", "ASDLC_TOKEN"];
    });
    assert_eq!(rows().matches("\"ok\"").count(), 4, "{}", rows());
}
