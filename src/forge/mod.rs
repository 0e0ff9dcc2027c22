//! Where pull requests live. Plain git is the absence of a forge.
//!
//! A forge itself repeats reads, and writes that come to the same however often they are made. A
//! write that creates something is sent once, and goes through [`create_once`].

mod address;
mod attachment;
mod automation;
mod connect;
mod creating;
mod fields;
mod github;
mod gitlab;
mod interface;
mod ssh;
mod types;

pub use address::Address;
pub use attachment::{Attachment, Miss};
pub use automation::{Automation, Reactable};
pub use connect::{at, is_gitlab};
pub use creating::{Unconfirmed, create_once};
pub use github::default_host;
pub use interface::Forge;
pub use ssh::behind_alias;
pub use types::{
    ActionSetup, BranchRule, CommitState, Demand, Issue, Lines, Merge, MergeTerms, Merging,
    Overview, PullRequest, PullState,
};
