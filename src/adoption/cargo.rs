//! Cargo takes every folder that a pattern in `workspace.members` matches for a crate.

use toml_edit::DocumentMut;

use super::{FOLDER, Fix, Root, extend_array, strings};

pub const MANIFEST: &str = "Cargo.toml";
const REASON: &str = "Cargo would take `openspec/` for a member of the workspace, and fail";

pub fn fix(root: &Root) -> Option<Fix> {
    let mut manifest: DocumentMut = root.text(MANIFEST).parse().ok()?;
    let workspace = manifest.get("workspace")?;
    let tidy = |path: &str| path.trim_start_matches("./").trim_end_matches('/').to_owned();
    let reaches_into_folder = |pattern: &String| {
        let Ok(glob) = globset::GlobBuilder::new(&tidy(pattern)).literal_separator(true).build()
        else {
            return false;
        };
        let folders = [FOLDER, "openspec/changes", "openspec/changes/archive"];
        pattern.contains('*') && folders.iter().any(|it| glob.compile_matcher().is_match(it))
    };
    let is_member = strings(workspace.get("members")).iter().any(reaches_into_folder);
    let is_excluded = strings(workspace.get("exclude")).iter().any(|path| tidy(path) == FOLDER);
    if !is_member || is_excluded || (root.list)().ok()?.contains(&format!("{FOLDER}/{MANIFEST}")) {
        return None;
    }
    extend_array(&mut manifest, &["workspace"], "exclude", &[FOLDER.to_owned()])?;
    Some(root.edited(MANIFEST, &manifest.to_string(), REASON))
}
