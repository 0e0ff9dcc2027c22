//! A change in its repository: its base, its settings, its approval, and its files in any commit.

use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;

use super::{Discussion, Watch, Workplace};
use crate::approval::{Approval, Candidate, Demand, Waivers};
use crate::change::{ChangeId, Ticket, Track};
use crate::config::{About, Layers, Mode, Settings};
use crate::evidence::{Subject, openspec_files};
use crate::forge::{Forge, Overview, PullRequest};
use crate::git::{Commit, FileChange, Heads, Oid, Repo};
use crate::instructions::TeamRules;
use crate::openspec::clarifications::{self, Question};
use crate::openspec::tasks::{self, Task};
use crate::openspec::{Memory, archive};
use crate::projects::Projects;
use crate::risk::Rating;
use crate::state::{Base, Branch, Names, files, refs};
use crate::{codemap, intake};

/// The facts about a change that no stage alters. Its methods only read.
pub struct Change<'a> {
    pub workplace: &'a Workplace,
    pub repo: &'a Repo,
    pub id: ChangeId,
    pub ticket: Option<Ticket>,
    pub base: Base,
    /// The user's settings under the base's policy.
    pub settings: Settings,
    pub approval: Approval,
    /// What writers had waived on the implementation's pull request when the run began.
    pub waivers: Waivers,
    /// All that `origin` had when the run began.
    pub heads: Arc<Heads>,
    pub is_archived: bool,
    /// Whether anyone can read what is pushed, as far as the forge says.
    pub is_public: bool,
    /// False if the forge says that the login has no write access.
    pub may_push: bool,
    /// Set if this is no change at all, but a person's pull request that asdlc is asked to work on.
    pub plain_pull: Option<PlainPull>,
    /// Follows the pull request that the run works on.
    pub watch: Arc<Watch>,
}

/// A pull request that has no change folder.
pub struct PlainPull {
    /// Its last commit when the run began.
    pub head: Commit,
    pub is_from_fork: bool,
    /// Whether a flag asks for all its open threads and failing checks, as `/asdlc fix` would.
    pub takes_all: bool,
    /// What `--ask` asks for.
    pub asked: Option<String>,
}

