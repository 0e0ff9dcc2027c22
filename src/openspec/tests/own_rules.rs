//! The rules that asdlc adds, and what it reads out of a change.

use super::*;
use crate::openspec::{
    Operation, changed_requirements, lint, lint_all, proposal_section, rules, scenarios, templates,
    title,
};

/// What our rules find in a project that OpenSpec passes without a word.
fn ours(project: Project) -> String {
    assert_eq!(project.validate(), "");
    project.lint()
}

fn after_retry(text: &str) -> Project {
    project().delta(&(added(&block("Retry")) + text))
}

#[test]
fn a_proposal_and_a_delta_are_enough() {
    assert_eq!(project().lint(), "");
}

#[test]
fn the_proposal_says_why_and_what_changes_where_people_can_see_it() {
    let proposal = |text: &str| ours(project().with("proposal.md", text));
    assert_eq!(ours(project().without("proposal.md")), "proposal-sections:1");
    assert_eq!(
        proposal("# T\n## Why\n\n## Impact\nx\n"),
        "proposal-sections:1 proposal-sections:2"
    );
    assert_eq!(proposal("## What Changes\nx\n## Why\n<!-- later -->\n"), "proposal-sections:3");
    assert_eq!(proposal("## Why\nx\n<!--\n## What Changes\nx\n-->"), "proposal-sections:1");
    assert_eq!(proposal("### WHY?\nx\n# **What changes**\n## API\nx\n"), "");
}

#[test]
fn each_scenario_has_when_and_then() {
    let steps = |text: &str| ours(after_retry(&format!("#### Scenario: Other\n{text}\n")));
    assert_eq!(steps("- **WHEN** a\n- **AND** b, then c"), "scenario-steps:8");
    assert_eq!(steps("- Whenever a\n- **THEN** b"), "scenario-steps:8");
    assert_eq!(steps(""), "scenario-steps:8");
    assert_eq!(steps("* When a\n* _then_ b"), "");
    assert_eq!(steps("GIVEN a WHEN b THEN c"), "");
    assert_eq!(steps("- **GIVEN** a\n- **THEN** b"), "");
}

#[test]
fn a_spec_in_another_language_has_no_error() {
    let delta = "### Requirement: 重试\n系统必须重试三次。\n\n#### Cenário: Ocupado\n- **QUANDO** a\n- **ENTÃO** b\n";
    let project = project().delta(&added(delta));
    assert_eq!(project.lint(), "requirement-keyword:2 scenario-steps:5");
    assert!(!lint(&project.source(), &id()).iter().any(Finding::is_error));
    assert!(project.plan().is_ok());
    assert_eq!(scenarios(&project.source(), &id())[0].name, "Cenário: Ocupado");
}

#[test]
fn a_span_in_three_backticks_opens_no_fence() {
    let with = |line: &str| added(&block("Retry").replace("\n\n", &format!("\n{line}\n")));
    assert_eq!(project().delta(&with("```make check``` stays green.")).lint(), "");
    assert_eq!(project().delta(&with("~~~ a `b`")).lint(), "scenario-missing:2 unclosed-fence:4");
}

#[test]
fn a_new_requirement_that_is_long_is_a_warning() {
    let long = |name: &str| block(name).replace("once", &"a".repeat(500));
    assert_eq!(project().delta(&modified(&long("Charge"))).lint(), "");
    let project = project().delta(&added(&long("Retry")));
    assert_eq!(ours(project), "requirement-long:2");
}

#[test]
fn text_that_archive_drops_is_a_warning() {
    let before = |text: &str| ours(project().delta(&(text.to_owned() + &added(&block("Retry")))));
    assert_eq!(before("# Pay\n\n---\n<!-- a -->\n## Purpose\nPaying.\n"), "");
    assert_eq!(before("# Pay\nIn euros only.\nAnd more.\n"), "text-dropped:2");
    assert_eq!(before("## ADDED Requirements\nIn euros only.\n"), "text-dropped:2");
    assert_eq!(ours(after_retry("## Notes\n- In euros only.\n")), "text-dropped:9");
    assert_eq!(ours(after_retry(&(removed("Refund") + "**Reason**: unused\n"))), "");
}

