//! Submodules and Git LFS files: content that the host sends beside a tree.

use std::collections::HashMap;
use std::fs;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::git::{Git, records};
use super::repository::Repository;
use crate::protocol::Attachment;

/// The attachments that are laid into the work tree.
pub struct Attachments {
    repository: Repository,
    /// The LFS files whose content lies where git expects their pointers.
    large_files: HashMap<Utf8PathBuf, LargeFile>,
    submodules: Vec<Utf8PathBuf>,
    /// The index file of each submodule that was ever attached.
    indexes: HashMap<Utf8PathBuf, Utf8PathBuf>,
}

/// An LFS file's content in the work tree, as it was written.
struct LargeFile {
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

impl Attachments {
    pub fn new(repository: Repository) -> Attachments {
        Attachments {
            repository,
            large_files: HashMap::new(),
            submodules: Vec::new(),
            indexes: HashMap::new(),
        }
    }

    pub fn store(&self, attachment: &Attachment, content: &[u8]) -> Result<()> {
        match attachment {
            Attachment::Module { .. } => self.repository.import(content),
            Attachment::Large { key, .. } => {
                Ok(fs::write(self.repository.git_dir.join(key), content)?)
            }
        }
    }

    pub fn attach(&mut self, attachments: Vec<Attachment>) -> Result<()> {
        self.submodules.clear();
        for attachment in attachments {
            match attachment {
                Attachment::Module { path, tree } => self.attach_submodule(path, &tree)?,
                Attachment::Large { path, key } => self.attach_large_file(path, key)?,
            }
        }
        let large: Vec<Utf8PathBuf> = self.large_files.keys().cloned().collect();
        self.repository.mark("--skip-worktree", &large)?;
        self.repository.show_index()
    }

    /// Writes a submodule's files. It gets no `.git`, so a snapshot keeps its commit.
    fn attach_submodule(&mut self, path: Utf8PathBuf, tree: &str) -> Result<()> {
        // At first, what is untracked is what setup made.
        let is_first = !self.indexes.contains_key(&path);
        if is_first {
            let index = self.repository.git_dir.join(format!("submodule-{}", self.indexes.len()));
            self.indexes.insert(path.clone(), index);
        }
        fs::create_dir_all(self.repository.work_tree.join(&path))?;
        self.git_of_submodule(&path, &["read-tree", "--reset", "-u", tree]).run()?;
        if !is_first {
            self.git_of_submodule(&path, &["clean", "-fdq"]).run()?;
        }
        self.submodules.push(path);
        Ok(())
    }

    /// Gives the work tree a copy of an LFS file, which the agent may edit.
    fn attach_large_file(&mut self, path: Utf8PathBuf, key: String) -> Result<()> {
        let place = self.repository.work_tree.join(&path);
        let permissions = place.metadata()?.permissions();
        if fs::rename(self.spare_copy(&key), &place).is_err() {
            fs::copy(self.repository.git_dir.join(&key), &place)?;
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
    pub fn put_large_files_aside(&mut self) -> Result<()> {
        let mut paths = Vec::new();
        for (path, file) in std::mem::take(&mut self.large_files) {
            let place = self.repository.work_tree.join(&path);
            if file.is_intact(&place) {
                // If it cannot be moved, it is copied again.
                let _ = fs::rename(&place, self.spare_copy(&file.key));
            }
            paths.push(path);
        }
        self.repository.mark("--no-skip-worktree", &paths)
    }

    /// Lets git see the LFS files that were edited or deleted.
    pub fn reveal_edited_large_files(&mut self) -> Result<()> {
        let workspace = &self.repository.work_tree;
        let edited = self.large_files.extract_if(|path, it| !it.is_intact(&workspace.join(path)));
        let edited: Vec<Utf8PathBuf> = edited.map(|(path, _)| path).collect();
        self.repository.mark("--no-skip-worktree", &edited)
    }

    pub fn edits_in_submodules(&self) -> Result<Vec<Utf8PathBuf>> {
        let mut edited = Vec::new();
        for module in &self.submodules {
            if !self.repository.work_tree.join(module).is_dir() {
                continue;
            }
            let args = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
            let listing = self.git_of_submodule(module, &args).run()?;
            edited.extend(records(&listing).map(|path| module.join(&*path.to_string_lossy())));
        }
        Ok(edited)
    }

    fn git_of_submodule(&self, path: &Utf8Path, args: &[&str]) -> Git {
        let work_tree = self.repository.work_tree.join(path);
        Git::new(&self.repository.git_dir, &work_tree, args).with_index(&self.indexes[path])
    }

    fn spare_copy(&self, key: &str) -> Utf8PathBuf {
        self.repository.git_dir.join(format!("{key}.spare"))
    }
}
