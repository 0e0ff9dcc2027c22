//! How renditions write what plain Markdown has no form for.

use crate::support::text::one_line;

const MAX_DESCRIPTION_CHARS: usize = 200;

pub fn superscript(text: &str) -> String {
    shifted(text, '^', "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
}

pub fn subscript(text: &str) -> String {
    shifted(text, '_', "₀₁₂₃₄₅₆₇₈₉₊₋₋")
}

/// A number in Unicode's small digits, and anything else in brackets after `mark`.
fn shifted(text: &str, mark: char, small: &str) -> String {
    let core = text.trim();
    let small_form = |c: char| small.chars().nth("0123456789+-−".chars().position(|it| it == c)?);
    let in_small: Option<String> = core.chars().map(small_form).collect();
    let shifted = in_small.unwrap_or_else(|| format!("{mark}({core})"));
    text.replacen(core, &shifted, 1)
}

/// Says that something is there which is not text, as in `[an image: The checkout]`.
pub fn placeholder(what: &str, description: &str) -> String {
    let description = one_line(description).replace('[', "(").replace(']', ")");
    let description: String = description.chars().take(MAX_DESCRIPTION_CHARS).collect();
    if description.is_empty() { format!("[{what}]") } else { format!("[{what}: {description}]") }
}

/// The first heading of the first level.
pub fn first_heading(markdown: &str) -> Option<String> {
    markdown.lines().find_map(|line| line.strip_prefix("# ")).map(|it| it.trim().to_owned())
}

/// How a list's items are counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numerals {
    Decimal,
    LowerLetters,
    UpperLetters,
    LowerRoman,
    UpperRoman,
}

impl Numerals {
    pub fn write(self, number: i64) -> String {
        match self {
            _ if !(1..4000).contains(&number) => number.to_string(),
            Numerals::Decimal => number.to_string(),
            Numerals::LowerLetters => letters(number),
            Numerals::UpperLetters => letters(number).to_uppercase(),
            Numerals::LowerRoman => roman(number),
            Numerals::UpperRoman => roman(number).to_uppercase(),
        }
    }
}

fn letters(number: i64) -> String {
    if number == 0 {
        return String::new();
    }
    let last = char::from(b'a' + ((number - 1) % 26) as u8);
    format!("{}{last}", letters((number - 1) / 26))
}

fn roman(mut number: i64) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let signs = ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"];
    let mut written = String::new();
    for (value, sign) in values.into_iter().zip(signs) {
        written += &sign.repeat((number / value) as usize);
        number %= value;
    }
    written
}
