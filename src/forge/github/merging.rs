//! Approving reviews, and auto-merge.

use std::time::Duration;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::checks::{self, Checks};
use super::repository::Repository;
use super::shapes::{Actor, Page, PullCommit, page};
use crate::forge::{MergeTerms, Merging, PullRequest};
use crate::git::Oid;
use crate::review::Account;
use crate::support::retry::{Policy, Transient, retry};

const REVIEW: &str = "state author { __typename login } commit { oid }";

/// The API shows a push only after a while.
const LAG: Policy = Policy {
    pauses: &[
        Duration::from_millis(250),
        Duration::from_millis(500),
        Duration::from_secs(2),
        Duration::from_secs(5),
        Duration::from_secs(15),
    ],
    longest_pause: Duration::MAX,
    announcement: "looking again",
};

/// What a pull request waits for.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Standing {
    head_ref_oid: Oid,
    merge_state_status: String,
    is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
    commits: Option<Page<Option<PullCommit>>>,
    #[serde(skip)]
    are_checks_hidden: bool,
}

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

/// GitHub refuses auto-merge for a pull request that has nothing to wait for. Such a one is merged
/// at once, or queued.
pub fn start(repository: &Repository, pull: &PullRequest, terms: MergeTerms) -> Result<Merging> {
    let MergeTerms { commit, method, expects_ci } = terms;
    let standing = retry(
        &LAG,
        || standing(repository, pull),
        |standing, _| {
            let cause = "GitHub does not show the push yet".to_owned();
            (standing.head_ref_oid != *commit).then_some(Transient { cause, pause: None })
        },
    )?;
    if standing.is_in_merge_queue {
        return Ok(Merging::Later);
    }
    let mutate = |name: &str, input: &Value| {
        let input_type = format!("{}{}Input", name[..1].to_uppercase(), &name[1..]);
        let call = format!("{name}(input: $input) {{ clientMutationId }}");
        let query = format!("mutation($input: {input_type}!) {{ {call} }}");
        repository.api.query(&query, json!({ "input": input }))
    };
    let head = json!({ "pullRequestId": pull.id, "expectedHeadOid": commit });
    let mut with_method = head.clone();
    with_method["mergeMethod"] = format!("{method:?}").to_uppercase().into();

    let reply = mutate("enablePullRequestAutoMerge", &with_method)?;
    // The refusal may know of asdlc's status before the pull request does.
    let said = format!("{} {} status", reply.reason(), standing.merge_state_status).to_lowercase();
    let Err(refusal) = reply.checked("turn on auto-merge") else { return Ok(Merging::Later) };
    let is_in = |state: &str| said.contains(&format!("{state} status"));
    if !is_in("unstable") && !is_in("clean") && !is_in("has_hooks") {
        return Err(refusal);
    }
    let checks = Checks::read(repository, standing.commits, standing.are_checks_hidden)?;
    if is_in("unstable") {
        // A check that no rule requires has not passed. It may be the very job that asks.
        if let Some(check) = checks.first_not_passed() {
            bail!("`{}` has not passed, and GitHub waits only for required checks", check.name);
        } else if checks.are_hidden {
            bail!("a check has not passed, and the token may not read which");
        }
    }
    if expects_ci && !checks.has_any_of_ci() {
        bail!("your CI has not reported on this commit, and GitHub waits only for required checks");
    }
    if standing.is_merge_queue_enabled {
        mutate("enqueuePullRequest", &head)?.checked("queue the pull request")?;
        return Ok(Merging::Later);
    }
    mutate("mergePullRequest", &with_method)?.checked("merge the pull request")?;
    Ok(Merging::Done)
}

fn standing(repository: &Repository, pull: &PullRequest) -> Result<Standing> {
    let fields = format!(
        "pullRequest(number: $number) \
         {{ headRefOid mergeStateStatus isMergeQueueEnabled isInMergeQueue {} }}",
        checks::fields()
    );
    let mut reply = repository.query("$number: Int!", &fields, json!({ "number": pull.number }))?;
    let are_checks_hidden = checks::forgive(&mut reply);
    let standing = reply.read("read the pull request", "/data/repository/pullRequest")?;
    Ok(Standing { are_checks_hidden, ..standing })
}

/// Turns auto-merge off, and takes the pull request out of the merge queue.
pub fn stop(repository: &Repository, pull: &PullRequest) -> Result<()> {
    let fields = "pullRequest(number: $number) { isInMergeQueue autoMergeRequest { mergeMethod } }";
    let reply = repository.query("$number: Int!", fields, json!({ "number": pull.number }))?;
    let found: Value = reply.read("read the pull request", "/data/repository/pullRequest")?;
    if found["isInMergeQueue"] == true {
        let reply = repository.api.mutate("dequeuePullRequest", "id", &pull.id)?;
        return reply.checked("take the pull request out of the merge queue").map(drop);
    }
    if found["autoMergeRequest"].is_null() {
        return Ok(());
    }
    let reply = repository.api.mutate("disablePullRequestAutoMerge", "pullRequestId", &pull.id)?;
    reply.checked("turn off auto-merge").map(drop)
}
