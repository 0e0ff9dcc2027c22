//! Lint: OpenSpec's validation and our own rules, in one pass over each file.

mod linter;
mod overlap;
mod parallel;
mod placeholders;
mod prose;
mod task_list;

pub use linter::{Report, RuleSet, Subject, lint, lint_all, lint_change};
