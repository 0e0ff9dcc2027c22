//! The only text that reaches a forge. Agents write much of it, so it is made inert as a whole.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::{Captures, Regex};

use crate::secret;
use crate::stored::marker::Marker;
use crate::support::text;

/// GitHub refuses more than 65,536 characters.
const MAX_BYTES: usize = 60_000;

/// Markdown that notifies nobody, loads nothing, closes no issue, runs no command and hides nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body(String);

impl Body {
    pub fn new(marker: &Marker, markdown: &str) -> Body {
        Body::within(0, markdown, |safe| format!("{}\n{safe}", marker.line()))
    }

    /// `frame` puts `taken` bytes that are not an agent's around the inert text.
    pub(super) fn within(taken: usize, markdown: &str, frame: impl Fn(&str) -> String) -> Body {
        // A credential that is cut in two is no longer recognised.
        let markdown = secret::redact(markdown, &secret::of_host());
        // Making text inert lengthens it, and cutting it can wake what was in a code span.
        let available = MAX_BYTES - taken;
        let mut limit = available;
        loop {
            let safe = inert(&text::head(markdown.trim(), limit));
            if safe.len() <= available + 100 {
                return Body(frame(&safe));
            }
            limit -= limit / 4;
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the forge, which may have changed the line ends, already shows this.
    pub fn is(&self, posted: &str) -> bool {
        self.0.trim().lines().eq(posted.trim().lines())
    }
}

/// Redacts credentials, and defuses closing keywords, quick actions and the markers that skip CI.
/// Outside code, defuses mentions, images and HTML too.
pub fn inert(markdown: &str) -> String {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        let keyword = r"close[sd]?|fix(?:e[sd])?|resolve[sd]?";
        Regex::new(&format!(r"(?i-u)\b({keyword})(:?\s+)((?:[\w.-]+/[\w.-]+)?#\d|GH-\d|https?://)"))
            .unwrap()
    });
    // GitLab deletes carriage returns, which would join what they had kept apart.
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
    // A commit's message loses its NUL bytes in the same way.
    let markdown = without_ci_skips(&markdown.replace('\0', ""));
    let markdown = secret::redact(&markdown, &secret::of_host());
    // In a commit message, a closing keyword works inside backticks too.
    let mut text = inert_on_gitlab(&CLOSING.replace_all(&markdown, "$1${2}issue $3"));
    // Escaping a tag can turn the lines after it from HTML into Markdown, and so move the code.
    loop {
        let mut escaped = String::new();
        let mut done = 0;
        for code in code_ranges(&text) {
            escaped += &escape(&text[done..code.start]);
            escaped += &text[code.clone()];
            done = code.end;
        }
        escaped += &escape(&text[done..]);
        if escaped == text {
            return text;
        }
        text = escaped;
    }
}

/// As [`inert`], for where no Markdown is rendered.
pub fn plain(text: &str) -> String {
    inert(text).replace("&lt;", "<")
}

/// A title or a subject: what `template` makes of an agent's `summary`. A team's own
/// `fix: PAY-12` stays as it is, and nothing becomes live that the template alone did not make so.
pub fn headline(summary: &str, template: impl Fn(&str) -> String) -> String {
    let summary = plain(&text::one_line(summary));
    let own = template("x");
    if plain(&own) == own {
        return plain(&template(&summary));
    }
    // The summary may not finish a keyword of the template's, nor start one for its ticket.
    let guard = |probe: String| if plain(&probe) == probe { "" } else { "\u{2060}" };
    let start = guard(format!("fix {summary}"));
    let end = guard(format!("{summary} #1"));
    // Nor may the template's brackets make a marker of it.
    let brackets = guard(format!("[{summary}]"));
    template(&format!("{start}{brackets}{summary}{brackets}{end}"))
}

/// Defuses `[skip ci]` and its like, with a word joiner. A forge looks for them anywhere in a
/// commit's message, and a squash makes one of a pull request's title and description.
fn without_ci_skips(text: &str) -> String {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        let service = "ci|actions|azp|azurepipelines|travis|appveyor";
        let bracketed =
            format!(r"\[\s*(?:(?:skip|no)[\s_-]*(?:{service})|(?:{service})[\s_-]*skip)\s*\]");
        Regex::new(&format!(r"(?i){bracketed}|skip-checks\s*:|\*\*\*NO_CI\*\*\*")).unwrap()
    });
    let defuse = |found: &Captures| {
        let (first, rest) = found[0].split_at(found[0].ceil_char_boundary(1));
        format!("{first}\u{2060}{rest}")
    };
    MARKER.replace_all(text, defuse).into_owned()
}

/// In code too: GitLab's versions differ in what they take for code.
fn inert_on_gitlab(text: &str) -> String {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        let keyword = "(?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?";
        let issue = r"[\w./-]*#\d|https?://|\[(?:issue|work_item):|[A-Z][A-Z0-9_]+-\d";
        Regex::new(&format!(r"(?-u)((?i:{keyword}):?) +((?i:issues? +)?(?:{issue}))")).unwrap()
    });
    static QUICK_ACTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^/[\w-]+(?:[^\S\n]|$)").unwrap());
    // Only a plain space may follow a keyword, and nothing at all may precede an action.
    let text = CLOSING.replace_all(text, "$1\u{a0}$2");
    QUICK_ACTION.replace_all(&text, "\u{2060}$0").into_owned()
}

