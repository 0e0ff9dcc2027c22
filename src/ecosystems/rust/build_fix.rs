//! Cargo takes every folder that a pattern in `workspace.members` matches for a crate.

use anyhow::Result;
use toml_edit::DocumentMut;

use crate::ecosystems::interface::{
    BuildFiles, BuildFix, BuildFixer, OPENSPEC_FOLDER, extend_toml_array, toml_strings,
};

pub static FIXER: BuildFixer = BuildFixer { files: &[MANIFEST], fix };

const MANIFEST: &str = "Cargo.toml";
const REASON: &str = "Cargo would take `openspec/` for a member of the workspace, and fail";

fn fix(root: &BuildFiles) -> Result<Option<BuildFix>> {
    Ok(with_exclusion(root).map(|text| BuildFix { path: MANIFEST, text, reason: REASON }))
}

/// The manifest with the folder under `workspace.exclude`. `None` if it needs no such edit.
fn with_exclusion(root: &BuildFiles) -> Option<String> {
    let mut manifest: DocumentMut = root.text(MANIFEST).parse().ok()?;
    let workspace = manifest.get("workspace")?;
    let tidy = |path: &str| path.trim_start_matches("./").trim_end_matches('/').to_owned();
    let reaches_into_folder = |pattern: &String| {
        let Ok(glob) = globset::GlobBuilder::new(&tidy(pattern)).literal_separator(true).build()
        else {
            return false;
        };
        let folders = [OPENSPEC_FOLDER, "openspec/changes", "openspec/changes/archive"];
        pattern.contains('*') && folders.iter().any(|it| glob.compile_matcher().is_match(it))
    };
    let is_member = toml_strings(workspace.get("members")).iter().any(reaches_into_folder);
    let is_excluded =
        toml_strings(workspace.get("exclude")).iter().any(|path| tidy(path) == OPENSPEC_FOLDER);
    if !is_member
        || is_excluded
        || (root.list)().ok()?.contains(&format!("{OPENSPEC_FOLDER}/{MANIFEST}"))
    {
        return None;
    }
    extend_toml_array(&mut manifest, &["workspace"], "exclude", &[OPENSPEC_FOLDER.to_owned()])?;
    Some(manifest.to_string())
}
