//! The result of all gates on one commit.

use serde::Serialize;

use super::Verdict;
use crate::change::ChangeId;
use crate::evidence::{ScenarioRow, Subject};
use crate::finding::Finding;
use crate::git::Oid;
use crate::projects::ProjectReport;
use crate::secret;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub ok: bool,
    pub change: ChangeId,
    pub spec_sha: Option<Oid>,
    pub commit: Oid,
    pub tree: Oid,
    pub evidence: Vec<ScenarioRow>,
    /// Empty unless this is a monorepo.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<ProjectReport>,
    pub gates: Vec<GateResult>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GateResult {
    pub id: &'static str,
    pub status: Status,
    pub summary: String,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Skip,
}

impl Report {
    pub fn new(subject: &Subject, evidence: Vec<ScenarioRow>, gates: Vec<GateResult>) -> Report {
        Report {
            ok: gates.iter().all(|gate| gate.status != Status::Fail),
            change: subject.change.clone(),
            spec_sha: subject.approval.spec_sha().cloned(),
            commit: subject.head.id.clone(),
            tree: subject.head.tree.clone(),
            evidence,
            projects: Vec::new(),
            gates,
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.gates.iter().flat_map(GateResult::errors)
    }

    /// The errors that would remain if a writer approved the commit.
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.gates.iter().flat_map(GateResult::faults)
    }
}

impl GateResult {
    pub fn new(id: &'static str, verdict: Verdict) -> GateResult {
        let (status, summary, findings) = match verdict {
            Verdict::Skipped(reason) => (Status::Skip, reason, Vec::new()),
            Verdict::Checked { summary, findings } => {
                let failed = findings.iter().any(Finding::is_error);
                (if failed { Status::Fail } else { Status::Pass }, summary, findings)
            }
        };
        // A finding may quote what a test or a check printed.
        let known = secret::of_host();
        let clean = |it: Finding| Finding { message: secret::redact(&it.message, &known), ..it };
        GateResult { id, status, summary, findings: findings.into_iter().map(clean).collect() }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_error())
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.errors().filter(|finding| finding.rule != super::risk_escape::SIGN_OFF_RULE)
    }
}
