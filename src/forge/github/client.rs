//! GitHub as a [`Forge`].

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, Once};

use anyhow::{Context, Result};
use serde::Deserialize;

use serde_json::{Value, json};

use super::api::Api;
use super::checks::Checks;
use super::host::{default_host, is_cloud};
use super::repository::Repository;
use super::rules::{self, OPTIONAL_FIELDS, PROTECTION, RULESETS, Rules};
use super::shapes::{
    self, Actor, COMMENT, Discussion, PULL, Page, Pull, RestComment, RestPull, page, published,
};
use super::{action_setup, attachments, checks, issue, merging};
use crate::config::GitHubLogin;
use crate::forge::fields::{body_of, issue_title, short_title, status_description};
use crate::forge::{
    ActionSetup, Address, Attachment, BranchRule, CommitState, Forge, Issue, Lines, Merge,
    MergeTerms, Merging, Overview, PullRequest, PullState,
};
use crate::git::Oid;
use crate::review::{Account, Body, Check, Comment, Conversation, Marker, Thread};
use crate::secret::Secret;
use crate::stored::label::Label;
use crate::stored::status_key::COMMIT_STATUS;
use crate::support::{console, error, url};
use crate::token::Token;

const ACTIONS_BOT: &str = "github-actions[bot]";
const CI_WAITS: &str = "Your CI starts here only once someone presses \"Approve workflows to run\", \
    since the workflow's own token opened this. With the secret `ASDLC_TOKEN` or an App, it starts \
    by itself.";
const CHECKS_ARE_HIDDEN: &str = "asdlc cannot see failing CI, since its token may not read the \
    checks. Give the workflow `checks: read` and `actions: read`. A fine-grained token cannot have \
    the first; an App can.";

/// A repository on GitHub, and what this run has learned of it.
pub struct GitHub {
    pub(super) repository: Repository,
    /// Whether each account may write.
    writers: Mutex<HashMap<Account, bool>>,
    /// Merges, by the commit that each made. An overview brings them, which mostly spares a request.
    merges: Mutex<HashMap<Oid, Merge>>,
    /// The rules that each overview has brought.
    rules: Mutex<Vec<Rules>>,
    are_checks_hidden: AtomicBool,
}

impl GitHub {
    /// `None` if nothing says that the host of `address` is a GitHub.
    pub fn at(address: &Address, login: &GitHubLogin) -> Result<Option<GitHub>> {
        let Address { host, path } = address;
        let Some((owner, name)) = path.split_once('/').filter(|(_, name)| !name.contains('/'))
        else {
            return Ok(None);
        };
        let api = Api::new(address, login)?;
        let is_named = default_host().eq_ignore_ascii_case(host);
        // gh offers an Enterprise variable to any host at all, which proves nothing about this one.
        let has_blanket_token = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
            .into_iter()
            .any(|name| Secret::from_env(name).is_some());
        let is_logged_in = || !has_blanket_token && matches!(api.token(), Ok(Some(_)));
        Ok((is_cloud(host) || is_named || is_logged_in()).then(|| GitHub {
            repository: Repository::new(api, owner, name),
            writers: Mutex::default(),
            merges: Mutex::default(),
            rules: Mutex::default(),
            are_checks_hidden: AtomicBool::new(false),
        }))
    }

    fn thread(&self, thread: shapes::ReviewThread, head: &Oid) -> Result<Thread> {
        let node = self.repository.node("PullRequestReviewThread", &thread.head.id);
        let fields = shapes::thread_comment_fields();
        let comments = node.all_pages(thread.comments, "comments", &fields)?;
        thread.head.with(comments, head)
    }
}

impl Forge for GitHub {
    fn git_token(&self) -> Result<Token> {
        self.repository.api.token()?.ok_or_else(|| self.repository.api.not_logged_in())
    }

    fn git_origin(&self) -> Option<String> {
        None
    }

    fn pull_name(&self, number: u64) -> String {
        format!("#{number}")
    }

