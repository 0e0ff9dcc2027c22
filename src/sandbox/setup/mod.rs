//! Setup: the commands that install a project's dependencies, given by the policy or detected.

mod installation;
mod project;
mod recipe;

pub use installation::{Builds, Command, Installation, Step, outputs_of};
pub use project::ProjectTree;
pub use recipe::Recipe;

#[cfg(test)]
mod tests;
