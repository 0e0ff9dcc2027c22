//! The edits of a project's own files that have to come with `openspec/`: they keep the folder out
//! of the build, and its files in git.
//!
//! Each follows from the project's files alone. So the gates can compute it again from the base,
//! and two branches that both carry it merge without a conflict.

mod build;
mod fix;
pub mod ignore;
#[cfg(test)]
mod tests;

pub use self::build::{apply, build_fixes_in_work_tree, fixes_among, missing_from, without_fixes};
pub use self::fix::Fix;
