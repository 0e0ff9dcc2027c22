//! The guest's own git repository, and the visible one that programs find in the workspace.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use camino::Utf8PathBuf;

use super::git::{Git, records};
use crate::layout::Layout;
use crate::server::files;

/// A repository outside the workspace, whose work tree is the workspace.
#[derive(Clone)]
pub struct Repository {
    pub git_dir: Utf8PathBuf,
    pub work_tree: Utf8PathBuf,
}

impl Repository {
    pub fn new(layout: &Layout) -> Repository {
        Repository { git_dir: layout.git_dir(), work_tree: layout.workspace() }
    }

    pub fn git(&self, args: &[&str]) -> Git {
        Git::new(&self.git_dir, &self.work_tree, args)
    }

    /// Runs git, and once more with full access to every file if it complains. Git often only
    /// warns of a folder that it may not read or write, and goes on without it.
    pub fn git_with_access(&self, args: &[&str]) -> Result<Vec<u8>> {
        let first_try = self.git(args).output()?;
        if first_try.is_clean() {
            return Ok(first_try.stdout);
        }
        files::grant_access(self.work_tree.as_ref());
        self.git(args).run()
    }

    /// The paths that `git ls-files` prints with these options. A folder's ends in a slash.
    pub fn list(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let listing = self.git_with_access(&[&["ls-files", "-z"], options].concat())?;
        Ok(records(&listing).map(Path::to_owned).collect())
    }

    pub fn import(&self, pack: impl Read + Send) -> Result<()> {
        self.git(&["index-pack", "--stdin"]).run_with(pack).map(drop)
    }

    /// Runs `git update-index` with `flag` on each of `paths`.
    pub fn mark(&self, flag: &str, paths: &[Utf8PathBuf]) -> Result<()> {
        let paths: String = paths.iter().map(|path| format!("{path}\0")).collect();
        if !paths.is_empty() {
            self.git(&["update-index", flag, "-z", "--stdin"]).run_with(paths.as_bytes())?;
        }
        Ok(())
    }

    /// The place of a path of the work tree.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.work_tree.as_std_path().join(path)
    }

    /// The `.git` that the agent and the project's tools see.
    pub fn visible_git_dir(&self) -> Utf8PathBuf {
        self.work_tree.join(".git")
    }

    /// The folder of the objects that only the visible repository reads.
    pub fn history_objects(&self) -> Utf8PathBuf {
        self.git_dir.join("history")
    }

    /// Makes the visible repository anew. It borrows our objects, and those of the history.
    pub fn write_visible_repository(&self, head: &str) -> Result<()> {
        let visible = self.visible_git_dir();
        files::remove(visible.as_ref())?;
        for dir in ["objects/info", "refs", "info"] {
            fs::create_dir_all(visible.join(dir))?;
        }
        let borrowed = format!("{}\n{}\n", self.git_dir.join("objects"), self.history_objects());
        fs::write(visible.join("objects/info/alternates"), borrowed)?;
        fs::write(visible.join("HEAD"), format!("{head}\n"))?;
        fs::copy(self.git_dir.join("config"), visible.join("config"))?;
        self.show_index()
    }

    /// Copies the index to the visible repository, and notes that the checkout ended now.
    pub fn show_index(&self) -> Result<()> {
        let visible = self.visible_git_dir();
        for file in ["index", "info/exclude"] {
            fs::copy(self.git_dir.join(file), visible.join(file))?;
        }
        // Git trusts an index entry only if the index is newer than the file.
        let written = fs::metadata(self.git_dir.join("index"))?.modified()?;
        fs::File::open(visible.join("index"))?.set_modified(written)?;
        Ok(fs::write(self.checkout_stamp(), "checked out")?)
    }

    /// Makes the project's own git calls trust the index. Otherwise `git describe --dirty` reads
    /// each file that was written in the same second, and setup seems to depend on them all.
    pub fn postdate_visible_index(&self) -> Result<()> {
        let index = fs::File::open(self.visible_git_dir().join("index"))?;
        Ok(index.set_modified(SystemTime::now() + Duration::from_secs(2))?)
    }

    /// A file whose time is that of the last checkout, by the file system's own clock.
    pub fn checkout_stamp(&self) -> Utf8PathBuf {
        self.git_dir.join("checked-out")
    }
}
