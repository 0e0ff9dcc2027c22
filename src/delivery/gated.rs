//! The proof that a commit may leave this machine. Only this file can make one, and only by running
//! the gates.

use anyhow::Result;

use crate::approval::Candidate;
use crate::change::{ChangeId, Track};
use crate::evidence::TestSandbox;
use crate::finding::Finding;
use crate::gates::{self, OnTop, Report};
use crate::git::{Commit, Oid, Repo};
use crate::observe::Change;
use crate::purpose;
use crate::state::wording::quote;
use crate::stored::cost::Ledger;

/// A commit that has passed the before-push gates.
#[derive(Clone)]
pub struct GatedCommit(Commit);

/// What the gates say to a commit that is to be pushed.
#[derive(Clone)]
pub enum Gating {
    Passed(GatedCommit),
    Refused(Vec<Finding>),
}

impl GatedCommit {
    pub fn commit(&self) -> &Commit {
        &self.0
    }

    /// A commit of no file, whose message is `ledger`. That holds only numbers, so no gate has a say.
    pub(super) fn of_ledger(
        repo: &Repo,
        ledger: &Ledger,
        parent: Option<&Oid>,
    ) -> Result<GatedCommit> {
        let no_files = repo.git(["mktree"])?.line()?.parse()?;
        Ok(GatedCommit(repo.draft_commit(&no_files, parent.as_slice(), &ledger.message())?))
    }
}

impl Gating {
    /// Runs the before-push gates on `commit`, for the branch on `track`.
    pub fn before_push(change: &Change, track: Track, commit: &Commit) -> Result<Gating> {
        // Until there is a spec to implement, either branch may hold only the spec.
        let track = if change.has_no_spec_yet() { Track::Spec } else { track };
        Ok(Gating::of(commit, gates::before_push(&change.own_subject(track, commit)?)?))
    }

    /// Runs every gate on an implementation, and so the before-push gates too. The lack of a
    /// writer's approval refuses no push.
    pub fn verify(
        change: &Change,
        commit: &Commit,
        test_sandbox: &mut TestSandbox,
    ) -> Result<(Gating, Report)> {
        let whole = change.subject(Track::Impl, commit)?;
        if let Some(plain) = &change.plain_pull {
            let own = change.own_subject(Track::Impl, commit)?;
            let earlier = change.subject(Track::Impl, &plain.head)?;
            let (report, faults) = OnTop { whole, own, earlier }.verify(test_sandbox)?;
            return Ok((Gating::of(commit, faults), report));
        }
        let report = gates::verify(&whole, test_sandbox)?;
        Ok((Gating::of(commit, report.faults().cloned().collect()), report))
    }

    /// Runs the gates of an archive. It rewrites living specs, which a change's gates forbid.
    pub fn archive(candidate: &Candidate, changes: &[ChangeId]) -> Result<(Gating, Report)> {
        let report = purpose::check_archive(candidate, changes)?;
        Ok((Gating::of(candidate.head, report.errors().cloned().collect()), report))
    }

    /// Runs the gates of a commit that takes a change's folder away, which its own gates forbid.
    pub fn withdrawal(candidate: &Candidate, change: &ChangeId) -> Result<(Gating, Report)> {
        let report = purpose::check_specs(candidate, std::slice::from_ref(change))?;
        Ok((Gating::of(candidate.head, report.errors().cloned().collect()), report))
    }

    /// Runs the gates of a proposed policy. It edits a protected path, which a change's gates forbid.
    pub fn policy(candidate: &Candidate) -> Result<(Gating, Report)> {
        let report = purpose::check_policy(candidate)?;
        Ok((Gating::of(candidate.head, report.errors().cloned().collect()), report))
    }

    fn of(commit: &Commit, faults: Vec<Finding>) -> Gating {
        if faults.is_empty() {
            Gating::Passed(GatedCommit(commit.clone()))
        } else {
            Gating::Refused(faults)
        }
    }

    pub fn passed(self) -> Option<GatedCommit> {
        match self {
            Gating::Passed(commit) => Some(commit),
            Gating::Refused(_) => None,
        }
    }

    /// Empty if the commit has passed.
    pub fn faults(self) -> Vec<Finding> {
        match self {
            Gating::Passed(_) => Vec::new(),
            Gating::Refused(faults) => faults,
        }
    }

    /// The commit, for a caller that cannot go on without it.
    pub fn require(self) -> Result<GatedCommit> {
        match self {
            Gating::Passed(commit) => Ok(commit),
            Gating::Refused(faults) => Err(quote::not_pushed(&faults)),
        }
    }

    /// This verdict, refused also for `faults` that a caller has found. They come first.
    pub fn and_not(self, faults: Vec<Finding>) -> Gating {
        if faults.is_empty() { self } else { Gating::Refused([faults, self.faults()].concat()) }
    }
}
