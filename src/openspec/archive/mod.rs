//! Archive: folds a change's deltas into the living specs, and moves the change away.
//!
//! `plan` decides everything and writes nothing. `Transaction` carries a plan out.

pub(super) mod outcome;
mod plan;
mod transaction;

pub use outcome::Effect;
pub(super) use plan::dated_target_taken;
pub use plan::{ARCHIVE_DIR, Options, Plan, SpecUpdate, all_ids, find, plan};
pub use transaction::{Recovery, Transaction};

pub use super::merge::Applied;
