//! The verdicts that have to be OpenSpec's.

use super::*;
use crate::openspec::lint_all;

fn validate(delta: &str) -> String {
    project().delta(delta).validate()
}

#[test]
fn a_delta_needs_a_section_with_an_entry() {
    assert_eq!(validate("Notes\n"), "no-deltas:1 delta-empty:1");
    assert_eq!(validate("\n## REMOVED Requirements\n- Charge\n"), "no-deltas:1 delta-empty:2");
    let two_spaces = format!("## ADDED  Requirements\n{}", block("Retry"));
    assert_eq!(validate(&two_spaces), "no-deltas:1 delta-empty:1 requirement-orphan:2");
    assert_eq!(validate(&added(&block("Retry")).replace("ADDED Req", "added REQ")), "");
}

#[test]
fn a_requirement_needs_text_and_a_scenario_with_a_body() {
    let bare = added("### Requirement: It SHALL retry\n#### Scenario: Empty\n");
    assert_eq!(validate(&bare), "requirement-text:2 scenario-missing:2");
    assert_eq!(validate(&added("### Requirement: A\nIt MUST.\n#### Anything\nx\n")), "");
}

#[test]
fn the_keyword_is_an_ascii_word_in_unfenced_prose() {
    let warns = |text| validate(&added(&format!("### Requirement: A\n{text}\n#### S\nx\n")));
    for accepted in ["系统SHALL导出", "**Rule**: it MUST", "First line.\n\nIt SHALL."] {
        assert_eq!(warns(accepted), "", "{accepted}");
    }
    for missed in ["It shall.", "MARSHALL", "SHALL_2", "x\n```\nSHALL\n```", "**A**: MUST\nProse."]
    {
        assert_eq!(warns(missed), "requirement-keyword:2", "{missed}");
    }
}

#[test]
fn a_fence_closes_only_on_enough_of_its_own_marks() {
    let fenced = "  ````md\n```\n~~~~\n```` x\n### Requirement: Example\n`````\n";
    assert_eq!(
        validate(&added(&(block("Retry") + fenced + &block("Retry")))),
        "merge-conflict:14 requirement-duplicate:14"
    );
}

#[test]
fn sections_may_not_contradict_each_other() {
    let charge = block("Charge");
    let retry = block("Retry");
    for delta in [
        modified(&charge) + &removed("Charge"),
        added(&retry) + &removed("Retry"),
        modified(&charge) + &added(&charge),
        modified(&charge) + &renamed("Charge", "Bill"),
        added(&retry) + &renamed("Charge", "Retry"),
        renamed("Charge", "Bill") + &removed("CHARGE"),
    ] {
        assert!(validate(&delta).contains("requirement-conflict:2"), "{delta}");
    }
}

#[test]
fn renames_come_in_distinct_pairs() {
    let lone = renamed("Charge", "Bill") + "TO: ### Requirement: X\n+ FROM: ### Requirement: Y\n";
    assert_eq!(validate(&lone), "rename-unpaired:4 rename-unpaired:5");
    let same_target = renamed("Charge", "Bill") + &renamed("Refund", "Bill");
    assert_eq!(validate(&same_target), "merge-conflict:6 requirement-duplicate:6");
}

#[test]
fn modified_keeps_every_scenario_through_a_rename() {
    let other_scenario = block("Bill").replace("Paid", "Settled");
    assert_eq!(
        validate(&(modified(&other_scenario) + &renamed("Charge", "Bill"))),
        "scenario-lost:2"
    );
    let twice = project().living(&living(&[block("Charge") + "#### Paid ##\nx\n"]));
    assert_eq!(twice.delta(&modified(&block("Charge"))).validate(), "scenario-lost:2");
}

#[test]
fn deltas_outside_a_capability_spec_are_errors() {
    assert_eq!(project().with("specs/spec.md", "x").validate(), "delta-misplaced:1");
    let misplaced = project().without_deltas().with("specs/pay.md", added(&block("A")));
    assert_eq!(misplaced.validate(), "delta-misplaced:1");
    let harmless = project().with("specs/notes.md", "x").with("specs/.old/spec.md", "x");
    assert_eq!(harmless.validate(), "");
}

#[test]
fn a_folder_that_wraps_changes_gets_one_finding() {
    let wrapper = Project(BTreeMap::new()).with("team/inner/proposal.md", PROPOSAL);
    assert_eq!(wrapper.lint(), "nested-change:1");
    assert_eq!(wrapper.plan().unwrap_err(), "nested-change:1");
}

