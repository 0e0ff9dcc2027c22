//! The HTML that forges allow in Markdown. Dropping its tags would hide that an image is there,
//! and make 103 of `10<sup>3</sup>`.

use std::sync::LazyLock;

use anyhow::Result;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use crate::intake::document::html_markdown;

/// `markdown`, with the tags that carry meaning written as text.
pub fn as_text(markdown: &str) -> Result<String> {
    static TELLING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)<(?:table|img|video|sup|sub|del|s|strike|ol)\b").unwrap()
    });
    let mut text = String::new();
    let mut done = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        let source = &markdown[range.clone()];
        let replacement = match event {
            Event::Start(Tag::HtmlBlock) if TELLING.is_match(source) => {
                html_markdown(source)? + "\n"
            }
            Event::InlineHtml(_) => inline(source).to_owned(),
            _ => continue,
        };
        text += &markdown[done..range.start];
        text += &replacement;
        done = range.end;
    }
    Ok(text + &markdown[done..])
}

fn inline(tag: &str) -> &str {
    let name = tag[1..].split(|c: char| c.is_whitespace() || c == '>').next().unwrap_or_default();
    match name.trim_end_matches('/').to_lowercase().as_str() {
        "img" => "[an image] ",
        "br" => " ",
        "sup" => "^(",
        "sub" => "_(",
        "/sup" | "/sub" => ")",
        "del" | "/del" | "s" | "/s" | "strike" | "/strike" => "~~",
        _ => tag,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn tags_within_a_line_keep_their_meaning_and_code_is_left_alone() {
        let text = super::as_text("10<sup>3</sup> <del>a</del> <IMG src=u>`<sup>`").unwrap();
        assert_eq!(text, "10^(3) ~~a~~ [an image] `<sup>`");
    }
}
