//! Who approved a change's spec, and as which commit.

mod own_spec;
mod spec_approval;

pub use own_spec::{Candidate, Demand, OwnSpec};
pub use spec_approval::{Approval, RULE};
