//! The gates: deterministic checks of one commit against its base and its approved spec.
//!
//! A gate derives all that it needs from git and from test runs that it asks for itself. It
//! believes no file, tick or label that the author could have written, and it never prints.

mod approved_spec;
mod archived;
mod baseline;
mod diff_hygiene;
mod edited;
mod evidence;
mod hooks;
mod lab;
mod lineage;
mod merged_early;
mod mutants;
mod own_spec;
mod plan;
mod project_checks;
mod protected_paths;
mod purpose;
mod red_green;
mod render;
mod report;
mod risk_escape;
mod scenario_coverage;
mod secrets;
mod sides;
mod spec_lint;
mod spec_tamper;
mod steering;
mod subject;
mod symlinks;
mod tasks_complete;
mod test_strength;
mod test_suite;
mod test_weakening;
mod trial;

use std::thread;

use anyhow::Result;

pub use approved_spec::Approval;
pub use archived::{Archived, archive};
pub use evidence::{Before, Proof};
pub use lab::Lab;
pub use own_spec::Demand;
pub use project_checks::{judge as judge_check, unable_to_run as checks_that_cannot_run};
pub use purpose::{Candidate, Purpose};
pub use report::{GateResult, Report, Status};
pub use risk_escape::how_to_sign_off;
pub use sides::Sides;
pub use subject::{Subject, openspec_files};
pub use test_suite::regressions;

use crate::change::ChangeId;
use crate::console;
use crate::finding::Finding;
use trial::Trial;

struct Gate {
    id: &'static str,
    check: Check,
}

enum Check {
    /// Reads the diff, and also runs before every push.
    BeforePush(fn(&Subject) -> Result<Verdict>),
    /// Reads the change and the diff.
    Static(fn(&Subject) -> Result<Verdict>),
    /// Runs code.
    Dynamic(fn(&Subject, &mut Lab) -> Result<Verdict>),
    /// Judges the test runs that its kind share, and may ask for more.
    Tests(fn(&Subject, &Trial, &mut Lab) -> Result<Verdict>),
}

/// A gate fails if and only if it has a finding that is an error.
enum Verdict {
    Checked {
        /// What it saw, in one line for the evidence.
        summary: String,
        findings: Vec<Finding>,
    },
    /// The gate does not apply, for this reason. One that cannot run fails instead.
    Skipped(String),
}

const GATES: &[Gate] = &[
    Gate { id: approved_spec::ID, check: Check::Static(approved_spec::check) },
    Gate { id: spec_tamper::ID, check: Check::BeforePush(spec_tamper::check) },
    Gate { id: spec_lint::ID, check: Check::Static(spec_lint::check) },
    Gate { id: tasks_complete::ID, check: Check::Static(tasks_complete::check) },
    Gate { id: scenario_coverage::ID, check: Check::Tests(scenario_coverage::check) },
    Gate { id: test_suite::ID, check: Check::Tests(test_suite::check) },
    Gate { id: red_green::ID, check: Check::Tests(red_green::check) },
    Gate { id: test_weakening::ID, check: Check::Tests(test_weakening::check) },
    Gate { id: test_strength::ID, check: Check::Tests(test_strength::check) },
    Gate { id: project_checks::ID, check: Check::Dynamic(project_checks::check) },
    Gate { id: protected_paths::ID, check: Check::BeforePush(protected_paths::check) },
    Gate { id: secrets::ID, check: Check::BeforePush(secrets::check) },
    Gate { id: diff_hygiene::ID, check: Check::BeforePush(diff_hygiene::check) },
    Gate { id: risk_escape::ID, check: Check::Static(risk_escape::check) },
];

/// Runs every gate. `lab` must be one that no agent has entered.
pub fn verify(subject: &Subject, lab: &mut Lab) -> Result<Report> {
    let (results, trial) = thread::scope(|scope| {
        let results = scope.spawn(|| without_running_code(subject));
        let trial = Trial::hold(subject, lab);
        (results.join().expect("gates do not panic"), trial)
    });
    let (mut results, mut trial) = (results?, trial?);
    for gate in GATES {
        trial.is_lost = results.iter().any(|result| result.status == Status::Fail);
        let verdict = match gate.check {
            Check::BeforePush(_) | Check::Static(_) => continue,
            Check::Dynamic(check) => check(subject, lab)?,
            Check::Tests(check) => match trial.obstacle().filter(|_| gate.id != test_suite::ID) {
                Some(obstacle) => cannot_run(gate.id, obstacle),
                None => check(subject, &trial, lab)?,
            },
        };
        results.push(GateResult::new(gate.id, verdict));
    }
    results.sort_by_key(|result| GATES.iter().position(|gate| gate.id == result.id));
    let projects = lab.scope.standings(subject.repo, &subject.head.tree)?;
    Ok(Report { projects, ..Report::new(subject, trial.evidence, results) })
}

/// These take moments, so a failure is announced while the tests still run.
fn without_running_code(subject: &Subject) -> Result<Vec<GateResult>> {
    let mut results = Vec::new();
    for gate in GATES {
        if let Check::BeforePush(check) | Check::Static(check) = gate.check {
            let result = GateResult::new(gate.id, check(subject)?);
            if result.status == Status::Fail {
                console::progress(format_args!("gates: {} fails: {}", gate.id, result.summary));
            }
            results.push(result);
        }
    }
    Ok(results)
}

fn cannot_run(id: &'static str, obstacle: &str) -> Verdict {
    let summary = format!("not checked: the test suite {obstacle}");
    let findings = vec![Finding::error(id, &summary, "")];
    Verdict::Checked { summary, findings }
}

/// The errors that keep a commit from leaving the host.
pub fn before_push(subject: &Subject) -> Result<Vec<Finding>> {
    let mut errors = Vec::new();
    for gate in GATES {
        if let Check::BeforePush(check) = gate.check {
            let findings = GateResult::new(gate.id, check(subject)?).findings;
            errors.extend(findings.into_iter().filter(Finding::is_error));
        }
    }
    Ok(errors)
}

/// Whether only a person can fix what this gate refuses, since it lies in the spec or on the base.
pub fn needs_a_person(gate: &GateResult, subject: &Subject) -> bool {
    match gate.id {
        approved_spec::ID | spec_tamper::ID => gate.faults().next().is_some(),
        spec_lint::ID => gate.errors().any(|it| !is_authors_to_fix(it, subject.change)),
        _ => gate.errors().any(|it| [baseline::RULE, test_strength::LIMITS].contains(&it.rule)),
    }
}

/// Whether a finding of lint lies in a file that the implementation's author may edit.
pub fn is_authors_to_fix(finding: &Finding, change: &ChangeId) -> bool {
    let editable = ["tasks.md", "design.md"].map(|name| change.file(name));
    finding.path.as_ref().is_some_and(|path| editable.contains(path))
}
