//! What a pull request is for, and the gates of those that implement nothing.
//!
//! Only the diff decides. The author chooses a branch's name and its labels. The one exception is
//! a proposed policy, which also has to be on a branch that only writers can push.

mod archived;
mod checks;
mod kind;

pub use archived::{Archived, archive};
pub use checks::{check_archive, check_diff, check_policy, check_specs};
pub use kind::Purpose;
