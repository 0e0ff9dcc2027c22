//! Findings and comments, quoted for a person or an agent.

use crate::finding::Finding;
use crate::review::{Comment, fenced};
use crate::support::{error, text};

/// The findings in a code block.
pub fn findings(findings: &[Finding]) -> String {
    fenced(&listed(findings))
}

/// The findings, one on each line.
pub fn listed(findings: &[Finding]) -> String {
    let lines: Vec<String> = findings.iter().map(ToString::to_string).collect();
    text::head(&lines.join("\n"), 30_000).into_owned()
}

/// The error for a commit that these findings keep from being pushed.
pub fn not_pushed(findings: &[Finding]) -> anyhow::Error {
    error::refused(
        format!("nothing was pushed:\n{}", listed(findings)),
        "Remove the cause, then run the command again.",
    )
}

pub fn comments(comments: &[&Comment]) -> String {
    let quoted = |comment: &&Comment| {
        format!("{} wrote:\n> {}", comment.login(), comment.words().replace('\n', "\n> "))
    };
    comments.iter().map(quoted).collect::<Vec<_>>().join("\n\n")
}