impl<'a> Change<'a> {
    pub fn read(
        workplace: &'a Workplace,
        user: &Layers,
        id: ChangeId,
        base: Base,
        heads: Arc<Heads>,
        overview: Option<&Overview>,
    ) -> Result<Change<'a>> {
        let repo = &workplace.repo;
        let settings = workplace.settings(user, &base)?;
        let approval = Approval::find(repo, &base.tip.id, &id, workplace.forge())?;
        let is_archived = approval == Approval::Missing
            && archive::find(&openspec_files(repo, &base.tip.tree, &id)?, &id).is_some();
        let is_public = overview.is_some_and(|it| !it.is_private);
        let may_push = overview.is_none_or(|it| it.may_push);
        Ok(Change {
            workplace,
            repo,
            id,
            ticket: None,
            base,
            settings,
            approval,
            waivers: Waivers::default(),
            heads,
            is_archived,
            is_public,
            may_push,
            plain_pull: None,
            watch: Arc::new(Watch::of(workplace)),
        })
    }

    pub fn forge(&self) -> Option<&'a dyn Forge> {
        self.workplace.forge()
    }

    /// The forge and the open pull request of `branch`, if there are both.
    pub fn pull_of<'b>(&self, branch: &'b Branch) -> Option<(&'a dyn Forge, &'b PullRequest)> {
        self.forge().zip(branch.pull.as_ref())
    }

    pub fn names(&self) -> Names<'_> {
        Names { change: &self.id, base: &self.base.branch, remote: self.workplace.origin.name() }
    }

    /// What the policy's templates are filled with.
    pub fn about(&self) -> About<'_> {
        About { change: Some(&self.id), ticket: self.ticket.as_ref() }
    }

    /// Whether the base branch got a finished task list after it got the spec.
    pub fn is_implemented(&self) -> Result<bool> {
        let Some(spec_sha) = self.approval.spec_sha() else { return Ok(false) };
        if !tasks::are_done(&self.tasks(&self.base.tip.tree)?) {
            return Ok(false);
        }
        let Some(ticked) = self.last_edit_of_tasks()? else { return Ok(false) };
        if ticked != *spec_sha {
            return self.repo.is_ancestor(spec_sha, &ticked);
        }
        if self.settings.mode != Mode::Auto {
            return Ok(false);
        }
        // One pull request brought both, if it also brought more than the change's folder.
        let Some(before) = self.repo.resolve(&format!("{spec_sha}^"))? else { return Ok(false) };
        let folder = self.id.dir();
        Ok(self.repo.changes(&before, spec_sha)?.iter().any(|it| !it.path.starts_with(&folder)))
    }

    /// The commit in which the base branch last got a task list. An amendment may have come since.
    pub fn last_edit_of_tasks(&self) -> Result<Option<Oid>> {
        Ok(self.repo.last_changes(&self.base.tip.id, &[self.id.file(files::TASKS)], 1)?.pop())
    }

    /// The commit that approved the spec. Fails if none did.
    pub fn approved_spec(&self) -> Result<&Oid> {
        self.approval.require(&self.id)
    }

    /// Whether `tree` has the base branch's spec, in every byte.
    pub fn has_approved_spec(&self, tree: &Oid) -> Result<bool> {
        let [proposal, specs] = self.id.locked_paths();
        let spec_of = |tree| self.repo.files(tree, &[&proposal, &specs]);
        self.approval.spec_sha().map_or(Ok(false), |sha| Ok(spec_of(sha)? == spec_of(tree)?))
    }

    /// The risk of the branch's head. `None` unless the change is on the one-PR track.
    pub fn one_pr_risk(&self, branch: &Branch) -> Result<Option<(Rating, Demand)>> {
        match (&self.approval, &branch.head) {
            (Approval::Own(own), Some(head)) => own.judge(&self.candidate(head)).map(Some),
            _ => Ok(None),
        }
    }

    pub fn candidate<'c>(&'c self, head: &'c Commit) -> Candidate<'c> {
        Candidate { repo: self.repo, settings: &self.settings, base_tip: &self.base.tip.id, head }
    }

    /// `head`, as the gates take it.
    pub fn subject(&self, track: Track, head: &Commit) -> Result<Subject<'_>> {
        let subject = Subject::read(
            self.repo,
            &self.settings,
            &self.id,
            track,
            &self.approval,
            &self.base.tip.id,
            head,
        )?;
        let subject = if self.plain_pull.is_some() { subject.without_spec() } else { subject };
        Ok(Subject { waivers: self.waivers.clone(), ..subject })
    }

    /// As [`Change::subject`], but on a plain pull request with only asdlc's edits as its changes.
    pub fn own_subject(&self, track: Track, head: &Commit) -> Result<Subject<'_>> {
        let subject = self.subject(track, head)?;
        let Some(PlainPull { head: theirs, .. }) = &self.plain_pull else { return Ok(subject) };
        if self.repo.is_ancestor(&subject.base.id, &theirs.id)? {
            return subject.since(theirs.clone());
        }
        // asdlc has merged the base in. Of that, only how it settled the conflicts is its own.
        let merge = self.repo.merge(&theirs.id, &subject.base.id)?;
        let mut conflicts = self.repo.changes(&theirs.tree, &merge.tree)?;
        conflicts.retain(|change| merge.conflicts.contains(&change.path));
        let tree = self.repo.edit(&merge.tree, conflicts.iter().map(FileChange::undo))?;
        let start = self.repo.scratch_commit(&tree, &[&theirs.id, &subject.base.id])?;
        subject.since(start)
    }

    /// The name of the branch that takes the spec off the base branch, if it is there.
    pub fn withdrawal_branch(&self) -> Option<String> {
        let spec_sha =
            self.approval.spec_sha().filter(|_| !matches!(self.approval, Approval::Own(_)))?;
        Some(refs::withdrawal_branch(&self.id, spec_sha))
    }

    /// Whether that branch exists.
    pub fn is_abandoned(&self) -> bool {
        self.withdrawal_branch().is_some_and(|name| self.heads.branches.contains_key(&name))
    }

    /// The projects of the base branch.
    pub fn projects(&self) -> Result<Projects> {
        Projects::of(self.repo, &self.settings, &self.base.tip.tree)
    }

    /// What the base branch tells agents.
    pub fn team_rules(&self) -> Result<Arc<TeamRules>> {
        TeamRules::of(self.repo, &self.base.tip.id)
    }

    /// Whether the spec's author may edit `path`: one of the usual files, or an artifact of the
    /// project's own schemas that asdlc does not write itself.
    pub fn is_part_of_spec(&self, path: &Utf8Path) -> bool {
        let own = [files::TASKS, codemap::FILE_NAME, "intake"];
        let is_artifact = || self.team_rules().is_ok_and(|it| it.is_spec_artifact(&self.id, path));
        files::is_part_of_spec(&self.id, path)
            || (!own.iter().any(|name| path.starts_with(self.id.file(name))) && is_artifact())
    }

    /// Whether an edit of `path` by the spec's author is work for apply: the plan, or a test.
    pub fn is_ahead_of_spec(&self, path: &Utf8Path) -> bool {
        path == self.id.file(files::TASKS) || !path.starts_with("openspec")
    }

    /// Whether it is a change whose spec is on no branch that it could be implemented from.
    pub fn has_no_spec_yet(&self) -> bool {
        self.approval == Approval::Missing && self.plain_pull.is_none()
    }

    /// The next step once the implementation is merged.
    pub fn how_to_archive(&self) -> String {
        let id = &self.id;
        match self.forge() {
            Some(_) => format!("Run `asdlc run {id}`, which opens the archive PR with no agent."),
            None => format!("On {}, run `asdlc archive {id}` and commit.", self.base.branch),
        }
    }

    /// What `tree` has under `openspec/`.
    pub fn files(&self, tree: &Oid) -> Result<Memory> {
        openspec_files(self.repo, tree, &self.id)
    }

    /// The text of the intake's index in `tree`. Empty if there is no request.
    pub fn intake_index(&self, tree: &Oid) -> Result<String> {
        intake::read_index(&self.id.dir(), |path| self.repo.read_text(tree, path))
    }

    /// A file of the change's folder. One that is missing is empty.
    pub fn text(&self, tree: &Oid, name: &str) -> Result<String> {
        Ok(self.repo.read_text(tree, &self.id.file(name))?.unwrap_or_default())
    }

    pub fn tasks(&self, tree: &Oid) -> Result<Vec<Task>> {
        Ok(tasks::parse(&self.text(tree, files::TASKS)?))
    }

    pub fn questions(&self, tree: &Oid) -> Result<Vec<Question>> {
        Ok(clarifications::parse(&self.text(tree, files::CLARIFICATIONS)?))
    }

    /// How often an agent may try one step.
    pub fn tries(&self) -> u32 {
        self.settings.limits.tries.get()
    }
}

impl<'a> Discussion<'a> {
    pub fn on(change: &'a Change, branch: &'a Branch) -> Discussion<'a> {
        Discussion::new(change.pull_of(branch), &branch.conversation, &change.settings.review.bots)
    }
}
