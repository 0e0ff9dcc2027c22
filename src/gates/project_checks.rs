//! `project-checks`: none of the repository's own checks fails, unless it did on the base.
//!
//! They run with the base's settings and scripts, so that a branch cannot make them look away.
//! The policy's checks have to run. Those that were detected in CI count only where they pass on
//! the base, since CI may give them more than a sandbox has.

use anyhow::Result;
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::Verdict;
use super::protected_paths::Listed;
use crate::config::POLICY_PATH;
use crate::ecosystems;
use crate::evidence::{Subject, TestEvidence, TestSandbox, check_settings};
use crate::finding::Finding;
use crate::git::Oid;
use crate::projects::ProjectCheck;
use crate::sandbox::{End, Ran};
use crate::secret;
use crate::support::{console, run_log, text};

pub const ID: &str = "project-checks";
/// The most checks that a summary names as not run.
const MAX_NAMED: usize = 12;

/// What a check does on the base.
pub struct CheckOnBase {
    pub name: String,
    pub command: String,
    pub status: CheckStatus,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckStatus {
    Passed,
    /// A check of the policy's has failed, and so says nothing about a change.
    Failed,
    /// A check of the policy's does not run to its end, for this reason.
    CannotRun(String),
    /// A check of CI is left out, for this reason.
    NotRun(String),
}

impl CheckOnBase {
    /// An error if the check does not run to its end, and so would on no change.
    pub fn fault(&self) -> Option<Finding> {
        let CheckStatus::CannotRun(reason) = &self.status else { return None };
        Some(Finding::error(ID, reason, remedy_for_unable(&self.command)))
    }
}

/// What one check says of a change.
enum Judgement {
    Passed,
    Found(Finding),
    /// A check of the policy's did not run to its end.
    Unable(Finding),
    NotRun(String),
}

pub fn check(
    subject: &Subject,
    evidence: &TestEvidence,
    sandbox: &mut TestSandbox,
) -> Result<Verdict> {
    let head = &subject.head.tree;
    let checks = in_scope(sandbox, head)?;
    let (with_old_settings, restored) = with_settings_of_base(subject, evidence, &checks)?;
    let mut findings = Vec::new();
    let mut passed = 0;
    let mut not_run = Vec::new();
    let mut could_run = true;
    for check in &checks {
        let mut result = judgement(sandbox, check, head)?;
        if matches!(result, Judgement::Passed) && with_old_settings != *head {
            result = judgement(sandbox, check, &with_old_settings)?;
            if let Judgement::Found(finding) | Judgement::Unable(finding) = result {
                result = Judgement::Found(only_with_own_settings(finding, &restored, subject));
            }
        }
        could_run &= !matches!(result, Judgement::Unable(_));
        match result {
            Judgement::Passed => passed += 1,
            Judgement::Found(finding) | Judgement::Unable(finding) => findings.push(finding),
            Judgement::NotRun(reason) => not_run.push(format!("{} ({reason})", check.name)),
        }
    }
    not_run.extend(sandbox.projects.checks.unknown.iter().cloned());
    let left_out = list_of(not_run);
    let ran = passed + findings.len();
    if ran > 0 {
        let summary = format!("{passed} of {} passed{left_out}", text::count(ran, "check"));
        findings.extend(restored.iter().map(|path| {
            Finding::warning(ID, "this edit changes how the checks run", "Read it in review.")
                .in_file(path)
        }));
        return Ok(if could_run {
            Verdict::Checked { summary, findings }
        } else {
            Verdict::CouldNotRun { summary, findings }
        });
    }
    let has_own = sandbox.projects.checks.all.iter().any(|check| !check.is_detected());
    Ok(Verdict::Skipped(if has_own {
        "no affected project has checks".to_owned()
    } else {
        format!("{POLICY_PATH} lists no [[checks]]{left_out}")
    }))
}

/// The change's tree with the base's settings and scripts, and the files in which that differs. An
/// edit that the approved proposal lists stays.
fn with_settings_of_base<'e>(
    subject: &Subject,
    evidence: &'e TestEvidence,
    checks: &[ProjectCheck],
) -> Result<(Oid, Vec<&'e Utf8Path>)> {
    let mut restorations = check_settings::restorations(subject, &evidence.files, checks)?;
    if checks.is_empty() || restorations.is_empty() {
        return Ok((subject.head.tree.clone(), Vec::new()));
    }
    let listed = Listed::in_approved_proposal(subject)?;
    restorations.retain(|(path, _)| !listed.covers(path));
    let (paths, edits): (Vec<_>, Vec<_>) = restorations.into_iter().unzip();
    Ok((subject.repo.edit(&subject.head.tree, edits)?, paths))
}

