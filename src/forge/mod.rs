//! Where pull requests live. Plain git is the absence of a forge.
//!
//! A forge itself repeats reads, and writes that come to the same however often they are made. A
//! write that creates something is sent once, and goes through [`create_once`].

mod address;
mod automation;
mod github;
mod gitlab;

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

pub use address::Address;
pub use automation::{Automation, Reactable};
pub use github::default_host;

use crate::change::{ChangeId, Track};
use crate::config::{Layer, Layers, MergeMethod};
use crate::git::Oid;
use crate::review::{Account, Body, Check, Comment, Conversation, Marker, Thread, headline};
use crate::support::{console, process};
use crate::token::Token;

const FOLLOW_UP_LABEL: &str = "asdlc:follow-up";
const STATUS_CONTEXT: &str = "asdlc/verify";

pub trait Forge: Automation + Sync {
    /// What git needs to fetch and push over HTTPS.
    fn git_token(&self) -> Result<Token>;
    /// The only `scheme://host` at which git may use that token, if the settings name one.
    fn git_site(&self) -> Option<String>;
    /// How the forge's own text refers to a pull request: `#34`, or `!34`.
    fn pull_name(&self, number: u64) -> String;
    /// How a person merges it from a terminal.
    fn merge_command(&self, number: u64) -> String;
    /// With the pull requests from `branches`. `base` is the branch that they lead to, if known.
    fn overview_of(&self, branches: &[String], base: Option<&str>) -> Result<Overview>;
    /// Of the change's branches under their default names.
    fn overview(&self, change: &ChangeId) -> Result<Overview> {
        self.overview_of(&Track::BOTH.map(|track| change.branch(track)), None)
    }
    /// As far as the token may see. It follows an overview of that branch.
    fn demands_signatures(&self, branch: &str) -> Result<bool>;
    /// Why the forge does not verify the commit's signature, where that keeps it from a merge.
    fn signature_fault(&self, _commit: &Oid) -> Result<Option<String>> {
        Ok(None)
    }
    /// False only if the token is known to lack that permission.
    fn may_push_workflows(&self) -> bool {
        true
    }
    /// Where it looks for a pull request's template, in order: in lower case, without an ending.
    fn template_paths(&self) -> &'static [&'static str];
    /// A template in the project's settings, which comes before those files.
    fn own_template(&self) -> Result<Option<String>> {
        Ok(None)
    }
    fn expand_template(&self, template: &str, _head: &str, _base: &str) -> String {
        template.to_owned()
    }
    fn pull(&self, number: u64) -> Result<(PullRequest, Conversation)>;
    /// The merged pull requests that brought `commit` to a branch.
    fn merges_of(&self, commit: &Oid) -> Result<Vec<Merge>>;
    /// Those whose last verdict on the pull request approves exactly `commit`. Where approvals
    /// name no commit there are none, and a comment has to.
    fn approvers(&self, _: &PullRequest, _commit: &Oid) -> Result<Vec<Account>> {
        Ok(Vec::new())
    }
    fn can_write(&self, account: &Account) -> Result<bool>;
    fn issue(&self, number: u64) -> Result<Issue>;
    /// The URL of the issue that starts with `marker`.
    fn find_issue(&self, marker: &Marker) -> Result<Option<String>>;
    /// What a failed check printed, up to its failure. Empty if the forge does not hold its log.
    fn check_log(&self, check: &Check) -> Result<String>;
    /// One of the repository's pages.
    fn page_url(&self, rest: &str) -> String;
    fn file_url(&self, commit: &Oid, path: &Utf8Path, line: Option<usize>) -> String {
        // Rendered Markdown has no line numbers.
        let line = line.map(|line| format!("?plain=1#L{line}")).unwrap_or_default();
        self.page_url(&format!("blob/{commit}/{path}")) + &line
    }
    /// Whether it is a login that the repository's CI writes under.
    fn is_ci(&self, account: &Account) -> Result<bool>;
    /// The address under which the forge credits a commit to `account`.
    fn email_of(&self, account: &Account) -> String;

    /// Opens it as a draft. `title` is a [`headline`], since a squashed commit gets it too.
    fn open_pull(&self, head: &str, base: &str, title: &str, body: &Body) -> Result<PullRequest>;
    fn describe_pull(&self, pull: &PullRequest, body: &Body) -> Result<()>;
    fn set_draft(&self, pull: &PullRequest, is_draft: bool) -> Result<()>;
    fn add_label(&self, pull: &PullRequest, label: &str) -> Result<()>;
    fn remove_label(&self, pull: &PullRequest, label: &str) -> Result<()>;
    fn comment(&self, pull: &PullRequest, body: &Body) -> Result<Comment>;
    fn edit_comment(&self, pull: &PullRequest, id: u64, body: &Body) -> Result<()>;
    fn delete_comment(&self, pull: &PullRequest, id: u64) -> Result<()>;
    fn reply(&self, pull: &PullRequest, thread: &Thread, body: &Body) -> Result<()>;
    fn set_resolved(&self, pull: &PullRequest, thread: &Thread, is_resolved: bool) -> Result<()>;
    /// Gives the issue's URL.
    fn open_issue(&self, title: &str, body: &Body) -> Result<String>;
    /// The forge merges once its own conditions are met. Fails if the head is not `commit`.
    fn start_auto_merge(&self, _: &PullRequest, _commit: &Oid, _: MergeMethod) -> Result<()> {
        anyhow::bail!("`auto_merge` works on GitHub only")
    }
    fn stop_auto_merge(&self, _: &PullRequest) -> Result<()> {
        Ok(())
    }
    fn set_status(&self, commit: &Oid, passed: bool, description: &str) -> Result<()>;
}

