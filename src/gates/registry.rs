//! The list of gates, and the ways to run them: all, those that guard a push, or those that need no
//! spec.

use std::thread;

use anyhow::Result;

use super::passed::{self, Passed};
use super::scans::{dependencies, reach, scenario_values, shortcuts, special_cases};
use super::{
    GateResult, Report, Status, Verdict, approved_spec, diff_hygiene, project_checks,
    protected_paths, red_green, risk_escape, scenario_coverage, secrets, spec_lint, spec_tamper,
    tasks_complete, test_strength, test_suite, test_weakening,
};
use crate::change::ChangeId;
use crate::evidence::{Subject, TestEvidence, TestSandbox, baseline};
use crate::finding::{Finding, Severity};
use crate::support::console;

struct Gate {
    id: &'static str,
    check: Check,
    scans: &'static [Scan],
}

/// A search for one kind of fault, whose findings are its gate's. It runs only among all the gates.
type Scan = fn(&Subject, &TestEvidence, &mut TestSandbox) -> Result<Vec<Finding>>;

/// A gate that runs no code.
pub type StaticCheck = fn(&Subject) -> Result<Verdict>;

enum Check {
    /// Reads only the diff. It also runs before every push, and on a pull request with no change.
    AnyDiff(StaticCheck),
    /// Reads the diff beside the spec, and also runs before every push.
    BeforePush(StaticCheck),
    /// Reads the change and the diff.
    Static(StaticCheck),
    /// Runs code.
    Dynamic(fn(&Subject, &TestEvidence, &mut TestSandbox) -> Result<Verdict>),
    /// Judges the test runs that its kind share, and may ask for more.
    Tests(fn(&Subject, &TestEvidence, &mut TestSandbox) -> Result<Verdict>),
}

const GATES: &[Gate] = &[
    Gate { id: approved_spec::ID, check: Check::Static(approved_spec::check), scans: &[] },
    Gate { id: spec_tamper::ID, check: Check::BeforePush(spec_tamper::check), scans: &[] },
    Gate { id: spec_lint::ID, check: Check::Static(spec_lint::check), scans: &[] },
    Gate { id: tasks_complete::ID, check: Check::Static(tasks_complete::check), scans: &[] },
    Gate {
        id: scenario_coverage::ID,
        check: Check::Tests(scenario_coverage::check),
        scans: &[scenario_values::scan],
    },
    Gate { id: test_suite::ID, check: Check::Tests(test_suite::check), scans: &[] },
    Gate { id: red_green::ID, check: Check::Tests(red_green::check), scans: &[] },
    Gate { id: test_weakening::ID, check: Check::Tests(test_weakening::check), scans: &[] },
    Gate {
        id: test_strength::ID,
        check: Check::Tests(test_strength::check),
        scans: &[shortcuts::past_the_tests, special_cases::scan, reach::scan],
    },
    Gate { id: project_checks::ID, check: Check::Dynamic(project_checks::check), scans: &[] },
    Gate { id: protected_paths::ID, check: Check::AnyDiff(protected_paths::check), scans: &[] },
    Gate { id: secrets::ID, check: Check::AnyDiff(secrets::check), scans: &[] },
    Gate {
        id: diff_hygiene::ID,
        check: Check::AnyDiff(diff_hygiene::check),
        scans: &[shortcuts::past_the_work, dependencies::scan],
    },
    Gate { id: risk_escape::ID, check: Check::Static(risk_escape::check), scans: &[] },
];

/// Runs every gate. `sandbox` must be one that no agent has entered.
pub fn verify(subject: &Subject, sandbox: &mut TestSandbox) -> Result<Report> {
    let key = passed::key(subject, sandbox)?;
    if let Some(passed) = sandbox.cache().get(&key) {
        console::progress("gates: these files have passed here before, so no test runs");
        return verify_again(subject, passed);
    }
    let report = verify_afresh(subject, sandbox)?;
    if let Some(passed) = Passed::of(&report) {
        sandbox.cache().put(&key, &passed);
    }
    Ok(report)
}

