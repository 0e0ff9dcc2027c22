//! `test-weakening`: every test that passed on the base still runs and checks as much, unless the
//! spec changes or removes what it checked.
//!
//! Test code is compared, and the base's tests are also replayed on the new code, under the base's
//! hooks and runner settings. The replay sees a weakening however it was done.

use anyhow::Result;

use super::Verdict;
use super::test_suite::MAX_LISTED;
use crate::evidence::test_evidence::ids_of;
use crate::evidence::test_matching::{Loss, LossKind, TestMatcher};
use crate::evidence::{Subject, TestEvidence, TestSandbox, test_steering};
use crate::finding::Finding;
use crate::projects::{Project, Projects};
use crate::runners::{Outcome, Runner, Selection, TestRun};
use crate::support::{console, text};
use crate::syntax::{Purpose, Routine};

pub const ID: &str = "test-weakening";

pub fn check(
    subject: &Subject,
    evidence: &TestEvidence,
    sandbox: &mut TestSandbox,
) -> Result<Verdict> {
    let mut findings = steering_edits(evidence, &sandbox.scope.projects);
    let replay = replay(subject, evidence, sandbox)?;
    let losses = TestMatcher::new(evidence, &replay).losses(!findings.is_empty());
    let mut judged: Vec<Finding> =
        losses.iter().map(|loss| judge(loss, evidence, subject)).collect();
    judged.sort_by_key(|finding| !finding.is_error());
    let weakened = judged.iter().filter(|finding| finding.is_error()).count();
    let passed = text::count(evidence.before.ids_with(Outcome::Passed).count(), "test");
    let mut summary = format!("{passed} passed on the base; {weakened} weakened");
    if judged.len() > weakened {
        summary += &format!(", {} changed and listed", judged.len() - weakened);
    }
    judged.drain(weakened.min(MAX_LISTED)..weakened);
    findings.extend(judged);
    Ok(Verdict::Checked { summary, findings })
}

fn steering_edits(evidence: &TestEvidence, projects: &Projects) -> Vec<Finding> {
    let hides_failures = |project: &&Project| {
        !matches!(project.runner, Some(Runner::Command { .. }))
            && evidence.red.as_ref().is_some_and(|red| red.hides_failures(&project.home))
    };
    let finding = |steered: &[&Project]| {
        if !steered.iter().any(hides_failures) {
            return Finding::warning(
                ID,
                "this edit changes how the tests run",
                "Read it in review.",
            );
        }
        Finding::error(
            ID,
            "with this edit, the runner reports success although tests fail",
            "Let the runner end with its own exit code.",
        )
    };
    let files =
        evidence.files.iter().map(|file| (file, test_steering::steered_projects(file, projects)));
    let files = files.filter(|(_, steered)| !steered.is_empty());
    files.map(|(file, steered)| finding(&steered).in_file(file.path())).collect()
}

/// The base's tests on the change's production code.
fn replay(
    subject: &Subject,
    evidence: &TestEvidence,
    sandbox: &mut TestSandbox,
) -> Result<TestRun> {
    if !evidence.changes_production_code()
        || evidence.before.ids_with(Outcome::Passed).next().is_none()
    {
        return Ok(TestRun::clone(&evidence.before));
    }
    let tree = &evidence.replay_tree;
    if *tree == subject.head.tree {
        return Ok(evidence.after.clone());
    }
    console::progress("tests: running the base's tests on the change's code");
    let mut replay =
        TestRun::clone(&*sandbox.test_within(tree, &Selection::All, evidence.timeout())?);
    let is_unexplained = |id: &str| {
        evidence.before.has_passed(id)
            && evidence.after.has_passed(id)
            && !evidence.code_of(id).iter().any(|test| evidence.is_written(test))
            && evidence.plan.linked_requirement(id, None, &evidence.before).is_none()
    };
    if replay.ids_with(Outcome::Failed).any(is_unexplained) {
        console::progress("tests: running them again, to tell flaky tests from broken ones");
        replay.forgive(&*sandbox.test_afresh(tree, &Selection::All, evidence.timeout())?);
    }
    Ok(replay)
}

fn judge(loss: &Loss, evidence: &TestEvidence, subject: &Subject) -> Finding {
    let TestEvidence { plan, before, after, new_tests, .. } = evidence;
    let name = match (loss.old, &loss.ids[..]) {
        (Some(old), _) => format!("`{}`", old.title),
        (None, [id]) => format!("`{id}`"),
        (None, ids) => format!("`{}`, in {} cases,", before.family_of(ids[0]), ids.len()),
    };
    // A helper answers to the tests that use it.
    let uses = |test: &&Routine, helper: &Routine| {
        new_tests.reach(test).iter().any(|it| std::ptr::eq(*it, helper))
    };
    let now: Vec<&str> = match loss.successor {
        Some(successor) if successor.purpose == Purpose::Test => ids_of(successor, after),
        Some(helper) => new_tests
            .tests()
            .filter(|it| uses(it, helper))
            .flat_map(|it| ids_of(it, after))
            .collect(),
        None => loss.ids.clone(),
    };
    let file = loss.old.map(|old| old.path.as_str());
    let link = (loss.ids.iter().find_map(|id| plan.linked_requirement(id, file, before)))
        .or_else(|| now.iter().find_map(|id| plan.linked_requirement(id, file, after)));
    let scenario = plan.scenarios.iter().find(|planned| {
        planned.tests.iter().any(|name| after.ids_of(name).iter().any(|id| now.contains(id)))
    });
    let message = format!("{name} {}", loss.what);
    let tasks = subject.change.file("tasks.md");
    let finding = match (link, scenario, loss.kind) {
        (Some(link), ..) => Finding::info(
            ID,
            format!("{message}, with {} requirement \"{}\"", link.operation, link.name),
        ),
        (None, _, LossKind::Varied) => Finding::warning(ID, message, "Read it in review."),
        (None, Some(planned), LossKind::Reworded) => Finding::warning(
            ID,
            format!("{message}; it now stands for scenario \"{}\"", planned.scenario.name),
            "See in review that the spec asks for this.",
        ),
        (None, None, LossKind::Reworded) => Finding::error(
            ID,
            message,
            format!(
                "Restore it, and fix the code. If a scenario calls for this, name the test under that scenario in {tasks}."
            ),
        ),
        (None, _, LossKind::Weakened) => Finding::error(
            ID,
            message,
            format!(
                "Restore it. If the spec modifies or removes what it checked, give a task in {tasks} the lines `- Requirement: ...` and `- Test: ...`."
            ),
        ),
    };
    match loss
        .successor
        .filter(|successor| loss.old.is_some_and(|old| old.name == successor.name))
        .or(loss.old)
    {
        Some(routine) => finding.at(&routine.path, *routine.lines.start()),
        None => finding,
    }
}
