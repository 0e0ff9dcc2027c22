//! The parts of a prompt that come from the base branch.

use anyhow::Result;
use camino::Utf8Path;

use crate::agent::{Prompt, Role};
use crate::observe::Change;
use crate::projects::Projects;
use crate::support::text;

const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTIONS: usize = 40_000;

/// A role's prompt, with the base branch's instructions for agents.
pub fn of_role(change: &Change, role: Role) -> Result<Prompt> {
    let files = change.repo.files(&change.base.tip.tree, &INSTRUCTION_FILES.map(Utf8Path::new))?;
    let mut texts: Vec<_> =
        change.repo.contents(files)?.into_iter().map(|(_, bytes)| bytes).collect();
    texts.dedup();
    let texts: Vec<_> = texts.iter().map(|bytes| text::decode(bytes)).collect();
    let instructions = texts.join("\n\n");
    Ok(Prompt::new(role, &change.id)
        .with("project-instructions", &text::head(&instructions, MAX_INSTRUCTIONS)))
}

/// Tells the author how tests are named and run, and what else has to pass.
pub fn with_commands(prompt: Prompt, projects: &Projects) -> Prompt {
    let checks = projects.check_commands();
    prompt.with("test-runner", &projects.naming_guide()).with("project-checks", &checks)
}
