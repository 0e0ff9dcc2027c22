//! Recordings of what a release of asdlc leaves behind at each step of a change.
//!
//! [`record`] drives a release's binary through the steps, and writes them to a folder of
//! `fixtures/releases/`. The tests in `tests/compat/` [`restore`] each step, and finish the change
//! with today's code. `fixtures/releases/README.md` describes the files.

mod history;
mod project;
mod recorder;
mod recording;
pub mod scripts;
mod steps;

pub use self::{
    project::{ONE_PR_CHANGE, Project},
    recorder::record,
    recording::{releases_with, restore},
    steps::step_names,
};
