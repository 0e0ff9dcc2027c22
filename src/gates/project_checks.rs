//! `project-checks`: none of the repository's own checks fails, unless it did on the base.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::Verdict;
use crate::config::{Check, POLICY_PATH, Settings};
use crate::evidence::{Lab, Subject};
use crate::finding::Finding;
use crate::git::Oid;
use crate::projects::{in_folder, with_own_python};
use crate::sandbox::{End, Ran};
use crate::secret;
use crate::support::{console, text};

pub const ID: &str = "project-checks";

/// What launchers print when the tool behind them is missing. Their exit code does not tell.
const NO_SUCH_TOOL: [&str; 4] = [
    ": No module named ",
    "error: no such command",
    "is not installed for the toolchain",
    "Missing script:",
];

pub fn check(subject: &Subject, lab: &mut Lab) -> Result<Verdict> {
    let head = &subject.head.tree;
    let has_own = lab.projects.iter().any(|project| !project.checks.is_empty());
    if subject.settings.checks.is_empty() && !has_own {
        return Ok(Verdict::Skipped(format!("{POLICY_PATH} lists no [[checks]]")));
    }
    let checks = in_scope(subject.settings, lab, head)?;
    if checks.is_empty() {
        return Ok(Verdict::Skipped("no affected project has checks".into()));
    }
    let mut findings = Vec::new();
    for (check, folder) in &checks {
        findings.extend(judge(lab, check, folder, head)?);
    }
    let passed = checks.len() - findings.len();
    let summary = format!("{passed} of {} passed", text::count(checks.len(), "check"));
    Ok(Verdict::Checked { summary, findings })
}

/// The repository's checks and those of the projects in scope, each with the folder that it runs in.
fn in_scope(settings: &Settings, lab: &Lab, tree: &Oid) -> Result<Vec<(Check, Utf8PathBuf)>> {
    let mut checks =
        Vec::from_iter(settings.checks.iter().map(|it| (it.clone(), Utf8PathBuf::new())));
    for project in lab.scope.iter().filter(|project| !project.checks.is_empty()) {
        // The branch may have removed it.
        if lab.repo().read(tree, &project.path)?.is_some() {
            checks.extend(project.checks.iter().map(|check| {
                let name = format!("{project}: {}", check.name);
                (Check { name, ..check.clone() }, project.path.clone())
            }));
        }
    }
    Ok(checks)
}

/// An error for each check that does not run to its end on the base, and so would on no change.
pub fn unable_to_run(settings: &Settings, lab: &mut Lab) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (Check { name, command }, folder) in in_scope(settings, lab, &lab.fork)? {
        let script = with_own_python(&folder, &command);
        let key = lab.base_key(&script)?;
        if lab.recall::<End>(&key).is_some() {
            continue;
        }
        let ran = run_on_base(lab, &name, &script)?;
        if ran.end == End::Code(0) || said_no(&ran) {
            lab.remember(&key, Some(&ran.end));
        } else {
            findings.push(cannot_run(&name, &in_folder(&folder, &command), &ran));
        }
    }
    Ok(findings)
}

/// `None` if the check passes on `tree`, and only a warning if it fails on the base too.
pub fn judge(
    lab: &mut Lab,
    Check { name, command }: &Check,
    folder: &Utf8Path,
    tree: &Oid,
) -> Result<Option<Finding>> {
    let script = with_own_python(folder, command);
    let command = in_folder(folder, command);
    console::progress(format_args!("checks: running `{name}` on the change"));
    // Each check gets the files afresh, since a formatter may have rewritten them.
    let ran = lab.run_script(tree, &script)?;
    if ran.end == End::Code(0) {
        return Ok(None);
    }
    if !said_no(&ran) {
        return Ok(Some(cannot_run(name, &command, &ran)));
    }
    Ok(Some(if said_no(&run_on_base(lab, name, &script)?) {
        let remedy = "Fix it on the base branch. Until then it says nothing about a change.";
        Finding::warning(ID, format!("`{name}` fails, as it does on the base"), remedy)
    } else {
        Finding::error(ID, account(name, &ran), format!("Fix the code until `{command}` passes."))
    }))
}

fn run_on_base(lab: &mut Lab, name: &str, script: &str) -> Result<Ran> {
    console::progress(format_args!("checks: running `{name}` on the base"));
    lab.on_pristine(|lab| lab.run_script(&lab.fork.clone(), script))
}

fn cannot_run(name: &str, command: &str, ran: &Ran) -> Finding {
    let remedy = format!(
        "Make `{command}` run to its end: install its tool in `sandbox.setup`, or raise \
         `test.timeout`."
    );
    Finding::error(ID, account(name, ran), remedy)
}

fn account(name: &str, ran: &Ran) -> String {
    let output = secret::redact(ran.output.trim(), &secret::of_host());
    format!("`{name}` {}:\n{}", ran.end, text::tail(&output, 4000))
}

/// Whether the check ran to its end, and failed. A shell answers 126 or 127 for a command that it
/// cannot start, and more for one that a signal ended.
fn said_no(ran: &Ran) -> bool {
    let first_line = ran.output.trim_start().lines().next().unwrap_or_default();
    matches!(ran.end, End::Code(1..=125 | 160..))
        && !NO_SUCH_TOOL.iter().any(|words| first_line.contains(words))
}
