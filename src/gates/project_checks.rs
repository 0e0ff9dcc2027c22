//! `project-checks`: none of the repository's own checks fails, unless it did on the base.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Lab, Subject, Verdict};
use crate::config::{Check, POLICY_PATH};
use crate::finding::Finding;
use crate::git::Oid;
use crate::projects::{in_folder, with_own_python};
use crate::sandbox::{End, Program, Ran};
use crate::timings::{self, Phase};
use crate::{console, secret, text};

pub const ID: &str = "project-checks";

/// What launchers print when the tool behind them is missing. Their exit code does not tell.
const NO_SUCH_TOOL: [&str; 4] = [
    ": No module named ",
    "error: no such command",
    "is not installed for the toolchain",
    "Missing script:",
];

pub fn check(subject: &Subject, lab: &mut Lab) -> Result<Verdict> {
    let shared = subject.settings.checks.iter().map(|check| (check.clone(), Utf8PathBuf::new()));
    let (mut checks, head) = (Vec::from_iter(shared), &subject.head.tree);
    if checks.is_empty() && lab.projects.iter().all(|project| project.checks.is_empty()) {
        return Ok(Verdict::Skipped(format!("{POLICY_PATH} lists no [[checks]]")));
    }
    for project in lab.scope.iter().filter(|project| !project.checks.is_empty()) {
        // The branch may have removed it.
        if subject.repo.read(head, &project.path)?.is_some() {
            checks.extend(project.checks.iter().map(|check| {
                let name = format!("{project}: {}", check.name);
                (Check { name, ..check.clone() }, project.path.clone())
            }));
        }
    }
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

/// `None` if the check passes on `tree`, and only a warning if it fails on the base too.
pub fn judge(
    lab: &mut Lab,
    Check { name, command }: &Check,
    folder: &Utf8Path,
    tree: &Oid,
) -> Result<Option<Finding>> {
    let (script, command) = (with_own_python(folder, command), in_folder(folder, command));
    console::progress(format_args!("checks: running `{name}` on the change"));
    let ran = run(lab, &script, tree)?;
    if ran.end == End::Code(0) {
        return Ok(None);
    }
    let output = secret::redact(ran.output.trim(), &secret::of_host());
    let message = format!("`{name}` {}:\n{}", ran.end, text::tail(&output, 4000));
    if !said_no(&ran) {
        let remedy = format!(
            "Make `{command}` run to its end: install its tool in `sandbox.setup`, or raise \
             `test.timeout`."
        );
        return Ok(Some(Finding::error(ID, message, remedy)));
    }
    console::progress(format_args!("checks: running `{name}` on the base"));
    Ok(Some(if said_no(&run(lab, &script, &lab.fork.clone())?) {
        let remedy = "Mend it on the base branch. Until then it says nothing about a change.";
        Finding::warning(ID, format!("`{name}` fails, as it does on the base"), remedy)
    } else {
        Finding::error(ID, message, format!("Mend the code until `{command}` passes."))
    }))
}

/// Each check gets the files afresh, since a formatter may have rewritten them.
fn run(lab: &mut Lab, script: &str, tree: &Oid) -> Result<Ran> {
    lab.sandbox.checkout(&lab.head, tree)?;
    let _timer = timings::start(Phase::Tests);
    lab.sandbox.run(Program::shell(script, lab.timeout))
}

/// Whether the check ran to its end, and failed. A shell answers 126 or 127 for a command that it
/// cannot start, and more for one that a signal ended.
fn said_no(ran: &Ran) -> bool {
    let first_line = ran.output.trim_start().lines().next().unwrap_or_default();
    matches!(ran.end, End::Code(1..=125 | 160..))
        && !NO_SUCH_TOOL.iter().any(|words| first_line.contains(words))
}
