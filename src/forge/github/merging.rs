//! Approving reviews, and auto-merge.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::repository::Repository;
use super::shapes::{Actor, Page, page};
use crate::config::MergeMethod;
use crate::forge::PullRequest;
use crate::git::Oid;
use crate::review::Account;

const REVIEW: &str = "state author { __typename login } commit { oid }";

#[derive(Deserialize)]
struct Review {
    state: String,
    author: Option<Actor>,
    commit: Option<Value>,
}

pub fn approvers(
    repository: &Repository,
    pull: &PullRequest,
    commit: &Oid,
) -> Result<Vec<Account>> {
    let node = repository.node("PullRequest", &pull.id);
    let first: Page<Review> = node.field("reviews", &page("reviews", "null", REVIEW))?;
    let mut approvers = Vec::new();
    for review in node.all_pages(first, "reviews", REVIEW)? {
        // A later remark leaves a verdict standing; any other review replaces it.
        let is_verdict = !["COMMENTED", "PENDING"].contains(&review.state.as_str());
        if let Some(author) = review.author.filter(|_| is_verdict).map(Account::from) {
            approvers.retain(|approver| *approver != author);
            let is_of_commit = review.commit.is_some_and(|it| it["oid"] == commit.as_str());
            approvers.extend((review.state == "APPROVED" && is_of_commit).then_some(author));
        }
    }
    Ok(approvers)
}

pub fn start(
    repository: &Repository,
    pull: &PullRequest,
    commit: &Oid,
    method: MergeMethod,
) -> Result<()> {
    let query = "mutation($input: EnablePullRequestAutoMergeInput!) \
                 { enablePullRequestAutoMerge(input: $input) { clientMutationId } }";
    let method = format!("{method:?}").to_uppercase();
    let input =
        json!({ "pullRequestId": pull.id, "expectedHeadOid": commit, "mergeMethod": method });
    repository.api.query(query, json!({ "input": input }))?.checked("turn on auto-merge").map(drop)
}

pub fn stop(repository: &Repository, pull: &PullRequest) -> Result<()> {
    let node = repository.node("PullRequest", &pull.id);
    let request: Value = node.field("autoMergeRequest", "autoMergeRequest { mergeMethod }")?;
    if request.is_null() {
        return Ok(());
    }
    let reply = repository.api.mutate("disablePullRequestAutoMerge", "pullRequestId", &pull.id)?;
    reply.checked("turn off auto-merge").map(drop)
}