/// The finding of a check that passes only since the change edits one of these files.
fn only_with_own_settings(finding: Finding, edited: &[&Utf8Path], subject: &Subject) -> Finding {
    let files = Vec::from_iter(edited.iter().map(|path| path.as_str())).join(", ");
    let message = format!("with {files} as on the base, {}", finding.message);
    let remedy = format!("Undo that edit, and fix the code. {}", Listed::how_to_add(subject));
    Finding { message, remedy, ..finding }.in_file(edited[0])
}

fn list_of(mut not_run: Vec<String>) -> String {
    if not_run.len() > MAX_NAMED {
        let more = not_run.drain(MAX_NAMED..).count();
        not_run.push(format!("and {more} more"));
    }
    if not_run.is_empty() {
        String::new()
    } else {
        format!("; not run from CI: {}", not_run.join(", "))
    }
}

/// The repository's checks and those of the projects in scope.
fn in_scope(sandbox: &TestSandbox, tree: &Oid) -> Result<Vec<ProjectCheck>> {
    let mut checks = Vec::new();
    for check in sandbox.scope.checks() {
        // The branch may have removed its folder.
        if check.folder == "" || sandbox.repo().read(tree, &check.folder)?.is_some() {
            checks.push(check.clone());
        }
    }
    Ok(checks)
}

/// What each check does on the base. From now on, the agent is told only of those that count.
pub fn on_base(sandbox: &mut TestSandbox) -> Result<Vec<CheckOnBase>> {
    let mut results = Vec::new();
    for check in in_scope(sandbox, &sandbox.fork)? {
        let status = match cached_status(sandbox, &check)? {
            Some(status) => status,
            None => run_on_base(sandbox, &check)?,
        };
        if let CheckStatus::NotRun(_) = status {
            sandbox.projects.checks.all.retain(|other| other.by_hand() != check.by_hand());
        }
        results.push(CheckOnBase { command: check.by_hand(), name: check.name, status });
    }
    results.extend(sandbox.projects.checks.unknown.iter().map(|name| CheckOnBase {
        name: name.clone(),
        command: String::new(),
        status: CheckStatus::NotRun("asdlc does not know it".to_owned()),
    }));
    Ok(results)
}

/// The commands of the checks that are known not to pass on the base. It runs none.
pub fn known_to_fail(sandbox: &mut TestSandbox) -> Result<Vec<String>> {
    let mut commands = Vec::new();
    for check in sandbox.projects.checks.all.clone() {
        if cached_status(sandbox, &check)?.is_some_and(|status| status != CheckStatus::Passed) {
            commands.push(check.by_hand());
        }
    }
    Ok(commands)
}

/// Runs one check of the policy's. `None` if it passes on `tree`, and only a warning if it fails on
/// the base too.
pub fn judge(
    sandbox: &mut TestSandbox,
    check: &ProjectCheck,
    tree: &Oid,
) -> Result<Option<Finding>> {
    Ok(match judgement(sandbox, check, tree)? {
        Judgement::Found(finding) | Judgement::Unable(finding) => Some(finding),
        Judgement::Passed | Judgement::NotRun(_) => None,
    })
}

