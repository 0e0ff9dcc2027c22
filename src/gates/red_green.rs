//! `red-green`: when scenarios and code change, a named test fails on the base's code.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Verdict;
use crate::evidence::{Before, Lab, Subject, Trial};
use crate::finding::Finding;

pub const ID: &str = "red-green";

pub fn check(subject: &Subject, trial: &Trial, _: &mut Lab) -> Result<Verdict> {
    if trial.plan.scenarios.iter().all(|planned| planned.scenario.is_restated) {
        return Ok(Verdict::Skipped("no scenario changed, so no test has to fail first".into()));
    }
    let mut changed = trial.plan.scenarios.iter().filter(|planned| !planned.scenario.is_restated);
    if changed.all(|planned| trial.plan.is_merged(&planned.scenario)) {
        return Ok(Verdict::Skipped("the base has every scenario's code and tests already".into()));
    }
    if !trial.changes_production_code() {
        return Ok(Verdict::Skipped(
            "no production code changed, so no test has to fail first".into(),
        ));
    }
    let tried = trial.evidence.iter().filter_map(|proof| proof.test.as_ref().zip(proof.before));
    let tried: BTreeMap<&String, Before> = tried.collect();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    tried.values().for_each(|before| *counts.entry(before.words()).or_default() += 1);
    let counts: Vec<String> =
        counts.iter().rev().map(|(how, count)| format!("{count} {how}")).collect();
    let summary = match counts.is_empty() {
        true => "no named test passes".to_owned(),
        false => format!("named tests on the base's code: {}", counts.join(", ")),
    };
    let missing = (!tried.values().any(|before| before.is_red())).then(|| {
        let message =
            "production code changed, yet no named test fails without it and passes with it";
        let remedy =
            "Write a test that shows what the new code does, and name it under its scenario.";
        Finding::error(ID, message, remedy).in_file(subject.change.file("tasks.md"))
    });
    Ok(Verdict::Checked { summary, findings: Vec::from_iter(missing) })
}
