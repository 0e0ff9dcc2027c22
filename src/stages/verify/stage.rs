//! The verify stage from start to end.

use std::thread;

use anyhow::Result;
use camino::Utf8Path;

use super::approved::Approved;
use super::examiner::Examiner;
use super::{publish, reviewer};
use crate::agent::{Review, Role};
use crate::approval::Approval;
use crate::change::Track;
use crate::delivery::{
    Delivery, Gating, Pushed, comments, commits, exams, labels, waivers, workflow_patch,
};
use crate::evidence::{Subject, TestSandbox};
use crate::gates::{self, Report};
use crate::git::Message;
use crate::observe::{Change, Discussion};
use crate::stages::author::{Author, Fixer, Runtime, prompts};
use crate::state::wording::description::Evidence;
use crate::state::wording::{self, progress, quote};
use crate::state::{Branch, Due, Ending, Stage, StatusKey};
use crate::support::{console, error};

pub fn run(
    change: &Change,
    branch: &mut Branch,
    runtime: &Runtime,
    delivery: &Delivery,
) -> Result<Ending> {
    change.approved_spec()?;
    let Some(mut head) = branch.head.clone() else {
        if change.is_implemented()? {
            return Ok(Due::Archive.ending(change.names(), branch));
        }
        return Err(error::usage(
            format!("there is nothing to verify: {} has no work", branch.name),
            format!("Run `asdlc run {} --stage apply`, or push that branch.", change.id),
        ));
    };
    delivery.check_workable(change, branch)?;
    waivers::answer_refused(change, branch)?;
    runtime.agents()?;
    let mut test_sandbox = runtime.start_for_gates(change, &head)?;
    let mut fixer = Fixer::new(Author::new(change, runtime, delivery, Stage::Verify, Track::Impl));
    let rounds = change.settings.limits.repair_rounds;
    let prompt =
        prompts::with_commands(prompts::of_role(change, Role::Fix)?, &test_sandbox.projects);

    let mut examiner =
        Examiner::of(change, &runtime.launcher, &change.subject(Track::Impl, &head)?)?;
    let mut notes = Discussion::on(change, branch).reviewer_notes()?;

    let mut round = 0;
    let mut objection = None;
    let (report, review) = 'rounds: loop {
        let subject = change.subject(Track::Impl, &head)?;
        if let Some(approved) = Approved::find(&subject, &mut test_sandbox)? {
            let examination = approved.examination();
            let report = Report { examination, ..gates::verify(&subject, &mut test_sandbox)? };
            if report.faults().next().is_none() {
                console::progress("verify: the reviewer has approved this commit before");
                break (report, Some(approved.review));
            }
        }
        let mut report =
            run_gates_and_exam(runtime, &subject, &mut test_sandbox, examiner.as_mut())?;
        console::progress(format_args!("verify: {}", report.headline()));
        let errors: Vec<_> = report.faults().cloned().collect();
        let mut review = None;
        if errors.is_empty() {
            review = Some(reviewer::review(change, runtime, &subject, &mut report, &mut notes)?);
        }
        if let Some((examiner, examination)) = examiner.as_mut().zip(report.examination.as_ref()) {
            examiner.keep_rulings(examination)?;
            exams::publish(change);
        }
        // Open tasks need red and green, which a repair does not give them.
        let is_fixable = subject.tasks().iter().all(|task| task.done)
            && !report.gates.iter().any(|gate| gates::needs_a_person(gate, &subject))
            && !review.as_ref().is_some_and(|review| blames_own_spec(change, review));
        if review.as_ref().is_some_and(Review::approves) || !is_fixable {
            break (report, review);
        }

        let faults = review.as_ref().map_or_else(|| quote::findings(&errors), Review::to_string);
        review.iter().for_each(|review| console::progress(format_args!("verify: {review}")));
        let mut tree = head.tree.clone();
        let mut prompt = prompts::with_old_failures(prompt.clone(), &mut test_sandbox)?;
        prompt.findings = faults.clone();
        let repaired = loop {
            if round == rounds {
                break 'rounds (report, review);
            }
            round += 1;
            console::progress(format_args!("verify: repair round {round} of {rounds}"));
            labels::set(change, branch, None)?;
            comments::set_status(
                change,
                branch,
                &StatusKey::Empty,
                &progress::repairing(round, rounds, &faults),
            )?;
            let edited = fixer.edit(&prompt, &head, &tree)?;
            tree = edited.tree.clone();
            // To ask again would only press the agent to bend sound work. A person decides.
            objection = edited.objection().filter(|_| tree == head.tree);
            if objection.is_some() {
                break 'rounds (report, review);
            }
            let what = if review.is_some() { "review" } else { "gates" };
            let place = wording::round::in_files(&change.repo.changes(&head.tree, &tree)?);
            let subject = edited.subject().unwrap_or(format!("Fix what the {what} found{place}"));
            let commit = commits::make(change, &tree, &[&head.id], Message::new(subject))?;
            match Gating::before_push(change, Track::Impl, &commit)? {
                // Asking a reviewer again about the same tree would only be a second roll of the
                // dice.
                _ if tree == head.tree => {
                    prompt.findings = format!("Nothing changed. These still stand.\n{faults}")
                }
                Gating::Passed(commit) => break commit,
                Gating::Refused(refusals) => {
                    prompt.findings = format!("{faults}\n{}", quote::findings(&refusals))
                }
            }
        };
        if delivery.push(change, branch, &repaired)? == Pushed::WithPatch {
            return workflow_patch::offer(change, branch);
        }
        head = repaired.commit().clone();
    };

    let passed = review.as_ref().is_some_and(Review::approves);
    let words = |review: Option<Review>| {
        review.map_or("The reviewer did not run, since a gate failed.".into(), |it| it.to_string())
    };
    let verdict = words(review.as_ref().map(Review::without_notes));
    let costs = &delivery.costs.costs()?;
    let evidence = Evidence { report: &report, review: &verdict, notes: Some(&notes), costs };
    delivery.last_report.show(change, branch, evidence, passed)?;
    if let Some(review) = review.clone().filter(|_| passed) {
        Approved::keep(&change.subject(Track::Impl, &head)?, &mut test_sandbox, &report, review)?;
    }
    let is_spec_wrong = review.as_ref().is_some_and(|review| blames_own_spec(change, review));
    let results = format!("{}\n\n{}", report.terminal(), words(review));
    if passed && !report.ok {
        return publish::ask_for_sign_off(change, branch, &results);
    }
    if passed {
        return publish::mark_ready(change, branch, &report, round, &results);
    }
    if is_spec_wrong {
        return publish::ask_for_amendment(change, branch, &results);
    }
    publish::give_up(change, branch, &report, round, objection.as_deref(), &results)
}

