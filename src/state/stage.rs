//! The four stages of a change.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Draft the spec, ask what is unclear, and open its pull request
    Spec,
    /// Implement the approved spec, test first
    Apply,
    /// Run the gates and a reviewer, and mark the implementation ready
    Verify,
    /// Handle the open review threads
    Fix,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stage::Spec => "spec",
            Stage::Apply => "apply",
            Stage::Verify => "verify",
            Stage::Fix => "fix",
        })
    }
}
