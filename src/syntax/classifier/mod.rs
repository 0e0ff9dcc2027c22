//! Tells what a file is for: a test, product code, or neither.
//!
//! The policy decides first, then what the base branch holds, then the file's name. A change has
//! no say, so adding a file cannot turn product code into a test.

mod base_layout;
mod folders;
mod names;
mod policy;
mod tree;

pub use self::policy::Classifier;

#[cfg(test)]
mod tests;
