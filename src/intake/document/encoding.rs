//! Bytes to text, in the encoding that the file names. A guess is never made in silence.

use std::sync::LazyLock;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;

/// How far into a page its charset is looked for. Mail programs put it after long style sheets.
const MAX_HEAD_BYTES: usize = 64 << 10;

pub struct Decoded {
    /// With LF line ends.
    pub text: String,
    /// Why some characters may be wrong.
    pub warning: Option<String>,
}

/// For any text but HTML.
pub fn decode(bytes: &[u8]) -> Decoded {
    decode_as(bytes, in_xml_declaration(bytes))
}

pub fn decode_html(bytes: &[u8]) -> Decoded {
    decode_as(bytes, in_meta_element(bytes).or_else(|| in_xml_declaration(bytes)))
}

fn decode_as(bytes: &[u8], declared: Option<&'static Encoding>) -> Decoded {
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    let expected = marked.or(declared).unwrap_or(UTF_8);
    let (mut text, _, has_errors) = expected.decode(bytes);
    let name = expected.name();
    let looks_like_utf8 = !bytes.is_ascii() && str::from_utf8(bytes).is_ok();

    let warning = if has_errors && marked.is_some() {
        Some(format!("parts of it are not valid {name}, and read as \u{fffd}"))
    } else if has_errors {
        let guess = guess(bytes);
        text = guess.decode(bytes).0;
        let cause = match declared {
            Some(_) => format!("it declares the encoding {name} and is not written in it"),
            None => "it is not UTF-8 and declares no known encoding".to_owned(),
        };
        Some(format!("{cause}, so {} is a guess, and some characters may be wrong", guess.name()))
    } else if expected != UTF_8 && looks_like_utf8 {
        Some(format!(
            "it was read in the encoding that it declares, {name}, but looks like UTF-8, so some \
             characters may be wrong"
        ))
    } else {
        None
    };
    Decoded { text: text.replace("\r\n", "\n").replace('\r', "\n"), warning }
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow)
}

fn in_xml_declaration(bytes: &[u8]) -> Option<&'static Encoding> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)\A\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)"#).unwrap()
    });
    named(&DECLARATION.captures(bytes)?[1])
}

/// `<meta charset>` or `<meta http-equiv content>`, outside comments.
fn in_meta_element(bytes: &[u8]) -> Option<&'static Encoding> {
    static META: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?is-u)<!--.*?-->|<meta\s[^>]*?charset\s*=\s*["']?\s*([\w.:-]+)"#).unwrap()
    });
    let head = &bytes[..bytes.len().min(MAX_HEAD_BYTES)];
    META.captures_iter(head).find_map(|found| named(found.get(1)?.as_bytes()))
}

/// A declaration that could be read as ASCII is not in UTF-16, whatever it says.
fn named(label: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label).map(Encoding::output_encoding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declared_encoding_is_believed() {
        // Without the declaration, a guess would take this byte for the currency sign.
        for declaration in [
            "<meta charset=ISO-8859-15>",
            "<!-- <meta charset=koi8-r> --><META CHARSET = 'iso-8859-15'/>",
            "<meta content=\"text/html; charset=iso-8859-15\" http-equiv=Content-Type>",
            "<?xml version='1.0' encoding='ISO-8859-15'?>",
        ] {
            let decoded = decode_html(&[declaration.as_bytes(), b"5 \xa4"].concat());
            assert!(decoded.text.ends_with("5 €") && decoded.warning.is_none(), "{declaration}");
        }
    }

    #[test]
    fn a_byte_order_mark_overrules_a_declaration() {
        let decoded = decode_html("\u{feff}<meta charset=windows-1252>é".as_bytes());
        assert!(decoded.text.ends_with(">é") && decoded.warning.is_none());
    }

    #[test]
    fn whatever_is_not_certain_is_said() {
        let cases: [(&[u8], &str); 5] = [
            (b"caf\xe9 au lait", "declares no known encoding"),
            (b"<meta charset=nonsense>caf\xe9", "declares no known encoding"),
            (b"<meta charset=utf-8>caf\xe9", "is not written in it"),
            (b"<meta charset=latin1>caf\xc3\xa9", "looks like UTF-8"),
            (b"\xef\xbb\xbfcaf\xe9", "not valid UTF-8"),
        ];
        for (bytes, words) in cases {
            assert!(decode_html(bytes).warning.unwrap().contains(words), "{words}");
        }
    }
}