/// Runs the gates that run no code, since an approval or a commit's message may have changed.
fn verify_again(subject: &Subject, passed: Passed) -> Result<Report> {
    let mut results = passed.gates;
    results.iter_mut().for_each(|result| result.could_run = true);
    for fresh in without_running_code(subject)? {
        let has_scans = GATES.iter().any(|gate| gate.id == fresh.id && !gate.scans.is_empty());
        if !has_scans || fresh.status == Status::Fail {
            let earlier = results.iter_mut().find(|result| result.id == fresh.id);
            *earlier.expect("every gate has run") = fresh;
        }
    }
    Ok(Report { projects: passed.projects, ..Report::new(subject, passed.table, results) })
}

fn verify_afresh(subject: &Subject, sandbox: &mut TestSandbox) -> Result<Report> {
    let (results, evidence) = thread::scope(|scope| {
        let results = scope.spawn(|| without_running_code(subject));
        let evidence = TestEvidence::gather(subject, sandbox);
        (results.join().expect("gates do not panic"), evidence)
    });
    let mut results = results?;
    let mut evidence = evidence?;
    for gate in gates_of(subject) {
        evidence.has_failed_gate = results.iter().any(GateResult::has_faults);
        let verdict = match gate.check {
            Check::AnyDiff(_) | Check::BeforePush(_) | Check::Static(_) => None,
            Check::Dynamic(check) => Some(check(subject, &evidence, sandbox)?),
            Check::Tests(check) => {
                match evidence.obstacle().filter(|_| gate.id != test_suite::ID) {
                    Some(obstacle) => Some(cannot_run(gate.id, obstacle)),
                    None => Some(check(subject, &evidence, sandbox)?),
                }
            }
        };
        results.extend(verdict.map(|verdict| announced(judged(gate.id, verdict, subject))));
        let result = results.iter_mut().find(|result| result.id == gate.id).expect("it has run");
        evidence.has_failed_gate |= result.has_faults();
        for scan in gate.scans.iter().filter(|_| evidence.obstacle().is_none()) {
            result.add(scan(subject, &evidence, sandbox)?);
            waive(result, subject);
        }
    }
    results.sort_by_key(|result| GATES.iter().position(|gate| gate.id == result.id));
    let projects = sandbox.scope.reports(subject.repo, &subject.head.tree)?;
    Ok(Report { projects, ..Report::new(subject, evidence.table, results) })
}

/// The gates that `subject` has to meet.
fn gates_of(subject: &Subject) -> impl Iterator<Item = &'static Gate> {
    const NEED_A_SPEC: [&str; 7] = [
        approved_spec::ID,
        spec_tamper::ID,
        spec_lint::ID,
        tasks_complete::ID,
        scenario_coverage::ID,
        red_green::ID,
        risk_escape::ID,
    ];
    GATES.iter().filter(|gate| subject.has_spec || !NEED_A_SPEC.contains(&gate.id))
}

/// Runs the gates that need no sandbox. They take moments, so a failure is announced while the
/// tests still run.
fn without_running_code(subject: &Subject) -> Result<Vec<GateResult>> {
    let mut results = Vec::new();
    for gate in gates_of(subject) {
        if let Check::AnyDiff(check) | Check::BeforePush(check) | Check::Static(check) = gate.check
        {
            let mut verdict = check(subject)?;
            // People may edit these paths. asdlc's own commits meet this gate before their push.
            if let (protected_paths::ID, false, Verdict::Checked { findings, .. }) =
                (gate.id, subject.has_spec, &mut verdict)
            {
                findings.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
            }
            results.push(announced(judged(gate.id, verdict, subject)));
        }
    }
    Ok(results)
}

