//! Pull requests and issues, in the one form that every forge's answers are converted to.

use std::ops::RangeInclusive;

use camino::Utf8PathBuf;

use crate::config::MergeMethod;
use crate::git::Oid;
use crate::review::{Account, Comment};

/// What one request tells of a repository, and of the pull requests from some of its branches.
pub struct Overview {
    pub is_private: bool,
    pub may_push: bool,
    /// Newest first for each branch. None is from a fork.
    pub pulls: Vec<PullRequest>,
}

/// A pull request, or GitLab's merge request.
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
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: Option<Account>,
    pub comments: Vec<Comment>,
    pub is_private: bool,
}

/// A merged pull request's number, and who merged it.
#[derive(Clone)]
pub struct Merge {
    pub number: u64,
    pub by: Option<Account>,
}

/// The gates' verdict on a commit, as the forge shows it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommitState {
    Passed,
    /// It waits for a person's approval.
    Pending,
    Failed,
}

/// Lines of a file, as a pull request's head has them.
pub struct Lines {
    pub commit: Oid,
    pub path: Utf8PathBuf,
    /// Counted from 1.
    pub numbers: RangeInclusive<usize>,
}

/// One thing that a repository demands of a branch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BranchRule {
    pub demand: Demand,
    /// The API's route of the ruleset that has it, if that can be edited there.
    pub ruleset: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    Signatures,
    /// No merge commits.
    LinearHistory,
    NoForcedPush,
    /// Commits come only by a pull request, or from someone who may bypass the rule.
    NoPush,
}

/// How a pull request is to merge by itself.
pub struct MergeTerms<'a> {
    /// The head that was verified. No other may merge.
    pub commit: &'a Oid,
    pub method: MergeMethod,
    /// Whether the repository has CI, which must have reported before a merge that waits for nothing.
    pub expects_ci: bool,
}

/// How far the merge of a pull request has come that asdlc has asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Merging {
    /// It waits for checks, reviews or the merge queue.
    Later,
    Done,
}

/// What a repository has of the things that the Action needs. `None` is what the login may not see.
pub struct ActionSetup {
    /// Whether a workflow's own token may open pull requests.
    pub may_open_pulls: Option<bool>,
    pub has_label: bool,
    /// The names of the secrets that its workflows get.
    pub secrets: Option<Vec<String>>,
}
