//! The names of the refs that keep work which is on no branch.

use crate::change::{ChangeId, Track};
use crate::git::Oid;

/// The folder that holds all of them.
pub const ROOT: &str = "refs/asdlc";

/// The last part of an unpushed commit's ref, if its branch had no head. Otherwise it is that head.
pub const NEW_BRANCH: &str = "new";

pub fn checkpoints_folder(change: &ChangeId) -> String {
    format!("{ROOT}/drafts/{change}")
}

/// The folder of a branch's unpushed commits. It has the branch's default name, which no ticket
/// and no template changes.
pub fn unpushed_folder(change: &ChangeId, track: Track) -> String {
    format!("{ROOT}/unpushed/{}", change.branch(track))
}

/// The ref at which work that is of no more use stays, until a person deletes it.
pub fn unused(id: &Oid) -> String {
    format!("{ROOT}/unused/{}", id.short())
}