    fn merge_command(&self, number: u64) -> String {
        format!("gh pr merge {number}")
    }

    fn overview_of(&self, branches: &[String], base: Option<&str>) -> Result<Overview> {
        const ACTION: &str = "read the repository";
        let mut fields = format!("isPrivate viewerPermission defaultBranchRef {{ {PROTECTION} }}");
        let mut declared = Vec::new();
        let mut variables = json!({});
        let mut variable = |value: String| {
            let name = format!("v{}", declared.len());
            declared.push(format!("${name}: String!"));
            variables[&name] = value.into();
            name
        };
        for (at, branch) in branches.iter().enumerate() {
            fields += &format!(
                " from{at}: pullRequests(headRefName: ${}, first: 100, orderBy: {{ field: CREATED_AT, \
                 direction: DESC }}) {{ nodes {{ {PULL} baseRef {{ {PROTECTION} }} }} }}",
                variable(branch.clone())
            );
        }
        for branch in branches.iter().map(String::as_str).chain(base) {
            let name = variable(format!("refs/heads/{branch}"));
            fields += &format!(" {name}: ref(qualifiedName: ${name}) {{ {PROTECTION} }}");
        }
        fields += &format!(" {RULESETS}");
        let mut reply = self.repository.query(&declared.join(", "), &fields, variables)?;
        for field in OPTIONAL_FIELDS {
            reply.drop_errors_about(field);
        }
        let mut found: Value = reply.read(ACTION, "/data/repository")?;
        self.rules.lock().unwrap().push(Rules::within(&found));
        let mut pulls = Vec::new();
        for at in 0..branches.len() {
            let page = Page::<Pull>::deserialize(found[format!("from{at}")].take());
            pulls.extend(page.with_context(|| format!("cannot {ACTION}"))?.nodes);
        }
        self.merges.lock().unwrap().extend(pulls.iter().filter_map(Pull::merge));
        let pulls = pulls.into_iter().map(PullRequest::from);
        Ok(Overview {
            is_private: found["isPrivate"] == true,
            // An App's token has no permission level.
            may_push: !matches!(found["viewerPermission"].as_str(), Some("READ" | "TRIAGE")),
            pulls: pulls.filter(|pull| !pull.is_from_fork).collect(),
        })
    }

    fn rules_on(&self, branch: &str) -> Result<Vec<BranchRule>> {
        let name = self.repository.to_string();
        Ok(self.rules.lock().unwrap().iter().flat_map(|rules| rules.on(branch, &name)).collect())
    }

    fn action_setup(&self) -> Result<ActionSetup> {
        action_setup::read(&self.repository)
    }

    fn signature_fault(&self, commit: &Oid) -> Result<Option<String>> {
        rules::signature_fault(&self.repository, commit)
    }

    fn may_push_workflows(&self) -> bool {
        !self.repository.api.lacks_workflows()
    }