fn judgement(sandbox: &mut TestSandbox, check: &ProjectCheck, tree: &Oid) -> Result<Judgement> {
    let name = &check.name;
    if let Some(CheckStatus::NotRun(reason)) = cached_status(sandbox, check)? {
        return Ok(Judgement::NotRun(reason));
    }
    console::progress(format_args!("checks: running `{name}` on the change"));
    // Each check gets the files afresh, since a formatter may have rewritten them.
    let ran = sandbox.run_script(tree, &check.script())?;
    if ran.end == End::Code(0) {
        return Ok(Judgement::Passed);
    }
    if !has_failed(&ran) && !check.is_detected() {
        return Ok(Judgement::Unable(Finding::error(
            ID,
            describe_run(name, &ran),
            remedy_for_unable(&check.by_hand()),
        )));
    }
    Ok(match run_on_base(sandbox, check)? {
        CheckStatus::NotRun(reason) => Judgement::NotRun(reason),
        CheckStatus::Failed => {
            let remedy = "Fix it on the base branch. Until then it says nothing about a change.";
            Judgement::Found(Finding::warning(
                ID,
                format!("`{name}` fails, as it does on the base"),
                remedy,
            ))
        }
        CheckStatus::Passed | CheckStatus::CannotRun(_) => {
            let remedy = format!("Fix the code until `{}` passes.", check.by_hand());
            Judgement::Found(Finding::error(ID, describe_run(name, &ran), remedy))
        }
    })
}

fn cached_status(sandbox: &mut TestSandbox, check: &ProjectCheck) -> Result<Option<CheckStatus>> {
    let key = cache_key(sandbox, check)?;
    Ok(sandbox.cache().get(&key))
}

fn cache_key(sandbox: &mut TestSandbox, check: &ProjectCheck) -> Result<String> {
    sandbox.cache_key(&format!("check {} {}", check.is_detected(), check.script()))
}

fn run_on_base(sandbox: &mut TestSandbox, check: &ProjectCheck) -> Result<CheckStatus> {
    console::progress(format_args!("checks: running `{}` on the base", check.name));
    let key = cache_key(sandbox, check)?;
    let ran = sandbox
        .on_pristine(|sandbox| sandbox.run_script(&sandbox.fork.clone(), &check.script()))?;
    run_log::add(&format!("=== on the base, {}", describe_run(&check.by_hand(), &ran)));
    let status = match (has_failed(&ran), check.is_detected()) {
        _ if ran.end == End::Code(0) => CheckStatus::Passed,
        (true, true) => CheckStatus::NotRun("it fails on the base".to_owned()),
        (false, true) => CheckStatus::NotRun("it cannot run here".to_owned()),
        (true, false) => CheckStatus::Failed,
        // This is measured each time, so that it ends as soon as its cause does.
        (false, false) => return Ok(CheckStatus::CannotRun(describe_run(&check.name, &ran))),
    };
    sandbox.cache().put(&key, &status);
    Ok(status)
}

fn describe_run(name: &str, ran: &Ran) -> String {
    let output = secret::redact(ran.output.trim(), &secret::of_host());
    format!("`{name}` {}:\n{}", ran.end, text::tail(&output, 4000))
}

/// Whether the check ran to its end, and failed. A shell answers 126 or 127 for a command that it
/// cannot start, and more for one that a signal ended.
fn has_failed(ran: &Ran) -> bool {
    let first_line = ran.output.trim_start().lines().next().unwrap_or_default();
    let mut missing_tool = ecosystems::ALL.iter().flat_map(|it| it.failure_patterns().missing_tool);
    matches!(ran.end, End::Code(1..=125 | 160..))
        && !missing_tool.any(|words| first_line.contains(words))
}

/// What to do about a check of the policy's that does not run to its end.
fn remedy_for_unable(command: &str) -> String {
    format!(
        "Make `{command}` run to its end: install its tool in `sandbox.setup`, or raise \
         `test.timeout`."
    )
}
