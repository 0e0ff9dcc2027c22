use std::fs;

use insta::assert_snapshot;

use crate::project::{DELTA, LIVING, PROPOSAL, Project, Run};

fn with_second_change() -> Project {
    Project::sample().with("openspec/changes/refund/proposal.md", PROPOSAL.1)
}

#[test]
fn the_only_change_is_found_from_a_subfolder_without_git() {
    let project = Project::sample().with("src/openspec/mod.rs", "");
    let run =
        Run::of(project.asdlc_command("lint").current_dir(project.path("src")).env("PATH", ""));
    assert_snapshot!(run.shown(), @"
    retry: passed with 0 errors and 0 warnings
    exit 0
    ");
}

#[test]
fn each_finding_has_a_place_a_rule_and_a_remedy() {
    let delta = DELTA.1.replace("ADDED", "MODIFIED").replace("**THEN**", "so");
    let project = Project::sample().with(DELTA.0, delta);
    assert_snapshot!(project.asdlc("lint retry").shown(), @r#"
    openspec/changes/retry/specs/pay/spec.md:3: error[merge-conflict]: cannot merge into openspec/specs/pay/spec.md: there is no "Retry" (the nearest is "Charge")
      fix: Use the living spec's exact names: ADDED for a new one, MODIFIED for one that is there.
    openspec/changes/retry/specs/pay/spec.md:6: warning[scenario-steps]: the scenario "Busy" has no THEN
      fix: Give it a `- **WHEN**` and a `- **THEN**` bullet.
    retry: failed with 1 error and 1 warning
    exit 1
    "#);
    assert_snapshot!(project.asdlc("lint retry --rules openspec --json").shown(), @r#"
    {"version":1,"ok":true,"items":[{"id":"retry","kind":"change","ok":true,"findings":[{"rule":"merge-conflict","severity":"info","path":"openspec/changes/retry/specs/pay/spec.md","line":3,"message":"cannot merge into openspec/specs/pay/spec.md: there is no \"Retry\" (the nearest is \"Charge\")","remedy":"Use the living spec's exact names: ADDED for a new one, MODIFIED for one that is there."}]}]}
    exit 0
    "#);
}

#[test]
fn a_warning_fails_only_when_strict() {
    let project = Project::sample().with(DELTA.0, DELTA.1.replace("SHALL", "will"));
    assert_eq!(project.asdlc("lint").code, 0);
    assert_eq!(project.asdlc("lint --strict").code, 1);
}

#[test]
fn all_covers_changes_and_living_specs() {
    let project = with_second_change().with("openspec/specs/a/b/spec.md", "# Empty\n");
    assert_snapshot!(project.asdlc("lint --all").shown(), @"
    openspec/changes/refund/specs:1: error[no-deltas]: the change adds, modifies, removes and renames no requirement
      fix: Describe the behaviour in `specs/<capability>/spec.md`. If none changes, put `skip_specs: true` in `.openspec.yaml`.
    openspec/specs/a/b/spec.md:1: error[spec-sections]: the spec has no text under a Purpose
      fix: Give the spec a `## Purpose` with text, then `## Requirements`.
    2 changes and 2 specs: failed with 2 errors and 0 warnings
    exit 1
    ");
}

#[test]
fn among_several_changes_the_branch_decides() {
    let project = with_second_change();
    assert_snapshot!(project.asdlc("lint").shown(), @"
    (stderr) error: 2 changes are active, and none was named
    (stderr) next: Add the id of one: refund, retry
    exit 2
    ");
    let init = Run::of(project.command("git").args(["init", "--initial-branch=impl/retry"]));
    assert_eq!(init.code, 0);
    assert_eq!(project.asdlc("lint --json").json()["items"][0]["id"], "retry");
}

#[test]
fn a_change_may_be_named_by_its_folder() {
    assert_eq!(with_second_change().asdlc("lint openspec/changes/retry/").code, 0);
}

#[test]
fn an_unknown_change_names_the_nearest() {
    assert_snapshot!(with_second_change().asdlc("lint rerty --json").shown(), @r#"
    {"version":1,"error":{"message":"there is no change `rerty` in openspec/changes","next_step":"The nearest is `retry`."},"ok":false}
    (stderr) error: there is no change `rerty` in openspec/changes
    (stderr) next: The nearest is `retry`.
    exit 2
    "#);
    assert_eq!(Project::sample().asdlc("lint ..").code, 2);
}

#[test]
fn outside_a_project_the_error_names_init() {
    let run = Project::of([("README.md", "")]).asdlc("lint --all");
    assert_eq!(run.code, 2);
    assert!(run.stderr.contains("asdlc init"), "{}", run.stderr);
}

#[test]
fn a_living_spec_that_cannot_be_read_is_not_taken_for_a_missing_one() {
    let project = Project::sample().with(DELTA.0, DELTA.1.replace("ADDED", "MODIFIED"));
    fs::remove_file(project.path(LIVING.0)).unwrap();
    fs::create_dir(project.path(LIVING.0)).unwrap();
    let report = project.asdlc("lint --rules openspec --json").json();
    assert_eq!(report["ok"], false);
    assert_eq!(report["items"][0]["findings"][0]["rule"], "unreadable");
}
