//! Suggestion blocks: finding one in a comment, and applying it to a file that may have moved on.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;
use similar::{Algorithm, DiffOp};

/// GitLab's own limit, in each direction.
const MAX_REACH: usize = 100;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The lines that a reviewer wants in place of those that the thread is on. None deletes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    text: Vec<String>,
    reach: Reach,
}

/// How many lines a suggestion replaces beyond those of its thread: GitLab's `suggestion:-1+2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Reach {
    above: usize,
    below: usize,
}

/// A suggestion, with the lines of today's file that it replaces, counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    lines: Range<usize>,
    text: Vec<String>,
}

impl Suggestion {
    /// `None` unless there is exactly one: several are alternatives, and a quoted one is not meant.
    pub fn within(markdown: &str) -> Option<Suggestion> {
        let markdown = markdown.replace("\r\n", "\n");
        let mut found = Vec::<(_, String)>::new();
        let mut is_inside = false;
        let mut quotes = 0;
        for event in Parser::new(&markdown) {
            match event {
                Event::Start(Tag::BlockQuote(_)) => quotes += 1,
                Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    let reach = reach_of(info.trim()).filter(|_| quotes == 0);
                    is_inside = reach.is_some();
                    found.extend(reach.map(|reach| (reach, String::new())));
                }
                Event::Text(text) if is_inside => found.last_mut()?.1 += &text,
                Event::End(TagEnd::CodeBlock) => is_inside = false,
                _ => {}
            }
        }
        let [(reach, only)] = &found[..] else { return None };
        Some(Suggestion { text: only.lines().map(String::from).collect(), reach: *reach })
    }

    /// Whether it replaces more lines than its thread is on.
    pub fn reaches_out(&self) -> bool {
        self.reach != Reach::default()
    }

    /// Finds `lines` of the file that the reviewer `saw` in the file as it is `now`. `None` if any
    /// of them has changed.
    pub fn place(self, saw: &str, lines: &RangeInclusive<usize>, now: &str) -> Option<Placed> {
        let Reach { above, below } = self.reach;
        let start = lines.start().checked_sub(1)?.saturating_sub(above);
        let end = (lines.end() + below).min(saw.lines().count()).max(*lines.end());
        Some(Placed { lines: follow_lines(saw, start..end, now)?, text: self.text })
    }
}

/// Where `lines` of the text that somebody `saw` are `now`, counted from 0. `None` if any of them
/// has changed.
pub fn follow_lines(saw: &str, lines: Range<usize>, now: &str) -> Option<Range<usize>> {
    let saw = Vec::from_iter(saw.lines());
    let now = Vec::from_iter(now.lines());
    let runs = similar::capture_diff_slices(Algorithm::Patience, &saw, &now);
    let moved_to = runs.into_iter().find_map(|run| match run {
        DiffOp::Equal { old_index, new_index, len }
            if old_index <= lines.start && !lines.is_empty() && lines.end <= old_index + len =>
        {
            Some(new_index + lines.start - old_index)
        }
        _ => None,
    })?;
    Some(moved_to..moved_to + lines.len())
}

/// `None` unless the fence's `info` is a suggestion's.
fn reach_of(info: &str) -> Option<Reach> {
    static INFO: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\Asuggestion(?::(?:-([0-9]+))?(?:\+([0-9]+))?)?\z").unwrap());
    let found = INFO.captures(info)?;
    let count = |at| found.get(at).map_or(0, |it| it.as_str().parse().unwrap_or(MAX_REACH));
    Some(Reach { above: count(1).min(MAX_REACH), below: count(2).min(MAX_REACH) })
}

impl Placed {
    /// Two people who suggest the very same thing do not disagree.
    pub fn clashes_with(&self, other: &Placed) -> bool {
        self != other && self.lines.start < other.lines.end && other.lines.start < self.lines.end
    }
}

