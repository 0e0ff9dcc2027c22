//! Submodules and Git LFS files: content that the host sends beside a tree.

use std::fs;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Workspace, records};
use crate::change::sha256_hex;
use crate::sandbox::protocol::Attachment;
use crate::support::paths::Portable;
use crate::support::process::Process;

/// An LFS file's content in the work tree, as it was written.
pub struct LargeFile {
    key: String,
    size: u64,
    modified: SystemTime,
}

impl LargeFile {
    fn is_intact(&self, place: &Utf8Path) -> bool {
        let is_same = |now: fs::Metadata| {
            now.len() == self.size && now.modified().is_ok_and(|time| time == self.modified)
        };
        place.symlink_metadata().is_ok_and(is_same)
    }
}

impl Workspace {
    pub fn store(&self, attachment: &Attachment, content: &[u8]) -> Result<()> {
        match attachment {
            Attachment::Module { .. } => self.import(content),
            Attachment::Large { key, .. } => {
                Ok(fs::write(self.layout.git_dir().slash(key), content)?)
            }
        }
    }

    pub fn attach(&mut self, attachments: Vec<Attachment>) -> Result<()> {
        self.submodules.clear();
        for attachment in attachments {
            match attachment {
                Attachment::Module { path, tree } => self.attach_submodule(path, tree.as_str())?,
                Attachment::Large { path, key } => self.attach_large_file(path, key)?,
            }
        }
        let large: Vec<Utf8PathBuf> = self.large_files.keys().cloned().collect();
        self.mark("--skip-worktree", &large)?;
        self.show_index()
    }

    /// A submodule gets no `.git`, so a snapshot keeps its commit.
    fn attach_submodule(&mut self, path: Utf8PathBuf, tree: &str) -> Result<()> {
        // At first, what is untracked is what setup made.
        let is_first = !self.index_of(&path).exists();
        fs::create_dir_all(self.layout.workspace().slash(&path))?;
        self.git_of_submodule(&path, &["read-tree", "--reset", "-u", tree])?.bytes()?;
        if !is_first {
            self.git_of_submodule(&path, &["clean", "-fdq"])?.bytes()?;
        }
        self.submodules.push(path);
        Ok(())
    }

    /// The work tree gets a copy, which the agent may edit.
    fn attach_large_file(&mut self, path: Utf8PathBuf, key: String) -> Result<()> {
        let place = self.layout.workspace().slash(&path);
        let permissions = place.metadata()?.permissions();
        if fs::rename(self.spare_copy(&key), &place).is_err() {
            fs::copy(self.layout.git_dir().slash(&key), &place)?;
        }
        fs::set_permissions(&place, permissions)?;
        // A little in the past, so that even an immediate edit gives it another time.
        fs::File::open(&place)?.set_modified(SystemTime::now() - Duration::from_millis(20))?;
        let written = place.metadata()?;
        let file = LargeFile { key, size: written.len(), modified: written.modified()? };
        self.large_files.insert(path, file);
        Ok(())
    }

    /// Hands the LFS files' paths back to git, and keeps the unedited copies for the next checkout.
    pub(super) fn put_large_files_aside(&mut self) -> Result<()> {
        let mut paths = Vec::new();
        for (path, file) in std::mem::take(&mut self.large_files) {
            let place = self.layout.workspace().slash(&path);
            if file.is_intact(&place) {
                // If it cannot be moved, it is copied again.
                let _ = fs::rename(&place, self.spare_copy(&file.key));
            }
            paths.push(path);
        }
        self.mark("--no-skip-worktree", &paths)
    }

    /// Lets git see the LFS files that were edited or deleted.
    pub(super) fn reveal_edited_large_files(&mut self) -> Result<()> {
        let workspace = self.layout.workspace();
        let edited = self.large_files.extract_if(|path, it| !it.is_intact(&workspace.slash(path)));
        let edited: Vec<Utf8PathBuf> = edited.map(|(path, _)| path).collect();
        self.mark("--no-skip-worktree", &edited)
    }

    pub(super) fn edits_in_submodules(&self) -> Result<Vec<Utf8PathBuf>> {
        let mut edited = Vec::new();
        for module in &self.submodules {
            if !self.layout.workspace().slash(module).is_dir() {
                continue;
            }
            let args = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
            let listing = self.git_of_submodule(module, &args)?.bytes()?;
            edited.extend(records(&listing).map(|path| module.slash(&*path.to_string_lossy())));
        }
        Ok(edited)
    }

    fn git_of_submodule<'a>(&self, path: &Utf8Path, args: &[&str]) -> Result<Process<'a>> {
        let git = self.git_in(&self.layout.workspace().slash(path), args)?;
        Ok(git.env("GIT_INDEX_FILE", self.index_of(path)))
    }

    fn index_of(&self, submodule: &Utf8Path) -> Utf8PathBuf {
        self.layout.git_dir().slash(sha256_hex(submodule.as_str().as_bytes()))
    }

    fn spare_copy(&self, key: &str) -> Utf8PathBuf {
        self.layout.git_dir().slash(format!("{key}.spare"))
    }
}
