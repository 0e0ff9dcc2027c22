//! `asdlc init`: the files that it adds to a repository, and their writing.

mod files;
mod write;

pub use write::{Initialised, run};
