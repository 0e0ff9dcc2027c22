//! The files that no tree holds: what setup made, tools' caches, and leftovers.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::Utf8PathBuf;

use super::repository::Repository;
use crate::languages::UntrackedRules;
use crate::protocol::{Leftovers, SetupOutputs};
use crate::server::files;

/// The most files to report of one ignored folder.
const MAX_REPORTED: usize = 200;

/// Decides which untracked files stay, which go, and which are reported.
pub struct Untracked {
    repository: Repository,
    pub rules: UntrackedRules,
    /// What setup made, which outlasts every checkout.
    kept: SetupOutputs,
}

impl Untracked {
    pub fn new(repository: Repository) -> Untracked {
        Untracked { repository, rules: UntrackedRules::default(), kept: SetupOutputs::default() }
    }

    /// From now on these files are ignored, and no checkout removes them.
    pub fn keep(&mut self, outputs: SetupOutputs) -> Result<()> {
        self.kept = outputs;
        self.write_excludes()
    }

    /// What is untracked and not kept yet.
    pub fn new_outputs(&self) -> Result<SetupOutputs> {
        let mut outputs = SetupOutputs::default();
        for entry in self.repository.list(&["--others", "--directory"])? {
            let place = self.repository.absolute(&entry);
            if self.is_kept(&entry) || self.belongs_to_a_tool(&place) {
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

    /// Removes the leftovers of the last tree.
    pub fn clean(&self, leftovers: Leftovers) -> Result<()> {
        let options: &[&str] = match leftovers {
            Leftovers::KeepIgnored => &["--others", "--directory", "--exclude-standard"],
            Leftovers::RemoveAll => &["--others", "--directory"],
        };
        for entry in self.repository.list(options)? {
            self.remove_unless_kept(&entry)?;
        }
        for folder in &self.kept.empty_folders {
            // A tree may have put a file in its place.
            let _ = fs::create_dir_all(self.repository.work_tree.join(folder));
        }
        Ok(())
    }

    /// The ignored files that were written since the checkout.
    pub fn ignored_and_written(&self) -> Result<Vec<Utf8PathBuf>> {
        let changed_at = |metadata: &fs::Metadata| (metadata.ctime(), metadata.ctime_nsec());
        let checked_out_at = changed_at(&self.repository.checkout_stamp().metadata()?);
        let mut all = Vec::new();
        for entry in
            self.repository.list(&["--others", "--ignored", "--directory", "--exclude-standard"])?
        {
            let mut written = Vec::new();
            files::visit(&self.repository.absolute(&entry), &mut |path, metadata| {
                if !metadata.is_dir() && changed_at(metadata) > checked_out_at {
                    written.extend(self.relative(path));
                }
                written.len() < MAX_REPORTED && !(metadata.is_dir() && self.belongs_to_a_tool(path))
            });
            all.extend(written.into_iter().take(MAX_REPORTED));
        }
        // Git lists both a folder that holds only ignored files, and those files.
        all.sort();
        all.dedup();
        Ok(all)
    }

    /// Tells git to ignore by-products, and what setup made.
    pub fn write_excludes(&self) -> Result<()> {
        let mut excludes = self.rules.by_products.join("\n") + "\n";
        for path in &self.kept.paths {
            excludes += &format!("/{}\n", globset::escape(path.as_str()));
        }
        let folder = self.repository.git_dir.join("info");
        fs::create_dir_all(&folder)?;
        Ok(fs::write(folder.join("exclude"), excludes)?)
    }

    fn remove_unless_kept(&self, entry: &Path) -> Result<()> {
        let place = self.repository.absolute(entry);
        if self.is_kept(entry) || self.rules.is_cache(&place) {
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

    fn belongs_to_a_tool(&self, folder: &Path) -> bool {
        self.rules.is_cache(folder) || self.rules.is_disposable(folder)
    }

    fn is_kept(&self, entry: &Path) -> bool {
        let mut around = entry.ancestors().filter_map(camino::Utf8Path::from_path);
        around.any(|path| self.kept.paths.contains(path))
    }

    fn relative(&self, place: &Path) -> Option<Utf8PathBuf> {
        let inner: PathBuf = place.strip_prefix(&self.repository.work_tree).ok()?.iter().collect();
        inner.try_into().ok()
    }
}
