//! `clarifications.md`: the questions that only a person can answer, and their answers.

use std::ops::Range;

use super::bullet::{self, EMPHASIS};
use super::markdown::{self, Fence, Line, is_space, strip_prefix_any_case, trim};

const WHY: &[&str] = &["Why it matters", "Why"];
const RECOMMENDED: &[&str] = &["Recommended", "Recommendation", "Recommended answer"];
const ANSWER: &[&str] = &["Answer"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    pub number: u32,
    pub text: String,
    pub open: bool,
    pub line: usize,
    pub why: Option<String>,
    pub recommended: Option<String>,
    /// An open question has one if a person typed it in and left the mark alone.
    pub answer: Option<String>,
}

/// A question's first line.
struct Head<'a> {
    /// The word between the brackets, as bytes of the line.
    mark: Range<usize>,
    open: bool,
    number: Option<u32>,
    text: &'a str,
}

/// A question as it stands in the file.
struct Entry<'l, 'a> {
    number: u32,
    head: Head<'a>,
    /// The first line and those that continue it.
    asked: &'l [Line<'a>],
    /// Each nested bullet, with the lines and bullets that continue it.
    details: Vec<&'l [Line<'a>]>,
}

pub fn parse(text: &str) -> Vec<Question> {
    let lines = markdown::lines(text);
    let question = |entry: Entry| Question {
        number: entry.number,
        text: unwrap_lines(entry.head.text, &entry.asked[1..]),
        open: entry.head.open,
        line: entry.asked[0].number,
        why: entry.value(WHY),
        recommended: entry.value(RECOMMENDED),
        answer: entry.value(ANSWER),
    };
    entries(&lines).into_iter().map(question).collect()
}

/// `text` with the question marked SETTLED and `answer` as its only answer.
pub fn settle(text: &str, number: u32, answer: &str) -> String {
    let lines = markdown::lines(text);
    let numbered = entries(&lines).into_iter().filter(|entry| entry.number == number);
    let mut settled = text.to_owned();
    // Where a number was used twice, the question that still waits is the one meant.
    let Some(entry) = numbered.min_by_key(|entry| !entry.head.open) else { return settled };
    let first = entry.asked[0];
    let line_end = ["\r\n", "\n", "\r"].into_iter().find(|end| text.contains(end)).unwrap_or("\n");
    // One line, so that no answer can pose as a question, a heading or a fence.
    let answer = answer.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>();
    let bullet = format!("{line_end}{}- Answer: {}", entry.detail_indent(), answer.join(" "));

    // Edits run from the end, so that the offsets of the earlier ones hold.
    let end = |lines: &[Line]| lines[lines.len() - 1].end();
    settled.insert_str(end(entry.details.last().unwrap_or(&entry.asked)), &bullet);
    for old in entry.details.iter().rev().filter(|detail| labelled(&detail[0], ANSWER).is_some()) {
        settled.replace_range(lines[old[0].number - 2].end()..end(old), "");
    }
    let Range { start, end } = entry.head.mark;
    settled.replace_range(first.offset + start..first.offset + end, "SETTLED");
    settled
}

/// Whether the line asks a question that is marked OPEN.
pub(super) fn is_open_question(line: &Line) -> bool {
    head(line).is_some_and(|head| head.open)
}

fn entries<'l, 'a>(lines: &'l [Line<'a>]) -> Vec<Entry<'l, 'a>> {
    let mut highest = lines.iter().filter_map(|line| head(line)?.number).max().unwrap_or(0);
    let (_, blocks) = markdown::split_before(lines, |line| head(line).is_some());
    let entry = |block: &'l [Line<'a>]| {
        let head = head(&block[0])?;
        let number = head.number.unwrap_or_else(|| {
            highest = highest.saturating_add(1);
            highest
        });
        let block = &block[..own_length(block)];
        let (wrapped, _) = markdown::split_before(&block[1..], starts_detail);
        let details = details(&block[1 + wrapped.len()..]);
        Some(Entry { number, head, asked: without_blank_end(&block[..=wrapped.len()]), details })
    };
    blocks.filter_map(entry).collect()
}

/// A question ends at a heading, or at the next item or paragraph that is not nested under it.
fn own_length(block: &[Line]) -> usize {
    let ends = |pair: &[Line]| {
        let previous = &pair[0];
        let line = &pair[1];
        let starts_anew = previous.is_blank() || line.is_fenced() || starts_detail(line);
        let is_outside = !line.is_blank() && depth(line) <= depth(&block[0]) && !has_label(line);
        line.level.is_some() || (starts_anew && is_outside)
    };
    block.windows(2).position(ends).map_or(block.len(), |before| before + 1)
}

