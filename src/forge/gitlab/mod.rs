//! GitLab, hosted or self-managed, through its REST API. Only this module knows its JSON.

mod api;
mod automation;
mod checks;
mod discussions;
mod people;

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, OnceLock};

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use self::api::Api;
use self::discussions::Note;
use self::people::{People, User};
use super::{
    Address, FOLLOW_UP_LABEL, Forge, Issue, Merge, Overview, PullRequest, PullState,
    STATUS_CONTEXT, body_of, escaped, issue_title, shortened,
};
use crate::config::Service;
use crate::git::Oid;
use crate::review::{Account, Body, Check, Comment, Conversation, Marker, Thread};
use crate::service::{Client, Repeat, Reply, origin};
use crate::support::{console, error};
use crate::token::Token;

pub struct GitLab {
    api: Api,
    /// With its groups.
    path: String,
    project: OnceLock<Project>,
    people: People,
    rejects_unsigned: OnceLock<bool>,
    /// For each note that the token may not edit, the one that was posted in its place.
    successors: Mutex<HashMap<u64, u64>>,
}

#[derive(Deserialize)]
struct Project {
    id: u64,
    visibility: Option<String>,
    issues_access_level: Option<String>,
    /// On paid tiers.
    merge_requests_template: Option<String>,
}

#[derive(Deserialize)]
struct MergeRequest {
    id: u64,
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    author: Option<User>,
    state: String,
    draft: bool,
    source_project_id: Option<u64>,
    target_project_id: u64,
    source_branch: String,
    target_branch: String,
    /// Null until GitLab has prepared the first diff.
    sha: Option<Oid>,
    labels: Vec<String>,
    merge_user: Option<User>,
    /// Not in lists.
    head_pipeline: Option<checks::Pipeline>,
}

#[derive(Deserialize)]
struct IssueFields {
    web_url: String,
    title: String,
    description: Option<String>,
    author: Option<User>,
    confidential: bool,
}

#[derive(Deserialize)]
struct Page {
    web_url: String,
}

pub fn is_host(address: &Address, settings: &Service) -> bool {
    address.host == "gitlab.com" || path_on(address, settings.url.as_deref()).is_some()
}

/// The project's path, if `address` is on the GitLab at `url`.
fn path_on<'a>(address: &'a Address, url: Option<&str>) -> Option<&'a str> {
    let url = url?.trim_end_matches('/');
    // A URL with a fault still tells which remotes to refuse.
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, root) = rest.split_once('/').unwrap_or((rest, ""));
    let own = authority.rsplit('@').next()?.to_lowercase();
    // An SSH remote does not tell the web port.
    let is_own = [":443", ":80", ""].iter().any(|port| address.host == format!("{own}{port}"))
        || own.split(':').next() == Some(&address.host);
    is_own.then(|| address.path.strip_prefix(&format!("{root}/")).unwrap_or(&address.path))
}

impl GitLab {
    pub fn at(address: &Address, settings: &Service) -> Result<GitLab> {
        let client = Client::new("gitlab", settings, None)?;
        let path = path_on(address, settings.url.as_deref()).ok_or_else(|| {
            error::usage(
                format!("the token is for {}, and never goes to {}", client.base, address.host),
                format!(
                    "Set ASDLC_GITLAB_URL=https://{}, with a token of that host.",
                    address.host
                ),
            )
        })?;
        Ok(GitLab {
            api: Api { client },
            path: path.to_owned(),
            project: OnceLock::new(),
            people: People::default(),
            rejects_unsigned: OnceLock::new(),
            successors: Mutex::default(),
        })
    }

    fn project(&self) -> Result<&Project> {
        if let Some(project) = self.project.get() {
            return Ok(project);
        }
        self.git_token()?;
        let route = format!("projects/{}", escaped(&self.path).replace('/', "%2F"));
        let project = self.api.find(&route, "read the project")?.ok_or_else(|| {
            error::usage(
                format!("{} has no project {}", self.api.client.base, self.path),
                "Check its path, and that the token may see it.",
            )
        })?;
        Ok(self.project.get_or_init(|| project))
    }

    /// By the project's id, because the old path of one that has moved serves only reads.
    fn route(&self, rest: &str) -> Result<String> {
        Ok(format!("projects/{}/{rest}", self.project()?.id))
    }

    fn create(&self, route: &str, body: Value) -> Result<Reply> {
        self.api.write("POST", &self.route(route)?, &body, Repeat::Duplicates)
    }

    /// A write that brings something to a state.
    fn set(&self, method: &str, route: &str, body: Value) -> Result<Reply> {
        self.api.write(method, &self.route(route)?, &body, Repeat::Harmless)
    }

