//! The files in a change's folder, and which author may edit which.

use camino::Utf8Path;

use crate::change::ChangeId;

pub const PROPOSAL: &str = "proposal.md";
pub const DESIGN: &str = "design.md";
pub const TASKS: &str = "tasks.md";
pub const CLARIFICATIONS: &str = "clarifications.md";
pub const SPECS: &str = "specs";
pub const METADATA: &str = ".openspec.yaml";

/// Whether `path` is one of the files that any spec may have.
pub fn is_part_of_spec(change: &ChangeId, path: &Utf8Path) -> bool {
    let names = [PROPOSAL, DESIGN, CLARIFICATIONS, SPECS, METADATA];
    names.iter().any(|name| path.starts_with(change.file(name)))
}

/// Whether `path` may still be edited once the spec is approved.
pub fn is_unlocked(change: &ChangeId, path: &Utf8Path) -> bool {
    !path.starts_with(change.dir()) || [TASKS, DESIGN].iter().any(|name| path == change.file(name))
}
