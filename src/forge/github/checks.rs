//! A commit's failed checks, and the logs of those that GitHub Actions ran.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::repository::Repository;
use super::shapes::{CheckContext, Rollup, page};
use crate::git::Oid;
use crate::review::Check;

pub const FIELD: &str = "statusCheckRollup";
const CONTEXT: &str = "... on CheckRun { name conclusion detailsUrl title summary } \
    ... on StatusContext { context state targetUrl description }";

/// What to ask of a pull request.
pub fn fields() -> String {
    let contexts = page("contexts", "null", CONTEXT);
    format!("commits(last: 1) {{ nodes {{ commit {{ oid {FIELD} {{ id {contexts} }} }} }} }}")
}

/// The checks of `commit` that have failed.
pub fn failed(repository: &Repository, commit: &Oid, rollup: Rollup) -> Result<Vec<Check>> {
    let node = repository.node("StatusCheckRollup", &rollup.id);
    let contexts = node.all_pages(rollup.contexts, "contexts", CONTEXT)?;
    let failed = contexts.into_iter().flatten().filter(|context| {
        matches!(context.conclusion.as_deref(), Some("FAILURE" | "ERROR" | "TIMED_OUT"))
    });
    let check = |it: CheckContext| Check {
        name: it.name,
        commit: commit.clone(),
        url: it.details_url,
        summary: Vec::from_iter(it.title.into_iter().chain(it.summary)).join("\n"),
    };
    Ok(failed.map(check).collect())
}

/// The log of a check, up to its failure. Empty unless GitHub Actions ran it.
pub fn job_log(repository: &Repository, check: &Check) -> Result<String> {
    static JOB: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"/actions/runs/[0-9]+/jobs?/([0-9]+)").unwrap());
    let Some(job) = check.url.as_deref().and_then(|url| JOB.captures(url)) else {
        return Ok(String::new());
    };
    let path = repository.path(&format!("actions/jobs/{}/logs", &job[1]));
    Ok(up_to_the_failure(&repository.api.download(&path, "read the check's log")?))
}

/// `log` without timestamps, and without the clean-up steps that follow the last error.
fn up_to_the_failure(log: &str) -> String {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ").unwrap());
    let line_end = |at: usize| Some(at + log[at..].find('\n')?);
    let end = log.rfind("##[error]").and_then(line_end).unwrap_or(log.len());
    TIME.replace_all(&log[..end], "").into_owned()
}
