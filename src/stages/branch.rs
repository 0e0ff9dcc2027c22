//! Where one of a change's two branches stands, with its pull request and what was said there.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Job, kept, names, pull_template, withheld};
use crate::change::Track;
use crate::config::POLICY_PATH;
use crate::forge::{Forge, PullRequest, PullState};
use crate::git::{Commit, Heads, Oid, Origin, clashing_branch};
use crate::review::Conversation;
use crate::support::{console, error};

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
    /// Every branch that `origin` had when the run began.
    pub(super) all_branches: BTreeMap<String, Oid>,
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
        let (found, foreign) = names::find(job, track, heads, pulls)?;
        let is_named = found.is_some();
        let name = found.unwrap_or_else(|| job.settings.naming.branch(&job.change, track, None));
        let pulls = if is_named { pulls } else { &[] };
        let own = || pulls.iter().filter(|pull| pull.head == name);
        let pull = own().find(|pull| pull.state == PullState::Open).cloned();
        let tip = heads.branches.get(&name).filter(|_| is_named).cloned();
        let ended =
            own().next().filter(|last| pull.is_none() && Some(&last.head_commit) == tip.as_ref());
        let ended_as = |state| ended.filter(|last| last.state == state).map(|last| last.number);

        let mut head = None;
        let mut leftover = None;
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
            all_branches: heads.branches.clone(),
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
        self.check_name(job)?;
        pull_template::chosen(job.repo, naming, &job.base)?;
        if let Some(number) = self.closed {
            return Err(error::usage(
                format!("{} was closed without being merged", job.place.pull_name(number)),
                format!("Reopen it to go on, or delete the branch {} to start again.", self.name),
            ));
        }
        job.check_may_push()?;
        job.place.check_pushes_reach_forge()?;
        job.place.origin.check_writable(&job.base.tip.id)?;
        job.place.origin.check_movable(&self.name)
    }

    /// Fails if git could not hold this branch beside those that `origin` has.
    pub fn check_name(&self, job: &Job) -> Result<()> {
        let origin = &job.place.origin;
        let holder = if origin.is_remote() { origin.name() } else { "this repository" };
        self.check_name_among(&self.all_branches, holder)
    }

    pub fn check_name_among(&self, branches: &BTreeMap<String, Oid>, holder: &str) -> Result<()> {
        let Some(other) = clashing_branch(branches, &self.name) else { return Ok(()) };
        let kind = if self.track == Track::Spec { "spec" } else { "impl" };
        Err(error::usage(
            format!(
                "{holder} has a branch `{other}`, and git cannot hold `{}` beside it",
                self.name
            ),
            format!(
                "Rename `{other}`, or set another name under `[naming]` in the base branch's \
                 {POLICY_PATH}, such as `{kind}_branch = \"{kind}-{{id}}\"`."
            ),
        ))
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
        let mut pushed = commit.clone();
        let this = &*self;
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
        let verb = if job.place.origin.is_remote() { "pushed" } else { "committed" };
        console::progress(format_args!("{verb} {} to {}", pushed.id.short(), self.name));
        self.tip = Some(pushed.id.clone());
        self.leftover = None;
        self.is_named = true;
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
            self.pull = Some(pull);
            self.conversation = conversation;
        }
        Ok(())
    }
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
