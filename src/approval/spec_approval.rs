//! How a spec came to be on the base branch, and whether that is an approval.

use anyhow::Result;

use super::{Candidate, OwnSpec};
use crate::change::ChangeId;
use crate::finding::Finding;
use crate::forge::Forge;
use crate::git::{Oid, Repo};
use crate::steering;
use crate::support::error;

/// The rule of the findings about a spec that is not approved.
pub const RULE: &str = "approved-spec";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Approval {
    /// The base branch has no such change.
    Missing,
    /// In plain git, being on the base branch is the approval.
    OnBase(Oid),
    Merged {
        spec_sha: Oid,
        /// As the forge names it.
        pull: String,
        by: String,
    },
    /// The spec reached the base branch by a direct push, or a bot merged it.
    Unreviewed(Oid),
    /// The change is on the one-PR track, where people approve spec and code together.
    Own(OwnSpec),
}

impl Approval {
    pub fn find(
        repo: &Repo,
        base_tip: &Oid,
        change: &ChangeId,
        forge: Option<&dyn Forge>,
    ) -> Result<Approval> {
        let locked = change.locked_paths();
        if repo.files(base_tip, &[&locked[0], &locked[1]])?.is_empty() {
            return Ok(Approval::Missing);
        }
        let Some(spec_sha) = repo.last_changes(base_tip, &locked, 1)?.pop() else {
            return Ok(Approval::Missing);
        };
        let Some(forge) = forge else { return Ok(Approval::OnBase(spec_sha)) };
        let by_a_person = (forge.merges_of(&spec_sha)?.into_iter())
            .find_map(|merge| Some((merge.number, merge.by.filter(|by| !by.is_bot())?.login)));
        Ok(match by_a_person {
            Some((pull, by)) => Approval::Merged { spec_sha, pull: forge.pull_name(pull), by },
            None => Approval::Unreviewed(spec_sha),
        })
    }

    /// Where the base has no spec and its policy allows one PR, the branch's own spec stands in.
    pub fn or_own(
        self,
        change: &ChangeId,
        branch: &Candidate,
        forge: Option<&dyn Forge>,
    ) -> Result<Approval> {
        if self != Approval::Missing {
            return Ok(self);
        }
        Ok(OwnSpec::find(change, branch, forge)?.map_or(self, Approval::Own))
    }

    /// The last first-parent commit of the base branch that changed the spec.
    pub fn spec_sha(&self) -> Option<&Oid> {
        match self {
            Approval::Missing => None,
            Approval::OnBase(spec_sha)
            | Approval::Merged { spec_sha, .. }
            | Approval::Own(OwnSpec { spec_sha, .. })
            | Approval::Unreviewed(spec_sha) => Some(spec_sha),
        }
    }

    /// The commit that approved the spec. Fails if none did.
    pub fn require(&self, change: &ChangeId) -> Result<&Oid> {
        if let Some(Finding { message, remedy, .. }) = self.objection(change) {
            return Err(error::refused(message, remedy));
        }
        Ok(self.spec_sha().expect("a missing spec is objected to"))
    }

    /// Why the spec may not be implemented, if it may not.
    pub fn objection(&self, change: &ChangeId) -> Option<Finding> {
        match self {
            Approval::OnBase(_) | Approval::Merged { .. } | Approval::Own(_) => None,
            Approval::Missing => Some(Finding::error(
                RULE,
                format!("the spec of `{change}` is not approved: it is not on the base branch"),
                "Review the spec's branch, and merge it.",
            )),
            Approval::Unreviewed(sha) => Some(Finding::error(
                RULE,
                format!(
                    "the spec of `{change}` is not approved: no person merged {} in a pull request",
                    sha.short()
                ),
                format!("Send it through review: {}.", steering::amend(change, "why")),
            )),
        }
    }
}
