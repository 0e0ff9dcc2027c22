//! Holds a fix to what its pull request had to pass: lint for a spec, and every gate for code.

use std::collections::HashMap;

use anyhow::Result;

use crate::change::Track;
use crate::evidence::{Lab, Sides};
use crate::finding::Finding;
use crate::gates::{self, Report};
use crate::git::{Commit, Oid};
use crate::runners::Selection;
use crate::stages::{Job, spec, verify, wording};
use crate::support::console;
use crate::syntax::Classifier;

/// Passed, or the account of what stands in the way.
pub type Verdict = Result<(), String>;

pub struct Judge<'a> {
    job: &'a Job<'a>,
    pub track: Track,
    lab: Option<Lab>,
    reports: HashMap<Oid, Report>,
}

impl<'a> Judge<'a> {
    pub fn new(job: &'a Job<'a>, track: Track) -> Judge<'a> {
        Judge { job, track, lab: None, reports: HashMap::new() }
    }

    pub fn check(&mut self, commit: &Commit) -> Result<Verdict> {
        let job = self.job;
        let faults: Vec<Finding> = match self.track {
            Track::Spec => {
                [spec::lint_errors(job, &commit.tree)?, job.objections(Track::Spec, commit)?]
                    .concat()
            }
            Track::Impl => self.report(commit)?.faults().cloned().collect(),
        };
        Ok(if faults.is_empty() { Ok(()) } else { Err(wording::findings(&faults)) })
    }

    pub fn report(&mut self, commit: &Commit) -> Result<Report> {
        if !self.reports.contains_key(&commit.id) {
            let report = gates::verify(&self.job.subject(Track::Impl, commit)?, self.lab(commit)?)?;
            console::progress(format_args!("fix: {}", report.headline()));
            self.reports.insert(commit.id.clone(), report);
        }
        Ok(self.reports[&commit.id].clone())
    }

    /// Whether the tests of `fix` find something wrong with the code of `before`. A spec has none.
    pub fn shows_a_bug(&mut self, before: &Commit, fix: &Commit) -> Result<bool> {
        if self.track == Track::Spec {
            return Ok(true);
        }
        let repo = self.job.repo;
        let classifier = Classifier::of(repo, &self.job.settings, &self.job.base.tip.tree)?;
        let sides = Sides::of(repo, &classifier, &repo.changes(&before.tree, &fix.tree)?)?;
        if sides.tests.is_empty() {
            return Ok(false);
        }
        let unfixed = sides.tests_over(repo, &before.tree)?;
        let lab = self.lab(fix)?;
        let new = lab.test(&unfixed, &Selection::All)?;
        let old = lab.test_within(&before.tree, &Selection::All, lab.timeout)?;
        Ok(!gates::regressions(&old, &new).is_empty())
    }

    fn lab(&mut self, commit: &Commit) -> Result<&mut Lab> {
        Ok(match &mut self.lab {
            Some(lab) => lab,
            none => none.insert(verify::start_lab(self.job, commit)?),
        })
    }
}
