//! The work tree and the guest's own repository: packs become files, and files become a pack.

mod attachments;
mod checkout;
mod git;
mod history;
mod repository;
mod snapshot;
mod untracked;

pub use checkout::Workspace;
