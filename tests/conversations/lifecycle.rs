//! The life of a change on GitLab, and the ways in which it stops on either forge.

use serde_json::json;
use xtask::github::MergeMethod;
use xtask::story::{CHANGE, IMPL_BRANCH, IMPL_PR};
use xtask::world::{Host, Sample};

use crate::common::lifecycle::{self, ending};
use crate::event::finish_change;
use crate::{on, on_gitlab};

#[test]
fn a_requirement_becomes_two_pull_requests() {
    let world = on_gitlab(&Sample::Python.script());
    lifecycle::a_requirement_becomes_two_pull_requests(Host::GitLab, world);
}

#[test]
fn a_named_repository_needs_no_checkout_and_a_dry_run_changes_nothing() {
    let world = on_gitlab(&Sample::Python.script());
    lifecycle::a_named_repository_needs_no_checkout_and_a_dry_run_changes_nothing(
        Host::GitLab,
        world,
    );
}

macro_rules! on_each_forge {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn on_github() {
                super::$test(super::Host::GitHub);
            }

            #[test]
            fn on_gitlab() {
                super::$test(super::Host::GitLab);
            }
        }
    )*};
}

on_each_forge!(
    a_spec_pushed_straight_to_the_base_is_not_approved,
    work_that_the_reviewer_keeps_refusing_waits_for_a_person,
    a_finding_that_the_author_disputes_goes_to_a_person_at_once,
    a_spec_that_cannot_be_met_is_a_question_for_people,
    status_leads_from_a_merged_implementation_to_its_archive,
);

fn status_leads_from_a_merged_implementation_to_its_archive(host: Host) {
    let world = on(host, &Sample::Python.script());
    let merged = finish_change(&world, "refunds");
    world.git(&["fetch"]);
    world.git(&["switch", "impl/refunds"]);
    let again = world.run(&["pr", "--no-container"]);
    assert!(again.exits_with(2).stderr.contains("Run `asdlc run refunds`"), "{again}");

    let status = || world.run(&["status", "--json"]).success().json()["changes"][0].clone();
    assert_eq!(status()["next"], "asdlc run refunds");
    let archive = world.run(&["run", "refunds", "--json"]).success().json();
    assert_eq!(archive["pr"], merged + 1);
    assert_eq!(status()["state"], "waiting for the merge of the archive PR");
    world.forge().merge(merged + 1, "lead", MergeMethod::Squash);
    assert_eq!(status(), json!(null));
}

fn a_spec_pushed_straight_to_the_base_is_not_approved(host: Host) {
    let world = on(host, &Sample::Python.script());
    world.commit_spec(Sample::Python);
    let refused = world.run(&["run", CHANGE, "--stage", "apply"]);
    assert!(refused.exits_with(1).stderr.contains("no person merged"), "{refused}");
    assert!(world.forge().pulls().is_empty());
}

fn work_that_the_reviewer_keeps_refusing_waits_for_a_person(host: Host) {
    let script = Sample::Python.script().overridden_by(
        r#"
        [[reply]]
        role = "impl-review"
        answer = '{"verdict":"revise","findings":[{"severity":"blocker","message":"Ask @lead. Fixes #1"}]}'
        "#,
    );
    let world = on(host, &script);
    world.merge_spec(Sample::Python);
    let failed = world.run(&["run", CHANGE, "--no-container", "--json"]);
    assert_eq!(
        ending(&failed.exits_with(1).json()),
        json!(["verify", "failed", IMPL_BRANCH, IMPL_PR])
    );
    let work = world.forge().pull(IMPL_PR);
    assert!(work.is_draft);
    assert_eq!(work.labels, ["asdlc:needs-human-arbitration"]);
    assert!(work.body.contains("Ask @\u{2060}lead. Fixes\u{a0}issue #1"), "{}", work.body);
    assert_eq!(world.forge().statuses().pop().unwrap().state, "failure");
}

fn a_finding_that_the_author_disputes_goes_to_a_person_at_once(host: Host) {
    let script = Sample::Python.script().overridden_by(
        r#"
        [[reply]]
        role = "impl-review"
        answer = '{"verdict":"revise","findings":[{"severity":"blocker","message":"It tries four times."}]}'
        [[reply]]
        role = "fix"
        answer = '{"left":[{"id":"review","reason":"The third test counts three tries."}]}'
        "#,
    );
    let world = on(host, &script);
    world.merge_spec(Sample::Python);
    let failed = world.run(&["run", CHANGE, "--no-container"]);
    assert!(!failed.exits_with(1).stderr.contains("repair round 2"), "{failed}");
    let comments = world.forge().pull(IMPL_PR).comments;
    let said = "The author disagrees, and changed nothing: The third test counts three tries.";
    assert!(comments.iter().any(|comment| comment.body.contains(said)), "{failed}");
}

fn a_spec_that_cannot_be_met_is_a_question_for_people(host: Host) {
    let script = Sample::Python.script().overridden_by(
        r#"
        [[reply]]
        role = "red"
        task = "1.2"
        when = "Count the first"
        run = "printf '\n\ndef test_third_timeout_is_final():\n    with pytest.raises(Timeout):\n        pay(Flaky(Timeout, Timeout, Timeout), 5)\n' >> tests/test_retry.py"
        [[reply]]
        role = "red"
        task = "1.2"
        answer = '{"question": "Does the first try count?"}'
        "#,
    );
    let mut world = on(host, &script);
    world.log_prompts();
    world.merge_spec(Sample::Python);
    let run = || {
        world.run(&["run", CHANGE, "--stage", "apply", "--no-container", "--json"]).success().json()
    };
    assert_eq!(run()["outcome"], "needs-clarification");
    let work = world.forge().pull(IMPL_PR);
    assert_eq!(work.labels, ["asdlc:needs-clarification"]);
    assert!(work.comments.last().unwrap().body.contains("Does the first try count?"));
    assert_eq!(run()["usage"]["agent_calls"], 0);

    world.forge().comment(IMPL_PR, "lead", "Count the first one too.");
    assert_eq!(run()["outcome"], "done");
    assert!(world.prompts().pop().unwrap().1.contains("Does the first try count?"));
    assert!(world.forge().pull(IMPL_PR).labels.is_empty());
}
