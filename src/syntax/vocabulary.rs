//! The words of all languages and their test libraries, by what they stand for.

use crate::ecosystems::{self, Token, Vocabulary, Words};

/// A list of the [`Vocabulary`], joined over all ecosystems.
#[derive(Clone, Copy)]
pub struct WordList(fn(&Vocabulary) -> Words);

pub const APPROXIMATIONS: WordList = WordList(|words| words.approximations);
pub const ASSERTION_GROUPS: WordList = WordList(|words| words.assertion_groups);
pub const CASE_LABELS: WordList = WordList(|words| words.case_labels);
pub const CONSTANTS: WordList = WordList(|words| words.constants);
pub const CONSTRUCTORS: WordList = WordList(|words| words.constructors);
pub const CONVERSIONS: WordList = WordList(|words| words.conversions);
pub const EQUALITIES: WordList = WordList(|words| words.equalities);
pub const FUNCTION_KEYWORDS: WordList = WordList(|words| words.function_keywords);
pub const GENERAL_ERRORS: WordList = WordList(|words| words.general_errors);
pub const IMPLICIT_METHOD_PREFIXES: WordList = WordList(|words| words.implicit_method_prefixes);
pub const IMPORT_KEYWORDS: WordList = WordList(|words| words.import_keywords);
pub const MACRO_KEYWORDS: WordList = WordList(|words| words.macro_keywords);
pub const NULLS: WordList = WordList(|words| words.nulls);
pub const PRESENCE_CHECKS: WordList = WordList(|words| words.presence_checks);
pub const TEST_DOUBLES: WordList = WordList(|words| words.test_doubles);
pub const THROW_KEYWORDS: WordList = WordList(|words| words.throw_keywords);
pub const TYPE_KEYWORDS: WordList = WordList(|words| words.type_keywords);

impl WordList {
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        ecosystems::ALL.iter().flat_map(move |it| self.0(&it.grammar().vocabulary)).copied()
    }

    pub fn contains(self, word: &str) -> bool {
        self.words().any(|listed| listed == word)
    }

    pub fn has(self, token: &Token) -> bool {
        self.contains(token.code())
    }
}
