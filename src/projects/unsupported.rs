//! Refuses tests that asdlc cannot run, and gives the lines of policy that would let it.

use super::{Project, Projects};
use crate::config::POLICY_PATH;
use crate::runners::Unsupported;
use crate::support::error;

/// More projects than this are left to the reader to list.
const MAX_LISTED: usize = 20;

impl Projects {
    /// Fails if some project's tests cannot run. Changes to the other projects still can.
    pub fn require_runners(&self) -> anyhow::Result<()> {
        self.iter().try_for_each(|project| self.require_runner(project))
    }

    /// Fails if one of the named tests lies in a project whose tests cannot run.
    pub fn require_runners_of(&self, names: &[String]) -> anyhow::Result<()> {
        let mut holders = names.iter().filter_map(|name| self.holder(name));
        holders.try_for_each(|project| self.require_runner(project))
    }

    pub(super) fn require_runner(&self, project: &Project) -> anyhow::Result<()> {
        let Some(unsupported) = &project.unsupported else { return Ok(()) };
        let Unsupported { name, evidence, command, junit, needs, alternative, .. } = unsupported;
        let is_alone = self.all.len() == 1 && project.path == "" && self.declared.is_empty();
        let whose = if is_alone { "this repository".to_owned() } else { format!("`{project}`") };
        let message =
            format!("asdlc has no runner for the tests of {whose}, which use {name} ({evidence})");

        let own_lines = format!("command = {}\njunit = {}", quoted(command), quoted(junit));
        let lines = if is_alone {
            format!("[test]\n{own_lines}")
        } else {
            self.tables(project, &own_lines)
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

    /// A list of projects replaces detection, so a new one has to name them all.
    fn tables(&self, project: &Project, own_lines: &str) -> String {
        let table = |it: &Project| format!("[[projects]]\npath = {}", quoted(&it.to_string()));
        let mut tables = vec![format!("{}\n{own_lines}", table(project))];
        if self.declared.is_empty() {
            let others: Vec<&Project> = self.iter().filter(|it| it.path != project.path).collect();
            tables.extend(others.iter().take(MAX_LISTED).map(|other| match &other.unsupported {
                Some(Unsupported { command, junit, .. }) => {
                    format!(
                        "{}\ncommand = {}\njunit = {}",
                        table(other),
                        quoted(command),
                        quoted(junit)
                    )
                }
                None => table(other),
            }));
            if others.len() > MAX_LISTED {
                tables.push("# List every other project too.".to_owned());
            }
        }
        tables.join("\n\n")
    }
}

/// A JSON string is a TOML string too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
