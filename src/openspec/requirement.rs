//! One requirement block, which reads the same in a delta and in a living spec.

use std::collections::HashMap;

use super::bullet;
use super::markdown::{self, Line, has_word, is_space, strip_prefix_any_case, trim, trim_start};

pub struct Requirement {
    pub name: String,
    pub line: usize,
    /// The header and all below it, as archive copies it.
    pub block: String,
    /// What stands between the header and the next heading.
    pub statement: String,
    pub scenarios: Vec<ScenarioBlock>,
    /// Set when the block holds nothing that could change how its neighbours are read.
    pub is_self_contained: bool,
}

pub struct ScenarioBlock {
    pub name: String,
    pub line: usize,
    pub has_body: bool,
    /// GIVEN counts too.
    pub has_when: bool,
    pub has_then: bool,
}

/// What precedes the first requirement of a section, and the requirements.
pub fn parse_section<'l, 'a>(body: &'l [Line<'a>]) -> (&'l [Line<'a>], Vec<Requirement>) {
    let (preamble, blocks) = markdown::split_before(body, |line| header_name(line).is_some());
    (preamble, blocks.map(Requirement::parse).collect())
}

/// The name in a `### Requirement: Name` header.
pub fn header_name<'a>(line: &Line<'a>) -> Option<&'a str> {
    name_in_header(line.text).filter(|_| !line.is_fenced())
}

pub fn name_in_header(text: &str) -> Option<&str> {
    let name = strip_prefix_any_case(trim_start(text.strip_prefix("###")?), "Requirement:")?;
    (!name.is_empty()).then(|| without_closing_hashes(name))
}

pub fn without_closing_hashes(title: &str) -> &str {
    let title = trim(title);
    let open = title.trim_end_matches('#');
    if open.ends_with([' ', '\t']) { trim(open) } else { title }
}

/// Names that fold alike are probably one name, mistyped.
pub fn fold(name: &str) -> String {
    let words: Vec<&str> = name.split(is_space).filter(|word| !word.is_empty()).collect();
    words.join(" ").to_lowercase()
}

pub fn is_normative(text: &str) -> bool {
    has_word(text, "SHALL") || has_word(text, "MUST")
}

/// The prose before the first heading. `**Key**: value` lines count only when they are all there is.
pub fn statement(body: &[Line]) -> String {
    let is_metadata = |text: &&str| {
        let key_and_rest = text.strip_prefix("**").and_then(|rest| rest.split_once('*'));
        key_and_rest.is_some_and(|(key, rest)| !key.is_empty() && rest.starts_with("*:"))
    };
    let (metadata, prose): (Vec<&str>, Vec<&str>) = (body.iter())
        .take_while(|line| line.level.is_none())
        .filter(|line| !line.is_fenced() && !line.is_blank())
        .map(|line| trim(line.text))
        .partition(is_metadata);
    if prose.is_empty() { metadata } else { prose }.join("\n")
}

impl Requirement {
    fn parse(block: &[Line]) -> Self {
        let header = &block[0];
        let body = &block[1..];
        let (_, scenarios) = markdown::split_before(body, |line| line.level == Some(4));
        let stays_inside = |line: &Line| {
            line.level.is_none_or(|level| level > 3) && line.fence != markdown::Fence::Unclosed
        };
        Requirement {
            name: header_name(header).unwrap_or_default().to_owned(),
            line: header.number,
            block: markdown::join(block),
            statement: statement(body),
            scenarios: scenarios.map(ScenarioBlock::parse).collect(),
            is_self_contained: header.level == Some(3) && body.iter().all(stays_inside),
        }
    }

    /// A heading with nothing below it is not a scenario.
    pub fn written_scenarios(&self) -> impl Iterator<Item = &ScenarioBlock> {
        self.scenarios.iter().filter(|scenario| scenario.has_body)
    }

    /// The names of the scenarios that `replacement` lacks. A repeated name counts each time.
    pub fn scenarios_missing_from(&self, replacement: &Requirement) -> Vec<&str> {
        let mut unmatched: HashMap<&str, isize> = HashMap::new();
        for scenario in &replacement.scenarios {
            *unmatched.entry(&scenario.name).or_default() += 1;
        }
        let names = self.scenarios.iter().map(|scenario| scenario.name.as_str());
        names
            .filter(|name| {
                let left = unmatched.entry(name).or_default();
                *left -= 1;
                *left < 0
            })
            .collect()
    }
}

impl ScenarioBlock {
    fn parse(lines: &[Line]) -> Self {
        let title = without_closing_hashes(lines[0].title().unwrap_or_default());
        let body = markdown::body(lines);
        let has = |keyword| {
            body.iter().any(|line| is_step(line.text, keyword) || has_word(line.text, keyword))
        };
        ScenarioBlock {
            name: trim(strip_prefix_any_case(title, "Scenario:").unwrap_or(title)).to_owned(),
            line: lines[0].number,
            has_body: markdown::has_text(body),
            has_when: has("WHEN") || has("GIVEN"),
            has_then: has("THEN"),
        }
    }
}

/// Whether the line starts with `keyword`, in any case and any styling.
pub fn is_step(line: &str, keyword: &str) -> bool {
    let text = bullet::content(line).trim_start_matches(bullet::EMPHASIS);
    strip_prefix_any_case(text, keyword)
        .is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
}
