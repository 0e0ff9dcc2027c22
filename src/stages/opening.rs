//! Opens a run: reads where its change stands, in git and on the forge.

use anyhow::Result;

use super::{Base, Branches, Job, Request, Run, Workplace, names};
use crate::change::{ChangeId, Ticket, Track};
use crate::config::Layers;
use crate::forge::{PullRequest, PullState};
use crate::git::Heads;
use crate::intake::{self, Destination};
use crate::review::Conversation;
use crate::sandbox::Isolation;
use crate::support::{console, error};

impl<'a> Run<'a> {
    fn new(job: Job<'a>, branches: Branches) -> Result<Run<'a>> {
        let mut run = Run { job, branches, stage: None };
        let Run { job, branches: Branches { spec, implementation }, .. } = &run;
        let mut ticket = None;
        for commit in
            [&spec.head, &implementation.head].into_iter().flatten().chain([&job.base.tip])
        {
            ticket = ticket.or(intake::ticket(job.repo, &commit.tree, &job.change)?);
        }
        run.adopt_ticket(ticket);
        run.adopt_own_spec()?;
        Ok(run)
    }

    /// A change keeps its first ticket.
    pub(super) fn adopt_ticket(&mut self, ticket: Option<Ticket>) {
        self.job.ticket = self.job.ticket.take().or(ticket);
        for track in Track::BOTH {
            self.branches.on_mut(track).name_by_ticket(&self.job);
        }
    }

    /// Reads where `change` stands. `named` is its pull request, if that has been read already.
    pub fn of_change(
        place: &'a Workplace,
        user: &Layers,
        isolation: Isolation,
        change: ChangeId,
        base: Option<&str>,
        named: Option<(PullRequest, Conversation)>,
    ) -> Result<Run<'a>> {
        let likely_base = base.or(named.as_ref().map(|(pull, _)| pull.base.as_str()));
        let ask = |names: &[String]| {
            place.forge().map(|it| it.overview_of(names, likely_base)).transpose()
        };
        // Only the policy tells the branches' names. Where they were the default ones last time,
        // the forge is asked about those while the policy is fetched.
        let defaults = Track::BOTH.map(|track| change.branch(track));
        let may_guess = place.forge().is_some() && place.had_default_branches(likely_base)?;
        let (heads, guessed) = std::thread::scope(|scope| {
            let guessed = may_guess.then(|| scope.spawn(|| ask(&defaults)));
            (place.origin.heads(), guessed.map(|it| it.join().expect("reading does not panic")))
        });
        let guessed = guessed.transpose()?;
        // The forge has better words than git for a wrong name or a dead token.
        let heads = heads
            .or_else(|cause| if may_guess { Err(cause) } else { ask(&defaults).and(Err(cause)) })?;
        let exists = |name: &&str| heads.branches.contains_key(*name);
        let first = place.base(
            &heads,
            base.or(likely_base.filter(exists)),
            &[&defaults[0], &defaults[1]],
        )?;
        // A fault in the policy is reported once the base is sure.
        let naming = place.naming(&first).unwrap_or_default();
        let names = names::to_ask_about(&place.repo, &naming, (&heads, &first), &change)?;
        let overview = guessed.filter(|_| names == defaults).map_or_else(|| ask(&names), Ok)?;

        let pulls = overview.as_ref().map_or(&[][..], |overview| &overview.pulls);
        let mut own_pulls = Vec::from_iter(named.iter().map(|(pull, _)| pull).chain(pulls));
        own_pulls.sort_by_key(|pull| pull.state != PullState::Open);
        let mut its_own_base = own_pulls.iter().map(|pull| pull.base.as_str());
        let is_base_named = base.is_some();
        let base = match base.or_else(|| its_own_base.find(exists)) {
            other if names != defaults || other.is_some_and(|it| it != first.branch) => {
                place.base(&heads, other, &Vec::from_iter(names.iter().map(String::as_str)))?
            }
            _ => first,
        };
        let named_track =
            named.as_ref().and_then(|(pull, _)| Some(naming.change_of(&pull.head)?.1));
        let job = Job::new(place, user, isolation, change, base, overview.as_ref(), named_track)?;
        job.backup().note(&heads);
        let branches = Branches::read(&job, &heads, pulls, named)?;
        if is_base_named {
            check_base(&job, &branches)?;
        }
        Run::new(job, branches)
    }

