//! A merge request's failed jobs and statuses, and the jobs' logs.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;

use super::project::Project;
use crate::git::Oid;
use crate::review::Check;
use crate::support::text;

#[derive(Deserialize)]
pub struct Pipeline {
    sha: Oid,
}

#[derive(Deserialize)]
struct Commit {
    parent_ids: Vec<Oid>,
}

/// A job, whose id it shares, or another service's verdict.
#[derive(Deserialize)]
struct Status {
    id: u64,
    name: String,
    status: String,
    allow_failure: bool,
    target_url: Option<String>,
    description: Option<String>,
}

/// The jobs and statuses of `head` that have failed, and may not.
pub fn failed(project: &Project, head: &Oid, pipeline: &Pipeline) -> Result<Vec<Check>> {
    let route = |commit, rest| project.route(&format!("repository/commits/{commit}{rest}"));
    let mut commits = vec![head];
    // A pipeline for merged results runs on a merge of the head. Any other is an older one.
    if pipeline.sha != *head {
        let commit: Option<Commit> =
            project.api.find(&route(&pipeline.sha, "")?, "read a commit")?;
        commits.extend(commit.filter(|it| it.parent_ids.contains(head)).map(|_| &pipeline.sha));
    }
    let mut statuses: Vec<Status> = Vec::new();
    for commit in commits {
        statuses.extend(project.api.list(&route(commit, "/statuses")?, "read the pipeline")?);
    }
    // A commit can have several pipelines, and a job's newest run counts.
    statuses.sort_by_key(|status| status.id);
    let newest = BTreeMap::from_iter(statuses.into_iter().map(|it| (it.name.clone(), it)));
    let failed = newest.into_values().filter(|it| it.status == "failed" && !it.allow_failure);
    let check = |it: Status| Check {
        name: it.name,
        commit: head.clone(),
        url: it.target_url.or_else(|| Some(project.page_url(&format!("jobs/{}", it.id)))),
        summary: it.description.unwrap_or_default(),
    };
    Ok(failed.map(check).collect())
}

/// The log of a check. Empty unless it is one of the project's own jobs.
pub fn job_log(project: &Project, check: &Check) -> Result<String> {
    static SECTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"section_(?:start|end):[0-9]+:[^\r\n]*\r").unwrap());
    let job = check.url.as_deref().and_then(|url| url.strip_prefix(&project.page_url("jobs/")));
    let Some(job) = job.and_then(|id| id.parse::<u64>().ok()) else { return Ok(String::new()) };
    let reply = project.api.get(&project.route(&format!("jobs/{job}/trace"))?)?;
    let log = project.api.checked(reply, "read the job's log")?;
    Ok(SECTION.replace_all(&text::decode(&log), "").into_owned())
}
