//! `red-green`: when scenarios and code change, a named test fails on the base's code.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Verdict;
use crate::evidence::{ResultOnBase, Subject, TestEvidence, TestSandbox};
use crate::finding::Finding;

pub const ID: &str = "red-green";

pub fn check(subject: &Subject, evidence: &TestEvidence, _: &mut TestSandbox) -> Result<Verdict> {
    if evidence.plan.scenarios.iter().all(|planned| planned.scenario.is_restated) {
        return Ok(Verdict::Skipped("no scenario changed, so no test has to fail first".into()));
    }
    let mut changed =
        evidence.plan.scenarios.iter().filter(|planned| !planned.scenario.is_restated);
    if changed.all(|planned| evidence.plan.is_merged(&planned.scenario)) {
        return Ok(Verdict::Skipped("the base has every scenario's code and tests already".into()));
    }
    if !evidence.changes_production_code() {
        return Ok(Verdict::Skipped(
            "no production code changed, so no test has to fail first".into(),
        ));
    }
    let tried = evidence.table.iter().filter_map(|row| row.test.as_ref().zip(row.before));
    let tried: BTreeMap<&String, ResultOnBase> = tried.collect();
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    tried.values().for_each(|before| *counts.entry(before.words()).or_default() += 1);
    let counts: Vec<String> =
        counts.iter().rev().map(|(how, count)| format!("{count} {how}")).collect();
    let summary = if counts.is_empty() {
        "no named test passes".to_owned()
    } else {
        format!("named tests on the base's code: {}", counts.join(", "))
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
