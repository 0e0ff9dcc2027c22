//! Every lint rule: its id, severity and remedy. `docs/specs.md` has the same table.

use camino::Utf8PathBuf;

use crate::finding::Finding;
use crate::finding::Severity::{self, Error, Info, Warning};

/// The id of the rule that an open question breaks.
pub const OPEN_QUESTION_RULE: &str = OPEN_QUESTION.id;

pub struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    pub remedy: &'static str,
}

impl Rule {
    pub(super) fn at(
        &self,
        path: impl Into<Utf8PathBuf>,
        line: usize,
        message: impl Into<String>,
    ) -> Finding {
        let finding = Finding::error(self.id, message, self.remedy).at(path, line);
        Finding { severity: self.severity, ..finding }
    }

    pub(super) fn made(&self, finding: &Finding) -> bool {
        finding.rule == self.id
    }
}

/// Orders findings by file and line, and drops repeats.
pub(super) fn sort(findings: &mut Vec<Finding>) {
    findings.sort_by(|a, b| (&a.path, a.line, a.rule).cmp(&(&b.path, b.line, b.rule)));
    findings.dedup();
}

macro_rules! rules {
    ($(#[$about:meta])* $set:ident: $($name:ident $id:literal $severity:ident $remedy:literal)*) => {
        $(pub(super) const $name: Rule = Rule { id: $id, severity: $severity, remedy: $remedy };)*
        $(#[$about])*
        pub const $set: &[Rule] = &[$($name),*];
    };
}

rules! {
    /// What OpenSpec's own validation checks.
    OPENSPEC:
    NESTED_CHANGE "nested-change" Error
        "Move each change directly under `openspec/changes/`."
    UNREADABLE "unreadable" Error
        "Check that it is what its name says, and that you may read it."
    NO_DELTAS "no-deltas" Error
        "Describe the behaviour in `specs/<capability>/spec.md`. If none changes, put `skip_specs: true` in `.openspec.yaml`."
    DELTA_MISPLACED "delta-misplaced" Error
        "Move it to `specs/<capability>/spec.md`, spelled in lower case."
    DELTA_EMPTY "delta-empty" Error
        "Put `### Requirement: <name>` blocks under `## ADDED Requirements`, or under MODIFIED, REMOVED or RENAMED."
    REQUIREMENT_TEXT "requirement-text" Error
        "Say what the system SHALL do, between the header and the first scenario."
    REQUIREMENT_KEYWORD "requirement-keyword" Warning
        "Use SHALL or MUST, in capitals, below the header."
    REQUIREMENT_DUPLICATE "requirement-duplicate" Error
        "Keep one entry, or give the other its own name."
    REQUIREMENT_CONFLICT "requirement-conflict" Error
        "Keep one operation for it. To rename and modify, use the new name under MODIFIED."
    REQUIREMENT_ORPHAN "requirement-orphan" Warning
        "Move it under `## ADDED Requirements` or `## MODIFIED Requirements`."
    REQUIREMENT_LONG "requirement-long" Warning
        "Split it into several requirements."
    RENAME_UNPAIRED "rename-unpaired" Error
        "Follow each `- FROM:` line with its `- TO:` line."
    SCENARIO_MISSING "scenario-missing" Error
        "Add `#### Scenario: <name>` with WHEN and THEN bullets."
    SCENARIO_LOST "scenario-lost" Error
        "Copy them in under the same names: MODIFIED replaces the whole requirement."
    STRAY_HEADING "stray-heading" Info
        "Write it as `### Requirement: <name>`, or delete it."
    SKIP_SPECS "skip-specs" Error
        "Make `.openspec.yaml` valid and empty `specs/`, or take `skip_specs` out."
    SPECS_SKIPPED "specs-skipped" Info
        "Take `skip_specs` out if behaviour changes after all."
    TASK_CHECKBOXES "task-checkboxes" Warning
        "Write each task as `- [ ] 1.1 <what to do>`."
    TASK_NUMBERING "task-numbering" Warning
        "Number the tasks under `## 2.` as 2.1, 2.2 and so on."
    SPEC_SECTIONS "spec-sections" Error
        "Give the spec a `## Purpose` with text, then `## Requirements`."
    SPEC_EMPTY "spec-empty" Error
        "Add a requirement, or delete the spec."
    SPEC_STRUCTURE "spec-structure" Error
        "Edit the living spec so that each requirement stands once, under `## Requirements`."
    SPEC_PURPOSE "spec-purpose" Warning
        "Say in the living spec what the capability is for."
}

rules! {
    /// What asdlc checks on top.
    #[cfg(test)]
    ASDLC:
    MERGE_CONFLICT "merge-conflict" Error
        "Use the living spec's exact names: ADDED for a new one, MODIFIED for one that is there."
    LAST_REQUIREMENT "last-requirement" Error
        "Keep a requirement, or put `retire_capabilities: true` in `.openspec.yaml` to delete a spec that holds nothing else."
    MERGED_SPEC "merged-spec" Error
        "Fix the delta or the living spec at that line."
    REMOVED_ABSENT "removed-absent" Warning
        "Check the name against the living spec, or drop the entry."
    ARCHIVE_BLOCKED "archive-blocked" Error
        "Rename the change, or delete what is in the way."
    PROPOSAL_SECTIONS "proposal-sections" Error
        "Write `proposal.md` with text under `## Why` and `## What Changes`."
    SCENARIO_STEPS "scenario-steps" Warning
        "Give it a `- **WHEN**` and a `- **THEN**` bullet."
    TEXT_DROPPED "text-dropped" Warning
        "Move it into a requirement, or to `proposal.md` or `design.md`."
    OPEN_QUESTION "open-question" Error
        "Nest `- Answer: <answer>` under it, and change [OPEN] to [SETTLED]."
    STRAY_QUESTION "stray-question" Error
        "Answer it in place, or move it to `clarifications.md`."
    PLACEHOLDER "placeholder" Error
        "Replace it with your own words, or delete it."
    HIDDEN_REQUIREMENT "hidden-requirement" Error
        "Delete the text, or take it out of the comment."
    UNCLOSED_FENCE "unclosed-fence" Error
        "Close it with a line of the same marks, at least as many."
    OVERLAPPING_CHANGE "overlapping-change" Warning
        "Archive one first, then bring its text into the other: the later one overwrites it, or is refused."
    FILE_NAME "file-name" Error
        "Rename it; with `git mv`, if git tracks it."
    ENCODING "encoding" Error
        "Save the file as UTF-8."
}
