//! A PDF's text.

use anyhow::Result;
use pdf_extract::{Document, MediaBox, Object, OutputDev, OutputError, PlainTextOutput, Transform};

use super::markup::{subscript, superscript};

/// A font has no more glyphs than this.
const MAX_GLYPHS: i64 = 1 << 16;
const LIGATURES: [(char, &str); 5] =
    [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl")];

pub fn text(content: &[u8]) -> Result<String> {
    let text = extract(content)?.trim().replace('\0', "");
    Ok(LIGATURES.iter().fold(text, |text, (joined, apart)| text.replace(*joined, apart)))
}

fn extract(content: &[u8]) -> Result<String, OutputError> {
    let mut document = Document::load_mem(content)?;
    if document.is_encrypted() {
        document.decrypt("")?;
    }
    let fonts = document.objects.iter().filter_map(|(id, object)| {
        let widths = object.as_dict().ok()?.get_deref(b"W", &document).ok()?.as_array().ok()?;
        Some((*id, listed_widths(widths)))
    });
    for (font, widths) in fonts.collect::<Vec<_>>() {
        document.get_dictionary_mut(font)?.set("W", widths);
    }
    let mut text = String::new();
    let mut output = Output { plain: PlainTextOutput::new(&mut text), line: None };
    pdf_extract::output_doc(&document, &mut output)?;
    Ok(text)
}

/// The library's plain text, in which raised and lowered digits stay so. A PDF only draws them
/// smaller and off the line, and 10³ must not read as 103.
struct Output<'a> {
    plain: PlainTextOutput<&'a mut String>,
    /// The last glyph that was on the line.
    line: Option<Glyph>,
}

#[derive(Clone, Copy)]
struct Glyph {
    /// Where it ends.
    right: f64,
    baseline: f64,
    size: f64,
}

impl OutputDev for Output<'_> {
    fn output_character(
        &mut self,
        position: &Transform,
        width: f64,
        spacing: f64,
        font_size: f64,
        character: &str,
    ) -> Result<(), OutputError> {
        let size = font_size * position.m22.abs();
        let glyph = Glyph { right: position.m31 + width * size, baseline: position.m32, size };
        let beside = self.line.filter(|line| {
            size < 0.85 * line.size && (position.m31 - line.right).abs() < 0.3 * line.size
        });
        let rise = beside.map_or(0.0, |line| (glyph.baseline - line.baseline) / line.size);
        let is_shifted = (0.05..0.7).contains(&rise.abs());
        self.line = match beside {
            Some(line) if is_shifted => Some(Glyph { right: glyph.right, ..line }),
            _ => Some(glyph),
        };
        let is_numeral = character.chars().all(|c| c.is_ascii_digit() || "+-−".contains(c));
        let character = match character {
            _ if !is_shifted || !is_numeral => character.to_owned(),
            _ if rise > 0.0 => superscript(character),
            _ => subscript(character),
        };
        self.plain.output_character(position, width, spacing, font_size, &character)
    }

    fn begin_page(
        &mut self,
        number: u32,
        media_box: &MediaBox,
        art_box: Option<(f64, f64, f64, f64)>,
    ) -> Result<(), OutputError> {
        self.plain.begin_page(number, media_box, art_box)
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        self.plain.end_page()
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        self.plain.begin_word()
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        self.plain.end_word()
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        self.plain.end_line()
    }
}

/// Rewrites each `first last width` as `first [width width ...]`. Google Docs and Chrome write the
/// first form, which the library misreads, so that it puts spaces inside words and tokens.
fn listed_widths(mut widths: &[Object]) -> Vec<Object> {
    let mut listed = Vec::new();
    let mut remaining = MAX_GLYPHS;
    loop {
        let (first, list, rest) = match widths {
            [first @ Object::Integer(from), Object::Integer(to), width, rest @ ..] => {
                let count = (to - from + 1).clamp(0, remaining);
                remaining -= count;
                (first, vec![width.clone(); count as usize].into(), rest)
            }
            [first, list, rest @ ..] => (first, list.clone(), rest),
            _ => return listed,
        };
        listed.extend([first.clone(), list]);
        widths = rest;
    }
}
