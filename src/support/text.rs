//! Bytes to text, and text cut to size.

use std::borrow::Cow;

/// Decodes UTF-8, or UTF-16 with a byte order mark. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The first line on which `decode` lost characters, or which is UTF-16 without the mark.
pub fn undecodable_line(bytes: &[u8], decoded: &str) -> Option<usize> {
    // In valid UTF-8, a replacement character is the author's own.
    let lost = decoded.find(char::REPLACEMENT_CHARACTER).filter(|_| str::from_utf8(bytes).is_err());
    let offset = decoded.find('\0').or(lost)?;
    Some(decoded[..offset].matches('\n').count() + 1)
}

/// The start of `text`, at most `limit` bytes of it.
pub fn head(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let end = text.floor_char_boundary(limit);
    format!("{}\n[{} more bytes left out]", &text[..end], text.len() - end).into()
}

/// The end of `text`, where tools put their verdict, at most `limit` bytes of it.
pub fn tail(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let start = text.ceil_char_boundary(text.len() - limit);
    format!("[{start} earlier bytes left out]\n{}", &text[start..]).into()
}

/// `word` quoted for a POSIX shell, whatever it holds.
pub fn shell_quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// `text` on one line, for a title, a list item or a table's cell.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// "1 task", "2 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidate that `wrong` is most likely a misspelling of.
pub fn nearest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    candidates.into_iter().min_by_key(|candidate| strsim::damerau_levenshtein(&wrong, candidate))
}
