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
mod stored;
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
pub use stored::digest;
pub use stored::label::Label;
pub use stored::marker::{self, Handling, MarkerKind, Reply, RoundSummary};
pub use stored::refs;
pub use stored::status_key::StatusKey;
pub use stored::trailer::{self, Trailer};
