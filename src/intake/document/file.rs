//! Tells what a file is by its content, and gets its text out.

use std::borrow::Cow;

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use camino::Utf8Path;

use super::converter::{self, Kind, html_markdown};
use super::encoding;
use super::image::image_endings;
use super::markup::first_heading;
use super::rendition::Rendition;
use crate::intake::limits::MAX_FILE_BYTES;
use crate::support::error;

/// A file that an agent can read, with its text.
pub struct Document {
    pub name: String,
    pub content: Vec<u8>,
    pub format: Format,
    /// What a reader sees. An image has none.
    pub text: Option<String>,
    /// The first heading of the first level.
    pub heading: Option<String>,
    /// Why `text` may not be what the author wrote.
    pub warning: Option<String>,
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

impl Document {
    /// `None` if it is of no kind that an agent can read.
    pub fn read(name: &str, content: Vec<u8>) -> Result<Option<Document>> {
        if image_endings(&content).is_some() {
            return Ok(Document::of_image(name, content));
        }
        let mut warning = None;
        let format = format_of(name, &content);
        let rendition = match format {
            Format::Pdf => converter::render(Kind::Pdf, name, &content)?,
            Format::Docx => converter::render(Kind::Docx, name, &content)?,
            _ => {
                let is_html = format == Format::Html;
                let decoded = if is_html {
                    encoding::decode_html(&content)
                } else {
                    encoding::decode(&content)
                };
                if decoded.text.contains('\0') {
                    return Ok(None);
                }
                warning = decoded.warning;
                let text = if is_html { html_markdown(&decoded.text)? } else { decoded.text };
                Some(Rendition::of_text(text))
            }
        };
        let Some(rendition) = rendition else { return Ok(None) };
        let text = rendition.text.trim_end().to_owned();
        if text.len() >= MAX_FILE_BYTES {
            return Err(error::too_large("its text", MAX_FILE_BYTES));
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
            warning,
            pictures,
            packed: rendition.packed,
        }))
    }

    /// `None` if it is no image that an agent can read.
    pub fn of_image(name: &str, content: Vec<u8>) -> Option<Document> {
        let endings = image_endings(&content)?;
        // Agents know an image by its name.
        let is_named = endings.contains(&ending(name).as_str());
        Some(Document {
            name: if is_named { name.to_owned() } else { format!("{name}.{}", endings[0]) },
            content,
            format: Format::Image,
            text: None,
            heading: None,
            warning: None,
            pictures: Vec::new(),
            packed: String::new(),
        })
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

/// The format of a file that is no image.
fn format_of(name: &str, content: &[u8]) -> Format {
    if content.trim_ascii_start().starts_with(b"%PDF-") {
        return Format::Pdf;
    }
    if content.starts_with(b"PK\x03\x04") {
        return Format::Docx;
    }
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
