//! What a pull request is for, and the gates of those that implement nothing.
//!
//! Only the diff decides. The author chooses a branch's name and its labels.

mod archived;
mod checks;
mod kind;

pub use archived::{Archived, archive};
pub use checks::{check_archive, check_diff, check_specs};
pub use kind::Purpose;