/// Cuts before each bullet, except one that is only part of the bullet above it.
fn details<'l, 'a>(mut lines: &'l [Line<'a>]) -> Vec<&'l [Line<'a>]> {
    let mut details = Vec::new();
    while let [first, rest @ ..] = lines {
        let is_sibling =
            |it: &Line| starts_detail(it) && (has_label(it) || depth(it) <= depth(first));
        let (detail, later) = lines.split_at(1 + markdown::split_before(rest, is_sibling).0.len());
        details.push(without_blank_end(detail));
        lines = later;
    }
    details
}

fn depth(line: &Line) -> usize {
    bullet::indent(line.text).len()
}

fn without_blank_end<'l, 'a>(lines: &'l [Line<'a>]) -> &'l [Line<'a>] {
    &lines[..=lines.iter().rposition(|line| !line.is_blank()).unwrap_or(0)]
}

fn starts_detail(line: &Line) -> bool {
    !line.is_fenced() && (bullet::item(line.text).is_some() || has_label(line))
}

fn has_label(line: &Line) -> bool {
    [WHY, RECOMMENDED, ANSWER].iter().any(|labels| labelled(line, labels).is_some())
}

fn labelled<'a>(line: &Line<'a>, labels: &[&str]) -> Option<&'a str> {
    bullet::labelled(bullet::content(line.text), labels)
}

fn unwrap_lines(start: &str, rest: &[Line]) -> String {
    let mut text = start.to_owned();
    for line in rest.iter().filter(|line| !line.is_blank()) {
        bullet::continue_text(&mut text, line.text);
    }
    text
}

impl Entry<'_, '_> {
    /// The last such detail that has a value.
    fn value(&self, labels: &[&str]) -> Option<String> {
        let values = (self.details.iter())
            .filter_map(|detail| Some(unwrap_lines(labelled(&detail[0], labels)?, &detail[1..])));
        values.rev().find(|value| !value.is_empty())
    }

    fn detail_indent(&self) -> String {
        match self.details.first() {
            Some(detail) => bullet::indent(detail[0].text).to_owned(),
            None => format!("{}  ", bullet::indent(self.asked[0].text)),
        }
    }
}

/// Reads `[OPEN] Q1: text` and `Q1 [OPEN]: text`, as a list item, a heading or a bare line.
fn head<'a>(line: &Line<'a>) -> Option<Head<'a>> {
    // A fence that someone forgot to close must not make the questions after it vanish.
    let (before, opened) = line.text.split_once('[').filter(|_| line.fence != Fence::Closed)?;
    let (word, after) = opened.split_once(']')?;
    let open = trim(word).eq_ignore_ascii_case("OPEN");
    if !(open || trim(word).eq_ignore_ascii_case("SETTLED")) || after.starts_with(['(', '[']) {
        return None;
    }
    let lead = bullet::item(before).or(bullet::after_marker(before)).unwrap_or(before);
    let (early_number, lead) = split_number(lead.trim_start_matches('#'));
    let is_quoted_example = before.ends_with('`') && early_number.is_none();
    let (number, text) = split_number(after);
    if !lead.trim_matches(is_filler).is_empty() || (is_quoted_example && number.is_none()) {
        return None;
    }
    let start = before.len() + 1;
    let text = after_label(text);
    Some(Head { mark: start..start + word.len(), open, number: early_number.or(number), text })
}

fn is_filler(c: char) -> bool {
    is_space(c) || EMPHASIS.contains(&c) || ":：.)-–—".contains(c)
}

fn split_number(text: &str) -> (Option<u32>, &str) {
    let numbered = strip_prefix_any_case(text.trim_start_matches(is_filler), "Q").and_then(|it| {
        let rest = it.trim_start_matches(|c: char| c.is_ascii_digit());
        Some((Some(it[..it.len() - rest.len()].parse().ok()?), rest))
    });
    numbered.unwrap_or((None, text))
}

/// Drops the punctuation and closing bold marks between a question's label and its words.
fn after_label(text: &str) -> &str {
    let text = trim(text.trim_start_matches(|c| is_filler(c) && !is_space(c)));
    let text = ["- ", "– ", "— ", ": "].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text);
    let unpaired_bold = text.strip_suffix("**").filter(|rest| !rest.contains("**"));
    unpaired_bold.unwrap_or(text)
}
