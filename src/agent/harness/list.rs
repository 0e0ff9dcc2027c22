//! The harness for each name in the settings.

use clap::ValueEnum;

use super::{Harness, claude, codex, gemini, opencode};
use crate::config::HarnessName;
use crate::sandbox::Tool;

/// `None` for the `command` harness, of which nothing is known.
pub fn named(name: HarnessName) -> Option<&'static dyn Harness> {
    match name {
        HarnessName::Claude => Some(&claude::Claude),
        HarnessName::Codex => Some(&codex::Codex),
        HarnessName::Gemini => Some(&gemini::Gemini),
        HarnessName::Opencode => Some(&opencode::OpenCode),
        HarnessName::Command => None,
    }
}

/// The program of each known harness, as an image installs it.
pub fn tools() -> Vec<Tool> {
    let harnesses = HarnessName::value_variants().iter().filter_map(|name| named(*name));
    harnesses.map(|harness| harness.tool()).collect()
}
