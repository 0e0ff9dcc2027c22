//! How well each file fits a query: BM25 over its text, its definitions' names and its path.

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8Path;

use super::index::{Class, File, Index};
use super::query::{Clue, Query, Shape};
use super::terms::{Place, Term, Terms, searchable_words};
use crate::ecosystems;
use crate::syntax::{Language, words};

/// BM25's `k1` and `b`: how fast repeats stop counting, and how much a long file is held back.
const SATURATION: f32 = 1.5;
const LENGTH_EFFECT: f32 = 0.5;
/// What a clue adds where it is found, beside at most 1 for the text.
const IN_A_DEFINITION: f32 = 0.4;
const IN_THE_PATH: f32 = 0.8;
/// Factors for a file that the requirement names, and for code in a language without a grammar.
const NAMED: f32 = 1.5;
const UNPARSED: f32 = 0.8;
/// The share of its tests' score that a source file gets.
const FROM_TESTS: f32 = 0.2;

pub struct Ranking<'a> {
    /// Each file with its score, the best first.
    pub files: Vec<(&'a File, f32)>,
    /// Each clue, with what it is worth: more, the rarer it is.
    pub clues: Vec<(&'a Clue, f32)>,
}

impl<'a> Ranking<'a> {
    pub fn of(index: &'a Index, query: &'a Query) -> Result<Ranking<'a>> {
        let words = index.files.iter().map(|file| u64::from(file.words())).sum::<u64>();
        let mean_words = (words as f32 / index.files.len() as f32).max(1.0);
        // A clue's worth is known only after the last file, so each fit waits here, in hundredths.
        let mut fits = Vec::with_capacity(index.files.len() * query.clues.len());
        let mut holders = vec![0.0; query.clues.len()];
        for file in &index.files {
            let terms = index.terms(file)?;
            let in_path = terms_of(&file.path);
            let length = 1.0 - LENGTH_EFFECT + LENGTH_EFFECT * terms.words as f32 / mean_words;
            for (clue, holders) in query.clues.iter().zip(&mut holders) {
                let mut fit = if in_path.contains(&clue.term) { IN_THE_PATH } else { 0.0 };
                if let count @ 1.. = terms.count(clue.term, Place::Anywhere) {
                    fit += saturated(count, SATURATION * length);
                    fit += IN_A_DEFINITION * saturated(terms.count(clue.term, Place::Defined), 1.0);
                    *holders += 1.0;
                }
                fits.push((fit * 100.0).ceil() as u8);
            }
        }
        let worth = |clue: &'a Clue, holders: f32| {
            let rarity = ((index.files.len() as f32 + 1.0) / (holders + 0.5)).ln();
            let share = match clue.shape {
                Shape::Word => 1.0,
                Shape::Pair => 0.4,
                Shape::Name => 0.8,
            };
            (clue, clue.weight * rarity * share)
        };
        let clues = Vec::from_iter(
            query.clues.iter().zip(holders).map(|(clue, holders)| worth(clue, holders)),
        );
        let score = |row: usize, file: &'a File| {
            let row = clues.iter().zip(&fits[row * clues.len()..]);
            let score: f32 = row.map(|((_, worth), fit)| worth * f32::from(*fit)).sum();
            let is_named =
                |it: &String| file.path.as_str().ends_with(it) && file.path.ends_with(it);
            (file, if query.paths.iter().any(is_named) { score * NAMED } else { score })
        };
        let mut files =
            Vec::from_iter(index.files.iter().enumerate().map(|(row, file)| score(row, file)));
        adjust_code(&mut files);
        files.sort_by(|one, other| other.1.total_cmp(&one.1));
        Ok(Ranking { files, clues })
    }

    pub fn above(&self, floor: f32, class: Class) -> impl Iterator<Item = &'a File> {
        let good = self.files.iter().take_while(move |(_, score)| *score > floor);
        good.map(|(file, _)| *file).filter(move |file| file.class == class)
    }

    /// How well a part of a file fits.
    pub fn fit(&self, text: &str) -> f32 {
        let terms = Terms::of_text(text);
        let damping = 1.0 + terms.words as f32 / 200.0;
        let fit = |clue: &Clue| saturated(terms.count(clue.term, Place::Anywhere), damping);
        self.clues.iter().map(|(clue, worth)| worth * fit(clue)).sum()
    }
}

fn saturated(count: u8, damping: f32) -> f32 {
    f32::from(count) / (f32::from(count) + damping)
}

fn terms_of(path: &Utf8Path) -> Vec<Term> {
    let mut terms =
        Vec::from_iter(searchable_words(path.with_extension("").as_str()).map(Term::word));
    terms.extend(Vec::from_iter(terms.windows(2).map(|pair| pair[0].then(pair[1]))));
    terms
}

/// Tests speak the language of requirements more often than the code that they test.
fn adjust_code(files: &mut [(&File, f32)]) {
    let mut best_tests = HashMap::<String, f32>::new();
    for (test, score) in files.iter().filter(|(file, _)| file.class == Class::Test) {
        let best = best_tests.entry(topic(&test.path)).or_default();
        *best = best.max(*score);
    }
    for (file, score) in
        files.iter_mut().filter(|(file, score)| file.class == Class::Code && *score > 0.0)
    {
        *score += FROM_TESTS
            * best_tests.get(&topic(&file.path)).map_or(0.0, |best| best.min(*score * 2.0));
        if Language::of(&file.path).is_none() {
            *score *= UNPARSED;
        }
    }
}

/// A word that is the same for a source file and for the test file that is named after it.
pub fn topic(path: &Utf8Path) -> String {
    let stem = path.file_stem().unwrap_or_default();
    let is_generic = stem == "tests" || ecosystems::lists(|names| names.folder_modules, stem);
    let name = path.parent().and_then(Utf8Path::file_name).filter(|_| is_generic).unwrap_or(stem);
    let words = words(name).map(str::to_lowercase);
    words.filter(|word| !["test", "tests", "spec"].contains(&word.as_str())).collect()
}