/// Says at once that a gate fails, since the report waits for all the others.
fn announced(result: GateResult) -> GateResult {
    const MAX_ANNOUNCED: usize = 3;
    if result.status == Status::Fail && !result.is_waiting() {
        console::progress(format_args!("gates: {} fails: {}", result.id, result.summary));
        for error in result.findings.iter().filter(|it| it.is_error()).take(MAX_ANNOUNCED) {
            let headline = error.message.lines().next().unwrap_or_default();
            console::progress(format_args!("  {headline}"));
        }
    }
    result
}

fn cannot_run(id: &'static str, obstacle: &str) -> Verdict {
    let summary = format!("not checked: the test suite {obstacle}");
    let findings = vec![Finding::error(id, &summary, "")];
    Verdict::CouldNotRun { summary, findings }
}

/// A gate's result, after what people have waived.
fn judged(id: &'static str, verdict: Verdict, subject: &Subject) -> GateResult {
    let mut result = GateResult::new(id, verdict);
    waive(&mut result, subject);
    result
}

pub(super) fn waive(result: &mut GateResult, subject: &Subject) {
    if is_waivable(result) {
        result.waive(&subject.waivers, &subject.head.tree);
    }
}

/// Whether a person may waive this result's errors.
pub fn is_waivable(result: &GateResult) -> bool {
    result.could_run && why_unwaivable(result.id).is_none()
}

/// Why nobody may waive the gate of this name, in words that follow it.
pub fn why_unwaivable(name: &str) -> Option<&'static str> {
    match name {
        approved_spec::ID | spec_tamper::ID | spec_lint::ID | tasks_complete::ID => {
            Some("guards the spec and its tasks, and cannot be waived")
        }
        secrets::ID | protected_paths::ID | risk_escape::ID => Some("cannot be waived"),
        _ if GATES.iter().any(|gate| gate.id == name) => None,
        _ => Some("is no gate"),
    }
}

/// The errors that keep a commit from leaving the host.
pub fn before_push(subject: &Subject) -> Result<Vec<Finding>> {
    let mut errors = Vec::new();
    for gate in gates_of(subject) {
        if let Check::AnyDiff(check) | Check::BeforePush(check) = gate.check {
            let findings = judged(gate.id, check(subject)?, subject).findings;
            errors.extend(findings.into_iter().filter(Finding::is_error));
        }
    }
    Ok(errors)
}

/// The id and check of each gate that can judge a diff with no spec.
pub fn of_any_diff() -> impl Iterator<Item = (&'static str, StaticCheck)> {
    GATES.iter().filter_map(|gate| match gate.check {
        Check::AnyDiff(check) => Some((gate.id, check)),
        _ => None,
    })
}

/// Whether the spec is the approved one, and passes lint as far as the author may not edit it.
pub fn has_sound_spec(subject: &Subject) -> Result<bool> {
    let tamper = GateResult::new(spec_tamper::ID, spec_tamper::check(subject)?);
    let lint = GateResult::new(spec_lint::ID, spec_lint::check(subject)?);
    Ok(!needs_a_person(&tamper, subject) && !needs_a_person(&lint, subject))
}

/// Whether only a person can fix what this gate refuses, since it lies in the spec or on the base.
pub fn needs_a_person(gate: &GateResult, subject: &Subject) -> bool {
    match gate.id {
        approved_spec::ID | spec_tamper::ID => gate.has_faults(),
        spec_lint::ID => gate.errors().any(|it| !is_authors_to_fix(it, subject.change)),
        _ => gate.errors().any(|it| [baseline::RULE, test_strength::LIMITS].contains(&it.rule)),
    }
}

/// Whether a finding of lint lies in a file that the implementation's author may edit.
pub fn is_authors_to_fix(finding: &Finding, change: &ChangeId) -> bool {
    let editable = ["tasks.md", "design.md"].map(|name| change.file(name));
    finding.path.as_ref().is_some_and(|path| editable.contains(path))
}
