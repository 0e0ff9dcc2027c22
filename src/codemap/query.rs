//! What to look for, given a requirement.

use std::collections::HashMap;

use super::terms::{Term, searchable_words};
use crate::syntax::{identifiers, words};

const MAX_BYTES: usize = 64 << 10;
/// Time and memory grow with the number of clues.
const MAX_WORDS: usize = 100;
const MAX_OF_OTHER_SHAPES: usize = 40;

const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "been", "but", "by", "can", "could", "do", "does",
    "for", "from", "had", "has", "have", "how", "if", "in", "instead", "into", "is", "it", "its",
    "may", "must", "no", "not", "now", "of", "on", "only", "or", "our", "shall", "should", "so",
    "such", "than", "that", "the", "their", "them", "then", "there", "these", "they", "this", "to",
    "too", "us", "was", "we", "were", "what", "when", "where", "which", "while", "who", "will",
    "with", "would", "you", "your", "also", "add", "added", "adds", "fix", "fixed", "fixes",
    "feat", "make", "use", "using", "want", "need", "http", "https", "www", "com",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Word,
    /// Two words in a row.
    Pair,
    /// An identifier, such as `retry_limit`.
    Name,
}

pub struct Clue {
    pub term: Term,
    pub shape: Shape,
    pub weight: f32,
}

pub struct Query {
    pub clues: Vec<Clue>,
    /// What may be the end of a file's path.
    pub paths: Vec<String>,
}

impl Query {
    pub fn of(requirement: &str) -> Query {
        let text = &requirement[..requirement.floor_char_boundary(MAX_BYTES)];
        let is_stop = |word: &str| STOP_WORDS.iter().any(|it| it.eq_ignore_ascii_case(word));
        let mut clues = Vec::<Clue>::new();
        let mut places = HashMap::new();
        for (index, line) in text.trim().lines().enumerate() {
            // The first line is the title.
            let weight = if index == 0 { 3.0 } else { 1.0 };
            let mut add = |term, shape| {
                let place = *places.entry(term).or_insert_with(|| {
                    clues.push(Clue { term, shape, weight: 0.0 });
                    clues.len() - 1
                });
                clues[place].weight += weight;
            };
            let line_words = Vec::from_iter(searchable_words(line));
            for word in line_words.iter().filter(|word| !is_stop(word)) {
                add(Term::word(word), Shape::Word);
            }
            for pair in line_words.windows(2).filter(|pair| !pair.iter().all(|it| is_stop(it))) {
                add(Term::word(pair[0]).then(Term::word(pair[1])), Shape::Pair);
            }
            let is_code = |name: &&str| {
                words(name).nth(1).is_some()
                    || [
                        format!("`{name}`"),
                        format!("{name}("),
                        format!(".{name}"),
                        format!("{name}::"),
                    ]
                    .iter()
                    .any(|marked| line.contains(marked))
            };
            for name in identifiers(line).filter(is_code) {
                add(Term::name(name), Shape::Name);
            }
        }
        clues.sort_by(|one, other| other.weight.total_cmp(&one.weight));
        let mut taken = HashMap::new();
        clues.retain(|clue| {
            let limit = if clue.shape == Shape::Word { MAX_WORDS } else { MAX_OF_OTHER_SHAPES };
            *taken.entry(clue.shape).and_modify(|count| *count += 1).or_insert(1) <= limit
        });
        clues.iter_mut().for_each(|clue| clue.weight = clue.weight.sqrt());

        let tokens = text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c));
        let tokens = tokens.map(|token| token.trim_matches(['.', '/']));
        let paths =
            tokens.filter(|token| token.contains('.')).take(MAX_OF_OTHER_SHAPES).map(str::to_owned);
        Query { clues, paths: paths.collect() }
    }
}
