//! A project's ignore rules, such as `.*`, `specs/` or `*.md`, must not hide asdlc's files.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::fix::{Fix, plain};
use crate::change::ChangeId;
use crate::ecosystems::OPENSPEC_FOLDER;
use crate::git::Repo;
use crate::openspec::SPECS_DIR;
use crate::openspec::archive::ARCHIVE_DIR;
use crate::support::paths::Portable;

pub const FILE: &str = ".gitignore";
const REASON: &str = "git would ignore some of the files in `openspec/`";
/// The root's last lines overrule its earlier ones, `.git/info/exclude` and the user's own rules.
/// What editors and systems leave in the folder stays ignored.
const RULES: &str = "\
# Specs belong in git, whatever the rules above say.
!/openspec/
!/openspec/**/
!/openspec/**/*.md
!/openspec/**/*.yaml
!/openspec/**/.gitkeep
!/openspec/changes/**/intake/**
";
const CHANGE_FILES: [&str; 7] = [
    ".openspec.yaml",
    "proposal.md",
    "design.md",
    "clarifications.md",
    "tasks.md",
    "specs/capability/spec.md",
    "intake/index.md",
];

/// The edit of a `.gitignore` with this content. `None` if it has had it.
pub(super) fn fix(content: Vec<u8>) -> Option<Fix> {
    let original = String::from_utf8(content).ok()?;
    let mut text = plain(&original);
    if text.ends_with(RULES) {
        return None;
    }
    if !text.is_empty() {
        text += if text.ends_with('\n') { "\n" } else { "\n\n" };
    }
    Some(Fix::new(FILE, &original, &(text + RULES), REASON))
}

/// A path for each kind of file that `change` has, or will have by the time that it is archived.
pub fn examples(change: &ChangeId) -> Vec<Utf8PathBuf> {
    let mut paths = Vec::from(CHANGE_FILES.map(|name| change.file(name)));
    paths.push(format!("{SPECS_DIR}/{change}/spec.md").into());
    paths.push(format!("{ARCHIVE_DIR}/2000-01-01-{change}/proposal.md").into());
    paths
}

/// The edit that the work tree needs, if git would hide one of `paths`.
pub fn fix_in_work_tree(repo: &Repo, paths: &[Utf8PathBuf]) -> Result<Option<Fix>> {
    let path = repo.dir().slash(FILE);
    if path.is_symlink() || ignored(repo, paths)?.is_empty() {
        return Ok(None);
    }
    Ok(fix(std::fs::read(path).unwrap_or_default()))
}

/// The `paths` that git does not track, and would not add. They need not exist.
pub fn ignored(repo: &Repo, paths: &[Utf8PathBuf]) -> Result<Vec<Utf8PathBuf>> {
    let request: String = paths.iter().map(|path| format!("{path}\0")).collect();
    // It takes plain paths, and refuses to be told so.
    let command = repo.git(["check-ignore", "-z", "--stdin"])?.env("GIT_LITERAL_PATHSPECS", "0");
    let answer = command.stdin(request.as_bytes()).output()?.answer().unwrap_or_default();
    Ok(answer.split_terminator('\0').map(Into::into).collect())
}

/// The files at or below `paths` that belong to a spec, and that `git add` passes over.
pub fn hidden_specs(repo: &Repo, paths: &[Utf8PathBuf]) -> Result<Vec<Utf8PathBuf>> {
    let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
    let listing = repo.git(args.into_iter().chain(paths.iter().map(|it| it.as_str())))?.line()?;
    let found = listing.split_terminator('\0').map(Utf8PathBuf::from);
    Ok(found.filter(|path| belongs_to_spec(path)).collect())
}

/// Puts `paths` in the index, after which no ignore rule applies to them.
pub fn stage(repo: &Repo, paths: &[Utf8PathBuf]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let list: String = paths.iter().map(|path| format!("{path}\0")).collect();
    let args = ["add", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"];
    repo.git(args)?.stdin(list.as_bytes()).bytes().map(drop)
}

fn belongs_to_spec(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_text = matches!(path.extension(), Some("md" | "yaml"));
    let is_intake = path.iter().any(|part| part == "intake");
    let is_visible = !name.starts_with('.') && (is_text || is_intake);
    path.iter().any(|part| part == OPENSPEC_FOLDER) && (is_visible || name == ".openspec.yaml")
}
