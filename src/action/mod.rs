//! GitHub Actions: what an event asks for, and all that asdlc does around the run that follows.
//!
//! An event only says when to look. What is due comes from git and the forge, so an event that is
//! lost or doubled does no harm.

mod admit;
pub mod archive;
mod cache;
mod decide;
pub mod gates_only;
mod inputs;
mod payload;
pub mod runner;
mod status;

pub use admit::{Admitted, Work, admit};
pub use cache::cacheable_images;
pub use decide::{Cause, Order, Verdict, decide};
pub use inputs::Inputs;
pub use payload::{Event, Happening, Item};
pub use status::StatusComment;
