//! Finds out whether a repository's tests run in a sandbox, and finds a policy under which they do.
//!
//! [`Survey`] takes a whole baseline. Where that is unsound, [`Finder`] has the `setup` role write a
//! policy, and proves it. Until a person accepts that policy it is untrusted: `draft.rs` decides
//! which of its keys apply, and the launcher keeps its setup under the allowlist and out of the caches.

mod draft;
mod finder;
mod proof;
mod report;
pub mod seen;
mod survey;
pub mod wording;

pub use draft::Draft;
pub use finder::{Finder, Found};
pub use report::{Report, Verdict};
pub use survey::Survey;
