//! What source files mean to the gates: which are tests, what they assert, and how to mutate the
//! rest. Syntax trees come from tree-sitter. Only the classifier asks git for anything.

mod assertions;
mod claim;
mod definitions;
mod inline;
mod kind;
mod loosening;
mod mutants;
mod routines;
mod source;
mod suite;
mod tables;
mod tokens;
mod words;

pub use self::assertions::Assertion;
pub use self::claim::Strength;
pub use self::definitions::{Definition, Role, clues_to_use};
pub use self::inline::{lay_tests_over, may_hold_inline_tests, production_differs, tests_differ};
pub use self::kind::{Classifier, Kind};
pub use self::loosening::{Rewrite, likeness, only_grew};
pub use self::mutants::{Mutation, mutations};
pub use self::routines::{Purpose, Routine, routines};
pub use self::source::{Language, Source};
pub use self::suite::Suite;
pub use self::tokens::{Token, code_differs};
pub use self::words::{identifiers, words};

#[cfg(test)]
mod tests;
