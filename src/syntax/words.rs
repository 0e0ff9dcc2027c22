//! The words inside identifiers, in any language.

/// The words of a text: `parseHTTPDate_v2` gives `parse`, `HTTP`, `Date`, `v` and `2`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let mut letters = rest.char_indices().peekable();
        let mut last = letters.next()?.1;
        let mut end = rest.len();
        while let Some((at, letter)) = letters.next() {
            let lower_follows = letters.peek().is_some_and(|(_, next)| next.is_lowercase());
            if !letter.is_alphanumeric()
                || letter.is_numeric() != last.is_numeric()
                || letter.is_uppercase() && (!last.is_uppercase() || lower_follows)
            {
                end = at;
                break;
            }
            last = letter;
        }
        let word;
        (word, rest) = rest.split_at(end);
        Some(word)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_naming_style_gives_the_same_words() {
        for name in ["parse_http_date", "parseHTTPDate", "PARSE-HTTP-DATE", "(ParseHttp.date)"] {
            assert_eq!(Vec::from_iter(words(name)).join(" ").to_lowercase(), "parse http date");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_letter_is_lost(text in ".{0,60}") {
            let letters = String::from_iter(text.chars().filter(|c| c.is_alphanumeric()));
            prop_assert_eq!(String::from_iter(words(&text)), letters);
        }
    }
}
