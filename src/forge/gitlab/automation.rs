//! Pipelines that `--remote` starts, and signs of life on an issue.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::api::{self, WebPage};
use super::client::GitLab;
use crate::forge::fields::body_of;
use crate::forge::{Automation, PullRequest, PullState, Reactable};
use crate::review::Body;
use crate::support::error;

/// GitLab numbers issues apart from merge requests, and here a number is an issue's.
impl Automation for GitLab {
    fn open_pull_from(&self, branch: &str) -> Result<Option<PullRequest>> {
        Ok(self.pulls_from(branch)?.into_iter().find(|pull| pull.state == PullState::Open))
    }

    fn react(&self, to: Reactable) -> Result<()> {
        // A note can be reached only through its issue or merge request.
        let Reactable::Issue(number) = to else { return Ok(()) };
        let route = format!("issues/{number}/award_emoji");
        let reply = self.project.set("POST", &route, json!({ "name": "eyes" }))?;
        if api::reason(&reply).contains("already been taken") {
            return Ok(());
        }
        self.project.api.checked(reply, "add a reaction").map(drop)
    }

    fn put_comment(&self, number: u64, replacing: Option<u64>, body: &Body) -> Result<()> {
        let reply = match replacing {
            Some(id) => {
                self.project.set("PUT", &format!("issues/{number}/notes/{id}"), body_of(body))?
            }
            None => self.project.create(&format!("issues/{number}/notes"), body_of(body))?,
        };
        self.project.api.checked(reply, "write the status comment").map(drop)
    }

    fn start_workflow(&self, branch: &str, inputs: &BTreeMap<String, String>) -> Result<String> {
        let variables = Vec::from_iter(inputs.iter().map(|(name, value)| {
            let key = format!("ASDLC_INPUT_{}", name.to_uppercase().replace('-', "_"));
            // GitLab would put the secret in place of a `$GITLAB_TOKEN` in the requirement.
            json!({ "key": key, "value": value.replace('$', "$$") })
        }));
        let reply =
            self.project.create("pipeline", json!({ "ref": branch, "variables": variables }))?;
        if let 400 | 403 = reply.status {
            return Err(error::usage(
                format!("cannot start a pipeline on {branch}: {}", api::reason(&reply)),
                "Merge the jobs that `asdlc init` writes, and check that your role may run a \
                 pipeline with variables on that branch.",
            ));
        }
        Ok(self.project.api.parse::<WebPage>(reply, "start a pipeline")?.web_url)
    }
}
