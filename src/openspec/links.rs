//! OpenSpec's folders may be symbolic links, as long as they lead to a place in the repository.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::living::SPECS_DIR;
use super::metadata::SCHEMAS_DIR;
use crate::change::CHANGES_DIR;
use crate::support::error;
use crate::support::paths::Portable;

/// The folders that may be links, each after those that hold it.
pub const LINKABLE: [&str; 4] = ["openspec", CHANGES_DIR, SPECS_DIR, SCHEMAS_DIR];

/// Fails if one of the folders of the project at `root` is a link that leads out of its
/// repository, or nowhere. Without git, the project's own folder is the limit.
pub fn check(root: &Utf8Path) -> Result<()> {
    for folder in LINKABLE.into_iter().filter(|folder| root.slash(folder).is_symlink()) {
        let root = root.canonical()?;
        let top = root.ancestors().find(|it| it.slash(".git").exists()).unwrap_or(&root);
        let target = root.slash(folder).canonical().ok();
        let inside = target.as_ref().and_then(|target| target.strip_prefix(top).ok());
        if inside.is_none_or(|path| path.iter().any(|part| part.eq_ignore_ascii_case(".git"))) {
            return Err(leads_out(folder));
        }
    }
    Ok(())
}

pub fn leads_out(folder: &str) -> anyhow::Error {
    error::usage(
        format!("{folder} is a symbolic link that does not end among the repository's files"),
        "Replace it with the folder itself, or link to a folder of the repository.",
    )
}

/// Where `path` of the project at `root` really lies, if it is below a linked folder.
pub fn followed(root: &Utf8Path, path: &Utf8Path) -> Option<Utf8PathBuf> {
    let is_on_the_way = |folder: &&str| path.starts_with(folder) && root.slash(folder).is_symlink();
    let link = LINKABLE.into_iter().rfind(is_on_the_way)?;
    let target = root.slash(link).canonical().ok()?;
    Some(path.strip_prefix(link).ok()?.iter().fold(target, |folder, name| folder.slash(name)))
}
