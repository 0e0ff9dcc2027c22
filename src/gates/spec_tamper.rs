//! `spec-tamper`: `proposal.md` and `specs/**` are the approved ones, in every byte, name and mode.

use anyhow::Result;

use super::Verdict;
use crate::change::Track;
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::steering;

pub const ID: &str = "spec-tamper";

pub fn check(subject: &Subject) -> Result<Verdict> {
    if subject.track == Track::Spec {
        return Ok(Verdict::Skipped("the spec is still being written".into()));
    }
    let Some(spec_sha) = subject.approval.spec_sha() else {
        let missing = Finding::error(
            ID,
            "there is no approved spec to compare with",
            "Merge the spec first.",
        );
        return Ok(Verdict::Checked {
            summary: "no approved spec".into(),
            findings: vec![missing],
        });
    };
    let remedy = if subject.repo.is_ancestor(spec_sha, &subject.head.id)? {
        format!(
            "Restore it from commit {}. To change the spec, {}.",
            spec_sha.short(),
            steering::amend(subject.change, "why")
        )
    } else {
        "Merge the base branch, which has the approved spec.".to_owned()
    };
    // A file system that ignores case would let `Proposal.md` stand in for the approved file.
    let locked = subject.change.locked_paths().map(|path| path.as_str().to_lowercase());
    let mut findings = Vec::new();
    for change in subject.repo.changes(spec_sha, &subject.head.tree)? {
        let path = change.path.as_str().to_lowercase();
        if locked.iter().any(|locked| camino::Utf8Path::new(&path).starts_with(locked)) {
            let what = match (change.old, change.new) {
                (None, _) => "is not part of",
                (_, None) => "is gone, and belongs to",
                _ => "differs from",
            };
            let message = format!("this file {what} the approved spec");
            findings.push(Finding::error(ID, message, &remedy).in_file(change.path));
        }
    }
    let comparison = if findings.is_empty() { "identical to" } else { "differs from" };
    Ok(Verdict::Checked { summary: format!("{comparison} {}", spec_sha.short()), findings })
}
