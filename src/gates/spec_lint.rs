//! `spec-lint`: `asdlc lint` finds no error in the change.

use anyhow::Result;

use super::Verdict;
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::openspec;
use crate::support::text;

pub const ID: &str = "spec-lint";

pub fn check(subject: &Subject) -> Result<Verdict> {
    let mut findings = openspec::lint(&subject.files, subject.change);
    findings.retain(Finding::is_error);
    Ok(Verdict::Checked { summary: text::count(findings.len(), "error"), findings })
}
