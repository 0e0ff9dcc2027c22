//! Holds a fix to what its pull request had to pass: lint for a spec, and every gate for code.

use std::collections::HashMap;

use anyhow::Result;

use crate::agent::Prompt;
use crate::change::Track;
use crate::delivery::Gating;
use crate::evidence::edited_file::EditedFile;
use crate::evidence::test_evidence::written_tests;
use crate::evidence::{DiffSplit, TestSandbox};
use crate::finding::Finding;
use crate::gates::{self, Report};
use crate::git::{Commit, Oid};
use crate::observe::Change;
use crate::runners::{Outcome, Selection, Status};
use crate::stages::author::{Runtime, prompts};
use crate::stages::spec;
use crate::state::wording::quote;
use crate::state::{Branch, trailer};
use crate::support::console;
use crate::syntax::Classifier;

/// Checks a round's commits. The gates run once for each, in a sandbox that starts when needed.
pub struct Checker<'a> {
    change: &'a Change<'a>,
    runtime: &'a Runtime,
    pub track: Track,
    test_sandbox: Option<TestSandbox>,
    verified: HashMap<Oid, (Gating, Report)>,
}

/// Whether `commit` may go to `branch`, as far as this stage is concerned. Requested fixes pass all
/// gates before a push. Other work meets them later.
pub fn may_push(
    change: &Change,
    runtime: &Runtime,
    branch: &Branch,
    commit: &Commit,
) -> Result<bool> {
    let new = change.repo.commits_between(&branch.start(&change.base).id, &commit.id)?;
    Ok(!new.iter().any(|(_, message)| trailer::is_fix(message))
        || Checker::new(change, runtime, branch.track).check(commit)?.passed().is_some())
}

impl<'a> Checker<'a> {
    pub fn new(change: &'a Change, runtime: &'a Runtime, track: Track) -> Checker<'a> {
        Checker { change, runtime, track, test_sandbox: None, verified: HashMap::new() }
    }

    pub fn check(&mut self, commit: &Commit) -> Result<Gating> {
        match self.track {
            Track::Spec => spec::gate(self.change, commit),
            Track::Impl => self.verify(commit).map(|(gating, _)| gating),
        }
    }

    pub fn report(&mut self, commit: &Commit) -> Result<Report> {
        self.verify(commit).map(|(_, report)| report)
    }

    /// Why the tests that `commit` affects can vouch for nothing. Empty if the baseline is sound.
    pub fn faults_of_baseline(&mut self, commit: &Commit) -> Result<Vec<Finding>> {
        let test_sandbox = self.test_sandbox(commit)?;
        test_sandbox.focus(&commit.tree, &[])?;
        Ok(test_sandbox.baseline()?.faults)
    }

    /// `prompt`, with what fails on the base already. The gates need that baseline in any case.
    pub fn with_old_failures(&mut self, prompt: Prompt, commit: &Commit) -> Result<Prompt> {
        if self.track == Track::Spec {
            return Ok(prompt);
        }
        self.faults_of_baseline(commit)?;
        prompts::with_old_failures(prompt, self.test_sandbox(commit)?)
    }

    /// The reports of the commits that were refused, as far as one of `replies` gives their errors.
    pub fn refusals_quoted_in<'r>(
        &self,
        replies: impl Iterator<Item = &'r String> + Clone,
    ) -> Vec<&Report> {
        let is_quoted = |(gating, _): &&(Gating, Report)| match gating {
            Gating::Refused(faults) => {
                replies.clone().any(|it| it.contains(&quote::listed(faults)))
            }
            Gating::Passed(_) => false,
        };
        self.verified.values().filter(is_quoted).map(|(_, report)| report).collect()
    }

    fn verify(&mut self, commit: &Commit) -> Result<(Gating, Report)> {
        if !self.verified.contains_key(&commit.id) {
            let (gating, report) = Gating::verify(self.change, commit, self.test_sandbox(commit)?)?;
            console::progress(format_args!("fix: {}", report.headline()));
            self.verified.insert(commit.id.clone(), (gating, report));
        }
        Ok(self.verified[&commit.id].clone())
    }

    /// Whether the tests of `fix` find something wrong with the code of `before`. A spec has none.
    pub fn shows_a_bug(&mut self, before: &Commit, fix: &Commit) -> Result<bool> {
        if self.track == Track::Spec {
            return Ok(true);
        }
        let repo = self.change.repo;
        let classifier = Classifier::of(repo, &self.change.settings, &self.change.base.tip.tree)?;
        let changes = repo.changes(&before.tree, &fix.tree)?;
        let split = DiffSplit::of(repo, &classifier, &changes)?;
        if split.tests.is_empty() {
            return Ok(false);
        }
        let unfixed = split.tests_over(repo, &before.tree)?;
        let (added, edited) =
            written_tests(&classifier, &EditedFile::of(repo, &classifier, &changes)?);
        let written = [added.as_slice(), &edited].concat();
        let test_sandbox = self.test_sandbox(fix)?;
        let mut finds_fault = |selection: Selection| {
            let new = test_sandbox.test(&unfixed, &selection)?;
            if new.status == Status::Ran && new.broken().next().is_none() {
                return Ok(false);
            } else if added.iter().any(|name| new.outcome_of(name) == Outcome::Failed) {
                return Ok(true);
            }
            let old = test_sandbox.test_within(&before.tree, &selection, test_sandbox.timeout)?;
            anyhow::Ok(!gates::regressions(&old, &new).is_empty())
        };
        // The fix may have changed only a test's data, or tests in a language with no grammar.
        Ok(!written.is_empty() && finds_fault(Selection::Named(written))?
            || finds_fault(Selection::All)?)
    }

    fn test_sandbox(&mut self, commit: &Commit) -> Result<&mut TestSandbox> {
        Ok(match &mut self.test_sandbox {
            Some(test_sandbox) => test_sandbox,
            none => none.insert(self.runtime.start_for_gates(self.change, commit)?),
        })
    }
}
