//! Tells what a file is by its content, and gets its text out.

mod docx;
pub mod encoding;
mod html;
pub mod limits;
pub mod markup;
mod pdf;
mod table;

use std::borrow::Cow;

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use self::limits::Kind;
use super::{MAX_FILE_BYTES, too_large};

pub struct Document {
    pub name: String,
    pub content: Vec<u8>,
    pub format: Format,
    /// What a reader sees. An image has none.
    pub text: Option<String>,
    /// Its first heading of the first level.
    pub heading: Option<String>,
    /// Why `text` may not be what the author wrote.
    pub doubt: Option<String>,
    pub pictures: Vec<Document>,
    /// Text that is compressed inside the file, whether a reader sees it or not.
    packed: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Markdown,
    Html,
    Docx,
    Pdf,
    Image,
}

/// What a converter makes of a file.
#[derive(Default, Deserialize, Serialize)]
pub struct Rendition {
    text: String,
    /// Set where `text` gives the first heading a number, which is no part of the title.
    heading: Option<String>,
    /// Names, and contents in Base64.
    pictures: Vec<(String, String)>,
    packed: String,
}

impl Rendition {
    fn of_text(text: String) -> Rendition {
        Rendition { text, ..Rendition::default() }
    }
}

impl Document {
    /// `None` if it is of no kind that an agent can read.
    pub fn read(name: &str, content: Vec<u8>) -> Result<Option<Document>> {
        if let Some(endings) = image_endings(&content) {
            return Ok(Some(Document::of_image(name, endings, content)));
        }
        let mut doubt = None;
        let (format, rendition) = if content.trim_ascii_start().starts_with(b"%PDF-") {
            (Format::Pdf, limits::render(Kind::Pdf, name, &content)?)
        } else if content.starts_with(b"PK\x03\x04") {
            (Format::Docx, limits::render(Kind::Docx, name, &content)?)
        } else {
            let format = text_format(name, &content);
            let decoded = match format {
                Format::Html => encoding::decode_html(&content),
                _ => encoding::decode(&content),
            };
            doubt = decoded.doubt;
            match format {
                _ if decoded.text.contains('\0') => return Ok(None),
                Format::Html => (format, Some(Rendition::of_text(html_markdown(&decoded.text)?))),
                _ => (format, Some(Rendition::of_text(decoded.text))),
            }
        };
        let Some(rendition) = rendition else { return Ok(None) };
        let text = rendition.text.trim_end().to_owned();
        if text.len() >= MAX_FILE_BYTES {
            return Err(too_large("its text", MAX_FILE_BYTES));
        }
        let mut pictures = Vec::new();
        for (name, encoded) in rendition.pictures {
            pictures.extend(Document::read(&name, STANDARD.decode(encoded)?)?);
        }
        let heading = rendition.heading.or_else(|| first_heading(&text));
        Ok(Some(Document {
            name: name.to_owned(),
            content,
            format,
            text: Some(text),
            heading: heading.filter(|_| format.is_markdown()),
            doubt,
            pictures,
            packed: rendition.packed,
        }))
    }

    fn of_image(name: &str, endings: &[&str], content: Vec<u8>) -> Document {
        // Agents know an image by its name.
        let is_named = endings.contains(&ending(name).as_str());
        Document {
            name: if is_named { name.to_owned() } else { format!("{name}.{}", endings[0]) },
            content,
            format: Format::Image,
            text: None,
            heading: None,
            doubt: None,
            pictures: Vec::new(),
            packed: String::new(),
        }
    }

    /// All that committing the file would give away.
    pub fn all_text(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let seen = self.text.as_deref().unwrap_or_default();
        let raw = crate::support::text::decode(&self.content);
        [seen.into(), self.packed.as_str().into(), raw, self.name.as_str().into()].into_iter()
    }
}

impl Format {
    /// Whether its text comes out as Markdown.
    pub fn is_markdown(self) -> bool {
        matches!(self, Format::Markdown | Format::Html | Format::Docx)
    }
}

/// HTML as Markdown, without what a browser would not show.
pub fn html_markdown(html: &str) -> Result<String> {
    Ok(limits::render(Kind::Html, "page", html.as_bytes())?.unwrap_or_default().text)
}

pub fn first_heading(markdown: &str) -> Option<String> {
    markdown.lines().find_map(|line| line.strip_prefix("# ")).map(|it| it.trim().to_owned())
}

fn text_format(name: &str, content: &[u8]) -> Format {
    let start = crate::support::text::decode(&content[..content.len().min(1024)]).to_lowercase();
    let start = start.trim_start();
    let start =
        start.strip_prefix("<?xml").and_then(|it| it.split_once("?>")).map_or(start, |it| it.1);
    let is_html = ["<!doctype html", "<html"].iter().any(|it| start.trim_start().starts_with(it));
    match ending(name).as_str() {
        "md" | "markdown" => Format::Markdown,
        "html" | "htm" | "xhtml" => Format::Html,
        _ if is_html => Format::Html,
        _ => Format::Text,
    }
}

fn ending(name: &str) -> String {
    Utf8Path::new(name).extension().unwrap_or_default().to_lowercase()
}

fn image_endings(content: &[u8]) -> Option<&'static [&'static str]> {
    match content {
        [0x89, b'P', b'N', b'G', ..] => Some(&["png"]),
        [0xff, 0xd8, 0xff, ..] => Some(&["jpg", "jpeg"]),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some(&["gif"]),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some(&["webp"]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn any_bytes_give_clean_text_or_a_refusal(
            start in prop::sample::select(vec![&b""[..], b"\xff\xfe", b"<?xml encoding='sjis'?>"]),
            rest in prop::collection::vec(any::<u8>(), 0..40),
        ) {
            if let Ok(Some(document)) = Document::read("a", [start, &rest].concat()) {
                prop_assert!(!document.text.unwrap_or_default().contains(['\r', '\0']));
            }
        }
    }
}