/// Whether the reviewer wants a change in a spec that no person has approved, and that is locked.
fn blames_own_spec(change: &Change, review: &Review) -> bool {
    let locked = change.id.locked_paths();
    let is_locked = |path: &str| locked.iter().any(|it| Utf8Path::new(path).starts_with(it));
    matches!(change.approval, Approval::Own(_)) && review.blocked_paths().any(is_locked)
}

/// Runs the gates, and the examiner beside them.
fn run_gates_and_exam(
    runtime: &Runtime,
    subject: &Subject,
    test_sandbox: &mut TestSandbox,
    examiner: Option<&mut Examiner>,
) -> Result<Report> {
    // Its tests would be paid for in vain on a commit that is sure to go back to a person.
    let is_worth_it =
        subject.tasks().iter().all(|task| task.done) && gates::has_sound_spec(subject)?;
    let Some(examiner) = examiner.filter(|_| is_worth_it) else {
        return gates::verify(subject, test_sandbox);
    };
    console::progress("verify: examining, beside the gates");
    let agents = runtime.agents()?;
    let (report, examination) = thread::scope(|scope| {
        let examination = scope.spawn(|| examiner.examine(agents, subject));
        let report = gates::verify(subject, test_sandbox);
        (report, examination.join().expect("examining does not panic"))
    });
    Ok(Report { examination: Some(examination?), ..report? })
}
