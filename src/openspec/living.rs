//! A living spec, `openspec/specs/<capability>/spec.md`, and OpenSpec's validation of it.

use std::collections::HashMap;
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};

use super::markdown::{self, Line, strip_prefix_any_case, trim};
use super::requirement::{self, Requirement};
use super::source::{File, FileSource};
use super::{delta, rules};
use crate::finding::Finding;

pub const SPECS_DIR: &str = "openspec/specs";
const MIN_PURPOSE_LENGTH: usize = 50;
const MAX_STATEMENT_LENGTH: usize = 500;
/// With a change's id between them, the purpose that OpenSpec gives a spec that brings none.
pub const GENERATED_PURPOSE: [&str; 2] =
    ["TBD - created by archiving change ", ". Update Purpose after archive."];

pub struct LivingSpec {
    pub file: File,
    /// Everything up to the first requirement, and everything after the last.
    pub head: String,
    pub tail: String,
    pub requirements: Vec<Requirement>,
    /// Each requirement's folded name, in the same order.
    pub folded_names: Vec<String>,
    /// Faults of structure, which make any merge unsafe.
    pub faults: Vec<Finding>,
    /// OpenSpec's verdict on the spec.
    pub findings: Vec<Finding>,
    /// Set when the spec is valid, or only lacks requirements, and no part of it bears on how
    /// another is read.
    pub is_plain: bool,
}

pub fn path_of(capability: &str) -> Utf8PathBuf {
    format!("{SPECS_DIR}/{capability}/spec.md").into()
}

/// The line indexes of `## Requirements`, its header included.
pub fn requirements_section(lines: &[Line]) -> Option<Range<usize>> {
    let is_section = |line: &Line| line.level == Some(2);
    let start = lines.iter().position(|line| is_section(line) && line.is_titled("Requirements"))?;
    let (body, _) = markdown::split_before(&lines[start + 1..], is_section);
    Some(start..start + 1 + body.len())
}

impl LivingSpec {
    pub fn read(source: &impl FileSource, capability: &str) -> Result<Option<Self>, Finding> {
        // A disk that ignores case would also open `Spec.md`, which git and Linux do not.
        let is_listed = |file: &File| {
            let listed = file.path.parent().and_then(|folder| source.list(folder).ok());
            listed.is_none_or(|all| all.iter().any(|it| file.path.ends_with(&it.name)))
        };
        Ok(File::read(source, path_of(capability))?.filter(is_listed).map(LivingSpec::parse))
    }

    pub fn from_text(path: Utf8PathBuf, text: String) -> Self {
        LivingSpec::parse(File { path, text, damage: None })
    }

    fn parse(file: File) -> Self {
        let lines = markdown::lines(&file.text);
        let section = requirements_section(&lines);
        let (start, end) = section.clone().map_or((lines.len(), lines.len()), |s| (s.start, s.end));
        let header = lines.get(start).map_or("## Requirements", |line| line.text);
        let (preamble, requirements) =
            requirement::parse_section(lines.get(start + 1..end).unwrap_or_default());
        let head = [&markdown::join(&lines[..start]), header, &markdown::join(preamble)];
        let faults = structure_faults(&file.path, &lines, section.unwrap_or_default());
        let findings = validate(&file.path, &lines, &requirements, &faults);
        let is_plain = findings.iter().all(|it| !it.is_error() || rules::SPEC_EMPTY.made(it))
            && lines[..start].iter().any(|line| line.is_titled("Purpose"))
            && !lines[..start].iter().any(|line| line.is_titled("Requirements"))
            && preamble.iter().all(|line| line.level.is_none() && !line.is_fenced())
            && requirements.iter().all(|it| it.is_self_contained);
        LivingSpec {
            head: paragraphs(head),
            tail: markdown::join(&lines[end..]),
            folded_names: requirements.iter().map(|it| requirement::fold(&it.name)).collect(),
            findings,
            is_plain,
            requirements,
            faults,
            file,
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_error())
    }
}