    fn update(&self, pull: &PullRequest, fields: Value, action: &str) -> Result<()> {
        let reply = self.set("PUT", &format!("merge_requests/{}", pull.number), fields)?;
        self.api.checked(reply, action).map(drop)
    }

    fn merge_request(&self, number: u64) -> Result<MergeRequest> {
        let route = self.route(&format!("merge_requests/{number}"))?;
        self.api.find(&route, "read the merge request")?.ok_or_else(|| {
            error::usage(
                format!("{} has no merge request !{number}", self.path),
                "Check the number, and --repo. To start from an issue, pass it with --from-issue.",
            )
        })
    }

    /// Newest first, and none from a fork.
    fn pulls_from(&self, branch: &str) -> Result<Vec<PullRequest>> {
        let query =
            format!("source_branch={}&state=all&order_by=created_at&sort=desc", escaped(branch));
        let route = self.route(&format!("merge_requests?{query}"))?;
        let found: Vec<MergeRequest> = self.api.list(&route, "list the merge requests")?;
        found.into_iter().filter(|it| !it.is_from_fork()).map(|it| self.pull_of(it)).collect()
    }

    fn pull_of(&self, request: MergeRequest) -> Result<PullRequest> {
        Ok(PullRequest {
            id: request.id.to_string(),
            number: request.iid,
            author: self.account(request.author)?,
            state: request.state(),
            is_draft: request.draft,
            is_from_fork: request.is_from_fork(),
            url: request.web_url,
            body: request.description.unwrap_or_default(),
            head: request.source_branch,
            head_commit: request.sha.map_or_else(|| "0".repeat(40).parse(), Ok)?,
            base: request.target_branch,
            labels: request.labels,
        })
    }

    fn note_route(&self, pull: &PullRequest, id: u64) -> String {
        let id = self.successors.lock().unwrap().get(&id).copied().unwrap_or(id);
        format!("merge_requests/{}/notes/{id}", pull.number)
    }
}

impl Project {
    /// An `internal` one is open only to those with an account.
    fn is_private(&self) -> bool {
        self.visibility.as_deref().is_some_and(|it| it != "public")
    }
}

impl MergeRequest {
    fn is_from_fork(&self) -> bool {
        self.source_project_id != Some(self.target_project_id)
    }

    fn state(&self) -> PullState {
        match self.state.as_str() {
            "merged" => PullState::Merged,
            "closed" => PullState::Closed,
            // It is `locked` while a merge is under way.
            _ => PullState::Open,
        }
    }
}

impl Forge for GitLab {
    fn git_token(&self) -> Result<Token> {
        self.api.client.token().map(Token::fixed).ok_or_else(|| self.api.not_logged_in())
    }

    fn git_site(&self) -> Option<String> {
        origin(&self.api.client.base)
    }

    fn pull_name(&self, number: u64) -> String {
        format!("!{number}")
    }

    fn merge_command(&self, number: u64) -> String {
        format!("glab mr merge {number}")
    }

    fn overview_of(&self, branches: &[String], _base: Option<&str>) -> Result<Overview> {
        let is_private = self.project()?.is_private();
        let may_push = self.may_push()?;
        let pulls: Result<Vec<_>> = branches.iter().map(|it| self.pulls_from(it)).collect();
        Ok(Overview { is_private, may_push, pulls: pulls?.concat() })
    }

    /// The push rule holds for every branch, and asks only that a signature is there.
    fn demands_signatures(&self, _branch: &str) -> Result<bool> {
        if let Some(known) = self.rejects_unsigned.get() {
            return Ok(*known);
        }
        let rule = match self.api.get(&self.route("push_rule")?)? {
            // Only Maintainers may read it, and only paid tiers have it.
            hidden if matches!(hidden.status, 403 | 404) => Value::Null,
            reply => self.api.parse(reply, "read the push rules")?,
        };
        Ok(*self.rejects_unsigned.get_or_init(|| rule["reject_unsigned_commits"] == true))
    }

