//! Refuses tests that asdlc cannot run, and gives the lines of policy that would let it.

use anyhow::Result;

use super::Project;
use crate::config::POLICY_PATH;
use crate::ecosystems::Unsupported;
use crate::support::error;

/// More projects than this are left to the reader to list.
const MAX_LISTED: usize = 20;

/// Fails if the project's tests cannot run. `detected` has all projects, unless the policy lists
/// them.
pub fn require_runner(project: &Project, detected: Option<&[Project]>) -> Result<()> {
    let Some(unsupported) = &project.unsupported else { return Ok(()) };
    let Unsupported { name, evidence, needs, alternative, .. } = unsupported;
    let is_alone = project.path == "" && detected.is_some_and(|all| all.len() == 1);
    let whose = if is_alone { "this repository".to_owned() } else { format!("`{project}`") };
    let message =
        format!("asdlc has no runner for the tests of {whose}, which use {name} ({evidence})");

    let lines = if is_alone {
        format!("[test]\n{}", command_lines(unsupported))
    } else {
        tables(project, detected.unwrap_or_default())
    };
    let table = if is_alone { "test." } else { "" };
    let mut step = format!(
        "Set `{table}command` and `{table}junit` in {POLICY_PATH} on the base branch, for \
         example:\n\n{lines}\n"
    );
    if !needs.is_empty() {
        step += &format!(
            "\nThat needs {needs}; see `sandbox.image`, `sandbox.packages` and `sandbox.setup`."
        );
    }
    if let Some(runner) = alternative {
        step += &format!(
            "\nIf {runner} does run all these tests, set `{table}runner = \"{runner}\"` instead."
        );
    }
    Err(error::usage(message, step.trim_end()))
}

/// The `[[projects]]` to write. A list replaces detection, so a new one has to name them all.
fn tables(project: &Project, detected: &[Project]) -> String {
    let others: Vec<&Project> = detected.iter().filter(|it| it.path != project.path).collect();
    let mut tables = vec![table(project)];
    tables.extend(others.iter().take(MAX_LISTED).map(|other| table(other)));
    if others.len() > MAX_LISTED {
        tables.push("# List every other project too.".to_owned());
    }
    tables.join("\n\n")
}

fn table(project: &Project) -> String {
    let start = format!("[[projects]]\npath = {}", quoted(&project.to_string()));
    match &project.unsupported {
        Some(unsupported) => format!("{start}\n{}", command_lines(unsupported)),
        None => start,
    }
}

fn command_lines(unsupported: &Unsupported) -> String {
    format!("command = {}\njunit = {}", quoted(&unsupported.command), quoted(unsupported.junit))
}

/// A JSON string, which is a TOML string too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
