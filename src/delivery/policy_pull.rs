//! The one pull request that proposes a policy for a base branch, and the changes that wait for it.
//!
//! The commit's message holds the description, so a run that ends after the push has lost nothing.

use anyhow::{Context, Result};

use super::signing::{Route, Signing};
use super::{Gating, archive_pull, commits, description, evidence, pull_template, transport};
use crate::approval::Approval;
use crate::change::{ChangeId, Track};
use crate::config::{About, POLICY_PATH};
use crate::forge::{self, Forge, PullRequest, PullState};
use crate::git::{Commit, Edit, Heads, Message, Oid, clashing_branch};
use crate::observe::{Change, own_markers};
use crate::review::{Body, Comment, Marker};
use crate::state::{Base, Branch, MarkerKind};
use crate::stored::refs::POLICY_BRANCH_PREFIXES;
use crate::support::{console, error};

const TITLE: &str = "Let asdlc run the tests";

/// The policy's branch, as the forge has it now.
pub struct PolicyBranch<'a> {
    change: &'a Change<'a>,
    forge: &'a dyn Forge,
    pub name: String,
    tip: Option<Oid>,
    pub standing: Standing,
}

pub enum Standing {
    /// There is no proposal, or the last one was merged.
    Free,
    /// A run pushed this commit, and ended before it had opened the pull request.
    Pushed(Commit),
    Open(PullRequest),
    /// A person closed the pull request with this number, and kept its branch.
    Closed(u64),
}

/// A pull request, with what has been said on it. It may be merged.
pub struct Noticeboard<'a> {
    forge: &'a dyn Forge,
    pub pull: PullRequest,
    comments: Vec<Comment>,
}

pub fn owns(branch: &str) -> bool {
    POLICY_BRANCH_PREFIXES.iter().any(|prefix| branch.starts_with(prefix))
}

pub fn branch_for(heads: &Heads, base: &Base) -> String {
    archive_pull::first_usable(POLICY_BRANCH_PREFIXES, heads, base)
}

/// The changes that wait for the policy in `pull`, in the order in which they came.
pub fn waiting_changes(
    forge: &dyn Forge,
    pull: &PullRequest,
    comments: &[Comment],
) -> Result<Vec<ChangeId>> {
    let markers = own_markers(forge, pull, comments, MarkerKind::Waiting)?;
    Ok(markers.iter().filter_map(|marker| ChangeId::existing(&marker.key)).collect())
}

