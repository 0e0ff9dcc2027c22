//! The one-PR track: a small change's spec and code share a branch, until the change outgrows it.

use anyhow::Result;
use camino::Utf8Path;

use super::publish::Label;
use super::{Branch, Due, Ending, Job, Outcome, Request, Run, Stage, fix, repair, verify};
use crate::approval::{Approval, Candidate, Demand};
use crate::assess;
use crate::config::Mode;
use crate::gates;
use crate::git::{Commit, FileChange, Merge};
use crate::review::fenced;
use crate::risk::{Level, Rating};
use crate::support::console;

const MAX_REASONS: usize = 10;

/// Whether a reviewed first draft may skip its own pull request. One that needed answers has
/// that pull request already, and keeps it.
pub fn suits(job: &Job, [spec, work]: [&Branch; 2], draft: &Commit) -> Result<bool> {
    let is_new = job.approval == Approval::Missing && spec.head.is_none() && work.head.is_none();
    if job.settings.mode != Mode::Auto || !is_new {
        return Ok(false);
    }
    let rating =
        assess::proposal(job.repo, &job.base.tip.tree, &draft.tree, &job.change, &job.settings)?;
    let fits = rating.level <= Level::L1;
    let count = if fits { "one pull request" } else { "two pull requests" };
    rating
        .decisive()
        .take(1)
        .for_each(|why| console::progress(format_args!("spec: {count}: {why}")));
    Ok(fits)
}

/// Makes the reviewed spec the first commit of the implementation's branch.
pub fn start(job: &Job, work: &mut Branch, draft: Commit) -> Result<Ending> {
    work.check_workable(job)?;
    work.push(job, draft.clone())?;
    work.describe_work(job, &draft.tree, None)?;
    let next = Due::Stage(Stage::Apply).ending(job, work).report;
    Ok(Ending::new(Outcome::Done, format!("The spec is reviewed, and on {}. {next}", work.name)))
}

/// `None` unless the change is on the one-PR track.
fn risk(job: &Job, work: &Branch) -> Result<Option<(Rating, Demand)>> {
    match (&job.approval, &work.head) {
        (Approval::Own(own), Some(head)) => own.judge(&candidate(job, head)).map(Some),
        _ => Ok(None),
    }
}

fn candidate<'a>(job: &'a Job, head: &'a Commit) -> Candidate<'a> {
    Candidate { repo: job.repo, settings: &job.settings, base_tip: &job.base.tip.id, head }
}

fn waiting_key(work: &Branch, job: &Job) -> String {
    format!("unapproved {}", work.start(job).id)
}

/// Whether the head has been verified, and lacks only a writer's approval.
pub fn awaits_sign_off(job: &Job, work: &Branch) -> Result<bool> {
    Ok(work.has_label(Label::NeedsClarification)
        && work.status_key(job)? == waiting_key(work, job)
        && matches!(risk(job, work)?, Some((_, Demand::SignOff(None)))))
}

/// The pull request stays a draft, so that nothing merges it meanwhile.
pub fn ask_for_sign_off(job: &Job, work: &mut Branch, account: &str) -> Result<Ending> {
    let why = risk(job, work)?.map_or(String::new(), |(rating, _)| grown(&rating));
    let words = format!("{why}\n\n{}", gates::how_to_sign_off(&work.start(job).id));
    work.show_status(job, Some(&waiting_key(work, job)), &words)?;
    work.set_label(job, Some(Label::NeedsClarification))?;
    Ok(Ending::new(Outcome::NeedsClarification, format!("{account}\n\n{words}")))
}

fn grown(rating: &Rating) -> String {
    let reasons = Vec::from_iter(rating.decisive().take(MAX_REASONS).map(ToString::to_string));
    format!("This change has grown to {}.\n\n{}", rating.level, fenced(&reasons.join("\n")))
}

impl Run<'_> {
    pub(super) fn takes_one_pr(&self) -> bool {
        matches!(self.job.approval, Approval::Own(_)) && self.branches.spec.head.is_none()
    }

    /// Takes the spec on the implementation's branch for the approved one, if the policy allows.
    pub(super) fn adopt_own_spec(&mut self) -> Result<()> {
        if let Some(head) = &self.branches.implementation.head {
            let job = &self.job;
            self.job.approval = job.approval.clone().or_own(
                &job.change,
                &candidate(job, head),
                job.place.forge(),
            )?;
        }
        Ok(())
    }

    /// The stage to run in place of `stage`. A change that needs a spec PR gets one from its own
    /// spec commit; its code stays, and is verified once that is merged.
    pub(super) fn leave_one_pr(&mut self, stage: Stage, request: &Request) -> Result<Stage> {
        let job = &self.job;
        let branches = &mut self.branches;
        let spec = &mut branches.spec;
        let work = &mut branches.implementation;
        let Approval::Own(own) = &job.approval else { return Ok(stage) };
        // Whatever this stage pushes has not been verified.
        if let Some((forge, pull)) =
            work.on_forge(job).filter(|_| job.settings.auto_merge.is_some())
        {
            forge.stop_auto_merge(pull)?;
        }
        let why = match (stage, &request.amendment) {
            (Stage::Spec, Some(_)) => "The spec is being amended.".to_owned(),
            (Stage::Verify, _) => match risk(job, work)? {
                Some((rating, Demand::SpecReview)) => grown(&rating),
                _ => return Ok(stage),
            },
            _ => return Ok(stage),
        };
        let words =
            format!("{why}\n\nThe spec on {} has to be reviewed and merged first.", spec.name);
        console::progress(&words);
        work.set_label(job, None)?;
        work.show_status(job, Some(""), &words)?;
        if spec.head.is_none() {
            spec.check_workable(job)?;
            let commit = job.repo.find_commit(&own.spec_sha)?;
            job.check_commit(spec.track, &commit)?;
            spec.push(job, commit)?;
        }
        Ok(Stage::Spec)
    }

    /// Lets the forge merge the commit that was just verified, if no person has a part to play.
    pub(super) fn offer_auto_merge(&self) -> Result<()> {
        let job = &self.job;
        let work = &self.branches.implementation;
        let (Some(method), Some((forge, pull))) = (job.settings.auto_merge, work.on_forge(job))
        else {
            return Ok(());
        };
        let is_small = matches!(risk(job, work)?, Some((_, Demand::Nothing)));
        if !is_small
            || !self.takes_one_pr()
            || !verify::is_verified(job, work)?
            || fix::is_due(job, work)?
            || work.has_label(Label::NeedsArbitration)
        {
            return Ok(());
        }
        match forge.start_auto_merge(pull, &work.start(job).id, method) {
            Ok(()) => console::progress(format_args!("{} will merge by itself", pull.url)),
            // The pull request is ready all the same.
            Err(cause) => console::progress(format_args!("warning: {cause:#}")),
        }
        Ok(())
    }
}

/// A spec that left this track and was squashed has no history in common with the branch's copy,
/// so git sees conflicts. The approved one wins them.
pub fn prefer_approved_spec(job: &Job, mut merge: Merge) -> Result<Merge> {
    let is_locked = |path: &Utf8Path| !repair::is_unlocked(job, path);
    if matches!(job.approval, Approval::Own(_)) || !merge.conflicts.iter().any(|it| is_locked(it)) {
        return Ok(merge);
    }
    let differences = job.repo.changes(&merge.tree, &job.base.tip.tree)?;
    let approved = differences.iter().filter(|it| is_locked(&it.path)).map(FileChange::apply);
    merge.tree = job.repo.edit(&merge.tree, approved)?;
    merge.conflicts.retain(|path| !is_locked(path));
    Ok(merge)
}