/// The parts that are not empty, with an empty line between them.
pub fn paragraphs<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn structure_faults(path: &Utf8Path, lines: &[Line], section: Range<usize>) -> Vec<Finding> {
    let mut first_lines = HashMap::new();
    let headings = lines.iter().enumerate().filter(|(_, line)| line.level.is_some());
    headings
        .filter_map(|(index, line)| {
            let fault = |message| Some(rules::SPEC_STRUCTURE.at(path, line.number, message));
            if delta::after_section_words(line.text) == Some("") {
                return fault(format!("`{}` belongs in a change, not here", trim(line.text)));
            }
            let name = requirement::header_name(line)?;
            if !section.contains(&index) {
                return fault(format!("\"{name}\" stands outside `## Requirements`"));
            }
            let first = *first_lines.entry(name).or_insert(line.number);
            (first != line.number)
                .then(|| fault(format!("line {first} also defines \"{name}\"")))?
        })
        .collect()
}

/// OpenSpec reads a living spec as a tree of headings here, and by its headers when merging.
fn validate(
    path: &Utf8Path,
    lines: &[Line],
    requirements: &[Requirement],
    faults: &[Finding],
) -> Vec<Finding> {
    let purpose = markdown::section(lines, "Purpose").filter(|(_, body)| markdown::has_text(body));
    let Some((purpose_heading, purpose)) = purpose else {
        return vec![rules::SPEC_SECTIONS.at(path, 1, "the spec has no text under a Purpose")];
    };
    let Some((heading, body)) = markdown::section(lines, "Requirements") else {
        return vec![rules::SPEC_SECTIONS.at(path, 1, "the spec has no Requirements section")];
    };
    let mut findings = faults.to_vec();
    let weakness = purpose_weakness(trim(&markdown::join(purpose)));
    findings.extend(weakness.map(|it| rules::SPEC_PURPOSE.at(path, purpose_heading.number, it)));
    if markdown::subsections(body).next().is_none() {
        findings.push(rules::SPEC_EMPTY.at(path, heading.number, "the spec has no requirement"));
    }
    for (heading, body) in markdown::subsections(body) {
        let name = requirement::header_name(&heading).or(heading.title()).unwrap_or_default();
        if !markdown::subsections(body).any(|(_, steps)| markdown::has_text(steps)) {
            findings.push(missing_scenario(path, name, heading.number));
        }
        findings.extend(too_long(path, name, heading.number, &requirement::statement(body)));
    }
    findings.extend(requirements.iter().filter_map(|it| statement_problem(path, it)));
    findings
}

pub fn too_long(path: &Utf8Path, name: &str, line: usize, statement: &str) -> Option<Finding> {
    (markdown::length(statement) > MAX_STATEMENT_LENGTH).then(|| {
        let message = format!("\"{name}\" takes over {MAX_STATEMENT_LENGTH} characters");
        rules::REQUIREMENT_LONG.at(path, line, message)
    })
}

pub fn missing_scenario(path: &Utf8Path, name: &str, line: usize) -> Finding {
    rules::SCENARIO_MISSING.at(path, line, format!("\"{name}\" has no scenario with steps"))
}

pub fn statement_problem(path: &Utf8Path, requirement: &Requirement) -> Option<Finding> {
    let Requirement { name, line, statement, .. } = requirement;
    if statement.is_empty() {
        let message = format!("\"{name}\" has no text below its header");
        return Some(rules::REQUIREMENT_TEXT.at(path, *line, message));
    }
    (!requirement::is_normative(statement)).then(|| {
        let message = format!("the text of \"{name}\" has neither SHALL nor MUST");
        rules::REQUIREMENT_KEYWORD.at(path, *line, message)
    })
}

fn purpose_weakness(purpose: &str) -> Option<String> {
    // "Todo lists are..." is a real purpose, so other casings need punctuation after them.
    let opens_with = |marker: &str| {
        let Some(rest) = strip_prefix_any_case(purpose, marker) else { return false };
        if purpose.starts_with(marker) {
            return !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        }
        let next = rest.trim_start_matches([' ', '\t']).chars().next();
        next.is_none_or(|c| "\n:;,.!?()-–—".contains(c)) && !is_hyphenated(rest)
    };
    let [before, after] = GENERATED_PURPOSE;
    let generated = purpose.split_once(before).is_some_and(|(_, rest)| rest.contains(after));
    if generated || opens_with("TBD") || opens_with("TODO") {
        return Some("the Purpose is still a placeholder".into());
    }
    (markdown::length(purpose) < MIN_PURPOSE_LENGTH)
        .then(|| format!("the Purpose is shorter than {MIN_PURPOSE_LENGTH} characters"))
}

fn is_hyphenated(rest: &str) -> bool {
    rest.strip_prefix('-').is_some_and(|word| word.starts_with(char::is_alphanumeric))
}