/// `file` with suggestions that do not clash. Its line ends and byte order mark stay.
pub fn apply_suggestions(file: &str, mut placed: Vec<&Placed>) -> String {
    placed.sort_by_key(|it| it.lines.start);
    placed.dedup();
    let content = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
    let old: Vec<&str> = content.split_inclusive('\n').collect();
    let mut new = String::new();
    let mut done = 0;
    for Placed { lines, text } in placed {
        new += &old[done..lines.start].concat();
        let nearest_ended = old.iter().take(lines.start + 1).rfind(|line| line.ends_with('\n'));
        let end = if nearest_ended.is_some_and(|it| it.ends_with("\r\n")) { "\r\n" } else { "\n" };
        new += &text.join(end);
        if !text.is_empty() && old.get(lines.end - 1).is_none_or(|it| it.ends_with('\n')) {
            new += end;
        }
        done = lines.end.min(old.len());
    }
    new += &old[done..].concat();
    file[..file.len() - content.len()].to_owned() + new.trim_start_matches(BYTE_ORDER_MARK)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn applied(
        comment: &str,
        saw: &str,
        lines: RangeInclusive<usize>,
        now: &str,
    ) -> Option<String> {
        let placed = Suggestion::within(comment)?.place(saw, &lines, now)?;
        Some(apply_suggestions(now, vec![&placed]))
    }

    #[test]
    fn a_block_replaces_its_whole_range_however_it_is_fenced() {
        let file = "a\nb\nc\n";
        for (comment, expected) in [
            ("```suggestion\nx\n```", "x\nc\n"),
            ("No:\r\n```\r\nold\r\n```\r\n\r\n```suggestion\r\n```", "c\n"),
            ("```suggestion\n\n```", "\nc\n"),
            ("````suggestion\n```sh\n\tls\n```\n````", "```sh\n\tls\n```\nc\n"),
            ("- Try:\n  ~~~suggestion\n   x\n  ~~~", " x\nc\n"),
            ("<details>\n<summary>s</summary>\n\n```suggestion\nx\n```\n\n</details>", "x\nc\n"),
        ] {
            assert_eq!(applied(comment, file, 1..=2, file).unwrap(), expected, "{comment:?}");
        }
    }

    #[test]
    fn gitlabs_block_reaches_above_and_below_its_line_as_far_as_the_file_does() {
        let file = "a\nb\nc\nd\n";
        for (reach, expected) in [
            ("-0+0", Some("a\nx\nc\nd\n")),
            ("-1+1", Some("x\nd\n")),
            ("-1", Some("x\nc\nd\n")),
            ("+1", Some("a\nx\nd\n")),
            ("-7+99999999999999999999999", Some("x\n")),
            ("+1-1", None),
        ] {
            let comment = format!("```suggestion:{reach}\nx\n```");
            assert_eq!(applied(&comment, file, 2..=2, file).as_deref(), expected, "{reach}");
        }
        assert_eq!(applied("```suggestion:-0+1\nx\n```", file, 2..=2, "a\nb\nC\nd\n"), None);
    }

    #[test]
    fn a_quoted_hidden_or_doubled_block_is_not_for_a_program() {
        let block = "```suggestion\nx\n```";
        for comment in [
            format!("> {}\n\nNo.", block.replace('\n', "\n> ")),
            format!("<!--\n\n{block}\n\n-->"),
            format!("{block}\nor\n{block}"),
            format!("`````\n{block}\n`````"),
        ] {
            assert_eq!(Suggestion::within(&comment), None, "{comment:?}");
        }
    }

    #[test]
    fn the_file_keeps_its_form() {
        let comment = "```suggestion\nx\ny\n```";
        let file = "\u{feff}a\r\nb";
        assert_eq!(applied(comment, file, 1..=1, file).unwrap(), "\u{feff}x\r\ny\r\nb");
        assert_eq!(applied(comment, file, 2..=2, file).unwrap(), "\u{feff}a\r\nx\r\ny");
    }

    #[test]
    fn lines_that_changed_or_never_were_are_not_replaced() {
        let comment = "```suggestion\nx\n```";
        let saw = "a\nb\nc\n";
        assert_eq!(applied(comment, saw, 2..=3, "a\nB\nc\n"), None);
        assert_eq!(applied(comment, saw, 2..=3, "a\nb\nnew\nc\n"), None);
        assert_eq!(applied(comment, saw, 3..=4, saw), None);
        assert_eq!(applied(comment, saw, 0..=1, saw), None);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn moved_lines_are_followed_and_no_other_line_changes(
            (start, length) in (0..6usize, 1..4usize),
            above in "(new\n){0,3}",
            wanted in "([a-z `\t]{0,6}\n){0,3}",
            end in "\n|\r\n",
        ) {
            let lines: Vec<String> = (0..9).map(|at| format!("line {at}\n")).collect();
            let comment = format!("Why.\n\n~~~~suggestion\n{wanted}~~~~").replace('\n', "\r\n");
            let saw = lines.concat();
            let now = (above.clone() + &saw).replace('\n', &end);
            let expected = [above, lines[..start].concat(), wanted, lines[start + length..].concat()];
            prop_assert_eq!(
                applied(&comment, &saw, start + 1..=start + length, &now),
                Some(expected.concat().replace('\n', &end))
            );
        }
    }
}
