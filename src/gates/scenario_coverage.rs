//! `scenario-coverage`: each added or modified scenario has a named test that ran and passed.

use anyhow::Result;

use super::Verdict;
use crate::evidence::{Lab, Subject, Trial};
use crate::finding::Finding;
use crate::openspec::Operation;
use crate::openspec::Planned;
use crate::runners::{Outcome, TestName};
use crate::support::text;
use crate::syntax::{Kind, Language, Token};

pub const ID: &str = "scenario-coverage";

pub fn check(subject: &Subject, trial: &Trial, _: &mut Lab) -> Result<Verdict> {
    let scenarios = &trial.plan.scenarios;
    if scenarios.is_empty() {
        return Ok(Verdict::Skipped("the change adds or modifies no scenario".into()));
    }
    let tasks = subject.change.file("tasks.md");
    let finding = |planned: &Planned| {
        let (problem, remedy) = gap(planned, trial, tasks.as_str())?;
        let message = format!("scenario \"{}\" {problem}", planned.scenario.name);
        Some(Finding::error(ID, message, remedy).at(&planned.scenario.path, planned.scenario.line))
    };
    let findings: Vec<Finding> = scenarios.iter().filter_map(finding).collect();
    let covered = scenarios.len() - findings.len();
    let summary =
        format!("{covered} of {} with a passing test", text::count(scenarios.len(), "scenario"));
    Ok(Verdict::Checked { summary, findings })
}

/// What the scenario lacks, and the remedy.
fn gap(
    Planned { scenario, tests }: &Planned,
    trial: &Trial,
    tasks: &str,
) -> Option<(String, String)> {
    if tests.is_empty() {
        let remedy = format!(
            "Write one, and name it under a task in {tasks}: `- Scenario: {}`, then `- Test: ...`.",
            scenario.name
        );
        return Some(("has no test".to_owned(), remedy));
    }
    if let Some(name) = tests.iter().find(|name| trial.after.outcome_of(name) != Outcome::Passed) {
        let outcome = trial.after.outcome_of(name);
        let nearest = text::nearest(name, trial.after.results.keys().map(String::as_str));
        let remedy = match (outcome, nearest) {
            (Outcome::Missing, Some(nearest)) => {
                format!("Make it run, or correct its name in {tasks}; the nearest is `{nearest}`.")
            }
            _ => "Make it run and pass.".to_owned(),
        };
        return Some((format!("rests on {name}, which {outcome}"), remedy));
    }
    let is_covered_by_old_tests = scenario.operation == Operation::Added
        && !trial.plan.is_merged(scenario)
        && !tests.iter().any(|it| is_new_work(it, trial));
    is_covered_by_old_tests.then(|| {
        let problem =
            format!("is new, yet the change neither adds nor edits {}", tests.join(" or "));
        (problem, "Write a test of this scenario, and name that one.".to_owned())
    })
}

fn is_new_work(name: &str, trial: &Trial) -> bool {
    let code = trial.code_of(name);
    let place = TestName::parse(name).place;
    // A test that walks through data files gains a case when one of them does.
    let mut edited = trial.files.iter().filter(|file| file.kind == Kind::Test);
    let reads = |word: &str| {
        let reach = code.iter().flat_map(|test| trial.new_tests.literals(test));
        reach.into_iter().any(|it| matches!(it, Token::Text(text) if text.contains(word)))
    };
    trial.after.ids_of(name).iter().any(|id| !trial.before.has_passed(id))
        || code.iter().any(|test| trial.is_written(test))
        || edited.any(|file| match code.is_empty() {
            true => place.is_none_or(|place| file.path() == place || !place.contains('/')),
            false => {
                let folder = file.path().parent().and_then(|folder| folder.file_name());
                Language::of(file.path()).is_none()
                    && (file.path().file_stem().into_iter().chain(folder).any(reads)
                        || code.iter().any(|test| file.path().as_str().contains(&test.name)))
            }
        })
}
