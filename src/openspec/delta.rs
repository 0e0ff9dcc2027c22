//! A delta spec: the requirements that a change adds, modifies, removes and renames.

use std::fmt;

use serde::Serialize;

use super::markdown::{self, Line, is_space, strip_prefix_any_case, trim, trim_start};
use super::requirement::{self, Requirement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Added,
    Modified,
    Removed,
    Renamed,
}

#[derive(Default)]
pub struct Delta {
    pub added: Vec<Requirement>,
    pub modified: Vec<Requirement>,
    pub removed: Vec<Mention>,
    pub renamed: Vec<Rename>,
    /// The line of the first delta section.
    pub first_section: Option<usize>,
    /// FROM and TO lines that lack their partner.
    pub unpaired: Vec<Mention>,
    /// Requirements outside any delta section.
    pub orphans: Vec<Mention>,
    /// `###` headings among the requirements that name none.
    pub stray_headings: Vec<Mention>,
}

/// A name, and the line on which it stands.
#[derive(Clone)]
pub struct Mention {
    pub name: String,
    pub line: usize,
}

pub struct Rename {
    pub from: Mention,
    pub to: Mention,
}

impl Operation {
    const ALL: [Operation; 4] = [Self::Added, Self::Modified, Self::Removed, Self::Renamed];

    fn keyword(self) -> &'static str {
        match self {
            Self::Added => "ADDED",
            Self::Modified => "MODIFIED",
            Self::Removed => "REMOVED",
            Self::Renamed => "RENAMED",
        }
    }

    /// The operation that `title` starts with, and the rest of the title.
    fn leading(title: &str) -> Option<(Self, &str)> {
        (Self::ALL.into_iter())
            .find_map(|it| Some((it, strip_prefix_any_case(title, it.keyword())?)))
    }

    pub(super) fn of_section(heading: &Line) -> Option<Self> {
        let (operation, rest) = Self::leading(heading.title()?)?;
        rest.eq_ignore_ascii_case(" Requirements").then_some(operation)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())
    }
}

/// What follows `## ADDED Requirements` or its like on this line, however the words are spaced.
pub fn after_section_words(text: &str) -> Option<&str> {
    let title = text.strip_prefix("##")?.strip_prefix(is_space)?;
    let rest = Operation::leading(trim_start(title))?.1.strip_prefix(is_space)?;
    strip_prefix_any_case(trim_start(rest), "Requirements").map(trim)
}

impl Delta {
    pub fn parse(lines: &[Line]) -> Self {
        let mut delta = Delta::default();
        let (lead, sections) = markdown::split_before(lines, |line| line.level == Some(2));
        delta.orphans.extend(mentions(lead, requirement::header_name));
        for section in sections {
            let body = &section[1..];
            let Some(operation) = Operation::of_section(&section[0]) else {
                delta.orphans.extend(mentions(body, requirement::header_name));
                continue;
            };
            delta.first_section.get_or_insert(section[0].number);
            match operation {
                Operation::Added => delta.added.extend(requirement::parse_section(body).1),
                Operation::Modified => delta.modified.extend(requirement::parse_section(body).1),
                Operation::Removed => delta.removed.extend(mentions(body, removed_name)),
                Operation::Renamed => delta.pair_renames(body),
            }
            if matches!(operation, Operation::Added | Operation::Modified) {
                delta.stray_headings.extend(mentions(body, stray_title));
            }
        }
        delta
    }

    fn pair_renames(&mut self, body: &[Line]) {
        let mut waiting = None;
        for line in body.iter().filter(|line| !line.is_fenced()) {
            let side = |label| Some(Mention::new(renamed_name(line.text, label)?, line));
            if let Some(from) = side("FROM:") {
                self.unpaired.extend(waiting.replace(from));
            } else if let Some(to) = side("TO:") {
                match waiting.take() {
                    Some(from) => self.renamed.push(Rename { from, to }),
                    None => self.unpaired.push(to),
                }
            }
        }
        self.unpaired.extend(waiting);
    }

    pub fn is_empty(&self) -> bool {
        self.written().next().is_none() && self.removed.is_empty() && self.renamed.is_empty()
    }

    /// The requirements whose text the delta holds.
    pub fn written(&self) -> impl Iterator<Item = (Operation, &Requirement)> {
        let added = self.added.iter().map(|it| (Operation::Added, it));
        added.chain(self.modified.iter().map(|it| (Operation::Modified, it)))
    }

    /// Every entry with its line. A rename goes by its old name.
    pub fn entries(&self) -> impl Iterator<Item = (Operation, &str, usize)> {
        let written = self.written().map(|(operation, it)| (operation, it.name.as_str(), it.line));
        let removed = self.removed.iter().map(|it| (Operation::Removed, it));
        let renamed = self.renamed.iter().map(|it| (Operation::Renamed, &it.from));
        written.chain(removed.chain(renamed).map(|(operation, it)| (operation, &*it.name, it.line)))
    }
}

impl Mention {
    fn new(name: &str, line: &Line) -> Self {
        Mention { name: name.to_owned(), line: line.number }
    }
}

fn mentions<'a>(lines: &[Line<'a>], name: fn(&Line<'a>) -> Option<&'a str>) -> Vec<Mention> {
    let unfenced = lines.iter().filter(|line| !line.is_fenced());
    unfenced.filter_map(|line| Some(Mention::new(name(line)?, line))).collect()
}

fn stray_title<'a>(line: &Line<'a>) -> Option<&'a str> {
    line.title().filter(|_| line.level == Some(3) && requirement::header_name(line).is_none())
}

fn removed_name<'a>(line: &Line<'a>) -> Option<&'a str> {
    requirement::header_name(line)
        .or_else(|| quoted_header(trim_start(line.text).strip_prefix(['-', '*', '+'])?))
}

fn renamed_name<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let text = trim_start(text);
    let text = text.strip_prefix(['-', '*', '+']).unwrap_or(text);
    quoted_header(trim_start(text).strip_prefix(label)?)
}

/// The name in a header that a bullet quotes, with or without backticks. Here case matters.
fn quoted_header(text: &str) -> Option<&str> {
    let text = trim(text);
    let header = text.strip_prefix('`').unwrap_or(text).strip_prefix("###")?;
    let name = trim_start(header).strip_prefix("Requirement:")?;
    let name = requirement::without_closing_hashes(name.strip_suffix('`').unwrap_or(name));
    (!name.is_empty()).then_some(name)
}
