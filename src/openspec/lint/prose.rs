//! Our own rules on what the person who approves a change will read.

use super::placeholders;
use crate::finding::Finding;
use crate::openspec::delta::Operation;
use crate::openspec::folder::{ChangeFolder, DeltaFile};
use crate::openspec::markdown::{self, Commented, Fence, Line, trim};
use crate::openspec::requirement::{header_name, is_normative, is_step, name_in_header};
use crate::openspec::source::{File, FileSource};
use crate::openspec::templates::REQUIRED_SECTIONS;
use crate::openspec::{clarifications, delta, living, metadata, proposal, rules};
use crate::support::paths::Portable;

const PROPOSAL: &str = "proposal.md";
const DESIGN: &str = "design.md";
const CLARIFICATIONS: &str = "clarifications.md";
const NAMES: [&str; 6] =
    [PROPOSAL, DESIGN, CLARIFICATIONS, "tasks.md", "specs", metadata::FILE_NAME];

pub fn check(source: &impl FileSource, folder: &ChangeFolder) -> Vec<Finding> {
    let mut findings = Vec::from_iter(NAMES.iter().filter_map(|name| folder.misspelled(name)));
    if !folder.entries.iter().any(|entry| entry.name.eq_ignore_ascii_case(PROPOSAL)) {
        let path = folder.dir.slash(PROPOSAL);
        findings.push(rules::PROPOSAL_SECTIONS.at(path, 1, "the change has no proposal"));
    }
    for name in [PROPOSAL, DESIGN, CLARIFICATIONS] {
        let file = folder.file(source, name).map_err(|problem| findings.push(problem));
        let Ok(Some(file)) = file else { continue };
        if name == CLARIFICATIONS {
            findings.extend(open_questions(&file).chain(file.damage.clone()));
            continue;
        }
        let lines = markdown::lines(&file.text);
        findings.extend(unfinished_text(&file, &lines));
        if name == PROPOSAL {
            findings.extend(missing_sections(&file, &lines));
        }
    }
    for spec in &folder.deltas {
        let lines = markdown::lines(&spec.file.text);
        findings.extend(unfinished_text(&spec.file, &lines));
        findings.extend(hidden_text(&spec.file, &lines));
        findings.extend(missing_steps(spec));
        findings.extend(long_requirements(spec));
        findings.extend(dropped_text(&spec.file, &lines));
    }
    findings
}

fn open_questions(file: &File) -> impl Iterator<Item = Finding> {
    clarifications::parse(&file.text).into_iter().filter(|it| it.open).map(|question| {
        let state = if question.answer.is_some() { "answered, but still marked" } else { "still" };
        let message = format!("Q{} is {state} open: {}", question.number, question.text);
        rules::OPEN_QUESTION.at(&file.path, question.line, message)
    })
}

fn unfinished_text(file: &File, lines: &[Line]) -> Vec<Finding> {
    let mut findings = placeholders::check(file, lines);
    let questions = lines.iter().filter(|line| clarifications::is_open_question(line));
    findings.extend(questions.map(|line| {
        rules::STRAY_QUESTION.at(&file.path, line.number, "this question is still open")
    }));
    findings.extend(file.damage.clone());
    findings
}

fn missing_sections(file: &File, lines: &[Line]) -> Vec<Finding> {
    let mut visible = lines.to_vec();
    for Commented { line, text, opened } in markdown::comments(&file.text, lines) {
        let shown = trim(line.text).trim_start_matches("<!--").trim_end_matches("-->");
        if opened < line.number || trim(shown) == trim(text) {
            visible[line.number - 1] = Line { text: "", level: None, ..line };
        }
    }
    let problem = |title| {
        let (line, message) = match proposal::section(&visible, title) {
            Some((_, body)) if markdown::has_text(body) => return None,
            Some((heading, _)) => (heading.number, format!("nothing stands under \"{title}\"")),
            None => (1, format!("the proposal has no heading \"{title}\"")),
        };
        Some(rules::PROPOSAL_SECTIONS.at(&file.path, line, message))
    };
    REQUIRED_SECTIONS.into_iter().filter_map(problem).collect()
}

fn missing_steps(spec: &DeltaFile) -> impl Iterator<Item = Finding> {
    let scenarios = spec.delta.written().flat_map(|(_, requirement)| &requirement.scenarios);
    scenarios.filter_map(|scenario| {
        let missing = match (scenario.has_when, scenario.has_then) {
            (true, true) => return None,
            (true, false) => "no THEN",
            (false, true) => "no WHEN",
            (false, false) => "neither WHEN nor THEN",
        };
        let message = format!("the scenario \"{}\" has {missing}", scenario.name);
        Some(rules::SCENARIO_STEPS.at(&spec.file.path, scenario.line, message))
    })
}

/// A modified requirement is spared: it has to keep all its scenarios, so it cannot be split.
fn long_requirements(spec: &DeltaFile) -> impl Iterator<Item = Finding> {
    let added = spec.delta.added.iter();
    added.filter_map(|it| living::too_long(&spec.file.path, &it.name, it.line, &it.statement))
}

/// The first line of each stretch of a delta's prose that reaches no living spec.
fn dropped_text(file: &File, lines: &[Line]) -> Vec<Finding> {
    let comments = markdown::comments(&file.text, lines);
    let is_prose = |line: &&Line| {
        line.level.is_none()
            && line.text.contains(char::is_alphanumeric)
            && comments.iter().all(|comment| comment.line.number != line.number)
    };
    let is_kept = |section: &&[Line]| {
        let operation = Operation::of_section(&section[0]);
        // What explains a removal or a rename is meant for the approver alone.
        let only_explains = matches!(operation, Some(Operation::Removed | Operation::Renamed));
        only_explains || section[0].is_titled("Purpose")
    };
    let (lead, sections) = markdown::split_before(lines, |line| line.level == Some(2));
    let parts = [lead].into_iter().chain(sections.filter(|section| !is_kept(section)));
    let first_lines = parts.filter_map(|part| {
        let (before_requirements, _) = markdown::split_before(part, |it| header_name(it).is_some());
        before_requirements.iter().find(is_prose)
    });
    let message = "this text is in no requirement, so archive drops it";
    first_lines.map(|line| rules::TEXT_DROPPED.at(&file.path, line.number, message)).collect()
}

/// Places where a rendered spec and its meaning differ.
pub fn hidden_text(file: &File, lines: &[Line]) -> Vec<Finding> {
    let mut hidden = markdown::comments(&file.text, lines);
    hidden.retain(|comment| !comment.line.is_fenced() && is_spec_text(trim(comment.text)));
    hidden.dedup_by_key(|comment| comment.opened);
    let commented = hidden.iter().map(|Commented { line, text, opened }| {
        let message = format!("the comment opened on line {opened} hides `{}`", trim(text));
        rules::HIDDEN_REQUIREMENT.at(&file.path, line.number, message)
    });
    let fence = lines.iter().find(|line| line.fence == Fence::Unclosed).map(|line| {
        let message = "this fence never closes, so the rest of the file counts as code";
        rules::UNCLOSED_FENCE.at(&file.path, line.number, message)
    });
    commented.chain(fence).collect()
}

fn is_spec_text(text: &str) -> bool {
    let is_listed_step = |keyword| text.starts_with(['-', '*', '+']) && is_step(text, keyword);
    text.find("###").is_some_and(|start| name_in_header(&text[start..]).is_some())
        || delta::after_section_words(text).is_some()
        || markdown::heading_level(text) == Some(4)
        || is_normative(text)
        || is_listed_step("GIVEN")
        || is_listed_step("WHEN")
        || is_listed_step("THEN")
}
