//! What an issue's Markdown points to: pictures, and other issues. Code and HTML comments point to
//! nothing.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use super::Reference;
use crate::review::visible;

/// A picture in a text.
#[derive(Debug, PartialEq, Eq)]
pub struct Shown {
    /// The markup that shows it.
    pub range: Range<usize>,
    /// Its address, as it is written.
    pub source: String,
}

/// The Markdown images and `<img>` tags, in order.
pub fn pictures(markdown: &str) -> Vec<Shown> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)<!--.*?(?:-->|\z)|<[A-Za-z](?:"[^"]*"|'[^']*'|[^>])*>"#).unwrap()
    });
    let mut found: Vec<Shown> = Vec::new();
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        // An image's description may hold another image, which nobody sees.
        if found.last().is_some_and(|last| range.start < last.range.end) {
            continue;
        }
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => {
                found.push(Shown { range, source: dest_url.into_string() })
            }
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                for tag in TAG.find_iter(&markdown[range.clone()]) {
                    let range = range.start + tag.start()..range.start + tag.end();
                    found.extend(source_of(tag.as_str()).map(|source| Shown { range, source }));
                }
            }
            _ => {}
        }
    }
    found
}

/// The `src` of `tag`, if it is an `<img>`.
fn source_of(tag: &str) -> Option<String> {
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([^\s=/]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)"#).unwrap());
    let (name, attributes) = tag.split_once(char::is_whitespace)?;
    let mut attributes = ATTRIBUTE.captures_iter(attributes).map(|found| found.extract().1);
    let [_, source] = attributes.find(|[key, _]| key.eq_ignore_ascii_case("src"))?;
    let source = source.trim_matches(['"', '\'']).trim().replace("&amp;", "&");
    name.eq_ignore_ascii_case("<img").then_some(source)
}

/// The issues that are named as `#12`, as `owner/name#12` or by their address, in order.
pub fn issues(markdown: &str) -> Vec<Reference> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let address = r"https?://[^\s<>()\[\]]+";
        let short =
            r"(?:^|[^A-Za-z0-9_&/#])((?:[A-Za-z0-9_.-]+(?:/[A-Za-z0-9_.-]+)+)?#[1-9][0-9]*)";
        Regex::new(&format!(r"({address})|{short}(?-u:\b)")).unwrap()
    });
    let text = visible(markdown);
    let mut prose = String::new();
    // The words of a link name nothing: where it leads does.
    let mut skipped_until = 0;
    for (event, range) in Parser::new(&text).into_offset_iter() {
        match event {
            _ if range.start < skipped_until => {}
            Event::Start(Tag::CodeBlock(_)) => skipped_until = range.end,
            Event::Start(Tag::Link { dest_url, .. }) => {
                skipped_until = range.end;
                prose += &format!(" {} ", if dest_url.starts_with('#') { "" } else { &dest_url });
            }
            Event::Text(words) => prose += &words,
            _ => prose.push(' '),
        }
    }
    let names = NAME.captures_iter(&prose).filter_map(|found| found.get(1).or(found.get(2)));
    let names = names.map(|name| name.as_str().trim_end_matches(['.', ',', ';', ':', '!', '?']));
    let references = names.filter_map(|name| Reference::parse(name).ok());
    // GitHub refuses a larger number as a fault of the request.
    let is_issue =
        |it: &Reference| matches!(it, Reference::Issue { number, .. } if *number < 1 << 31);
    references.filter(is_issue).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_picture_counts_only_where_a_reader_sees_it() {
        let text = "![a ![b](no)](1) `![c](no)` <IMG alt='src=no' data-src=no SRC=2>\r\n\r\n\
            <p><!-- <img src=no> --><a title='<img src=no>'><img\r\n src=\"3?a&amp;b\" /></a></p>\r\n\r\n\
            [![d][e]](no)\n\n    ![f](no)\n\n<!--\n\n![g](no)\n\n-->\n\n[e]: 4";
        let sources = Vec::from_iter(pictures(text).into_iter().map(|it| it.source));
        assert_eq!(sources, ["1", "2", "3?a&b", "4"]);
    }

    #[test]
    fn an_issue_counts_only_where_a_forge_would_link_it() {
        let text = "#1, (#2) **#3**. 见#4。 a/b#5 https://h.test/a/b/issues/6. \
            [#90](https://h.test/a/b/-/issues/7#note_1)\n\n\
            `#91` <!-- #92 --> a#93 #94a #095 https://h.test/a#96 [x](#97) #99999999999\n\n```\n#98\n```";
        let names = Vec::from_iter(issues(text).iter().map(|it| it.name(None))).join(", ");
        assert_eq!(
            names,
            "issue 1, issue 2, issue 3, issue 4, a/b issue 5, a/b issue 6, a/b issue 7"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn pictures_never_overlap(text in r"(!\[|\]\(u\)|<img src=u>|<p>|\n|\n\n|> |é|`){0,12}") {
            let found = pictures(&text);
            prop_assert!(found.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start));
            prop_assert!(found.iter().all(|it| text[it.range.clone()].starts_with(['!', '<'])));
        }
    }
}
