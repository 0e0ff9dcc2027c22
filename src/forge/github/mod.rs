//! GitHub and GitHub Enterprise, through `gh`. Only this module knows their JSON.

mod api;
mod attachments;
mod automation;
mod checks;
mod client;
mod host;
mod issue;
mod login;
mod merging;
#[cfg(test)]
mod recorded_tests;
mod repository;
mod shapes;
mod signatures;

pub use client::GitHub;
pub use host::{default_host, is_cloud};
