//! Where one of a change's two branches stands, with its pull request and what was said there.

use anyhow::Result;

use super::{Job, kept, names, pull_template, withheld};
use crate::change::Track;
use crate::forge::{Forge, PullRequest, PullState};
use crate::git::{Commit, Heads, Oid, Origin};
use crate::review::{Account, Comment, Conversation, Marker};
use crate::{console, error};

pub struct Branches {
    pub spec: Branch,
    pub implementation: Branch,
}

pub struct Branch {
    pub track: Track,
    pub name: String,
    /// `None` if there is no such branch, or only what a merge left behind.
    pub head: Option<Commit>,
    /// The open one.
    pub pull: Option<PullRequest>,
    pub conversation: Conversation,
    /// What `origin` has under this name.
    tip: Option<Oid>,
    /// A tip that counts as merged, although neither git nor the forge is sure to keep it.
    leftover: Option<Oid>,
    /// A pull request that a person closed without merging.
    closed: Option<u64>,
    /// Whether a branch or a pull request has the name already.
    is_named: bool,
    /// People's own branches, whose names fit the template too.
    foreign: Vec<String>,
}

impl Branches {
    pub fn read(
        job: &Job,
        heads: &Heads,
        pulls: &[PullRequest],
        mut named: Option<(PullRequest, Conversation)>,
    ) -> Result<Branches> {
        let mut read = |track| -> Result<Branch> {
            let mut branch = Branch::read(job, track, heads, pulls)?;
            if let (Some(pull), Some(forge)) = (&branch.pull, job.place.forge()) {
                let known = named.take_if(|(it, _)| it.number == pull.number);
                branch.conversation = known.map_or_else(|| forge.pull(pull.number), Ok)?.1;
            }
            Ok(branch)
        };
        Ok(Branches { spec: read(Track::Spec)?, implementation: read(Track::Impl)? })
    }

    pub fn on(&self, track: Track) -> &Branch {
        if track == Track::Spec { &self.spec } else { &self.implementation }
    }

    pub fn on_mut(&mut self, track: Track) -> &mut Branch {
        if track == Track::Spec { &mut self.spec } else { &mut self.implementation }
    }
}

impl Branch {
    fn read(job: &Job, track: Track, heads: &Heads, pulls: &[PullRequest]) -> Result<Branch> {
        let (found, foreign) = find_name(job, track, heads, pulls)?;
        let is_named = found.is_some();
        let name = found.unwrap_or_else(|| job.settings.naming.branch(&job.change, track, None));
        let pulls = if is_named { pulls } else { &[] };
        let own = || pulls.iter().filter(|pull| pull.head == name);
        let pull = own().find(|pull| pull.state == PullState::Open).cloned();
        let tip = heads.branches.get(&name).filter(|_| is_named).cloned();
        let ended =
            own().next().filter(|last| pull.is_none() && Some(&last.head_commit) == tip.as_ref());
        let ended_as = |state| ended.filter(|last| last.state == state).map(|last| last.number);

        let (mut head, mut leftover) = (None, None);
        if let Some(tip) = &tip {
            let is_merged = ended_as(PullState::Merged).is_some()
                || job.repo.is_ancestor(tip, &job.base.tip.id)?;
            if pull.is_none() && !is_merged && is_superseded(job, track, tip)? {
                leftover = Some(tip.clone());
            } else if pull.is_some() || !is_merged {
                head = Some(job.repo.find_commit(tip)?);
            }
        }
        let closed = ended_as(PullState::Closed).filter(|_| head.is_some());
        Ok(Branch {
            track,
            name,
            head,
            pull,
            conversation: Conversation::default(),
            tip,
            leftover,
            closed,
            is_named,
            foreign,
        })
    }

    /// Gives a branch that is yet to be made the name that the job's ticket calls for.
    pub fn name_by_ticket(&mut self, job: &Job) {
        if !self.is_named {
            self.name = job.settings.naming.branch(&job.change, self.track, job.ticket.as_ref());
        }
    }

    /// Fails if work on this branch could not be delivered, so that no model is paid for it.
    pub fn check_workable(&self, job: &Job) -> Result<()> {
        self.check_pushable(job)?;
        job.signing.check_key(job.route(&self.name))?;
        self.head.iter().try_for_each(|head| job.signing.check_result(job.route(&self.name), head))
    }

