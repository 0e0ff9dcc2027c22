//! The gates of a pull request that implements nothing: a spec, an archive, a policy, or any other diff.

use anyhow::Result;

use super::archived;
use crate::approval::{Approval, Candidate};
use crate::change::{ChangeId, Track};
use crate::config::{Layer, POLICY_PATH};
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::gates::{self, GateResult, Report, StaticCheck, Verdict, secrets, spec_lint};
use crate::setup::Draft;

const POLICY: &str = "policy";
const SPEC_REQUIRED: &str = "spec-required";

pub fn check_specs(candidate: &Candidate, changes: &[ChangeId]) -> Result<Report> {
    let mut gates: Vec<GateResult> = Vec::new();
    for change in changes {
        let mut subject = subject_of(candidate, change, Track::Spec)?;
        subject.changes.retain(|it| it.path.starts_with(change.dir()));
        let is_withdrawn = candidate.repo.files(&candidate.head.tree, &[&change.dir()])?.is_empty();
        gates.push(GateResult::new(
            spec_lint::ID,
            if is_withdrawn {
                Verdict::Skipped(format!("{change} is withdrawn"))
            } else {
                spec_lint::check(&subject)?
            },
        ));
        // `secrets` reads every commit, whichever change it is asked about.
        let is_done = |id| id == secrets::ID && change != &changes[0];
        gates.extend(run(&subject, gates::of_any_diff().filter(|(id, _)| !is_done(*id)))?);
    }
    Ok(Report::new(&subject_of(candidate, &changes[0], Track::Spec)?, Vec::new(), gates))
}

pub fn check_archive(candidate: &Candidate, changes: &[ChangeId]) -> Result<Report> {
    let subject = subject_of(candidate, &changes[0], Track::Spec)?;
    let gates = vec![
        GateResult::new(archived::ID, archived::check(&subject, changes)?),
        GateResult::new(secrets::ID, secrets::check(&subject)?),
    ];
    Ok(Report::new(&subject, Vec::new(), gates))
}

/// The gates of a policy that asdlc proposes. Whatever goes beyond what the `setup` role may put in
/// force is judged as any other diff, which may not touch the policy.
pub fn check_policy(candidate: &Candidate) -> Result<Report> {
    let change = ChangeId::existing("(no change)").expect("it is a plain name");
    let subject = subject_of(candidate, &change, Track::Impl)?;
    if !only_says_how_tests_run(&subject)? {
        return check_diff(candidate);
    }
    let warning = Finding::warning(
        POLICY,
        "this changes how every later change is tested",
        "Read its commands before you merge it.",
    );
    let findings = vec![warning.in_file(POLICY_PATH)];
    let verdict = Verdict::Checked { summary: "only how the tests run".into(), findings };
    let gates = vec![
        GateResult::new(POLICY, verdict),
        GateResult::new(secrets::ID, secrets::check(&subject)?),
    ];
    Ok(Report::new(&subject, Vec::new(), gates))
}

fn only_says_how_tests_run(subject: &Subject) -> Result<bool> {
    let [only] = &subject.changes[..] else { return Ok(false) };
    if only.path != POLICY_PATH || !only.new.as_ref().is_some_and(|blob| blob.is_file()) {
        return Ok(false);
    }
    let old = subject.repo.read_text(&subject.base.tree, &only.path)?.unwrap_or_default();
    let new = subject.repo.read_text(&subject.head.tree, &only.path)?.unwrap_or_default();
    let is_valid = Layer::policy(new.as_bytes()).is_ok();
    Ok(is_valid && Draft::read(&old, &new).is_ok_and(|draft| draft.applies_in_full()))
}

pub fn check_diff(candidate: &Candidate) -> Result<Report> {
    // The gates' remedies name the change that could approve a path.
    let some_change = ChangeId::existing("ID").expect("it is a plain name");
    let subject = subject_of(candidate, &some_change, Track::Impl)?;
    let mut gates = run(&subject, gates::of_any_diff())?;
    if candidate.settings.require_spec {
        let findings = vec![Finding::error(
            SPEC_REQUIRED,
            "the policy demands a spec, and this pull request touches no change",
            "Get a spec merged, and tick its tasks in this pull request.",
        )];
        let verdict = Verdict::Checked { summary: "no change".into(), findings };
        gates.push(GateResult::new(SPEC_REQUIRED, verdict));
    }
    let change = ChangeId::existing("(no change)").expect("it is a plain name");
    Ok(Report { change, ..Report::new(&subject, Vec::new(), gates) })
}

fn subject_of<'a>(
    candidate: &'a Candidate,
    change: &'a ChangeId,
    track: Track,
) -> Result<Subject<'a>> {
    let Candidate { repo, settings, base_tip, head } = candidate;
    Subject::read(repo, settings, change, track, &Approval::Missing, base_tip, head)
}

fn run(
    subject: &Subject,
    gates: impl Iterator<Item = (&'static str, StaticCheck)>,
) -> Result<Vec<GateResult>> {
    gates.map(|(id, check)| Ok(GateResult::new(id, check(subject)?))).collect()
}