    fn template_paths(&self) -> &'static [&'static str] {
        &[".gitlab/merge_request_templates/default"]
    }

    fn own_template(&self) -> Result<Option<String>> {
        Ok(self.project()?.merge_requests_template.clone().filter(|it| !it.trim().is_empty()))
    }

    /// GitLab fills these in only in its own form. Those that quote commits stay empty.
    fn expand_template(&self, template: &str, head: &str, base: &str) -> String {
        let quoting = "all_commits closes_issue co_authored_by first_commit first_multiline_commit \
                       first_multiline_commit_description";
        let values = quoting.split(' ').map(|name| (name, ""));
        (values.chain([("source_branch", head), ("target_branch", base)]))
            .fold(template.into(), |text, (name, value)| {
                text.replace(&format!("%{{{name}}}"), value)
            })
    }

    fn pull(&self, number: u64) -> Result<(PullRequest, Conversation)> {
        let mut request = self.merge_request(number)?;
        let pipeline = request.head_pipeline.take().filter(|_| !request.is_from_fork());
        let pull = self.pull_of(request)?;
        let mut conversation = self.conversation(&pull)?;
        if let Some(pipeline) = pipeline {
            conversation.failed_checks = self.failed_checks(&pull.head_commit, &pipeline)?;
        }
        Ok((pull, conversation))
    }

    fn merges_of(&self, commit: &Oid) -> Result<Vec<Merge>> {
        let route = self.route(&format!("repository/commits/{commit}/merge_requests"))?;
        let found: Vec<MergeRequest> = self.api.list(&route, "find the spec's merge request")?;
        let merged = found.into_iter().filter(|it| it.state() == PullState::Merged);
        merged.map(|it| Ok(Merge { number: it.iid, by: self.account(it.merge_user)? })).collect()
    }

    fn can_write(&self, account: &Account) -> Result<bool> {
        Ok(!account.is_bot() && self.has_developer(account)?)
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        let project = self.project()?;
        let route = self.route(&format!("issues/{number}"))?;
        let issue: IssueFields = self.api.find(&route, "read the issue")?.ok_or_else(|| {
            error::usage(
                format!("{} has no issue #{number}", self.path),
                "Check the number, and that the token may see the issue.",
            )
        })?;
        let route = format!("{route}/notes?order_by=created_at&sort=asc");
        let notes: Vec<Note> = self.api.list(&route, "read the issue's comments")?;
        let said = notes.iter().filter(|note| note.is_said_openly());
        Ok(Issue {
            comments: said.map(|it| self.comment_of(it, &issue.web_url)).collect::<Result<_>>()?,
            author: self.account(issue.author)?,
            is_private: issue.confidential
                || project.visibility.as_deref() != Some("public")
                || project.issues_access_level.as_deref() == Some("private"),
            url: issue.web_url,
            title: issue.title,
            body: issue.description.unwrap_or_default(),
        })
    }

    fn find_issue(&self, marker: &Marker) -> Result<Option<String>> {
        let route = self.route(&format!("issues?labels={}", escaped(FOLLOW_UP_LABEL)))?;
        let issues: Vec<IssueFields> = self.api.list(&route, "list the follow-up issues")?;
        let is_it = |it: &IssueFields| {
            it.description.as_deref().and_then(Marker::of).as_ref() == Some(marker)
        };
        Ok(issues.into_iter().find(is_it).map(|issue| issue.web_url))
    }

    fn check_log(&self, check: &Check) -> Result<String> {
        self.job_log(check)
    }

    fn page_url(&self, rest: &str) -> String {
        format!("{}/{}/-/{}", self.api.client.base, self.path, escaped(rest))
    }

    /// CI writes with an access token, and each token has a bot of its own.
    fn is_ci(&self, account: &Account) -> Result<bool> {
        Ok(account.is_bot() && self.has_developer(account)?)
    }

    fn email_of(&self, account: &Account) -> String {
        let id = self.known_id(account).map(|id| format!("{id}-")).unwrap_or_default();
        let site = self.git_site().unwrap_or_default();
        let host = site.split(['/', ':']).nth(3).unwrap_or_default();
        format!("{id}{}@users.noreply.{host}", account.bot_name().unwrap_or(&account.login))
    }

    fn open_pull(&self, head: &str, base: &str, title: &str, body: &Body) -> Result<PullRequest> {
        let new = json!({
            "source_branch": head, "target_branch": base,
            "title": titled(&shortened(title), true), "description": body.as_str(),
        });
        let action = format!("open a merge request from {head}");
        self.pull_of(self.api.parse(self.create("merge_requests", new)?, &action)?)
    }

    fn describe_pull(&self, pull: &PullRequest, body: &Body) -> Result<()> {
        self.update(pull, json!({ "description": body.as_str() }), "update the merge request")
    }

    fn set_draft(&self, pull: &PullRequest, is_draft: bool) -> Result<()> {
        // A person may have changed the title while the agent worked.
        let title = titled(&self.merge_request(pull.number)?.title, is_draft);
        self.update(pull, json!({ "title": title }), "change whether the merge request is a draft")
    }

    fn add_label(&self, pull: &PullRequest, label: &str) -> Result<()> {
        self.update(pull, json!({ "add_labels": label }), "add a label")
    }

    fn remove_label(&self, pull: &PullRequest, label: &str) -> Result<()> {
        self.update(pull, json!({ "remove_labels": label }), "remove a label")
    }

    fn comment(&self, pull: &PullRequest, body: &Body) -> Result<Comment> {
        let reply = self.create(&format!("merge_requests/{}/notes", pull.number), body_of(body))?;
        self.comment_of(&self.api.parse(reply, "post a comment")?, &pull.url)
    }

    fn edit_comment(&self, pull: &PullRequest, id: u64, body: &Body) -> Result<()> {
        let reply = self.set("PUT", &self.note_route(pull, id), body_of(body))?;
        if reply.status != 403 {
            return self.api.checked(reply, "edit a comment").map(drop);
        }
        // A Developer may not edit what asdlc wrote under another login. The newest one counts.
        let successor = self.comment(pull, body)?.id;
        self.successors.lock().unwrap().insert(id, successor);
        Ok(())
    }

    fn delete_comment(&self, pull: &PullRequest, id: u64) -> Result<()> {
        let reply = self.set("DELETE", &self.note_route(pull, id), Value::Null)?;
        match reply.status {
            403 => console::progress(format_args!(
                "warning: {}#note_{id} is out of date, and only its author or a Maintainer may delete it",
                pull.url
            )),
            404 => {}
            _ => drop(self.api.checked(reply, "delete a comment")?),
        }
        Ok(())
    }

    fn reply(&self, pull: &PullRequest, thread: &Thread, body: &Body) -> Result<()> {
        let reply = self.create(&format!("{}/notes", thread_route(pull, thread)), body_of(body))?;
        self.api.checked(reply, "reply to a thread").map(drop)
    }

    fn set_resolved(&self, pull: &PullRequest, thread: &Thread, is_resolved: bool) -> Result<()> {
        let reply =
            self.set("PUT", &thread_route(pull, thread), json!({ "resolved": is_resolved }))?;
        let action = if is_resolved { "resolve a thread" } else { "reopen a thread" };
        self.api.checked(reply, action).map(drop)
    }

    fn open_issue(&self, title: &str, body: &Body) -> Result<String> {
        let issue = json!({
            "title": issue_title(title), "description": body.as_str(), "labels": FOLLOW_UP_LABEL,
        });
        Ok(self.api.parse::<Page>(self.create("issues", issue)?, "open an issue")?.web_url)
    }

    fn set_status(&self, commit: &Oid, passed: bool, description: &str) -> Result<()> {
        let state = if passed { "success" } else { "failed" };
        let description: String = description.chars().take(140).collect();
        let status = json!({ "state": state, "name": STATUS_CONTEXT, "description": description });
        let reply = self.set("POST", &format!("statuses/{commit}"), status)?;
        self.api.checked(reply, "set the commit's status").map(drop)
    }
}

