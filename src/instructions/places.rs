//! The places where coding agents look for a repository's instructions.

use camino::{Utf8Path, Utf8PathBuf};

use crate::change::{CHANGES_DIR, ChangeId};
use crate::protected;
use crate::support::paths::Portable;

// All names are in lower case, and are compared so.

/// Files that govern the folder that they are in.
const FILES: [&str; 7] = [
    "agents.md",
    "agents.override.md",
    "claude.md",
    "gemini.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
];
/// Copilot's own file, in `.github`.
const COPILOT: [&str; 2] = [".github", "copilot-instructions.md"];
/// An agent's own folder. One of [`FILES`] in it governs the folder above.
const AGENT_FOLDERS: [&str; 4] = [".agents", ".claude", ".codex", ".gemini"];
/// Folders of rules. Each Markdown file in them governs the folder above, or a part of it.
const RULE_FOLDERS: [&[&str]; 6] = [
    &[".agents", "rules"],
    &[".claude", "rules"],
    &[".clinerules"],
    &[".cursor", "rules"],
    &[".github", "instructions"],
    &[".windsurf", "rules"],
];
/// Folders of other people's code, whose instructions are not this team's.
const FOREIGN_FOLDERS: [&str; 3] = ["node_modules", "third_party", "vendor"];

/// Where an instruction file lies.
#[derive(Debug, PartialEq, Eq)]
pub struct Place {
    /// The folder that it governs. It is empty for the whole repository.
    pub folder: Utf8PathBuf,
    /// Whether it is in a folder of rules, where front matter may narrow what it governs.
    pub is_rule: bool,
}

/// A quick test that every instruction file passes, and few other files do.
pub fn may_be_one(path: &str) -> bool {
    let ends_with = |name: &str| {
        let start = path.len().checked_sub(name.len());
        start.is_some_and(|at| path.as_bytes()[at..].eq_ignore_ascii_case(name.as_bytes()))
    };
    let is_hidden = || path.starts_with('.') || path.contains("/.");
    FILES.into_iter().any(ends_with) || ((ends_with(".md") || ends_with(".mdc")) && is_hidden())
}

/// Whether instruction files may lie behind `link` that are not known by their own name.
pub fn may_lead_to_some(link: &Utf8Path) -> bool {
    let inside = ["agents.md", "a.md", "rules/a.md", "instructions/a.md"];
    let governs_more = |name: &&str| of(&link.slash(name)).is_some_and(|it| it.folder != link);
    inside.iter().any(governs_more)
}

/// The place of the instruction file at `path`. `None` if it is none.
pub fn of(path: &Utf8Path) -> Option<Place> {
    let lower = path.as_str().to_lowercase();
    let parts: Vec<&str> = lower.split('/').collect();
    let (name, folders) = parts.split_last()?;
    let is_skill = |pair: &[&str]| pair[0].starts_with('.') && pair[1] == "skills";
    if folders.iter().any(|it| FOREIGN_FOLDERS.contains(it)) || folders.windows(2).any(is_skill) {
        return None;
    }
    let starts_rules = |at: &usize| RULE_FOLDERS.iter().any(|it| folders[*at..].starts_with(it));
    let is_in_agents_folder = folders.last().is_some_and(|it| AGENT_FOLDERS.contains(it));
    let (depth, is_rule) = match (0..folders.len()).find(starts_rules) {
        Some(depth) if name.ends_with(".md") || name.ends_with(".mdc") => (depth, true),
        None if parts == COPILOT => (0, false),
        None if FILES.contains(name) => (folders.len() - usize::from(is_in_agents_folder), false),
        _ => return None,
    };
    // A page such as docs/agents.md is free for any change to edit, so it instructs nobody.
    let is_protected = protected::role(path, &ChangeId::from_words("any")).is_some();
    let folder = Vec::from_iter(path.iter().take(depth)).join("/").into();
    (is_protected && !path.starts_with(CHANGES_DIR)).then_some(Place { folder, is_rule })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn folder_of(path: &str) -> Option<String> {
        of(path.as_ref()).map(|place| place.folder.into_string())
    }

    #[test]
    fn every_listed_place_counts_and_is_protected() {
        let files = FILES.iter().map(|name| name.to_uppercase());
        let own = AGENT_FOLDERS.iter().map(|folder| format!("{folder}/Agents.md"));
        let rules = RULE_FOLDERS.iter().map(|folder| format!("{}/a/b.md", folder.join("/")));
        for path in files.chain(own).chain(rules).chain([COPILOT.join("/")]) {
            assert_eq!(folder_of(&path).as_deref(), Some(""), "{path}");
        }
    }

    #[test]
    fn a_nested_file_governs_its_own_folder() {
        for path in ["Web/a/AGENTS.md", "Web/a/.claude/CLAUDE.md", "Web/a/.cursor/rules/b.mdc"] {
            assert_eq!(folder_of(path).as_deref(), Some("Web/a"), "{path}");
        }
    }

    #[test]
    fn pages_and_other_peoples_files_instruct_nobody() {
        for path in [
            "docs/agents.md",
            "subagents.md",
            "web/node_modules/a/AGENTS.md",
            ".agents/skills/react/AGENTS.md",
            ".claude/rules/check.sh",
            ".claude/commands/review.md",
            "web/.github/instructions/a.md",
            "openspec/changes/a/AGENTS.md",
        ] {
            assert_eq!(folder_of(path), None, "{path}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn the_quick_test_misses_none(
            path in r"(İ/|\.Claude/|rules/|\.github/|\.clinerules/){0,3}(é\.MDC|Gemini\.md|\.cursorrules|copilot-instructions\.md)",
        ) {
            prop_assert!(of(path.as_ref()).is_none() || may_be_one(&path));
        }
    }
}
