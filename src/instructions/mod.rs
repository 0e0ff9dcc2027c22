//! What a team has written down for agents: instruction files, and OpenSpec's settings.
//!
//! All of it is read from one commit of the base branch, so no change can instruct its own author.

mod files;
mod imports;
mod places;
mod scope;
mod selection;
mod team_rules;

pub use team_rules::{TeamRules, for_a_person, warn_of};
