//! The four stages, written once against a forge, a sandbox and a harness, and the author that they
//! share.
//!
//! A stage reads where the change stands and does only what is missing, so a run that was killed is
//! finished by running it again. Each takes the change, the branch that it works on, the
//! [`Runtime`] that starts its sandboxes and agents, and the [`crate::delivery::Delivery`].

pub mod apply;
mod author;
pub mod fix;
pub mod spec;
pub mod verify;

pub use author::Runtime;
