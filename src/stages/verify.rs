//! The verify stage: the gates, then a fresh reviewer, with bounded rounds of repair.

use anyhow::Result;

use super::publish::Label;
use super::repair::Author;
use super::{Branch, Due, Ending, Job, Outcome, one_pr, plan, wording};
use crate::agent::{Review, Role};
use crate::change::Track;
use crate::evidence::Lab;
use crate::gates::{self, Report};
use crate::git::{Commit, Message, Oid};
use crate::projects::Projects;
use crate::support::{console, error};

/// It only spares a second run. No gate reads it.
pub fn is_verified(job: &Job, branch: &Branch) -> Result<bool> {
    Ok(branch.has_label(Label::ImplReview)
        && branch.status_key(job)? == verified_key(job, &branch.start(job).id))
}

pub fn verified_key(job: &Job, head: &Oid) -> String {
    format!("verified {head} {}", job.approval.spec_sha().map_or("", |sha| sha.short()))
}

pub fn run(job: &Job, branch: &mut Branch) -> Result<Ending> {
    job.approved_spec()?;
    let Some(mut head) = branch.head.clone() else {
        if job.is_implemented()? {
            return Ok(Due::Archive.ending(job, branch));
        }
        return Err(error::usage(
            format!("there is nothing to verify: {} has no work", branch.name),
            format!("Run `asdlc run {} --stage apply`, or push that branch.", job.change),
        ));
    };
    branch.check_workable(job)?;
    job.agents()?;
    let mut lab = start_lab(job, &head)?;
    let mut author = Author::of(Track::Impl);
    let rounds = job.settings.limits.repair_rounds;
    let mut prompt = plan::with_commands(job.prompt(Role::Fix)?, job, &lab.projects);

    let mut round = 0;
    let (report, review) = 'rounds: loop {
        let subject = job.subject(Track::Impl, &head)?;
        let report = gates::verify(&subject, &mut lab)?;
        console::progress(format_args!("verify: {}", report.headline()));
        let errors: Vec<_> = report.faults().cloned().collect();
        let review = errors.is_empty().then(|| review(job, &subject, &report)).transpose()?;
        // Open tasks need red and green, which a repair does not give them.
        let is_fixable = subject.tasks().iter().all(|task| task.done)
            && !report.gates.iter().any(|gate| gates::needs_a_person(gate, &subject));
        if review.as_ref().is_some_and(Review::approves) || !is_fixable {
            break (report, review);
        }

        let faults = review.as_ref().map_or_else(|| wording::findings(&errors), Review::to_string);
        let mut tree = head.tree.clone();
        prompt.findings = faults.clone();
        head = loop {
            if round == rounds {
                break 'rounds (report, review);
            }
            round += 1;
            console::progress(format_args!("verify: repair round {round} of {rounds}"));
            branch.set_label(job, None)?;
            branch.show_status(job, Some(""), &wording::repairing(round, rounds))?;
            tree = author.edit(job, &prompt, &head, &tree)?;
            let what = if review.is_some() { "review" } else { "gates" };
            let commit =
                job.commit(&tree, &[&head.id], Message::new(format!("Fix what the {what} found")))?;
            match &job.objections(Track::Impl, &commit)?[..] {
                // Asking a reviewer again about the same tree would only be a second roll of the dice.
                _ if tree == head.tree => {
                    prompt.findings = format!("Nothing changed. These still stand.\n{faults}")
                }
                [] => break commit,
                objections => {
                    prompt.findings = format!("{faults}\n{}", wording::findings(objections))
                }
            }
        };
        branch.push(job, head.clone())?;
    };

    let passed = review.as_ref().is_some_and(Review::approves);
    let verdict =
        review.map_or("The reviewer did not run, since a gate failed.".into(), |it| it.to_string());
    show_evidence(job, branch, &report, &verdict, passed && report.ok)?;
    let account = format!("{}\n\n{verdict}", report.terminal());
    if passed && !report.ok {
        return one_pr::ask_for_sign_off(job, branch, &account);
    }
    if passed {
        return mark_ready(job, branch, &report, round, &account);
    }
    let summary = wording::not_verified(&report, round);
    branch.show_status(job, Some(""), &wording::stuck(job, &summary))?;
    branch.set_label(job, Some(Label::NeedsArbitration))?;
    Ok(Ending::new(Outcome::Failed, format!("{account}\n\n{}", wording::stuck(job, &summary))))
}

/// Hands the commit that `report` passed to its reviewers, after so many repair `rounds`.
pub fn mark_ready(
    job: &Job,
    branch: &mut Branch,
    report: &Report,
    rounds: u32,
    account: &str,
) -> Result<Ending> {
    branch.set_label(job, Some(Label::ImplReview))?;
    show_verified(job, branch, report, rounds)?;
    let next_step = Due::Merge.ending(job, branch).report;
    Ok(Ending::new(Outcome::AwaitingMerge, format!("{account}\n\n{next_step}")))
}

pub fn show_verified(job: &Job, branch: &mut Branch, report: &Report, rounds: u32) -> Result<()> {
    let key = verified_key(job, &report.commit);
    branch.show_status(job, Some(&key), &wording::verified(report, rounds))
}

/// A sandbox for the gates alone. No agent enters it.
pub fn start_lab(job: &Job, head: &Commit) -> Result<Lab> {
    Lab::start(
        &job.launcher,
        &job.settings,
        Projects::of(job.repo, &job.settings, &job.base.tip.tree)?,
        &job.repo.merge_base(&job.base.tip.id, &head.id)?,
        None,
    )
}

/// Puts the report in the pull request's description, and its result on the commit.
pub fn show_evidence(
    job: &Job,
    branch: &mut Branch,
    report: &Report,
    review: &str,
    passed: bool,
) -> Result<()> {
    *job.evidence.lock().unwrap() = Some(report.clone());
    branch.describe_work(job, &report.tree, Some((report, review)))?;
    let objection = if report.ok && !passed { "; the reviewer asks for changes" } else { "" };
    let headline = report.headline() + objection;
    job.place.forge().map_or(Ok(()), |forge| forge.set_status(&report.commit, passed, &headline))
}

fn review(job: &Job, subject: &crate::evidence::Subject, report: &Report) -> Result<Review> {
    console::progress("verify: reviewing");
    let diff = job.repo.patch(&subject.base.tree, &subject.head.tree, &job.change.dir())?;
    let prompt =
        job.prompt(Role::ImplReview)?.with("evidence", &report.terminal()).with("diff", &diff);
    let mut sandbox = job.reading_room(Track::Impl, &subject.head)?;
    job.agents()?.ask(&mut sandbox, prompt, Review::validate)
}