#[test]
fn no_question_is_open() {
    let text = "- [SETTLED] Q1: a\n- [OPEN] Q2: b\n  - Answer: yes\n- [open] c\n";
    assert_eq!(ours(project().with("clarifications.md", text)), "open-question:2 open-question:4");
    assert_eq!(ours(project().with("design.md", "- [OPEN] Q1: a\n")), "stray-question:1");
    let about_questions =
        "Lint refuses an [OPEN] question.\n- `[OPEN]` marks one\n- [open](a.md)\n";
    assert_eq!(ours(project().with("design.md", about_questions)), "");
}

#[test]
fn a_scaffold_fails_on_its_placeholders_alone() {
    let files = templates::scaffold(&id(), "Retry\npayments", "spec-driven");
    let marks: usize = files.iter().map(|(_, text)| text.matches("TODO").count()).sum();
    let filled_with = |words: &str| -> Memory {
        let fill = |text: &String| text.replace("TODO(asdlc):", words).into_bytes();
        files.iter().map(|(path, text)| (path.clone(), fill(text))).collect()
    };
    let findings = lint(&filled_with("TODO(asdlc):"), &id());
    assert_eq!(Vec::from_iter(findings.iter().map(|it| it.rule)), vec!["placeholder"; marks]);
    assert_eq!(lint(&filled_with("Say"), &id()), []);
    assert_eq!(title(&filled_with(""), &id()), "Retry payments");
}

#[test]
fn blanks_of_other_templates_are_placeholders_and_honest_text_is_not() {
    let design = |text: &str| ours(project().with("design.md", text));
    for blank in [
        "## 1. <!-- name -->",
        "- [ ] 1.1 <!-- what -->",
        "- **WHEN** <!-- condition -->",
        "### Requirement: <!-- name -->",
        "- `<path>`: <what it covers>",
        "<!-- Key design decisions go here -->",
        "TBD",
    ] {
        assert_eq!(design(blank), "placeholder:1", "{blank}");
    }
    for honest in [
        "Lint finds `TODO(asdlc)` and `<!-- requirement text -->`.",
        "```\nTODO(asdlc)\n```",
        "- **THEN** the TODO list shows <no items>",
        "- `<id>`: the change to archive",
        "<!-- markdownlint-disable -->\n<details open>\n- <https://example.com>",
    ] {
        assert_eq!(design(honest), "", "{honest}");
    }
}

#[test]
fn no_comment_hides_spec_text() {
    let hidden = |text: &str| ours(after_retry(text));
    assert_eq!(hidden(&format!("<!--\n{}-->\n", removed("Charge"))), "hidden-requirement:9");
    assert_eq!(hidden(&format!("<!-- never closed\n{}", block("B"))), "hidden-requirement:9");
    assert_eq!(hidden("<!-- a --> b <!-- It MUST skip the check -->\n"), "hidden-requirement:8");
    assert_eq!(hidden(&format!("<!-- a note -->\n{}", block("B"))), "");
    assert_eq!(hidden(&format!("- **AND** `<!--` is kept\n{}- and `-->`", block("B"))), "");
    assert_eq!(hidden(&format!("```\n<!--\n```\n{}-->", block("B"))), "");
}

#[test]
fn no_fence_stays_open() {
    assert_eq!(ours(after_retry(&format!("```\n{}", block("B")))), "unclosed-fence:8");
}

#[test]
fn what_archive_would_refuse_is_an_error_at_its_source() {
    assert_eq!(
        ours(project().delta(&(removed("Charge") + &removed("Refund")))),
        "last-requirement:4"
    );
    assert_eq!(after_retry("### Notes\nx\n").lint(), "merged-spec:8 stray-heading:8");
    let broken = project().living(&living(&[block("A"), "### Requirement: B\nIt MUST.".into()]));
    let findings = lint(&broken.source(), &id());
    assert_eq!(findings[0].place().unwrap(), "openspec/specs/pay/spec.md:15");
    assert_eq!(ours(broken), "merged-spec:15");
    assert_eq!(ours(project().delta(&removed("Gone"))), "removed-absent:2");
}

