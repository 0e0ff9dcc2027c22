//! The history that git shows in a sandbox: real commits and tags, bounded, and without credentials.
//!
//! It comes in two parts. The base branch's is scanned once and cached on the host, and in the
//! cached setup too. A supplement holds what a checkout needs beyond that: the branch's own
//! commits, and those that the base has gained. Neither holds the files that a checkout brings.

mod base;
mod bounds;
mod cache;
mod excerpt;
mod source;

pub use source::{History, Sent};
