//! The apply stage: the approved spec is locked, planned, and implemented one task at a time.

mod plan;
mod preflight;
mod stage;
mod tdd;

pub use stage::run;
