//! OpenSpec's files, read, checked and archived as OpenSpec 1.13.2 does, plus our own rules.
//!
//! Nothing here uses the network or starts a process. Paths are relative to the project's root.

pub mod archive;
mod bullet;
pub mod clarifications;
mod config;
mod coverage;
mod delta;
mod folder;
pub mod links;
mod lint;
mod living;
mod markdown;
mod merge;
mod metadata;
mod proposal;
mod requirement;
mod retirement;
pub mod rules;
mod schema;
mod source;
mod summary;
pub mod tasks;
pub mod templates;
#[cfg(test)]
mod tests;
mod validation;

pub use config::Config;
pub use coverage::{Planned, planned};
pub use delta::Operation;
pub use folder::active_changes;
pub use lint::{Report, RuleSet, Subject, lint, lint_all, lint_change};
pub(crate) use living::LivingSpec;
pub use living::SPECS_DIR;
pub use metadata::{BUILT_IN_SCHEMA, CONFIG_PATHS, SCHEMAS_DIR};
pub use proposal::{proposal_section, title};
pub use requirement::fold;
pub use rules::OPEN_QUESTION_RULE;
pub use schema::Work;
pub use source::{Disk, FileSource, Memory};
pub use summary::{ChangedRequirement, Scenario, capabilities, changed_requirements, scenarios};
