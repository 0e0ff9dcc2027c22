//! `approved-spec`: the spec is on the base branch, and with a forge, a person merged it there.

use anyhow::Result;

use super::{Verdict, risk_escape};
use crate::approval::Approval;
use crate::evidence::Subject;
use crate::finding::Finding;

pub const ID: &str = crate::approval::RULE;

pub fn check(subject: &Subject) -> Result<Verdict> {
    let summary = match subject.approval {
        Approval::Missing => "not on the base branch".to_owned(),
        Approval::OnBase(sha) => format!("on the base branch since {}", sha.short()),
        Approval::Merged { spec_sha, pull, by } => {
            format!("{by} merged {pull} as {}", spec_sha.short())
        }
        Approval::Unreviewed(sha) => format!("no person merged {}", sha.short()),
        Approval::Own(_) => return check_own(subject),
    };
    Ok(Verdict::Checked {
        summary,
        findings: Vec::from_iter(subject.approval.objection(subject.change)),
    })
}

/// Skipped exactly when `risk-escape` passes.
fn check_own(subject: &Subject) -> Result<Verdict> {
    let risk = subject.one_pr_risk()?;
    let objection =
        risk.and_then(|(rating, demand)| risk_escape::objection(subject, &rating, &demand));
    Ok(match objection {
        None => Verdict::Skipped("the policy lets this change take one pull request".into()),
        Some(objection) => Verdict::Checked {
            summary: "not on the base branch, and `risk-escape` fails".into(),
            findings: vec![Finding::error(objection.rule, "no person has approved the spec", "")],
        },
    })
}
