//! The agent that edits files in every stage, and the sandboxes and prompts that it works with.

mod edit;
mod fixer;
pub mod merge;
pub mod prompts;
mod runtime;
mod spec_sandbox;

pub use edit::{Author, Edited, only_allowed_edits};
pub use fixer::Fixer;
pub use runtime::Runtime;
pub use spec_sandbox::SpecSandbox;