fn escape(prose: &str) -> String {
    static LIVE: LazyLock<Regex> = LazyLock::new(|| {
        let at = r"@|&commat;|&#0*64;|&#x0*40;";
        Regex::new(&format!(r"(?i-u)</?(?:details|summary)>|<|!\[|({at})([a-z0-9_&\\])")).unwrap()
    });
    let defuse = |found: &Captures| match (&found[0], found.get(2)) {
        // A word joiner takes no room, and ends the mention.
        (_, Some(name)) => format!("{}\u{2060}{}", &found[1], name.as_str()),
        ("<", _) => "&lt;".to_owned(),
        ("![", _) => "!&#91;".to_owned(),
        (harmless, _) => harmless.to_owned(),
    };
    LIVE.replace_all(prose, defuse).into_owned()
}

fn code_ranges(markdown: &str) -> Vec<Range<usize>> {
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    events.filter(|(event, _)| is_code(event)).map(|(_, range)| range).collect()
}

/// Makes a link of each code span for which `url_of` has an address.
pub fn with_links(markdown: &str, mut url_of: impl FnMut(&str) -> Option<String>) -> String {
    let mut linked = String::new();
    let mut done = 0;
    let mut link_ends = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { .. }) => link_ends = range.end,
            Event::Code(code) if range.start >= link_ends => {
                let Some(url) = url_of(&code) else { continue };
                linked += &markdown[done..range.start];
                linked += &format!("[{}]({url})", &markdown[range.clone()]);
                done = range.end;
            }
            _ => {}
        }
    }
    linked + &markdown[done..]
}

/// A code block that nothing in `text` can end.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn live_text_is_defused_and_code_is_kept() {
        assert_eq!(
            inert("Fixes #12, @lead ![x](u) <img src=u> `@decorator <T>`"),
            "Fixes\u{a0}issue #12, @\u{2060}lead !&#91;x](u) &lt;img src=u> `@decorator <T>`"
        );
    }

    #[test]
    fn gitlab_finds_no_quick_action_and_no_issue_to_close() {
        let actions = "/merge\r\n/Label ~a\n````\n/close\n````\n\r/approve\n/usr/bin/env a/b";
        let safe = inert(actions);
        assert_eq!(
            Vec::from_iter(safe.lines().filter(|it| it.starts_with('/'))),
            ["/usr/bin/env a/b"]
        );
        assert_eq!(safe.replace('\u{2060}', ""), actions.replace("\r\n", "\n").replace('\r', "\n"));
        assert_eq!(inert(&safe), safe);
        for (keyword, issue) in [
            ("Implements", "#1"),
            ("closing:", "issues #1, #2"),
            ("Fixes", "issue #1"),
            ("Resolving", "group/sub/project#1"),
            ("fix", "project#1"),
            ("Implemented", "https://git.test/a/b/-/issues/1"),
            ("Closes", "PAY-7"),
            ("Closes", "[issue:1]"),
        ] {
            assert_eq!(inert(&format!("{keyword}  {issue}")), format!("{keyword}\u{a0}{issue}"));
        }
        assert_eq!(inert("Implements the spec in !34"), "Implements the spec in !34");
    }

    #[test]
    fn a_teams_keyword_stays_and_an_agent_cannot_borrow_it() {
        assert_eq!(headline("Retry", |it| format!("fix: PAY-1 {it}")), "fix: PAY-1 Retry");
        assert_eq!(
            headline("#7 @all", |it| format!("fix: {it}")),
            "fix:\u{a0}issue #7 @\u{2060}all"
        );
        assert_eq!(
            headline("#7 fixes", |it| format!("fix: {it} #1, closes #2")),
            "fix: \u{2060}#7 fixes\u{2060} #1, closes #2"
        );
    }

    #[test]
    fn no_spelling_turns_off_ci_and_a_reader_sees_the_same_words() {
        for marker in [
            "[skip ci]",
            "[ci skip]",
            "[no ci]",
            "[skip actions]",
            "[actions skip]",
            "[SKIP-CI]",
            "[ci_skip]",
            "skip-checks: true",
            "skip-checks:true",
        ] {
            let text = format!("Tidy `{marker}`\n\n\n{marker}");
            let description = crate::review::description::Frame::of_template("").around(&text);
            for safe in [&plain(&text), &headline(&text, str::to_owned), description.as_str()] {
                assert!(!safe.contains(marker), "{safe}");
                assert_eq!(safe.replace('\u{2060}', "").matches(marker).count(), 2);
            }
            assert_eq!(plain(&plain(&text)), plain(&text));
        }
        assert_eq!(plain("[skip\0 ci]"), "[\u{2060}skip ci]");
        assert_eq!(plain("ignore[no-redef], and skip CI"), "ignore[no-redef], and skip CI");
    }

    #[test]
    fn only_a_teams_template_can_skip_ci() {
        assert_eq!(headline("Retry", |it| format!("{it} [skip ci]")), "Retry [skip ci]");
        for rest in ["", ", closes #1"] {
            assert!(!headline("skip\nci", |it| format!("[{it}]{rest}")).contains("[skip ci]"));
        }
    }

    #[test]
    fn a_long_body_is_cut_and_keeps_its_marker() {
        let marker = Marker::new("status", "");
        let body = Body::new(&marker, &"<é".repeat(100_000));
        assert!(body.as_str().chars().count() < 65_536);
        assert_eq!(Marker::of(body.as_str()), Some(marker));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn nothing_live_is_left(
            text in r"(@lead|!\[a\]\(u\)|<!--|-->|<img>|<div>|```|`|\n|\n\n|    |\||\\|> |- |a){0,16}",
        ) {
            let safe = inert(&text);
            let mut in_code = false;
            for event in Parser::new(&safe) {
                match event {
                    Event::Start(Tag::CodeBlock(_)) => in_code = true,
                    Event::End(pulldown_cmark::TagEnd::CodeBlock) => in_code = false,
                    Event::Text(text) => prop_assert!(in_code || !text.contains("@lead")),
                    Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_) => {
                        prop_assert!(false, "{:?} in {:?}", event, safe)
                    }
                    _ => {}
                }
            }
        }
    }
}