    /// GitHub applies none from a folder of templates by itself, so there only `default` counts.
    fn template_paths(&self) -> &'static [&'static str] {
        &[
            ".github/pull_request_template",
            "pull_request_template",
            "docs/pull_request_template",
            ".github/pull_request_template/default",
            "pull_request_template/default",
            "docs/pull_request_template/default",
        ]
    }

    fn pull(&self, number: u64) -> Result<(PullRequest, Conversation)> {
        let reviews = shapes::review_fields();
        let threads = shapes::thread_fields();
        let connections =
            [("comments", COMMENT), ("reviews", &reviews), ("reviewThreads", &threads)]
                .map(|(name, fields)| page(name, "null", fields));
        let connections = connections.join(" ");
        let checks = checks::fields();
        let fields = format!("pullRequest(number: $number) {{ {PULL} {connections} {checks} }}");
        let no_such_pull = || {
            error::usage(
                format!("{} has no pull request #{number}", self.repository),
                "Check the number, and --repo. To start from an issue, pass it with --from-issue.",
            )
        };
        let number = i32::try_from(number).map_err(|_| no_such_pull())?;
        let mut reply =
            self.repository.query("$number: Int!", &fields, json!({ "number": number }))?;
        let are_checks_hidden = checks::forgive(&mut reply);
        if reply.has_error("NOT_FOUND") {
            return Err(no_such_pull());
        }
        let found: Discussion =
            reply.read("read the pull request", "/data/repository/pullRequest")?;
        let pull = PullRequest::from(found.pull);
        let node = self.repository.node("PullRequest", &pull.id);
        let threads = node.all_pages(found.review_threads, "reviewThreads", &threads)?;
        let threads = threads.into_iter().map(|it| self.thread(it, &pull.head_commit));
        let mut threads = threads.collect::<Result<Vec<_>>>()?;
        threads.retain(|thread| !thread.comments.is_empty());
        let checks = Checks::read(&self.repository, found.commits, are_checks_hidden)?;
        if checks.are_hidden && !self.are_checks_hidden.swap(true, Ordering::Relaxed) {
            console::progress(
                "warning: to see failing CI, the token needs to read checks and statuses",
            );
        }
        let conversation = Conversation {
            comments: published(node.all_pages(found.comments, "comments", COMMENT)?)?,
            reviews: published(node.all_pages(found.reviews, "reviews", &reviews)?)?,
            threads,
            failed_checks: checks.failed(),
        };
        Ok((pull, conversation))
    }

    fn notices(&self, pull: &PullRequest) -> Vec<&'static str> {
        let is_by_workflow = pull.author.as_ref().is_some_and(|it| it.login == ACTIONS_BOT);
        let are_checks_hidden = self.are_checks_hidden.load(Ordering::Relaxed);
        let notices =
            [is_by_workflow.then_some(CI_WAITS), are_checks_hidden.then_some(CHECKS_ARE_HIDDEN)];
        notices.into_iter().flatten().collect()
    }

    /// GitHub tells only the last push to any branch of the head's repository.
    fn last_push(&self, pull: &PullRequest) -> Result<Option<jiff::Timestamp>> {
        let fields = "pullRequest(number: $number) { headRepository { pushedAt } }";
        let reply =
            self.repository.query("$number: Int!", fields, json!({ "number": pull.number }))?;
        let found: Value = reply.read("read the pull request", "/data/repository/pullRequest")?;
        Ok(found["headRepository"]["pushedAt"].as_str().map(str::parse).transpose()?)
    }

    fn merges_of(&self, commit: &Oid) -> Result<Vec<Merge>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Associated {
            number: u64,
            state: PullState,
            merged_by: Option<Actor>,
        }
        if let Some(merge) = self.merges.lock().unwrap().get(commit) {
            return Ok(vec![merge.clone()]);
        }
        let fields = "object(oid: $oid) { ... on Commit { associatedPullRequests(first: 100) \
                      { nodes { number state mergedBy { __typename login } } } } }";
        let reply =
            self.repository.query("$oid: GitObjectID!", fields, json!({ "oid": commit }))?;
        let pulls: Option<Vec<Associated>> = reply.read(
            "find the spec's pull request",
            "/data/repository/object/associatedPullRequests/nodes",
        )?;
        let merged = pulls.into_iter().flatten().filter(|pull| pull.state == PullState::Merged);
        Ok(merged.map(|it| Merge { number: it.number, by: it.merged_by.map(Into::into) }).collect())
    }

    fn approvers(&self, pull: &PullRequest, commit: &Oid) -> Result<Vec<Account>> {
        merging::approvers(&self.repository, pull, commit)
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        if account.is_bot() {
            return Ok(false);
        }
        if let Some(known) = self.writers.lock().unwrap().get(account) {
            return Ok(*known);
        }
        let login = &account.login;
        let reply = self.repository.get(&format!("collaborators/{login}/permission"))?;
        // A login that may only read can change nothing, and is shown a change as if nobody had spoken.
        let is_hidden = reply.status == Some(403) && reply.reason().contains("push access");
        if is_hidden {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| {
                console::progress(
                    "warning: this login may not see who has write access, so no comment counts",
                )
            });
        }
        let can_write = !is_hidden && reply.status != Some(404) && {
            let held: String = reply.read(&format!("check {login}'s access"), "/permission")?;
            ["admin", "write"].contains(&held.as_str())
        };
        self.writers.lock().unwrap().insert(account.clone(), can_write);
        Ok(can_write)
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        issue::read(&self.repository, number)
    }

    fn attachments(&self, issue: &Issue, sources: &[&str]) -> Result<Vec<Option<Attachment>>> {
        attachments::of(&self.repository, issue, sources)
    }

    fn find_issue(&self, marker: &Marker) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Issue {
            url: String,
            body: String,
        }
        let label = Label::FOLLOW_UP;
        let fields = format!(
            "issues(labels: [\"{label}\"], first: 100, after: $after) \
             {{ pageInfo {{ hasNextPage endCursor }} nodes {{ url body }} }}"
        );
        let read = |after: Option<&str>| -> Result<Page<Issue>> {
            let reply =
                self.repository.query("$after: String", &fields, json!({ "after": after }))?;
            reply.read("list the follow-up issues", "/data/repository/issues")
        };
        let mut issues = read(None)?.whole(|after| read(Some(after)))?.into_iter();
        Ok(issues.find(|it| Marker::of(&it.body).as_ref() == Some(marker)).map(|it| it.url))
    }

    fn check_log(&self, check: &Check) -> Result<String> {
        checks::job_log(&self.repository, check)
    }

    fn page_url(&self, rest: &str) -> String {
        format!(
            "https://{}/{}/{}",
            self.repository.api.host,
            self.repository,
            url::encode_path(rest)
        )
    }

    fn is_ci(&self, account: &Account) -> Result<bool> {
        Ok(account.login == ACTIONS_BOT)
    }

    fn email_of(&self, account: &Account) -> String {
        format!("{}@users.noreply.{}", account.login, self.repository.api.host)
    }

    fn open_pull(&self, head: &str, base: &str, title: &str, body: &Body) -> Result<PullRequest> {
        let open = |draft: bool| {
            let title = short_title(title);
            let body = body.as_str();
            let new =
                json!({ "head": head, "base": base, "title": title, "body": body, "draft": draft });
            self.repository.create("pulls", new)
        };
        let mut reply = open(true)?;
        if reply.status == Some(422) && reply.reason().contains("Draft pull requests") {
            reply = open(false)?;
        }
        let compare = self.page_url(&format!("compare/{base}...{head}"));
        Ok(reply.read::<RestPull>(&format!("open a pull request for {compare}"), "")?.opened())
    }

    fn describe_pull(&self, pull: &PullRequest, body: &Body) -> Result<()> {
        let reply =
            self.repository.set("PATCH", &format!("pulls/{}", pull.number), body_of(body))?;
        reply.checked("update the pull request").map(drop)
    }

    fn close_pull(&self, pull: &PullRequest) -> Result<()> {
        let route = format!("pulls/{}", pull.number);
        let reply = self.repository.set("PATCH", &route, json!({ "state": "closed" }))?;
        reply.checked("close the pull request").map(drop)
    }

    fn set_draft(&self, pull: &PullRequest, is_draft: bool) -> Result<()> {
        let name =
            if is_draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let reply = self.repository.api.mutate(name, "pullRequestId", &pull.id)?;
        // Where a repository has no drafts, the label alone says that the PR is not ready.
        if reply.reason().contains("Draft pull requests are not supported") {
            return Ok(());
        }
        reply.checked("change whether the pull request is a draft").map(drop)
    }

    fn add_label(&self, pull: &PullRequest, label: &str) -> Result<()> {
        let route = format!("issues/{}/labels", pull.number);
        self.repository
            .set("POST", &route, json!({ "labels": [label] }))?
            .checked("add a label")
            .map(drop)
    }

    fn remove_label(&self, pull: &PullRequest, label: &str) -> Result<()> {
        let route = format!("issues/{}/labels/{}", pull.number, url::encode(label));
        self.repository.delete(&route, "remove a label")
    }

    fn comment(&self, pull: &PullRequest, body: &Body) -> Result<Comment> {
        let reply =
            self.repository.create(&format!("issues/{}/comments", pull.number), body_of(body))?;
        Ok(reply.read::<RestComment>("post a comment", "")?.posted())
    }

    fn edit_comment(&self, _: &PullRequest, id: u64, body: &Body) -> Result<()> {
        let reply =
            self.repository.set("PATCH", &format!("issues/comments/{id}"), body_of(body))?;
        reply.checked("edit a comment").map(drop)
    }

    fn delete_comment(&self, _: &PullRequest, id: u64) -> Result<()> {
        self.repository.delete(&format!("issues/comments/{id}"), "delete a comment")
    }

    fn open_thread(&self, pull: &PullRequest, lines: &Lines, body: &Body) -> Result<bool> {
        let Lines { commit, path, numbers } = lines;
        let mut new = json!({
            "body": body.as_str(), "commit_id": commit, "path": path, "line": numbers.end(), "side": "RIGHT",
        });
        if numbers.start() < numbers.end() {
            new["start_line"] = json!(numbers.start());
            new["start_side"] = json!("RIGHT");
        }
        let reply = self.repository.create(&format!("pulls/{}/comments", pull.number), new)?;
        if reply.status == Some(422) {
            return Ok(false);
        }
        reply.checked("comment on a line").map(|_| true)
    }

    fn reply(&self, pull: &PullRequest, thread: &Thread, body: &Body) -> Result<()> {
        // By REST, because GraphQL's reply can vanish into the viewer's pending review.
        let route = format!("pulls/{}/comments/{}/replies", pull.number, thread.comments[0].id);
        self.repository.create(&route, body_of(body))?.checked("reply to a thread").map(drop)
    }

    fn set_resolved(&self, _: &PullRequest, thread: &Thread, is_resolved: bool) -> Result<()> {
        let verb = if is_resolved { "resolve" } else { "unresolve" };
        let reply =
            self.repository.api.mutate(&format!("{verb}ReviewThread"), "threadId", &thread.id)?;
        reply.checked(&format!("{verb} a thread")).map(drop)
    }

    fn open_issue(&self, title: &str, body: &Body) -> Result<Option<String>> {
        let issue = json!({ "title": issue_title(title), "body": body.as_str(), "labels": [Label::FOLLOW_UP] });
        match self.repository.create("issues", issue)? {
            reply if reply.status == Some(410) => Ok(None),
            reply => reply.read("open an issue", "/html_url"),
        }
    }

    fn start_auto_merge(&self, pull: &PullRequest, terms: MergeTerms) -> Result<Merging> {
        merging::start(&self.repository, pull, terms)
    }

    fn stop_auto_merge(&self, pull: &PullRequest) -> Result<()> {
        merging::stop(&self.repository, pull)
    }

    fn set_status(&self, commit: &Oid, state: CommitState, description: &str) -> Result<()> {
        let state = match state {
            CommitState::Passed => "success",
            CommitState::Pending => "pending",
            CommitState::Failed => "failure",
        };
        let description = status_description(description);
        let status =
            json!({ "state": state, "context": COMMIT_STATUS, "description": description });
        let reply = self.repository.set("POST", &format!("statuses/{commit}"), status)?;
        // The evidence is on the pull request, so a token without this permission loses only the tick.
        if reply.is_forbidden() {
            console::progress("warning: the token may not set commit statuses");
            return Ok(());
        }
        reply.checked("set the commit's status").map(drop)
    }
}