#[test]
fn skip_specs_counts_only_in_valid_metadata() {
    let skipping = |yaml: &str| {
        project().without_deltas().with(".openspec.yaml", format!("skip_specs: true\n{yaml}\n"))
    };
    let full = "schema: spec-driven\ncreated: 2026-01-31\ngoal: g\naffected_areas: [a]\n\
        initiative: {store: a-b, id: c}\nunknown: {key: 1}";
    assert_eq!(skipping(full).validate(), "specs-skipped:1");
    assert_eq!(skipping(full).with("specs/a.txt", "").validate(), "skip-specs:1");
    let custom = skipping("schema: lean").file("schemas/lean/schema.yaml", "name: lean");
    assert_eq!(custom.validate(), "specs-skipped:1");
    for (right, wrong) in [
        ("spec-driven", "lean"),
        ("spec-driven", "["),
        ("2026-01-31", "today"),
        ("goal: g", "goal: ''"),
        ("[a]", "a"),
        ("id: c", "id: c, more: d"),
        ("a-b", "A_B"),
        ("unknown", "retire_capabilities"),
    ] {
        let findings = skipping(&full.replace(right, wrong)).validate();
        assert_eq!(findings, "skip-specs:1 no-deltas:1", "{wrong}");
    }
    assert_eq!(project().with(".openspec.yaml", "skip_specs: false").validate(), "");
    assert_eq!(project().with(".openspec.yaml", "schema: [").validate(), "");
}

#[test]
fn a_task_list_needs_checkboxes() {
    let tasks = |text: &str| project().with("tasks.md", text).validate();
    assert_eq!(tasks("# Tasks\n1. Do it\n"), "task-checkboxes:2");
    assert_eq!(tasks("---\n- a\n---\n```\n- b\n```\n<!--\n- c\n-->\n    - d\n* * *\n"), "");
}

#[test]
fn task_numbers_are_checked_under_the_built_in_schema() {
    let text = "## 01. A\n- [ ] 1.1 a\n- [ ] 1.1 b\n- [ ] 2.1a c\n## Later\n- [ ] 1.1 d\n";
    let misnumbered = || project().with("tasks.md", text);
    assert_eq!(misnumbered().validate(), "task-numbering:3 task-numbering:4");
    let lean = misnumbered().file("config.yml", "schema: lean");
    assert_eq!(lean.file("schemas/lean/schema.yaml", "name: lean").validate(), "");
}

#[test]
fn a_custom_schema_names_the_task_file() {
    let project = (project().with(".openspec.yaml", "schema: lean"))
        .file("schemas/lean/schema.yaml", "apply:\n  tracks: plan/todo.md\n")
        .with("plan/todo.md", "- [ ] a\n- [ ] b\n")
        .with("tasks.md", "- [ ] c\n");
    assert_eq!(project.plan().unwrap().open_tasks, 2);
}

fn validate_living(text: &str) -> String {
    brief(&lint_all(&project().living(text).source(), RuleSet::OpenSpec)[1].findings)
}

#[test]
fn a_living_spec_is_a_tree_of_headings() {
    let good = living(&[block("A")]);
    assert_eq!(validate_living(&good), "");
    assert_eq!(validate_living(&good.replace("Purpose", "Aim")), "spec-sections:1");
    assert_eq!(validate_living(&good.replace("## Requirements", "## Rules")), "spec-sections:1");
    assert_eq!(validate_living(&living(&[])), "spec-empty:6");
    assert_eq!(validate_living(&(good.clone() + "### Notes\nx\n")), "scenario-missing:14");
    assert_eq!(validate_living(&(good.clone() + &block("A"))), "spec-structure:14");
    assert_eq!(
        validate_living(&(good.clone() + &added(&block("B")))),
        "spec-structure:14 spec-structure:15"
    );
    assert_eq!(validate_living(&good.replace("once", &"𝄞".repeat(250))), "requirement-long:8");
}

#[test]
fn a_purpose_is_weak_when_short_or_a_placeholder() {
    let opening = |words: &str| validate_living(&living(&[block("A")]).replace("How", words));
    for placeholder in ["TBD how", "TODO: how", "todo: how", "Tbd\nhow"] {
        assert_eq!(opening(placeholder), "spec-purpose:3", "{placeholder}");
    }
    for honest in ["Todo lists show how", "TODOS show how", "Todo-lists show how"] {
        assert_eq!(opening(honest), "", "{honest}");
    }
    let short = format!("## Purpose\nPay.\n## Requirements\n{}", block("A"));
    assert_eq!(validate_living(&short), "spec-purpose:1");
}
