//! The harness for each name in the settings.

use super::{Harness, claude, codex, gemini, opencode};
use crate::config::HarnessName;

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
