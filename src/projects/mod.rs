//! The projects of a repository, which of them a change affects, and how to start their tests.
//! A repository that is no monorepo is one project at its root.

mod detect;
mod folder;
mod guide;
mod launch;
mod listing;
mod manifests;
mod project;
mod quick;
mod repository;
mod scope;
mod shell;
mod unsupported;
mod workspace;

pub use self::launch::Launch;
pub use self::listing::Listing;
pub use self::project::Project;
pub use self::repository::Projects;
pub use self::scope::{ProjectReport, Scope};
pub use self::shell::{in_folder, in_project, in_project_of};

#[cfg(test)]
mod runner_tests;
#[cfg(test)]
mod tests;
