//! A commit's checks, and the logs of those that GitHub Actions ran.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::json;

use super::api::Reply;
use super::repository::Repository;
use super::shapes::{CheckContext, Page, PullCommit, page};
use crate::git::Oid;
use crate::review::Check;

const ROLLUP: &str = "statusCheckRollup";
const CONTEXT: &str = "... on CheckRun { name conclusion startedAt detailsUrl title summary \
    checkSuite { workflowRun { event workflow { name } } } } \
    ... on StatusContext { context state targetUrl description }";
/// The names that the jobs of asdlc's workflow may have in a repository, besides its own.
const OWN_JOBS: [&str; 2] = ["Decide", "Run"];

/// The last run of each check of a pull request's head.
#[derive(Default)]
pub struct Checks {
    runs: Vec<Run>,
    /// Whether the token may not read some.
    pub are_hidden: bool,
}

struct Run {
    check: Check,
    /// `None` while it runs.
    conclusion: Option<String>,
}

/// What to ask of a pull request.
pub fn fields() -> String {
    let contexts = page("contexts", "null", CONTEXT);
    format!("commits(last: 1) {{ nodes {{ commit {{ oid {ROLLUP} {{ id {contexts} }} }} }} }}")
}

/// Drops the errors about checks that the token may not read, and says whether there were any.
pub fn forgive(reply: &mut Reply) -> bool {
    // Without its workflow, a check still has its name and its result.
    reply.drop_errors_about("workflowRun");
    reply.drop_errors_about(ROLLUP) | reply.drop_errors_about("contexts")
}

impl Checks {
    /// `commits` is the answer to [`fields`], and `are_hidden` what [`forgive`] said of it.
    pub fn read(
        repository: &Repository,
        commits: Option<Page<Option<PullCommit>>>,
        mut are_hidden: bool,
    ) -> Result<Checks> {
        let head = commits.and_then(|mut commits| commits.nodes.pop()?).map(|it| it.commit);
        let Some((commit, rollup)) = head.and_then(|it| Some((it.oid, it.status_check_rollup?)))
        else {
            return Ok(Checks { runs: Vec::new(), are_hidden });
        };
        let query = format!(
            "query($id: ID!, $after: String) {{ node(id: $id) {{ ... on StatusCheckRollup {{ {} }} }} }}",
            page("contexts", "$after", CONTEXT)
        );
        let contexts = rollup.contexts.whole(|after| {
            let mut reply =
                repository.api.query(&query, json!({ "id": rollup.id, "after": after }))?;
            are_hidden |= forgive(&mut reply);
            reply.read("read the checks", "/data/node/contexts")
        })?;
        let last_runs = last_runs(contexts.into_iter().flatten().collect());
        Ok(Checks { runs: last_runs.map(|it| Run::of(it, &commit)).collect(), are_hidden })
    }

    pub fn failed(&self) -> Vec<Check> {
        let has_failed = |run: &&Run| {
            matches!(run.conclusion.as_deref(), Some("FAILURE" | "ERROR" | "TIMED_OUT"))
        };
        self.runs.iter().filter(has_failed).map(|run| run.check.clone()).collect()
    }

    /// Whether there is a check that is not asdlc's own.
    pub fn has_any_of_ci(&self) -> bool {
        self.runs.iter().any(|run| !run.check.is_own())
    }

    /// A check that is not asdlc's own, and has failed or is yet to end.
    pub fn first_not_passed(&self) -> Option<&Check> {
        let has_passed = |run: &Run| {
            matches!(run.conclusion.as_deref(), Some("SUCCESS" | "NEUTRAL" | "SKIPPED"))
        };
        self.runs.iter().find(|run| !has_passed(run) && !run.check.is_own()).map(|run| &run.check)
    }
}

/// GitHub lists a job once for each time that it ran.
fn last_runs(mut contexts: Vec<CheckContext>) -> impl Iterator<Item = CheckContext> {
    // One that has not started is the newest.
    contexts.sort_by_key(|it| (it.started_at.is_none(), it.started_at.clone()));
    let job_of = |it: &CheckContext| {
        let run = it.check_suite.as_ref().map(|suite| suite["workflowRun"].to_string());
        (it.name.clone(), run)
    };
    BTreeMap::from_iter(contexts.into_iter().map(|it| (job_of(&it), it))).into_values()
}

impl Run {
    fn of(context: CheckContext, commit: &Oid) -> Run {
        let suite = context.check_suite.unwrap_or_default();
        let is_of_own_workflow = match suite["workflowRun"]["workflow"]["name"].as_str() {
            Some(workflow) => Check::is_own_name(workflow),
            None => OWN_JOBS.contains(&context.name.as_str()),
        };
        let check = Check {
            name: context.name,
            commit: commit.clone(),
            url: context.details_url,
            summary: Vec::from_iter(context.title.into_iter().chain(context.summary)).join("\n"),
            is_of_own_workflow,
        };
        Run { check, conclusion: context.conclusion }
    }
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