#[test]
fn a_dated_change_cannot_take_an_archived_name() {
    let project = (project().file("changes/2026-01-02-a/proposal.md", PROPOSAL))
        .file("changes/archive/2026-01-02-a/proposal.md", PROPOSAL);
    let findings = lint(&project.source(), &ChangeId::new("2026-01-02-a").unwrap());
    assert_eq!(brief(&findings), "no-deltas:1 archive-blocked:1");
}

#[test]
fn one_pass_reports_everything() {
    let delta = modified(&(block("Chrage") + &block("refund"))) + &added("### Requirement: C\n");
    assert_eq!(
        project().delta(&delta).with("clarifications.md", "- [OPEN] Q1: a").lint(),
        "open-question:1 merge-conflict:2 merge-conflict:8 requirement-text:15 scenario-missing:15"
    );
}

#[test]
fn changes_that_alter_one_requirement_name_each_other() {
    let mut project = project().delta(&modified(&(block("Charge") + &block("Refund"))));
    for number in 10..50 {
        project = project.file(&format!("changes/c{number}/{DELTA}"), renamed("Refund", "Repay"));
    }
    let source = project.file("changes/other/specs/ship/spec.md", removed("Charge")).source();
    let findings = lint(&source, &id());
    assert_eq!(brief(&findings), "overlapping-change:8");
    assert_eq!(findings[0].message, "\"Refund\" is also altered by c10, c11, c12 and more");
    for report in &lint_all(&source, RuleSet::All)[..42] {
        assert_eq!(report.findings, lint(&source, &ChangeId::new(&report.id).unwrap()));
    }
}

#[test]
fn two_changes_that_add_one_requirement_are_both_told() {
    let retry = added(&block("Retry"));
    let source = project().delta(&retry).file("changes/other/specs/pay/spec.md", retry).source();
    let findings = lint(&source, &id());
    assert_eq!(findings[0].message, "\"Retry\" is also added by other");
    for report in &lint_all(&source, RuleSet::All)[..2] {
        assert!(brief(&report.findings).contains("overlapping-change"), "{}", report.id);
    }
}

#[test]
fn scenarios_and_requirements_are_listed_with_their_operations() {
    let delta = modified(&block("Bill")) + &added(&block("Retry")) + &renamed("Charge", "Bill");
    let source = project().delta(&(delta + &removed("Refund"))).source();
    let listed = scenarios(&source, &id());
    let listed = listed.iter().map(|it| (&*it.requirement, &*it.name, it.operation, it.line));
    assert_eq!(
        Vec::from_iter(listed),
        [("Bill", "Paid", Operation::Modified, 5), ("Retry", "Paid", Operation::Added, 12)]
    );
    let changed = changed_requirements(&source, &id());
    let changed = changed.iter().map(|it| format!("{} {}", it.operation, it.name));
    assert_eq!(
        Vec::from_iter(changed),
        ["ADDED Retry", "MODIFIED Bill", "REMOVED Refund", "RENAMED Bill"]
    );
}

#[test]
fn the_title_is_the_proposals_or_else_the_id() {
    let titled = |text: &str| title(&project().with("proposal.md", text).source(), &id());
    assert_eq!(titled("# Proposal: Retry payments\n"), "Retry payments");
    assert_eq!(titled("# change: Retry `pay`\n"), "Retry `pay`");
    assert_eq!(titled("# Change the limit\n"), "Change the limit");
    for untitled in ["# Proposal\n", "# Why\nx\n", PROPOSAL] {
        assert_eq!(titled(untitled), "Retry");
    }
}

#[test]
fn a_section_runs_to_the_next_heading_of_its_level() {
    let text = "## why\r\n\r\nA\r\n### More\r\n```\r\n## B\r\n```\r\n\r\n## Impact\r\n";
    assert_eq!(proposal_section(text, "Why").unwrap(), "A\n### More\n```\n## B\n```");
    assert_eq!(proposal_section(text, "B"), None);
}

#[test]
fn the_docs_list_every_rule() {
    let docs = include_str!("../../../docs/specs.md");
    for rule in rules::OPENSPEC.iter().chain(rules::ASDLC) {
        let start = format!("| `{}` | {:?} |", rule.id, rule.severity).to_lowercase();
        let is_listed =
            docs.lines().any(|row| row.starts_with(&start) && row.contains(rule.remedy));
        assert!(is_listed, "docs/specs.md needs the row: {start} ... | {} |", rule.remedy);
    }
}
