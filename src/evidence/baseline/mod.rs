//! The baseline: what the suite and the checks do on the base, in a sandbox that no agent and no
//! branch has entered. Every result on a change is judged against it.
//!
//! This module judges and keeps such runs. The `TestSandbox` makes them.

mod cache;
mod results;
mod soundness;
mod test_count;

pub use cache::Cache;
pub use results::{Baseline, RunnerBaseline};
pub use soundness::{RULE, are_far_fewer};
pub use test_count::{is_source, tests_by_file};
