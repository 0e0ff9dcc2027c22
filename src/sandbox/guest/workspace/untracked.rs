//! The files that no tree holds: what setup made, tools' caches, and leftovers.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::Utf8PathBuf;

use super::Workspace;
use crate::sandbox::guest::files;
use crate::sandbox::protocol::{Leftovers, SetupOutputs};
use crate::support::paths::Portable;

/// What running the tests leaves behind, even in a project that forgot to ignore it.
const BY_PRODUCTS: &str =
    "__pycache__/\n*.pyc\n.pytest_cache/\n*.egg-info/\n.venv/\nnode_modules/\n/target/\n";
/// The most files to report of one ignored folder.
const MAX_REPORTED: usize = 200;

impl Workspace {
    /// From now on these files are ignored, and no checkout removes them.
    pub fn keep(&mut self, outputs: SetupOutputs) -> Result<()> {
        self.kept = outputs;
        self.write_excludes()
    }

    /// What is untracked and not kept yet.
    pub fn new_outputs(&self) -> Result<SetupOutputs> {
        let mut outputs = SetupOutputs::default();
        for entry in self.list(&["--others", "--directory"])? {
            let place = self.absolute(&entry);
            if self.is_kept(&entry) || is_cache(&place) || is_bytecode(&place) {
                continue;
            }
            let mut inside = Vec::new();
            let mut has_files = false;
            files::visit(&place, &mut |path, metadata| {
                has_files |= !metadata.is_dir();
                if !has_files {
                    inside.push(path.to_owned());
                }
                !has_files
            });
            if has_files {
                outputs.paths.extend(self.relative(&place));
            } else {
                outputs.empty_folders.extend(inside.iter().filter_map(|it| self.relative(it)));
            }
        }
        Ok(outputs)
    }

    pub(super) fn clean(&self, leftovers: Leftovers) -> Result<()> {
        let options: &[&str] = match leftovers {
            Leftovers::KeepIgnored => &["--others", "--directory", "--exclude-standard"],
            Leftovers::RemoveAll => &["--others", "--directory"],
        };
        for entry in self.list(options)? {
            self.remove_unless_kept(&entry)?;
        }
        for folder in &self.kept.empty_folders {
            // A tree may have put a file in its place.
            let _ = fs::create_dir_all(self.layout.workspace().slash(folder));
        }
        Ok(())
    }

    /// The ignored files that were written since the checkout.
    pub(super) fn ignored_and_written(&self) -> Result<Vec<Utf8PathBuf>> {
        let changed_at = |metadata: &fs::Metadata| (metadata.ctime(), metadata.ctime_nsec());
        let checked_out_at = changed_at(&self.checkout_stamp().metadata()?);
        let mut all = Vec::new();
        for entry in self.list(&["--others", "--ignored", "--directory", "--exclude-standard"])? {
            let mut written = Vec::new();
            files::visit(&self.absolute(&entry), &mut |path, metadata| {
                if !metadata.is_dir() && changed_at(metadata) > checked_out_at {
                    written.extend(self.relative(path));
                }
                written.len() < MAX_REPORTED
                    && !(metadata.is_dir() && (is_cache(path) || is_bytecode(path)))
            });
            all.extend(written.into_iter().take(MAX_REPORTED));
        }
        // Git lists both a folder that holds only ignored files, and those files.
        all.sort();
        all.dedup();
        Ok(all)
    }

    pub(super) fn write_excludes(&self) -> Result<()> {
        let mut excludes = BY_PRODUCTS.to_owned();
        for path in &self.kept.paths {
            excludes += &format!("/{}\n", globset::escape(path.as_str()));
        }
        Ok(fs::write(self.layout.git_dir().slash("info/exclude"), excludes)?)
    }

    fn remove_unless_kept(&self, entry: &Path) -> Result<()> {
        let place = self.absolute(entry);
        if self.is_kept(entry) || is_cache(&place) {
            return Ok(());
        }
        let holds_kept = self.kept.paths.iter().any(|kept| kept.as_std_path().starts_with(entry));
        if !holds_kept || place.is_symlink() || !place.is_dir() {
            return Ok(files::remove(&place)?);
        }
        for inner in fs::read_dir(&place)? {
            self.remove_unless_kept(&entry.join(inner?.file_name()))?;
        }
        Ok(())
    }

    fn is_kept(&self, entry: &Path) -> bool {
        let mut around = entry.ancestors().filter_map(camino::Utf8Path::from_path);
        around.any(|path| self.kept.paths.contains(path))
    }

    fn relative(&self, place: &Path) -> Option<Utf8PathBuf> {
        let inner: PathBuf = place.strip_prefix(self.layout.workspace()).ok()?.iter().collect();
        inner.try_into().ok()
    }
}

/// Whether a folder holds dependencies, or the output of a tool that notices each changed source.
/// Either is slow to make again, and safe to keep from one tree to the next.
fn is_cache(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let lies_beside = |file: &str| folder.with_file_name(file).exists();
    match &*name {
        "node_modules" | ".venv" | ".gradle" => true,
        "target" if lies_beside("Cargo.toml") || lies_beside("pom.xml") => true,
        "build" if lies_beside("build.gradle") || lies_beside("build.gradle.kts") => true,
        _ => name.ends_with(".egg-info") || folder.join(".rustc_info.json").exists(),
    }
}

/// Python takes bytecode for current if its source has the same size and second, so none is kept.
fn is_bytecode(folder: &Path) -> bool {
    folder.ends_with("__pycache__")
}
