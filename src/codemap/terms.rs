//! A file, reduced to how often it has each term.

use std::collections::HashMap;

use camino::Utf8Path;

use crate::support::text;
use crate::syntax::{Role, SourceFile, identifiers, words};

/// Longer identifiers are digests or encoded data.
const MAX_IDENTIFIER: usize = 60;
const MAX_TERMS: usize = 20_000;
/// Longer lines, on average, are minified code or data.
const MAX_MEAN_LINE: usize = 300;

/// A hash. A collision costs a little precision, and saves storing any of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

#[derive(Clone, Copy)]
pub enum Place {
    Anywhere,
    /// In the name of a definition.
    Defined,
}

/// A term in big-endian order, so that records sort by it, and then its count.
pub type Record = [u8; 5];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Terms {
    pub bytes: u32,
    pub words: u32,
    pub records: Vec<Record>,
}

impl Term {
    /// The same for `retry`, `Retries` and `retried`.
    pub fn word(word: &str) -> Term {
        let letters = word.bytes().take(stem_length(word));
        Term(1).with(letters.map(|letter| letter.to_ascii_lowercase()))
    }

    /// An identifier, exactly as it is spelled.
    pub fn name(name: &str) -> Term {
        Term(2).with(name.bytes())
    }

    /// Two words in a row.
    pub fn then(self, next: Term) -> Term {
        self.with(next.0.to_be_bytes())
    }

    fn at(self, place: Place) -> Term {
        match place {
            Place::Anywhere => self,
            Place::Defined => self.with([0xff]),
        }
    }

    /// FNV-1a, which unlike the standard library's hash is the same in every build.
    fn with(self, bytes: impl IntoIterator<Item = u8>) -> Term {
        let mix = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        Term(bytes.into_iter().fold(self.0.rotate_left(7) ^ 0x811c_9dc5, mix))
    }
}

/// The length of an English word without its endings.
fn stem_length(word: &str) -> usize {
    let mut stem = word.as_bytes();
    let groups: [&[&str]; 3] = [
        &["s"],
        &["ation", "ator", "ating", "ated", "ate", "ing", "ion", "ed", "er"],
        &["ie", "e", "y", "i"],
    ];
    for endings in groups {
        let kept = endings.iter().find_map(|ending| {
            let (rest, end) = stem.split_at_checked(stem.len().checked_sub(ending.len())?)?;
            (rest.len() >= 3 && end.eq_ignore_ascii_case(ending.as_bytes())).then_some(rest)
        });
        stem = kept.unwrap_or(stem);
    }
    // `class` and `classes`, `skip` and `skipped`.
    while let [.., _, _, last_but_one, last] = stem
        && last.eq_ignore_ascii_case(last_but_one)
    {
        stem = &stem[..stem.len() - 1];
    }
    stem.len()
}

/// Scripts without spaces between words are read two letters at a time.
pub fn searchable_words(text: &str) -> impl Iterator<Item = &str> {
    let is_unspaced =
        |letter: char| matches!(letter, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}');
    let words = words(text).filter(|word| word.len() > 1 && !word.starts_with(char::is_numeric));
    words.flat_map(move |word| {
        let is_run = !word.is_ascii() && word.contains(is_unspaced);
        let starts = word.char_indices().take(if is_run { usize::MAX } else { 1 });
        starts.filter_map(move |(start, _)| {
            let Some((at, second)) = word[start..].char_indices().nth(1).filter(|_| is_run) else {
                return (!is_run).then_some(word);
            };
            Some(&word[start..start + at + second.len_utf8()])
        })
    })
}

impl Terms {
    /// A file that nobody edits by hand has no terms.
    pub fn of_file(path: &Utf8Path, bytes: &[u8]) -> Terms {
        let text = text::decode(bytes);
        let head = &text[..text.floor_char_boundary(500)];
        let is_data =
            text.contains('\0') || text.len() > MAX_MEAN_LINE * (text.lines().count() + 9);
        let is_generated = head.contains("DO NOT EDIT") || head.contains("@generated");
        let mut counter = Counter::default();
        if !is_data && !is_generated {
            counter.add(&text, Place::Anywhere);
            let source = SourceFile::parse(path, bytes);
            let definitions = source.iter().flat_map(|source| source.definitions(path));
            for definition in definitions.filter(|it| it.role != Role::Link) {
                counter.add(&definition.name, Place::Defined);
            }
        }
        counter.finish(bytes.len())
    }

    pub fn of_text(text: &str) -> Terms {
        let mut counter = Counter::default();
        counter.add(text, Place::Anywhere);
        counter.finish(text.len())
    }

    pub fn count(&self, term: Term, place: Place) -> u8 {
        let key = term.at(place).0;
        let found = self
            .records
            .binary_search_by_key(&key, |[a, b, c, d, _]| u32::from_be_bytes([*a, *b, *c, *d]));
        found.map_or(0, |index| self.records[index][4])
    }

    pub fn has(&self, term: Term) -> bool {
        self.count(term, Place::Anywhere) > 0
    }
}

#[derive(Default)]
struct Counter {
    counts: HashMap<Term, u8>,
    words: u32,
}

impl Counter {
    fn add(&mut self, text: &str, place: Place) {
        for line in text.lines() {
            let mut previous: Option<Term> = None;
            for name in identifiers(line).filter(|it| it.len() <= MAX_IDENTIFIER || !it.is_ascii())
            {
                self.count(Term::name(name).at(place));
                for word in searchable_words(name).map(Term::word) {
                    self.words += 1;
                    self.count(word.at(place));
                    if let Some(previous) = previous.replace(word) {
                        self.count(previous.then(word).at(place));
                    }
                }
            }
        }
    }

    fn count(&mut self, term: Term) {
        let is_full = self.counts.len() >= MAX_TERMS;
        match self.counts.get_mut(&term) {
            Some(count) => *count = count.saturating_add(1),
            None if is_full => {}
            None => drop(self.counts.insert(term, 1)),
        }
    }

    fn finish(self, bytes: usize) -> Terms {
        let record = |(Term(key), count): (Term, u8)| {
            let [a, b, c, d] = key.to_be_bytes();
            [a, b, c, d, count]
        };
        let mut records = Vec::from_iter(self.counts.into_iter().map(record));
        records.sort_unstable();
        Terms { bytes: bytes as u32, words: self.words, records }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn forms_of_a_word_are_one_term() {
        let families = [
            "retry Retries retried retrying",
            "parse parser PARSING parsed",
            "skip skipped",
            "class classes",
            "validate validation validators",
        ];
        let terms = families.map(|family| Vec::from_iter(family.split(' ').map(Term::word)));
        for (family, terms) in families.iter().zip(&terms) {
            assert!(terms.iter().all(|term| *term == terms[0]), "{family}");
        }
        assert_ne!(terms[0][0], terms[1][0]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_text_has_each_of_its_words(text in "(.{0,8}[ \n]|支付重试){0,8}") {
            let terms = Terms::of_text(&text);
            prop_assert!(searchable_words(&text).all(|word| terms.has(Term::word(word))));
        }
    }
}