    /// As [`Branch::check_workable`], for commits that a person has made.
    pub fn check_pushable(&self, job: &Job) -> Result<()> {
        let naming = &job.settings.naming;
        // An id such as `retry-spec` can spoil the second branch's name, after the first is paid for.
        let misread = [self.track, Track::Impl].into_iter().find_map(|track| {
            let name = naming.branch(&job.change, track, job.ticket.as_ref());
            let is_misread = naming.change_of(&name) != Some((job.change.clone(), track));
            (is_misread && !self.is_named).then_some((name, "would be taken for another branch"))
        });
        let taken = self
            .foreign
            .contains(&self.name)
            .then(|| (self.name.clone(), "is in use for other work"));
        if let Some((name, fault)) = taken.or(misread) {
            return Err(error::usage(
                format!("the policy gives {} the branch {name}, which {fault}", job.change),
                format!(
                    "Choose another id with --id. If that branch is meant, merge {} into it.",
                    job.base.branch
                ),
            ));
        }
        pull_template::chosen(job.repo, naming, &job.base)?;
        if let Some(number) = self.closed {
            return Err(error::usage(
                format!("{} was closed without being merged", job.place.pull_name(number)),
                format!("Reopen it to go on, or delete the branch {} to start again.", self.name),
            ));
        }
        job.check_may_push()?;
        job.place.origin.check_token(&job.base.tip.id)?;
        job.place.origin.check_movable(&self.name)
    }

    /// The commit that new work starts from.
    pub fn start<'a>(&'a self, job: &'a Job) -> &'a Commit {
        self.head.as_ref().unwrap_or(&job.base.tip)
    }

    /// The next commit's parents. A leftover stays among them, so that no commit is ever lost.
    pub fn parents<'a>(&'a self, job: &'a Job) -> Vec<&'a Oid> {
        [&self.start(job).id].into_iter().chain(&self.leftover).collect()
    }

    /// The caller has asked [`Job::objections`]. Fails with [`withheld::Waiting`] if a part of
    /// `commit` had to go as a patch.
    pub fn push(&mut self, job: &Job, commit: Commit) -> Result<()> {
        let (mut pushed, this) = (commit.clone(), &*self);
        let send = |it: &Commit| job.place.origin.push(&this.name, &it.id, this.tip.as_ref());
        kept::until_pushed(job, this, &commit, || {
            let refusal = match (!withheld::is_needed(job)).then(|| send(&commit)) {
                Some(Err(refusal)) if Origin::refused_workflows(&refusal) => Some(refusal),
                Some(outcome) => return outcome,
                None => None,
            };
            match (withheld::split(job, this, &commit)?, refusal) {
                (Some(rest), _) => pushed = rest,
                (None, Some(refusal)) => return Err(refusal),
                (None, None) => {}
            }
            send(&pushed)
        })?;
        console::progress(format_args!("pushed {} to {}", pushed.id.short(), self.name));
        (self.tip, self.leftover, self.is_named) = (Some(pushed.id.clone()), None, true);
        let pushed = self.head.insert(pushed);
        job.signing.check_result(job.route(&self.name), pushed)?;
        if *pushed == commit { Ok(()) } else { Err(withheld::Waiting.into()) }
    }

