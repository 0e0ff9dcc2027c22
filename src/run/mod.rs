//! One run on one change: observe, decide and act, until a person is needed.

mod by_hand;
pub mod detached;
mod execute;
mod find_change;
mod lock;
mod one_pr;
mod options;
mod policy_request;
mod stage_loop;
mod summary;
mod target;

pub use by_hand::{Submitted, submit};
pub use execute::execute;
pub use options::{Options, Stages, nothing_named};
pub use summary::{ErrorReport, Summary};
pub use target::Target;