fn thread_route(pull: &PullRequest, thread: &Thread) -> String {
    format!("merge_requests/{}/discussions/{}", pull.number, escaped(&thread.id))
}

/// A merge request is a draft while its title says so.
fn titled(title: &str, is_draft: bool) -> String {
    static DRAFT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\A(?:(?:draft:|\[draft\]|\(draft\))\s*)+").unwrap());
    format!("{}{}", if is_draft { "Draft: " } else { "" }, DRAFT.replace(title, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_draft_prefix_goes_and_the_persons_title_stays() {
        assert_eq!(titled("[DRAFT] Draft:(draft) Save a draft: now", false), "Save a draft: now");
        assert_eq!(titled("Draft: Draft orders", true), "Draft: Draft orders");
    }

    #[test]
    fn a_remote_is_on_the_instance_only_if_host_and_port_agree() {
        for (url, remote, path) in [
            ("https://gitlab.com", "ssh://git@altssh.gitlab.com:443/a/b/c.git", Some("a/b/c")),
            ("https://Git.test", "https://git.test:443/a/b", Some("a/b")),
            ("https://git.test:8443/lab/", "https://git.test:8443/lab/a/b.git", Some("a/b")),
            ("https://git.test:8443/lab", "git@git.test:labs/b.git", Some("labs/b")),
            ("https://git.test:8443", "https://git.test:3000/a/b", None),
            ("https://git.test", "https://git.test.other.test/a/b", None),
            ("https://git.test", "https://git.test@other.test/a/b", None),
        ] {
            assert_eq!(path_on(&Address::of_url(remote).unwrap(), Some(url)), path, "{remote}");
        }
    }
}
