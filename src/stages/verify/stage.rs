//! The verify stage from start to end.

use anyhow::Result;

use super::publish;
use crate::adoption;
use crate::agent::{Review, Role};
use crate::change::Track;
use crate::delivery::{Delivery, Gating, Pushed, comments, commits, labels, workflow_patch};
use crate::evidence::Subject;
use crate::gates::{self, Report};
use crate::git::Message;
use crate::observe::Change;
use crate::stages::author::{Author, Fixer, Judge, Runtime, prompts};
use crate::state::wording::description::Evidence;
use crate::state::wording::{progress, quote};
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
    runtime.agents()?;
    let mut test_sandbox = runtime.start_for_gates(change, &head)?;
    let mut fixer = Fixer::new(Author::new(change, runtime, delivery, Stage::Verify, Track::Impl));
    let rounds = change.settings.limits.repair_rounds;
    let mut prompt =
        prompts::with_commands(prompts::of_role(change, Role::Fix)?, &test_sandbox.projects);

    let mut round = 0;
    let (report, review) = 'rounds: loop {
        let subject = change.subject(Track::Impl, &head)?;
        let report = gates::verify(&subject, &mut test_sandbox)?;
        console::progress(format_args!("verify: {}", report.headline()));
        let errors: Vec<_> = report.faults().cloned().collect();
        let review =
            errors.is_empty().then(|| review(change, runtime, &subject, &report)).transpose()?;
        // Open tasks need red and green, which a repair does not give them.
        let is_fixable = subject.tasks().iter().all(|task| task.done)
            && !report.gates.iter().any(|gate| gates::needs_a_person(gate, &subject));
        if review.as_ref().is_some_and(Review::approves) || !is_fixable {
            break (report, review);
        }

        let faults = review.as_ref().map_or_else(|| quote::findings(&errors), Review::to_string);
        let mut tree = head.tree.clone();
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
                &progress::repairing(round, rounds),
            )?;
            tree = fixer.edit(&prompt, &head, &tree)?.tree;
            let what = if review.is_some() { "review" } else { "gates" };
            let commit = commits::make(
                change,
                &tree,
                &[&head.id],
                Message::new(format!("Fix what the {what} found")),
            )?;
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
    let verdict =
        review.map_or("The reviewer did not run, since a gate failed.".into(), |it| it.to_string());
    let evidence = Evidence { report: &report, review: &verdict, usage: &runtime.usage() };
    delivery.last_report.show(change, branch, evidence, passed && report.ok)?;
    let results = format!("{}\n\n{verdict}", report.terminal());
    if passed && !report.ok {
        return publish::ask_for_sign_off(change, branch, &results);
    }
    if passed {
        return publish::mark_ready(change, branch, &report, round, &results);
    }
    publish::give_up(change, branch, &report, round, &results)
}

fn review(
    change: &Change,
    runtime: &Runtime,
    subject: &Subject,
    report: &Report,
) -> Result<Review> {
    console::progress("verify: reviewing");
    // asdlc's own edit of the build is in no task, so a reviewer would take it for a stray one.
    let own_edits = adoption::fixes_among(subject.repo, &subject.base.tree, &subject.changes)?;
    let mut unreviewed = vec![change.id.dir()];
    unreviewed.extend(own_edits.iter().map(|fix| fix.path.into()));
    let diff = change.repo.patch(&subject.base.tree, &subject.head.tree, &unreviewed)?;
    let prompt = prompts::of_role(change, Role::ImplReview)?
        .with("evidence", &report.terminal())
        .with("diff", &diff);
    let mut judge = Judge::start(runtime, change, Track::Impl, &subject.head)?;
    judge.ask(prompt, Review::validate)
}
