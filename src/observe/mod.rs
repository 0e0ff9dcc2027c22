//! Reads git and the forge, and writes to neither.
//!
//! [`Observed`] asks the forge once about a change and its branches. [`Observed::state`] turns that
//! into a [`crate::state::ChangeState`], and [`Discussion`] says whose words count.

pub mod agenda;
pub mod branch_names;
pub mod branches;
mod change;
mod discussion;
mod observed;
pub mod progress;
mod request;
pub mod spec;
mod workplace;

pub use change::Change;
pub use discussion::{Discussion, find_workflow_status};
pub use observed::Observed;
pub use request::Request;
pub use workplace::Workplace;
