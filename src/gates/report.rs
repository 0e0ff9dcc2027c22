//! The result of all gates on one commit.

use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::approval::Waivers;
use crate::change::ChangeId;
use crate::evidence::exam::Examination;
use crate::evidence::{ScenarioRow, Subject};
use crate::finding::{self, Finding, Severity};
use crate::git::Oid;
use crate::projects::ProjectReport;
use crate::secret;

/// The most warnings and notes that one scan lists.
const MAX_REMARKS: usize = 15;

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
    /// What came of the examiner's tests, where the verify stage asked for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub examination: Option<Examination>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GateResult {
    #[serde(deserialize_with = "finding::read_id")]
    pub id: finding::Id,
    pub status: Status,
    pub summary: String,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub could_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
            examination: None,
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.gates.iter().flat_map(GateResult::errors)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.gates.iter().flat_map(|gate| &gate.findings)
    }

    /// Why a person has to read this commit before it is merged, although it may have passed.
    pub fn why_a_person_merges(&self) -> Option<&'static str> {
        if self.gates.iter().any(GateResult::is_waived) {
            Some("a finding is waived")
        } else if self.findings().any(|finding| finding.expectation.is_some()) {
            Some("it changes what an old test expects")
        } else if self.examination.as_ref().is_some_and(|it| it.passed == 0) {
            Some("no test of the examiner's has passed")
        } else if self.examination.as_ref().is_some_and(|it| !it.dropped.is_empty()) {
            Some("the reviewer and the examiner disagree")
        } else {
            None
        }
    }

    /// The errors that would remain if a writer approved the commit.
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.gates.iter().flat_map(GateResult::faults)
    }
}

impl GateResult {
    pub fn new(id: &'static str, verdict: Verdict) -> GateResult {
        let could_run = !matches!(verdict, Verdict::CouldNotRun { .. });
        let (status, summary, findings) = match verdict {
            Verdict::Skipped(reason) => (Status::Skip, reason, Vec::new()),
            Verdict::Checked { summary, findings } | Verdict::CouldNotRun { summary, findings } => {
                (Status::Pass, summary, findings)
            }
        };
        let mut result = GateResult { id, status, summary, findings: Vec::new(), could_run };
        result.findings.extend(findings.into_iter().map(redacted));
        result.settle();
        result
    }

    /// Takes in what one of the gate's scans found.
    pub(super) fn add(&mut self, mut findings: Vec<Finding>) {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let errors = findings.iter().filter(|finding| finding.is_error()).count();
        if let Some(first_left_out) = findings.get(errors + MAX_REMARKS).cloned() {
            let more = findings.drain(errors + MAX_REMARKS..).count();
            let message = format!("{} ({} more are left out)", first_left_out.message, more - 1);
            findings.push(if more > 1 {
                Finding { message, ..first_left_out }
            } else {
                first_left_out
            });
        }
        self.findings.extend(findings.into_iter().map(redacted));
        self.settle();
    }

    /// Makes a warning of each error that a person has waived. `tree` is the one that was judged.
    pub(super) fn waive(&mut self, waivers: &Waivers, tree: &Oid) {
        for finding in self.findings.iter_mut().filter(|finding| finding.is_error()) {
            if let Some(waiver) = waivers.of(self.id, finding, tree) {
                finding.waiver = Some(Box::new(waiver.clone()));
                finding.severity = Severity::Warning;
            }
        }
        self.settle();
    }

    /// Makes the status follow from the findings.
    fn settle(&mut self) {
        if self.errors().next().is_some() {
            self.status = Status::Fail;
        } else if self.status == Status::Fail {
            self.status = Status::Pass;
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_error())
    }

    pub(super) fn has_faults(&self) -> bool {
        self.faults().next().is_some()
    }

    /// Whether a person has waived one of its findings.
    pub(super) fn is_waived(&self) -> bool {
        self.findings.iter().any(|finding| finding.waiver.is_some())
    }

    /// Whether only a writer's approval is missing.
    pub fn is_waiting(&self) -> bool {
        self.status == Status::Fail && !self.has_faults()
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.errors().filter(|finding| finding.rule != super::risk_escape::SIGN_OFF_RULE)
    }
}

/// A finding may quote what a test or a check printed, or a test's own lines.
fn redacted(mut finding: Finding) -> Finding {
    let known = secret::of_host();
    let lines = finding.expectation.iter_mut().flat_map(|it| it.old.iter_mut().chain(&mut it.new));
    for text in lines.chain([&mut finding.message]) {
        *text = secret::redact(text, &known);
    }
    finding
}
