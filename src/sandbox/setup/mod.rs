//! Setup: the commands that install a project's dependencies, given by the policy or detected.

mod installation;
mod needed_tools;
mod project;
mod recipe;
mod toolchains;

pub use installation::{Builds, Command, Installation, Step, outputs_of};
pub use project::ProjectTree;
pub use recipe::Recipe;
pub use toolchains::{ToolchainLayer, Toolchains};

#[cfg(test)]
mod tests;