pub struct Overview {
    pub is_private: bool,
    pub may_push: bool,
    /// Newest first for each branch. None is from a fork.
    pub pulls: Vec<PullRequest>,
}

#[derive(Clone, Debug)]
pub struct PullRequest {
    /// The forge's own handle.
    pub id: String,
    pub number: u64,
    pub url: String,
    pub author: Option<Account>,
    pub body: String,
    pub state: PullState,
    pub is_draft: bool,
    pub is_from_fork: bool,
    pub head: String,
    pub head_commit: Oid,
    pub base: String,
    pub labels: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

pub struct Issue {
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: Option<Account>,
    pub comments: Vec<Comment>,
    pub is_private: bool,
}

#[derive(Clone)]
pub struct Merge {
    pub number: u64,
    pub by: Option<Account>,
}

/// In the error of a write that may have taken effect.
#[derive(Debug)]
pub struct Unconfirmed;

impl std::fmt::Display for Unconfirmed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("no clear answer came")
    }
}

/// Creates something. If the outcome is unknown, it looks before it writes a second time.
pub fn create_once<T>(
    create: impl Fn() -> Result<T>,
    find: impl Fn() -> Result<Option<T>>,
) -> Result<T> {
    /// A forge can finish a write after it has given up on the answer.
    const TIME_TO_LAND: Duration = Duration::from_secs(2);
    let cause = match create() {
        Err(cause) if cause.is::<Unconfirmed>() => cause,
        clear => return clear,
    };
    console::progress(format_args!("{cause:#}; looking whether it took effect"));
    for wait in [Duration::ZERO, TIME_TO_LAND] {
        process::pause(wait)?;
        if let Some(found) = find()? {
            return Ok(found);
        }
    }
    create()
}

/// The forge at `address`, if its host is one.
pub fn at(address: &Address) -> Result<Option<Box<dyn Forge>>> {
    let settings = Layers::of_user(Layer::default())?.settings();
    if is_gitlab(address)? {
        return Ok(Some(Box::new(gitlab::GitLab::at(address, &settings.gitlab)?)));
    }
    Ok(github::GitHub::at(address, &settings.github)?.map(|github| Box::new(github) as _))
}

pub fn is_gitlab(address: &Address) -> Result<bool> {
    // No flag and no policy can name a GitLab.
    let settings = || Layers::of_user(Layer::default()).map(|layers| layers.settings());
    Ok(!github::is_cloud(&address.host) && gitlab::is_host(address, &settings()?.gitlab))
}

fn shortened(title: &str) -> String {
    title.chars().take(200).collect()
}

fn issue_title(text: &str) -> String {
    shortened(&headline(text, str::to_owned))
}

fn body_of(body: &Body) -> serde_json::Value {
    serde_json::json!({ "body": body.as_str() })
}

/// For a URL. Its slashes stay.
fn escaped(path: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/.-_".contains(&byte) {
        true => char::from(byte).into(),
        false => format!("%{byte:02X}"),
    };
    path.bytes().map(escape).collect::<Vec<String>>().concat()
}
