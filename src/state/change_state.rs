//! Where a change stands: all that is needed to say what is due.
//!
//! A fact that cannot matter in a state is not read, since reading it may cost a request to the
//! forge. The comment on such a field says when it is read.

use super::spec::SpecStep;
use super::{Branch, Branches, Names, Stage, StatusKey};
use crate::approval::Approval;

pub struct ChangeState<'a> {
    pub names: Names<'a>,
    /// False in plain git, where no label and no comment records anything.
    pub has_forge: bool,
    pub approval: &'a Approval,
    pub branches: &'a Branches,
    pub progress: Progress,
    /// What is open on the pull request. Read only where `due::takes_feedback` says so.
    pub feedback: Option<Feedback>,
}

/// How far a change has come.
#[derive(Debug)]
pub enum Progress {
    /// The spec is being written, reviewed or amended.
    Spec {
        step: SpecStep,
        /// Read only for a commit that is not asdlc's, under the label that asks for review.
        status: StatusKey,
    },
    /// The implementation's branch holds edits of workflows as a patch.
    Patch {
        /// Whether a comment shows this patch. Read only under the label that asks a person.
        is_posted: bool,
    },
    /// The spec is approved, and its tasks are not all done.
    Tasks(TaskProgress),
    /// Every task is done on the implementation's branch.
    Implemented {
        /// Read only under a label that the verify stage sets.
        status: StatusKey,
        /// Whether the head's risk demands an approval that no writer has given. Read only if
        /// `status` says that one was asked for.
        lacks_sign_off: bool,
    },
    /// The base branch has the implementation.
    Merged,
    Archived,
}

/// Why an approved spec is not implemented yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskProgress {
    NotStarted,
    /// The spec was amended after the branch took it in.
    SpecAmended,
    /// A task is open, or there is no plan.
    Open,
    /// The author asked a question at the branch's head, and no writer has spoken since.
    AwaitsAnswer,
}

/// What reviewers, checks and the base branch ask of a pull request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Feedback {
    /// A round has pushed or replied, and has no summary yet.
    pub has_unfinished_round: bool,
    /// Something that asdlc could not settle is still open.
    pub needs_a_person: bool,
    /// A thread, a comment or a failed check is new.
    pub has_requests: bool,
    /// Read only if nothing else calls for a round. A base that has only moved starts none.
    pub conflicts_with_base: bool,
}

impl ChangeState<'_> {
    /// The branch that `stage` works on. Without a stage, the one that the change has reached.
    pub fn branch_of(&self, stage: Option<Stage>) -> &Branch {
        self.branches.on(self.branches.track_of(stage, self.approval))
    }

    /// The branch that [`ChangeState::progress`] is about.
    pub fn branch_in_progress(&self) -> &Branch {
        match self.progress {
            Progress::Spec { .. } => &self.branches.spec,
            _ => &self.branches.implementation,
        }
    }
}
