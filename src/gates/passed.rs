//! Remembers what the gates that run code said of a tree that has passed, so that none runs twice.
//!
//! Only this host's own runs are kept, and no failure, since that may end with its cause.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{GateResult, Report};
use crate::evidence::plan::Plan;
use crate::evidence::{ScenarioRow, Subject, TestSandbox};
use crate::projects::ProjectReport;

/// The part of a report that takes test runs.
#[derive(Serialize, Deserialize)]
pub struct Passed {
    pub table: Vec<ScenarioRow>,
    pub projects: Vec<ProjectReport>,
    pub gates: Vec<GateResult>,
}

/// Focuses `sandbox` on `subject`, and gives a digest of all that decides what those gates say of it.
pub fn key(subject: &Subject, sandbox: &mut TestSandbox) -> Result<String> {
    sandbox.fork = subject.base.tree.clone();
    sandbox.focus(&subject.head.tree, &Plan::of(subject)?.tests())?;
    // Two builds of one version may judge differently.
    let build = std::env::current_exe().and_then(|path| path.metadata()).map(|it| it.len()).ok();
    let approval = (std::mem::discriminant(subject.approval), subject.approval.spec_sha());
    let change = (subject.change, subject.has_spec, approval, &subject.base.id, &subject.head.tree);
    let test = &subject.settings.test;
    let limits = (test.mutants, test.max_survivors, sandbox.timeout);
    let checks = Vec::from_iter(sandbox.scope.checks().map(|check| check.script()));
    let policy = subject.repo.read(&subject.base_tip, crate::config::POLICY_PATH.as_ref())?;
    sandbox.cache_key_with_suites(&format!("gates {:?}", (build, change, limits, checks, policy)))
}

impl Passed {
    /// `None` unless `report` has passed by itself, but for a writer's approval.
    pub fn of(report: &Report) -> Option<Passed> {
        let is_waived = report.gates.iter().any(GateResult::is_waived);
        (report.faults().next().is_none() && !is_waived).then(|| Passed {
            table: report.evidence.clone(),
            projects: report.projects.clone(),
            gates: report.gates.clone(),
        })
    }
}
