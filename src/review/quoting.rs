//! Tells a writer's own words from the quotes and code that a comment only shows.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

/// A run of lines of one kind.
#[derive(Debug, PartialEq, Eq)]
pub struct Passage {
    pub kind: Kind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Prose,
    /// A quote, whose text has lost the `>` marks.
    Quote,
    /// A fenced or an indented block.
    Code,
}

/// The passages of `markdown`, without blank lines and what a mail program adds to a reply.
///
/// Markdown takes the line right under a quote for a part of it. People who type there mean a reply.
pub fn passages(markdown: &str) -> Vec<Passage> {
    static MAIL_BOILERPLATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?m)^(?:On .*\d.*(?:\n.*)?wrote:|Sent from my \w+|…|(?:\*\*\*@.*\*\*\*))[ \t]*$",
        )
        .unwrap()
    });
    let markdown = MAIL_BOILERPLATE.replace_all(markdown, "");
    let blocks = ranges_of(&markdown, |event| matches!(event, Event::Start(Tag::CodeBlock(_))));
    let mut passages: Vec<Passage> = Vec::new();
    let mut end = 0;
    for line in markdown.split_inclusive('\n') {
        let first_character = end + line.len() - line.trim_start().len();
        end += line.len();
        let (kind, text) = match line.trim() {
            "" => continue,
            text if contains(&blocks, first_character) => (Kind::Code, text),
            text if text.starts_with('>') => (Kind::Quote, text.trim_start_matches(['>', ' '])),
            text => (Kind::Prose, text),
        };
        match passages.last_mut().filter(|last| last.kind == kind) {
            Some(last) => last.text.extend(["\n", text]),
            None => passages.push(Passage { kind, text: text.to_owned() }),
        }
    }
    passages
}

/// Where `markdown` has code, in blocks or inline, in order.
pub fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    ranges_of(markdown, |event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
}

/// Whether one of the ordered `ranges` has `offset`.
pub fn contains(ranges: &[Range<usize>], offset: usize) -> bool {
    let next = ranges.partition_point(|range| range.end <= offset);
    ranges.get(next).is_some_and(|range| range.contains(&offset))
}

/// `text` without the blank space around it, except for an indentation that makes it code.
pub fn trim(text: &str) -> &str {
    let text = text.trim_end();
    let first_character = text.len() - text.trim_start().len();
    let line_start = text[..first_character].rfind('\n').map_or(0, |at| at + 1);
    let indentation = &text[line_start..first_character];
    let is_code = indentation.starts_with("    ") || indentation.contains('\t');
    if is_code { &text[line_start..] } else { text.trim_start() }
}

fn ranges_of(markdown: &str, is_wanted: impl Fn(&Event) -> bool) -> Vec<Range<usize>> {
    let events = Parser::new(markdown).into_offset_iter();
    events.filter(|(event, _)| is_wanted(event)).map(|(_, range)| range).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_line_under_a_quote_is_the_writers_own_and_one_in_code_is_no_quote() {
        let text = "On 2 Jan 2027, asdlc\nwrote:\n> > a\n> b\nc\n\n    d\n~~~\n> e\n~~~";
        let found = Vec::from_iter(passages(text).into_iter().map(|it| (it.kind, it.text)));
        let expected =
            [(Kind::Quote, "a\nb"), (Kind::Prose, "c"), (Kind::Code, "d\n~~~\n> e\n~~~")];
        assert_eq!(found, expected.map(|(kind, text)| (kind, text.to_owned())));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_word_is_lost(text in "(word|é|> |```|`|    |\t|\n|\n\n|- ){0,14}") {
            let kept = String::from_iter(passages(trim(&text)).into_iter().map(|it| it.text));
            prop_assert_eq!(kept.matches("word").count(), text.matches("word").count());
        }
    }
}
