//! What asdlc asks of a forge, whichever it is.

use anyhow::Result;
use camino::Utf8Path;

use super::{
    ActionSetup, Attachment, Automation, BranchRule, CommitState, Demand, Issue, Lines, Merge,
    MergeTerms, Merging, Overview, PullRequest,
};
use crate::change::{ChangeId, Track};
use crate::git::Oid;
use crate::review::{Account, Body, Check, Comment, Conversation, Marker, Thread};
use crate::token::Token;

/// A repository on GitHub or GitLab.
pub trait Forge: Automation + Send + Sync {
    /// What git needs to fetch and push over HTTPS.
    fn git_token(&self) -> Result<Token>;
    /// The only `scheme://host` at which git may use that token, if the settings name one.
    fn git_origin(&self) -> Option<String>;
    /// How the forge's own text refers to a pull request: `#34`, or `!34`.
    fn pull_name(&self, number: u64) -> String;
    /// How a person merges it from a terminal.
    fn merge_command(&self, number: u64) -> String;
    /// The repository, with the pull requests from `branches`. `base` is the branch that they lead to, if known.
    fn overview_of(&self, branches: &[String], base: Option<&str>) -> Result<Overview>;
    /// The overview of the change's branches under their default names.
    fn overview(&self, change: &ChangeId) -> Result<Overview> {
        self.overview_of(&Track::BOTH.map(|track| change.branch(track)), None)
    }
    /// The rules on `branch`, as far as the token may see. Call it after an overview of that branch.
    fn rules_on(&self, branch: &str) -> Result<Vec<BranchRule>>;
    fn demands(&self, branch: &str, demand: Demand) -> Result<bool> {
        Ok(self.rules_on(branch)?.iter().any(|rule| rule.demand == demand))
    }
    fn action_setup(&self) -> Result<ActionSetup> {
        anyhow::bail!("the Action works on GitHub only")
    }
    /// Why the forge does not verify the commit's signature, where that keeps it from a merge.
    fn signature_fault(&self, _commit: &Oid) -> Result<Option<String>> {
        Ok(None)
    }
    /// Whether the token may write workflows. False only if the token is known to lack that permission.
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
    /// What a person has to know of how the forge treats asdlc's login on this pull request.
    fn notices(&self, _: &PullRequest) -> Vec<&'static str> {
        Vec::new()
    }
    /// A time at or after the last push to the pull request, by the forge's own clock.
    fn last_push(&self, pull: &PullRequest) -> Result<Option<jiff::Timestamp>>;
    /// What follows the backticks that open a suggestion for so many lines.
    fn suggestion_tag(&self, _lines: usize) -> String {
        "suggestion".to_owned()
    }
    /// The merged pull requests that brought `commit` to a branch.
    fn merges_of(&self, commit: &Oid) -> Result<Vec<Merge>>;
    /// The accounts whose last verdict on the pull request approves exactly `commit`. Where approvals
    /// name no commit there are none, and a comment has to.
    fn approvers(&self, _: &PullRequest, _commit: &Oid) -> Result<Vec<Account>> {
        Ok(Vec::new())
    }
    fn can_write(&self, account: &Account) -> Result<bool>;
    fn issue(&self, number: u64) -> Result<Issue>;
    /// Where to get each of the pictures that `issue` shows, given their addresses as written.
    /// `None` for one that is no attachment on this forge.
    fn attachments(&self, issue: &Issue, sources: &[&str]) -> Result<Vec<Option<Attachment>>>;
    /// The URL of the issue that starts with `marker`.
    fn find_issue(&self, marker: &Marker) -> Result<Option<String>>;
    /// What a failed check printed, up to its failure. Empty if the forge does not hold its log.
    fn check_log(&self, check: &Check) -> Result<String>;
    /// The URL of one of the repository's pages.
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

    /// Opens a draft. `title` is a [`crate::review::headline`], since a squashed commit gets it too.
    fn open_pull(&self, head: &str, base: &str, title: &str, body: &Body) -> Result<PullRequest>;
    fn describe_pull(&self, pull: &PullRequest, body: &Body) -> Result<()>;
    fn close_pull(&self, pull: &PullRequest) -> Result<()>;
    fn set_draft(&self, pull: &PullRequest, is_draft: bool) -> Result<()>;
    fn add_label(&self, pull: &PullRequest, label: &str) -> Result<()>;
    fn remove_label(&self, pull: &PullRequest, label: &str) -> Result<()>;
    fn comment(&self, pull: &PullRequest, body: &Body) -> Result<Comment>;
    fn edit_comment(&self, pull: &PullRequest, id: u64, body: &Body) -> Result<()>;
    fn delete_comment(&self, pull: &PullRequest, id: u64) -> Result<()>;
    /// Says whether the forge took it. It takes none on lines that its diff does not show.
    fn open_thread(&self, pull: &PullRequest, lines: &Lines, body: &Body) -> Result<bool>;
    fn reply(&self, pull: &PullRequest, thread: &Thread, body: &Body) -> Result<()>;
    fn set_resolved(&self, pull: &PullRequest, thread: &Thread, is_resolved: bool) -> Result<()>;
    /// Gives the issue's URL, or `None` if the repository has its issues turned off.
    fn open_issue(&self, title: &str, body: &Body) -> Result<Option<String>>;
    /// The forge merges once its own conditions are met.
    fn start_auto_merge(&self, _: &PullRequest, _: MergeTerms) -> Result<Merging> {
        anyhow::bail!("`auto_merge` works on GitHub only")
    }
    fn stop_auto_merge(&self, _: &PullRequest) -> Result<()> {
        Ok(())
    }
    fn set_status(&self, commit: &Oid, state: CommitState, description: &str) -> Result<()>;
}
