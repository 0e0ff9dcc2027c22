//! Checkpoints: an agent's edits, kept under `refs/asdlc/drafts/` from the end of each call,
//! however it ends, until a commit holds them.
//!
//! A later run gives them to the agent of the same step, replayed on the files of that day. They
//! only save work: what that agent leaves is checked as ever.

mod replay;
mod step;
mod store;
mod tracker;

pub use replay::Edits;
pub use step::Step;
pub use tracker::{Checkpoints, Finished};
