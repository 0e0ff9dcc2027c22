//! Evidence: what asdlc sees for itself when it runs tests on trees, and reads their code.
//!
//! Nothing here passes or fails a change. The gates do that, from these facts.

pub mod baseline;
pub mod edited;
mod hooks;
mod lab;
pub mod lineage;
mod merged_early;
pub mod mutants;
pub mod plan;
mod sides;
pub mod steering;
mod subject;
pub mod symlinks;
mod table;
pub mod trial;

pub use lab::Lab;
pub use sides::Sides;
pub use subject::{Subject, openspec_files};
pub use table::{Before, Proof};
pub use trial::Trial;
