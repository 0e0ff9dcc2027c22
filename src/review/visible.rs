//! People's text as a browser shows it, so that an agent reads nothing that a person could not see.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, LinkType, Parser, Tag};
use regex::{Captures, Regex};

/// Drops HTML comments and attributes, images' alternative text, link titles, unused link
/// definitions and invisible characters. Code is left as it is.
pub fn visible(markdown: &str) -> String {
    replace_hidden(markdown, |_| "").trim().to_owned()
}

/// As [`visible`], but what HTML or an indentation sets apart from the writer's words stays so.
pub(super) fn visible_with_code(markdown: &str) -> String {
    replace_hidden(markdown, |tag| {
        let mut name = tag.trim_start_matches(['<', '/']).split(|c: char| !c.is_alphanumeric());
        match name.next().unwrap_or_default().to_lowercase().as_str() {
            "pre" | "blockquote" => "\n~~~\n",
            "code" | "tt" | "kbd" | "samp" => "`",
            "del" | "s" | "strike" => "~~",
            _ => "",
        }
    })
}

/// `for_tag` gives what takes the place of each HTML tag or comment.
fn replace_hidden(markdown: &str, for_tag: fn(&str) -> &'static str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)<!--.*?(?:-->|\z)|<[/!?A-Za-z](?:"[^"]*"|'[^']*'|[^>])*(?:>|\z)"#)
            .unwrap()
    });
    let mut text = markdown.replace("\r\n", "\n");
    text.retain(|c| !is_invisible(c));

    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    // Link definitions give no event, so they lie in the gaps between events.
    let mut covered = 0;
    let mut blank_up_to = |next: Range<usize>, edits: &mut Vec<_>| {
        let gap = text.get(covered..next.start).unwrap_or_default();
        if gap.contains("]:") {
            edits.push((covered..next.start, if covered == 0 { "" } else { "\n\n" }.to_owned()));
        }
        covered = covered.max(next.end);
    };
    for (event, range) in Parser::new(&text).into_offset_iter() {
        let source = &text[range.clone()];
        if !matches!(
            event,
            Event::End(_) | Event::Start(Tag::BlockQuote(_) | Tag::List(_) | Tag::Item)
        ) {
            blank_up_to(range.clone(), &mut edits);
        }
        match event {
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                let shown = TAG.replace_all(source, |tag: &Captures| for_tag(&tag[0]));
                edits.push((range, shown.into_owned()))
            }
            Event::Start(Tag::Image { .. }) => edits.push((range, "[an image]".into())),
            Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url, title, .. })
                if !title.is_empty() =>
            {
                let label_end = range.start + source.find("](").unwrap_or(0);
                edits.push((label_end..range.end, format!("]({dest_url})")))
            }
            _ => {}
        }
    }

    blank_up_to(text.len()..text.len(), &mut edits);

    edits.sort_by_key(|(range, _)| range.start);
    let mut shown = String::new();
    let mut done = 0;
    for (range, replacement) in edits {
        if range.start >= done {
            shown += &text[done..range.start];
            shown += &replacement;
        }
        done = done.max(range.end);
    }
    shown + &text[done..]
}

fn is_invisible(c: char) -> bool {
    let is_format = matches!(c,
        '\u{ad}' | '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
        | '\u{e0000}'..='\u{e0fff}');
    is_format || (c.is_control() && !matches!(c, '\n' | '\t'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn code_keeps_what_looks_like_html() {
        let text = "Use `<!-- x -->` and\n```\nVec<T> ![a](b)\n```";
        assert_eq!(visible(text), text);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn hidden_words_go_and_shown_words_stay(parts in prop::collection::vec(prop::sample::select(vec![
            "<!-- HIDDEN\n\nHIDDEN -->", "a <!-- HIDDEN --> b", "![HIDDEN](u)", "[r]: u 'HIDDEN'",
            "![HIDDEN][r]\n\n[r]: u", "[a](u \"HIDDEN\")", "<p title='> HIDDEN'>a</p>", "> [q]: u (HIDDEN)", "shown",
        ]), 0..6)) {
            let text = parts.join("\r\n\r\n");
            let seen = visible(&text);
            prop_assert!(!seen.contains("HIDDEN"), "{}", seen);
            prop_assert_eq!(seen.matches("shown").count(), text.matches("shown").count());
        }
    }
}