    /// As [`Run::of_change`], for one of many changes whose branches have been fetched together.
    pub fn among(
        place: &'a Workplace,
        user: &Layers,
        isolation: Isolation,
        change: ChangeId,
        base: &Base,
        heads: &Heads,
    ) -> Result<Run<'a>> {
        let names = names::to_ask_about(&place.repo, &place.naming(base)?, (heads, base), &change)?;
        let has_branch = names.iter().any(|name| heads.branches.contains_key(name));
        let overview = place
            .forge()
            .filter(|_| has_branch)
            .map(|it| it.overview_of(&names, None))
            .transpose()?;
        let job = Job::new(place, user, isolation, change, base.clone(), overview.as_ref(), None)?;
        let branches =
            Branches::read(&job, heads, overview.as_ref().map_or(&[], |it| &it.pulls), None)?;
        Run::new(job, branches)
    }

    pub fn of_pull(
        place: &'a Workplace,
        user: &Layers,
        isolation: Isolation,
        number: u64,
        base: Option<&str>,
    ) -> Result<Run<'a>> {
        let forge = place.forge().ok_or_else(|| {
            error::usage(
                format!("this repository has no forge, so it has no pull request #{number}"),
                "Name the change by its id. For GitHub Enterprise, set GH_HOST. For GitLab, set `gitlab.url`.",
            )
        })?;
        let (pull, conversation) = forge.pull(number)?;
        let name = forge.pull_name(number);
        if pull.is_from_fork {
            return Err(error::usage(
                format!("{name} comes from a fork, where asdlc cannot push"),
                "Push its branch to this repository, and open a pull request from there.",
            ));
        }
        let Some((change, _)) = place.change_of(&pull)? else {
            return Err(error::usage(
                format!("{name} belongs to no change: its branch is `{}`", pull.head),
                "asdlc works on pull requests from spec/<id> and impl/<id>, or from the branches that the policy's `[naming]` gives a change.",
            ));
        };
        Run::of_change(place, user, isolation, change, base, Some((pull, conversation)))
    }

    /// Fetches the request's tickets, if there is a spec to write from them.
    pub fn complete_intake(&mut self, request: &mut Request) -> Result<()> {
        let job = &self.job;
        let spec = &self.branches.spec;
        let is_settled = spec.head.is_none() && job.approval.spec_sha().is_some();
        if request.intake.is_empty() || job.is_archived() {
            return Ok(());
        }
        if is_settled && request.amendment.is_none() {
            console::progress("intake: the spec is approved, so only --amend takes in more");
            return Ok(());
        }
        request.intake.complete(&Destination {
            address: job.place.address.as_ref(),
            forge: job.place.forge(),
            settings: &job.settings,
            change: &job.change,
            is_public: Some(job.is_public),
            index: &job.text(&spec.start(job).tree, intake::INDEX_FILE)?,
        })?;
        self.adopt_ticket(request.intake.ticket(&self.job.change));
        Ok(())
    }

    /// Whether git has any trace of the change.
    pub fn is_known(&self) -> bool {
        let on_a_branch =
            self.branches.spec.head.is_some() || self.branches.implementation.head.is_some();
        on_a_branch || self.job.approval.spec_sha().is_some() || self.job.is_archived()
    }
}

/// A pull request keeps its base, so work on top of another would land where it was not meant to.
fn check_base(job: &Job, branches: &Branches) -> Result<()> {
    let wanted = &job.base.branch;
    let open = Vec::from_iter(Track::BOTH.iter().filter_map(|it| branches.on(*it).pull.as_ref()));
    let Some(pull) = open.first().filter(|_| open.iter().all(|pull| pull.base != *wanted)) else {
        return Ok(());
    };
    let name = job.place.pull_name(pull.number);
    Err(error::usage(
        format!("{name} is open against {}, not {wanted}", pull.base),
        format!(
            "Leave --base out, or change the base of {name} on the forge. A change of its own for \
             {wanted} needs another --id."
        ),
    ))
}
