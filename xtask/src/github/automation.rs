//! What has to do with GitHub Actions: reactions, dispatches, and the payloads of events.
//!
//! The payloads are model-written, after the shapes of recorded ones.

use serde_json::{Value, json};

use super::{
    GitHub,
    model::{Forge, Outcome, Permission, PullState, Refusal},
    rest::{comment_json, pull_json, user_json},
};
use crate::{faults::OrFail, git, http::Response};

const WORKFLOWS: &str = ".github/workflows";

/// As a workflow gets it.
pub struct Event {
    pub name: &'static str,
    pub payload: Value,
}

/// `None` if the route is not one of these.
pub fn answer(forge: &mut Forge, route: &[&str], body: &[u8]) -> Option<Outcome<Response>> {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    Some(match route {
        [subject @ .., "reactions"] => react(forge, subject, &body["content"]),
        ["actions", "workflows", file, "dispatches"] => dispatch(forge, file, &body),
        _ => return None,
    })
}

fn react(forge: &mut Forge, subject: &[&str], content: &Value) -> Outcome<Response> {
    let number = subject.last().and_then(|it| it.parse().ok()).unwrap_or_default();
    let in_thread = forge.threads().flat_map(|(_, it)| &it.comments).find(|it| it.id == number);
    let in_thread = in_thread.map(|comment| comment.body.clone());
    let what = match subject {
        ["issues", _] => forge.discussion(number).map(|_| format!("#{number}"))?,
        ["pulls", "comments", _] if in_thread.is_some() => {
            format!("{:?}", in_thread.unwrap_or_default())
        }
        ["issues", "comments", _] => format!("{:?}", forge.comment_mut(number)?.1.body),
        _ => return Err(Refusal::NotFound("nothing there takes a reaction".to_owned())),
    };
    forge.tell(&format!("{} reacted {content} to {what}", forge.viewer), "");
    Ok(Response::json(201, &json!({ "content": content })))
}

fn dispatch(forge: &mut Forge, file: &str, body: &Value) -> Outcome<Response> {
    forge.require(&forge.viewer, Permission::Write)?;
    let path = format!("{}:{WORKFLOWS}/{file}", body["ref"].as_str().unwrap_or_default());
    let workflow = git::run(&forge.bare, &["show", &path]).map_err(|_| Refusal::NotFound(path))?;
    for name in body["inputs"].as_object().into_iter().flat_map(|inputs| inputs.keys()) {
        if !workflow.lines().any(|line| line.trim() == format!("{name}:")) {
            return Err(Refusal::Invalid(format!("Unexpected inputs provided: [{name:?}]")));
        }
    }
    forge.tell(&format!("{} dispatched {file}", forge.viewer), &body["inputs"].to_string());
    Ok(Response::json(200, &json!({ "html_url": format!("{}/actions/runs/1", forge.url()) })))
}

/// Each does what its name says as `login`, and gives the event that follows.
impl GitHub {
    #[track_caller]
    pub fn label_event(&self, issue: u64, login: &str, label: &str) -> Event {
        self.forge().add_label(login, issue, label).or_fail();
        let more = json!({ "issue": self.issue_json(issue), "label": { "name": label } });
        self.event("issues", "labeled", login, more)
    }

    #[track_caller]
    pub fn comment_event(&self, number: u64, login: &str, body: &str) -> Event {
        let comment = comment_json(&self.forge().comment(login, number, body).or_fail());
        let more = json!({ "issue": self.issue_json(number), "comment": comment });
        self.event("issue_comment", "created", login, more)
    }

    /// The event of the newest comment in the newest thread.
    #[track_caller]
    pub fn thread_event(&self, pull: u64) -> Event {
        let comment = self.pull(pull).threads.pop().and_then(|mut it| it.comments.pop());
        let comment = comment.expect("the pull request has a thread");
        let mut event = self.pull_event(pull, &comment.author, "created");
        event.payload["comment"] = comment_json(&comment);
        Event { name: "pull_request_review_comment", ..event }
    }

    /// Changes nothing: the test has pushed, merged or opened already.
    #[track_caller]
    pub fn pull_event(&self, number: u64, login: &str, action: &str) -> Event {
        let mut pull = pull_json(&self.forge(), number).or_fail();
        for end in ["head", "base"] {
            pull[end]["repo"] = json!({ "full_name": self.forge().repository });
        }
        pull["merged_by"] = self.pull(number).merged.map(|it| user_json(&it.by)).into();
        self.event("pull_request", action, login, json!({ "number": number, "pull_request": pull }))
    }

    /// The event that asks for the checks of a pull request in the merge queue.
    #[track_caller]
    pub fn merge_group_event(&self, number: u64) -> Event {
        let entry = self.forge().queue[&number].clone();
        let base = self.pull(number).base;
        let tips = self.forge().branches.clone();
        let group = json!({
            "head_ref": format!("refs/heads/{}", entry.branch), "head_sha": tips[&entry.branch],
            "base_ref": format!("refs/heads/{base}"), "base_sha": tips[&base],
        });
        self.event("merge_group", "checks_requested", &entry.by, json!({ "merge_group": group }))
    }

    /// Changes nothing: the test has pushed to `branch` already.
    pub fn push_event(&self, login: &str, branch: &str) -> Event {
        self.event("push", "", login, json!({ "ref": format!("refs/heads/{branch}") }))
    }

    pub fn dispatch_event(&self, login: &str, inputs: Value) -> Event {
        self.event("workflow_dispatch", "", login, json!({ "inputs": inputs }))
    }

    fn event(&self, name: &'static str, action: &str, login: &str, mut payload: Value) -> Event {
        payload["action"] = action.into();
        payload["sender"] = user_json(login);
        let forge = self.forge();
        payload["repository"] = json!({
            "full_name": forge.repository, "private": forge.is_private,
            "default_branch": forge.default_branch,
        });
        Event { name, payload }
    }

    fn issue_json(&self, number: u64) -> Value {
        if let Some(issue) = self.issues().into_iter().find(|issue| issue.number == number) {
            return json!({ "number": number, "state": "open", "title": issue.title, "body": issue.body });
        }
        let mut issue = pull_json(&self.forge(), number).or_fail();
        let pull = self.pull(number);
        let merged_at = pull.merged.filter(|_| pull.state == PullState::Merged).map(|it| it.at);
        issue["pull_request"] = json!({ "merged_at": merged_at });
        let fields = issue.as_object_mut().expect("it is an object");
        fields.retain(|name, _| !["head", "base", "merged"].contains(&name.as_str()));
        issue
    }
}
