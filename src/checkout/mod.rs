//! The user's own checkout, and the commands for working on a change by hand in it.

pub mod archive;
mod freshness;
mod head;
pub mod judge;
pub mod lint;
pub mod new_change;
pub mod policy;
pub mod settings;
pub mod start_work;
pub mod test_run;
mod work_tree;

pub use head::{committed_head, head, known_change};
pub use work_tree::WorkTree;
