//! The files that govern how work is done and judged.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use crate::change::ChangeId;

/// What protected files do, and their names. Those are in lower case, since many file systems
/// ignore case. A name covers a file, or a folder with all in it: at the root if it starts with a
/// slash, and otherwise anywhere.
const PROTECTED: &[(&str, &[&str])] = &[
    ("names the code's owners", &["codeowners"]),
    ("is asdlc's policy", &["/.asdlc"]),
    (
        "instructs agents",
        &[
            "claude.md",
            "claude.local.md",
            "agents.md",
            "agents.override.md",
            "gemini.md",
            "copilot-instructions.md",
            ".claude",
            ".codex",
            ".gemini",
            ".opencode",
            ".agents",
            ".cursor",
            ".windsurf",
            "opencode.json",
            "opencode.jsonc",
            ".mcp.json",
            ".cursorrules",
            ".windsurfrules",
            ".clinerules",
            ".aider.conf.yml",
        ],
    ),
    (
        "configures CI",
        &[
            "/.github",
            "/.gitlab",
            "/.gitea",
            "/.forgejo",
            "/.circleci",
            "/.buildkite",
            "/.woodpecker",
            "/.ci",
            ".gitlab-ci.yml",
            "jenkinsfile",
            "azure-pipelines.yml",
            "/bitbucket-pipelines.yml",
            "/.travis.yml",
            "/.drone.yml",
            "/.woodpecker.yml",
            "/.cirrus.yml",
            "/appveyor.yml",
            "/.appveyor.yml",
            "/cloudbuild.yaml",
        ],
    ),
    (
        "says which credentials are allowed",
        &[".gitleaks.toml", "gitleaks.toml", ".gitleaksignore", "/.gitleaks"],
    ),
    ("describes the sandbox's image", &["/.devcontainer", "/.devcontainer.json"]),
    ("sets git hooks", &["/.husky", "/.githooks", "/.pre-commit-config.yaml", "/lefthook.yml"]),
    ("is a living spec", &["/openspec/specs"]),
    ("belongs to another change", &["/openspec/changes"]),
    ("configures OpenSpec", &["/openspec"]),
];

/// What makes `path` protected, if it is.
pub fn role(path: &Utf8Path, change: &ChangeId) -> Option<&'static str> {
    static ONLY_PROSE: LazyLock<Regex> = LazyLock::new(|| {
        let page = r"docs?/(?:[^./][^/]*/)*(?:agents|claude|gemini)\.md";
        let community =
            "contributing|security|support|readme|code_of_conduct|pull_request_template";
        let template = r"(?:issue|pull_request|merge_request)_templates?/[^/]+";
        Regex::new(&format!(
            r"^(?:{page}|(?i:\.git(?:hub|lab)/(?:(?:{community})\.md|{template})))$"
        ))
        .unwrap()
    });
    if ONLY_PROSE.is_match(path.as_str()) {
        return None;
    }
    let is_own = path.starts_with(change.dir());
    let lower = Utf8PathBuf::from(path.as_str().to_lowercase());
    let covers = |name: &str| match name.strip_prefix('/') {
        Some(rooted) => lower.starts_with(rooted) && !is_own,
        None if name.starts_with('.') => lower.iter().any(|part| part == name),
        None => lower.file_name() == Some(name),
    };
    let found = PROTECTED.iter().find(|(_, names)| names.iter().copied().any(covers));
    found.map(|(role, _)| *role)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_for_people_are_free_on_both_forges() {
        let role_of = |path: &str| role(path.as_ref(), &ChangeId::from_words("any"));
        for free in [
            ".github/ISSUE_TEMPLATE/bug.md",
            ".github/CONTRIBUTING.md",
            ".gitlab/issue_templates/Bug.md",
            ".gitlab/merge_request_templates/Default.md",
        ] {
            assert_eq!(role_of(free), None, "{free}");
        }
        assert_eq!(role_of(".gitlab/ci/test.yml"), Some("configures CI"));
    }
}
