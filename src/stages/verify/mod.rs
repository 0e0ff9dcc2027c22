//! The verify stage: the gates, then a fresh reviewer, with bounded rounds of repair.

mod gates_only;
mod publish;
mod stage;

pub use gates_only::run_gates;
pub use publish::{mark_ready, show_verified};
pub use stage::run;
