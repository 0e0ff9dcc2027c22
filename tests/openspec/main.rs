//! `asdlc lint` and `asdlc archive`, run as a user runs them.

mod archive;
mod corpus;
#[cfg(unix)]
mod links;
mod lint;
mod project;
mod saved_forms;
