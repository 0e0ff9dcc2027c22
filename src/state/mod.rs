//! Where a change stands, as plain values, and all that follows from those values.
//!
//! Nothing here does I/O. `observe` builds a [`ChangeState`]; what is due, the row of
//! `asdlc status` and the answer to `--dry-run` are functions of it.

mod agenda;
mod branch;
mod change_state;
pub mod due;
pub mod files;
mod fix_history;
mod outcome;
pub mod spec;
mod stage;
pub mod status;
#[cfg(test)]
mod tests;
pub mod wording;

pub use agenda::{Agenda, Item, ItemKind, Landing, MAX_ROUNDS, OpenThread, SummaryEntry};
pub use branch::{Base, Branch, Branches, Names};
pub use change_state::{ChangeState, Feedback, Progress, TaskProgress};
pub use due::Due;
pub use fix_history::FixHistory;
pub use outcome::{Ending, Outcome};
pub use stage::Stage;

pub use crate::stored::digest;
pub use crate::stored::label::Label;
pub use crate::stored::marker::{self, Handling, MarkerKind, Reply, RoundSummary};
pub use crate::stored::refs;
pub use crate::stored::status_key::StatusKey;
pub use crate::stored::trailer::{self, Trailer};
