//! `project-checks`: none of the repository's own checks fails, unless it did on the base.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::Verdict;
use crate::config::{Check, POLICY_PATH, Settings};
use crate::ecosystems;
use crate::evidence::{Subject, TestSandbox};
use crate::finding::Finding;
use crate::git::Oid;
use crate::projects::{in_folder, in_project};
use crate::sandbox::{End, Ran};
use crate::secret;
use crate::support::{console, text};

pub const ID: &str = "project-checks";

pub fn check(subject: &Subject, sandbox: &mut TestSandbox) -> Result<Verdict> {
    let head = &subject.head.tree;
    let has_own = sandbox.projects.iter().any(|project| !project.checks.is_empty());
    if subject.settings.checks.is_empty() && !has_own {
        return Ok(Verdict::Skipped(format!("{POLICY_PATH} lists no [[checks]]")));
    }
    let checks = in_scope(subject.settings, sandbox, head)?;
    if checks.is_empty() {
        return Ok(Verdict::Skipped("no affected project has checks".into()));
    }
    let mut findings = Vec::new();
    for (check, folder) in &checks {
        findings.extend(judge(sandbox, check, folder, head)?);
    }
    let passed = checks.len() - findings.len();
    let summary = format!("{passed} of {} passed", text::count(checks.len(), "check"));
    Ok(Verdict::Checked { summary, findings })
}

/// The repository's checks and those of the projects in scope, each with the folder that it runs in.
fn in_scope(
    settings: &Settings,
    sandbox: &TestSandbox,
    tree: &Oid,
) -> Result<Vec<(Check, Utf8PathBuf)>> {
    let mut checks =
        Vec::from_iter(settings.checks.iter().map(|it| (it.clone(), Utf8PathBuf::new())));
    for project in sandbox.scope.iter().filter(|project| !project.checks.is_empty()) {
        // The branch may have removed it.
        if sandbox.repo().read(tree, &project.path)?.is_some() {
            checks.extend(project.checks.iter().map(|check| {
                let name = format!("{project}: {}", check.name);
                (Check { name, ..check.clone() }, project.path.clone())
            }));
        }
    }
    Ok(checks)
}

/// An error for each check that does not run to its end on the base, and so would on no change.
pub fn unable_to_run(settings: &Settings, sandbox: &mut TestSandbox) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (Check { name, command }, folder) in in_scope(settings, sandbox, &sandbox.fork)? {
        let script = in_project(&folder, &command);
        let key = sandbox.cache_key(&script)?;
        if sandbox.cache().get::<End>(&key).is_some() {
            continue;
        }
        let ran = run_on_base(sandbox, &name, &script)?;
        if ran.end == End::Code(0) || has_failed(&ran) {
            sandbox.cache().put(&key, &ran.end);
        } else {
            findings.push(cannot_run(&name, &in_folder(&folder, &command), &ran));
        }
    }
    Ok(findings)
}

/// Runs one check. `None` if it passes on `tree`, and only a warning if it fails on the base too.
pub fn judge(
    sandbox: &mut TestSandbox,
    Check { name, command }: &Check,
    folder: &Utf8Path,
    tree: &Oid,
) -> Result<Option<Finding>> {
    let script = in_project(folder, command);
    let command = in_folder(folder, command);
    console::progress(format_args!("checks: running `{name}` on the change"));
    // Each check gets the files afresh, since a formatter may have rewritten them.
    let ran = sandbox.run_script(tree, &script)?;
    if ran.end == End::Code(0) {
        return Ok(None);
    }
    if !has_failed(&ran) {
        return Ok(Some(cannot_run(name, &command, &ran)));
    }
    Ok(Some(if has_failed(&run_on_base(sandbox, name, &script)?) {
        let remedy = "Fix it on the base branch. Until then it says nothing about a change.";
        Finding::warning(ID, format!("`{name}` fails, as it does on the base"), remedy)
    } else {
        Finding::error(
            ID,
            describe_run(name, &ran),
            format!("Fix the code until `{command}` passes."),
        )
    }))
}

fn run_on_base(sandbox: &mut TestSandbox, name: &str, script: &str) -> Result<Ran> {
    console::progress(format_args!("checks: running `{name}` on the base"));
    sandbox.on_pristine(|sandbox| sandbox.run_script(&sandbox.fork.clone(), script))
}

fn cannot_run(name: &str, command: &str, ran: &Ran) -> Finding {
    let remedy = format!(
        "Make `{command}` run to its end: install its tool in `sandbox.setup`, or raise \
         `test.timeout`."
    );
    Finding::error(ID, describe_run(name, ran), remedy)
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
