//! How to see that the projects' runners are there.

use super::{Projects, with_own_python};
use crate::runners::Runner;
use crate::support::text::shell_quoted;

/// Cargo compares each package's `rust-version` before it makes the target folder, which then fails.
const CARGO_IS_RECENT: &str = "cargo --version && ! cargo test --workspace --no-run --target-dir \
    /dev/null/none 2>&1 | grep -A5 -E 'is not supported by the following|it requires rustc'";

impl Projects {
    /// Shell text that succeeds if some project's runner is installed. It runs no test.
    pub fn probe(&self) -> String {
        let probes = self.iter().filter_map(|project| {
            let probe = match project.runner.as_ref()? {
                Runner::Pytest => "python3 -m pytest --version || pytest --version".into(),
                Runner::Cargo => CARGO_IS_RECENT.into(),
                Runner::Go => "go version".into(),
                Runner::Node | Runner::Jest | Runner::Vitest => "node --version".into(),
                Runner::Maven { .. } | Runner::Gradle => {
                    "\"${JAVA_HOME:+$JAVA_HOME/bin/}java\" -version".into()
                }
                Runner::Command { command, .. } => {
                    let is_plain = |c: char| c.is_alphanumeric() || "./_-".contains(c);
                    let program = command.split_whitespace().next();
                    let program = program.filter(|word| word.chars().all(is_plain));
                    format!("command -V {}", shell_quoted(program.unwrap_or("sh")))
                }
            };
            Some(format!("({})", with_own_python(&project.home, &probe)))
        });
        probes.collect::<Vec<_>>().join(" || ")
    }
}
