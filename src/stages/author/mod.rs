//! The agent that edits files in every stage, its judges, and their sandboxes and prompts.

mod edit;
mod fixer;
mod judge;
pub mod merge;
pub mod prompts;
mod runtime;
mod spec_sandbox;

pub use edit::{Author, Edited, only_allowed_edits};
pub use fixer::Fixer;
pub use judge::Judge;
pub use runtime::Runtime;
pub use spec_sandbox::SpecSandbox;