    pub fn on_forge<'j>(&self, job: &'j Job) -> Option<(&'j dyn Forge, &PullRequest)> {
        job.place.forge().zip(self.pull.as_ref())
    }

    /// Reads the pull request and its conversation as they are now.
    pub fn read_again(&mut self, job: &Job) -> Result<()> {
        if let Some((forge, pull)) = self.on_forge(job) {
            let (pull, conversation) = forge.pull(pull.number)?;
            (self.pull, self.conversation) = (Some(pull), conversation);
        }
        Ok(())
    }

    /// The marker of a comment that asdlc wrote, now or under another login.
    pub fn marker_of(&self, job: &Job, comment: &Comment) -> Result<Option<Marker>> {
        let (Some(marker), Some(author), Some((forge, pull))) =
            (Marker::of(&comment.body), &comment.author, self.on_forge(job))
        else {
            return Ok(None);
        };
        let is_ours = comment.by_viewer
            || forge.is_ci(author)?
            || author.is_bot() && pull.author.as_ref() == Some(author)
            || forge.can_write(author)?;
        Ok(is_ours.then_some(marker))
    }

    /// Whether a writer, or a bot that the settings name, both wrote and last edited `comment`.
    pub fn counts(&self, job: &Job, comment: &Comment) -> Result<bool> {
        let (Some(author), Some(forge)) = (&comment.author, job.place.forge()) else {
            return Ok(false);
        };
        let is_trusted = |account: &Account| match account.bot_name() {
            Some(name) => Ok((job.settings.review.bots.iter())
                .any(|named| named.trim_end_matches("[bot]").eq_ignore_ascii_case(name))),
            None => forge.can_write(account),
        };
        Ok(!comment.is_minimized
            && Marker::of(&comment.body).is_none()
            && is_trusted(author)?
            && comment.editor.as_ref().map_or(Ok(true), is_trusted)?)
    }

    /// Those of `comments` in which a person who counts says something, oldest first.
    pub fn instructions<'c>(
        &self,
        job: &Job,
        comments: impl IntoIterator<Item = &'c Comment>,
    ) -> Result<Vec<&'c Comment>> {
        let mut trusted = Vec::new();
        for comment in comments {
            if !comment.is_by_bot() && !comment.words().is_empty() && self.counts(job, comment)? {
                trusted.push(comment);
            }
        }
        trusted.sort_by_key(|comment| &comment.created_at);
        Ok(trusted)
    }

    /// All that writers have said on the pull request, but for threads that the fix stage has taken.
    pub fn all_instructions(&self, job: &Job) -> Result<Vec<&Comment>> {
        let Conversation { comments, reviews, threads, .. } = &self.conversation;
        let mut said: Vec<&Comment> = comments.iter().chain(reviews).collect();
        for thread in threads {
            let markers = thread.comments.iter().map(|comment| self.marker_of(job, comment));
            if markers.collect::<Result<Vec<_>>>()?.iter().all(Option::is_none) {
                said.extend(&thread.comments);
            }
        }
        self.instructions(job, said)
    }
}

/// The name that the branch has already, and the branches that only look like it.
fn find_name(
    job: &Job,
    track: Track,
    heads: &Heads,
    pulls: &[PullRequest],
) -> Result<(Option<String>, Vec<String>)> {
    let (naming, default) = (&job.settings.naming, job.change.branch(track));
    if !naming.has_own_branches() {
        return Ok((Some(default), Vec::new()));
    }
    let is_own = |(name, tip): &(&str, &Oid)| -> Result<bool> {
        if *name == job.base.branch || heads.default_branch.as_deref() == Some(name) {
            return Ok(false);
        }
        Ok(*name == default
            || names::holds(job.repo, &job.place.origin.fetch_commit(tip)?.id, &job.change)?
            || job.repo.is_ancestor(tip, &job.base.tip.id)?)
    };
    let (mut own, mut foreign) = (Vec::new(), Vec::new());
    for branch in names::existing(naming, heads, &job.change, track) {
        if is_own(&branch)? { &mut own } else { &mut foreign }.push(branch.0.to_owned());
    }
    // Someone may be writing it here, and have pushed nothing yet.
    if own.is_empty() {
        let local = Origin::itself(job.repo).heads()?;
        for branch in names::existing(naming, &local, &job.change, track) {
            let is_free = !heads.branches.contains_key(branch.0);
            own.extend((is_free && is_own(&branch)?).then(|| branch.0.to_owned()));
        }
    }
    let is_open =
        |name: &String| pulls.iter().any(|it| it.head == *name && it.state == PullState::Open);
    Ok((own.into_iter().max_by_key(|name| (is_open(name), *name != default)), foreign))
}

/// After a squash or a rebase, git cannot see that a branch was merged. The change's files can.
pub fn is_superseded(job: &Job, track: Track, tip: &Oid) -> Result<bool> {
    let Some(spec_sha) = job.approval.spec_sha() else { return Ok(job.is_archived()) };
    if track == Track::Impl {
        return job.is_implemented();
    }
    let folder = |commit: &Oid| job.repo.resolve(&format!("{commit}:{}", job.change.dir()));
    Ok(!job.repo.is_ancestor(spec_sha, tip)? || folder(tip)? == folder(&job.base.tip.id)?)
}
