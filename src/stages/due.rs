//! What is due next. It follows from git and the forge alone, and finding out changes nothing.

use anyhow::Result;

use super::{
    Branch, Ending, Job, Outcome, Request, Run, Stage, apply, fix, one_pr, spec_state, verify,
    withheld, wording,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    Stage(Stage),
    /// A person's answer to a question.
    Answers,
    /// A person's push of the edits that asdlc may not push.
    Patch,
    /// A person's merge.
    Merge,
    /// `asdlc archive`.
    Archive,
    Archived,
}

impl Run<'_> {
    pub fn due(&self, request: &Request) -> Result<Due> {
        let job = &self.job;
        let spec = &self.branches.spec;
        let work = &self.branches.implementation;
        if job.is_archived() {
            return Ok(Due::Archived);
        }
        let (due, branch) = if spec.head.is_some()
            || job.approval.spec_sha().is_none()
            || request.amendment.is_some()
        {
            (spec_state::due(job, spec, request)?, spec)
        } else if work.head.is_none() && job.is_implemented()? {
            (Due::Archive, work)
        } else if let Some(patch) = work.patch(job)? {
            let is_offered = withheld::is_offered(job, work, &patch)?;
            (if is_offered { Due::Patch } else { Due::Stage(Stage::Apply) }, work)
        } else if let Some(due) = apply::due(job, work)? {
            (due, work)
        } else if verify::is_verified(job, work)? {
            (Due::Merge, work)
        } else if one_pr::awaits_sign_off(job, work)? {
            (if fix::is_due(job, work)? { Due::Stage(Stage::Fix) } else { Due::Answers }, work)
        } else {
            (Due::Stage(Stage::Verify), work)
        };
        Ok(if due == Due::Merge && fix::is_due(job, branch)? {
            Due::Stage(Stage::Fix)
        } else {
            due
        })
    }
}

impl Due {
    /// How a run ends that finds this due, and does nothing about it.
    pub fn ending(self, job: &Job, branch: &Branch) -> Ending {
        let outcome = match self {
            Due::Answers | Due::Patch => Outcome::NeedsClarification,
            Due::Merge => Outcome::AwaitingMerge,
            Due::Stage(_) | Due::Archive | Due::Archived => Outcome::NothingToDo,
        };
        Ending::new(outcome, wording::next_step(job, branch, self))
    }
}
