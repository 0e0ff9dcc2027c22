//! `asdlc status`: finds every active change, and reads what [`crate::state::status`] needs of
//! each.

mod bases;
mod survey;

pub use survey::rows;
