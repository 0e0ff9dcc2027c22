//! The title and sections of `proposal.md`.

use super::markdown::{self, Line, trim};
use super::requirement::without_closing_hashes;
use super::source::{File, FileSource};
use super::{bullet, templates};
use crate::change::ChangeId;

/// The proposal's own title, or else the id as words.
pub fn title(source: &impl FileSource, id: &ChangeId) -> String {
    let proposal = File::read(source, id.file("proposal.md")).ok().flatten();
    proposal.and_then(|file| heading(&file.text)).unwrap_or_else(|| {
        let words = id.as_str().replace(['-', '_'], " ");
        let mut letters = words.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    })
}

fn heading(text: &str) -> Option<String> {
    const PREFIXES: [&str; 3] = ["Change Proposal", "Proposal", "Change"];
    let first = markdown::lines(text).into_iter().find(|line| line.level.is_some())?;
    let title = plain_title(&first).filter(|_| first.level == Some(1))?;
    let title = bullet::labelled(title, &PREFIXES).unwrap_or(title);
    let mut generic = PREFIXES.iter().chain(&templates::REQUIRED_SECTIONS).chain(&[""]);
    (!generic.any(|word| title.eq_ignore_ascii_case(word))).then(|| title.to_owned())
}

/// The text under the heading `title`, at any level and in any case.
pub fn proposal_section(text: &str, title: &str) -> Option<String> {
    let lines = markdown::lines(text);
    Some(trim(&markdown::join(section(&lines, title)?.1)).to_owned())
}

pub(super) fn section<'l, 'a>(
    lines: &'l [Line<'a>],
    title: &str,
) -> Option<(Line<'a>, &'l [Line<'a>])> {
    let matches = |own: &str| own.trim_end_matches([':', '?']).eq_ignore_ascii_case(title);
    let start = lines.iter().position(|line| plain_title(line).is_some_and(matches))?;
    Some((lines[start], markdown::body(&lines[start..])))
}

fn plain_title<'a>(line: &Line<'a>) -> Option<&'a str> {
    line.title().map(without_closing_hashes).map(bullet::unwrapped)
}