impl<'a> PolicyBranch<'a> {
    pub fn read(change: &'a Change<'a>, forge: &'a dyn Forge) -> Result<PolicyBranch<'a>> {
        let Change { workplace, base, repo, .. } = change;
        let heads = workplace.origin.heads()?;
        let name = branch_for(&heads, base);
        if let Some(other) = clashing_branch(&heads.branches, &name) {
            return Err(error::usage(
                format!("there is a branch `{other}`, and git cannot hold `{name}` beside it"),
                format!("Rename `{other}`, or run `asdlc init` to find a policy in your checkout."),
            ));
        }
        let tip = heads.branches.get(&name).cloned();
        let pulls = forge.overview_of(std::slice::from_ref(&name), Some(&base.branch))?.pulls;
        let open = pulls.iter().find(|pull| pull.state == PullState::Open);
        let ended = pulls.iter().find(|pull| Some(&pull.head_commit) == tip.as_ref());
        let standing = match (open, ended, &tip) {
            (Some(open), ..) => Standing::Open(open.clone()),
            (_, Some(pull), _) if pull.state == PullState::Closed => Standing::Closed(pull.number),
            (_, Some(_), _) | (.., None) => Standing::Free,
            (.., Some(tip)) => {
                let commit = workplace.origin.fetch_commit(tip)?;
                if !repo.is_sealed(&commit)? {
                    return Err(error::usage(
                        format!("{name} has a person's commit, and no open pull request"),
                        "Open one from it, or delete the branch.",
                    ));
                }
                Standing::Pushed(commit)
            }
        };
        Ok(PolicyBranch { change, forge, name, tip, standing })
    }

    /// Fails if a commit could not be signed as the forge demands, so that no model is paid for it.
    pub fn check_workable(&self) -> Result<()> {
        Signing::default().check_key(self.route())
    }

    /// Pushes one commit with `policy` on top of the base.
    pub fn push(&self, policy: &str, markdown: &str) -> Result<Commit> {
        let Change { repo, settings, base, workplace, .. } = self.change;
        let tree = repo.edit(&base.tip.tree, [Edit::Write(POLICY_PATH.into(), policy.into())])?;
        let message = Message::new(TITLE).with_body(markdown);
        let parents = [&base.tip.id];
        let commit =
            commits::make_about(repo, settings, About::default(), &tree, &parents, message)?;
        let gated = Gating::policy(&self.change.candidate(&commit))?.0.require()?;
        transport::push_branch(&workplace.origin, &self.name, &gated, self.tip.as_ref())?
            .require()?;
        console::progress(format_args!("pushed {} to {}", commit.id.short(), self.name));
        Ok(commit)
    }

    /// Opens the pull request of `commit`, which has been pushed.
    pub fn open(&self, commit: &Commit) -> Result<PullRequest> {
        let Change { repo, settings, base, .. } = self.change;
        Signing::default().check_result(self.route(), commit)?;
        // A push with a workflow's own token starts no workflow, so no other run would set this.
        let (_, report) = Gating::policy(&self.change.candidate(commit))?;
        evidence::set_commit_status(self.forge, &report)
            .unwrap_or_else(|cause| console::progress(format_args!("warning: {cause:#}")));

        let stored = repo.stored_commit(&commit.id)?.context("the policy's commit is gone")?;
        let frame = pull_template::frame(repo, self.forge, &settings.naming, base, &self.name, "")?;
        let body = frame.expect("an empty description is nobody's").around(&stored.message.body);
        let title = settings.naming.title(Track::Impl, About::default(), TITLE);
        let pull = description::open(self.forge, &self.name, &base.branch, &title, &body)?;
        console::progress(format_args!("opened {}", pull.url));
        Ok(pull)
    }

    /// Records on the open `pull` that the change waits for it.
    pub fn wait_for(&self, pull: &PullRequest) -> Result<()> {
        let board = Noticeboard::read(self.forge, pull.number)?;
        // Once a change waits, a draft is one that a person has made.
        if pull.is_draft && waiting_changes(self.forge, pull, &board.comments)?.is_empty() {
            self.forge.set_draft(pull, false)?;
        }
        let id = &self.change.id;
        let words = format!("The change `{id}` waits for this policy.");
        board.post_once(MarkerKind::Waiting, id.as_str(), &words)
    }

    fn route(&self) -> Route<'_> {
        let Change { workplace, settings, base, .. } = self.change;
        Route { workplace, committer: &settings.commit, base, branch: &self.name }
    }
}

impl<'a> Noticeboard<'a> {
    /// The pull request of `branch`, or else the one that approved the spec.
    pub fn of_change(change: &Change<'a>, branch: &Branch) -> Result<Option<Noticeboard<'a>>> {
        let Some(forge) = change.forge() else { return Ok(None) };
        let number = match (branch.pull_number(), &change.approval) {
            (None, Approval::Merged { spec_sha, .. }) => {
                forge.merges_of(spec_sha)?.first().map(|merge| merge.number)
            }
            (own, _) => own,
        };
        number.map(|number| Noticeboard::read(forge, number)).transpose()
    }

    fn read(forge: &'a dyn Forge, number: u64) -> Result<Noticeboard<'a>> {
        let (pull, conversation) = forge.pull(number)?;
        Ok(Noticeboard { forge, pull, comments: conversation.comments })
    }

    pub fn has(&self, kind: MarkerKind, key: &str) -> Result<bool> {
        let markers: Vec<Marker> = own_markers(self.forge, &self.pull, &self.comments, kind)?;
        Ok(markers.contains(&kind.with_key(key)))
    }

    pub fn post_once(&self, kind: MarkerKind, key: &str, markdown: &str) -> Result<()> {
        if self.has(kind, key)? {
            return Ok(());
        }
        let body = Body::new(&kind.with_key(key), markdown);
        let find = || {
            let mut comments = self.forge.pull(self.pull.number)?.1.comments.into_iter();
            Ok(comments.rfind(|comment| comment.by_viewer && body.is(&comment.body)))
        };
        forge::create_once(|| self.forge.comment(&self.pull, &body), find).map(drop)
    }
}
