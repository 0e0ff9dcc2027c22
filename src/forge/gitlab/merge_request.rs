//! A merge request as GitLab gives it, and as a [`PullRequest`].

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;

use super::checks::Pipeline;
use super::people::{People, User};
use crate::forge::{PullRequest, PullState};
use crate::git::Oid;

#[derive(Deserialize)]
pub struct MergeRequest {
    id: u64,
    pub iid: u64,
    web_url: String,
    pub title: String,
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
    pub merge_user: Option<User>,
    /// Not in lists.
    pub head_pipeline: Option<Pipeline>,
}

impl MergeRequest {
    pub fn into_pull(self, people: &People) -> Result<PullRequest> {
        Ok(PullRequest {
            id: self.id.to_string(),
            number: self.iid,
            author: people.account(self.author)?,
            state: self.state(),
            is_draft: self.draft,
            is_from_fork: self.is_from_fork(),
            url: self.web_url,
            body: self.description.unwrap_or_default(),
            head: self.source_branch,
            head_commit: self.sha.map_or_else(|| "0".repeat(40).parse(), Ok)?,
            base: self.target_branch,
            labels: self.labels,
        })
    }

    pub fn is_from_fork(&self) -> bool {
        self.source_project_id != Some(self.target_project_id)
    }

    pub fn state(&self) -> PullState {
        match self.state.as_str() {
            "merged" => PullState::Merged,
            "closed" => PullState::Closed,
            // It is `locked` while a merge is under way.
            _ => PullState::Open,
        }
    }
}

/// A merge request is a draft while its title says so.
pub fn titled(title: &str, is_draft: bool) -> String {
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
}
