//! Reactions, status comments and dispatches.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::client::GitHub;
use super::shapes::{PULL, Pull};
use crate::forge::fields::body_of;
use crate::forge::{Automation, PullRequest, Reactable};
use crate::review::Body;
use crate::support::error;

const WORKFLOW: &str = "asdlc.yml";

impl Automation for GitHub {
    fn open_pull_from(&self, branch: &str) -> Result<Option<PullRequest>> {
        let fields = format!(
            "pullRequests(headRefName: $branch, states: OPEN, first: 100) {{ nodes {{ {PULL} }} }}"
        );
        let reply =
            self.repository.query("$branch: String!", &fields, json!({ "branch": branch }))?;
        let pulls: Vec<Pull> =
            reply.read("list the pull requests", "/data/repository/pullRequests/nodes")?;
        Ok(pulls.into_iter().map(PullRequest::from).find(|pull| !pull.is_from_fork))
    }

    fn react(&self, to: Reactable) -> Result<()> {
        let route = match to {
            Reactable::Issue(number) => format!("issues/{number}/reactions"),
            Reactable::Comment(id) => format!("issues/comments/{id}/reactions"),
            Reactable::ThreadComment(id) => format!("pulls/comments/{id}/reactions"),
        };
        let reply = self.repository.set("POST", &route, json!({ "content": "eyes" }))?;
        reply.checked("add a reaction").map(drop)
    }

    fn put_comment(&self, number: u64, replacing: Option<u64>, body: &Body) -> Result<()> {
        let reply = match replacing {
            Some(id) => {
                self.repository.set("PATCH", &format!("issues/comments/{id}"), body_of(body))?
            }
            None => self.repository.create(&format!("issues/{number}/comments"), body_of(body))?,
        };
        reply.checked("write the status comment").map(drop)
    }

    fn start_workflow(&self, branch: &str, inputs: &BTreeMap<String, String>) -> Result<String> {
        let route = format!("actions/workflows/{WORKFLOW}/dispatches");
        let mut reply = self.repository.create(
            &route,
            json!({ "ref": branch, "inputs": inputs, "return_run_details": true }),
        )?;
        // Enterprise Server refuses that key up to 3.20.
        if reply.status == Some(422) && reply.reason().contains("return_run_details") {
            reply = self.repository.create(&route, json!({ "ref": branch, "inputs": inputs }))?;
        }
        if let Some(403 | 404 | 422) = reply.status {
            return Err(error::usage(
                format!("cannot start the workflow {WORKFLOW} on {branch}: {}", reply.reason()),
                "Merge the workflow that `asdlc init` writes, and check that your login may run it.",
            ));
        }
        let started = reply.checked("start the workflow")?;
        let host = &self.repository.api.host;
        let repository = &self.repository;
        let all_runs = format!("https://{host}/{repository}/actions/workflows/{WORKFLOW}");
        Ok(started["html_url"].as_str().map_or(all_runs, String::from))
    }
}
