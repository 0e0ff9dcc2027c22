//! The work tree and the guest's own repository: packs become files, and files become a pack.

mod attached;
mod snapshot;
mod untracked;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Shell, cmd};

use super::files;
use crate::git::Oid;
use crate::sandbox::layout::Layout;
use crate::sandbox::protocol::{Checkout, SetupOutputs};
use crate::support::paths::Portable;
use crate::support::process::Process;
use crate::support::text;
use attached::LargeFile;

const GIT_SETTINGS: [&str; 3] =
    ["core.excludesFile=/dev/null", "core.fsync=none", "core.safecrlf=false"];

pub struct Workspace {
    pub layout: Layout,
    /// The content of git's `shallow` file, since commits arrive without their parents.
    shallow: String,
    /// What setup made, which outlasts every checkout.
    kept: SetupOutputs,
    /// The LFS files whose content lies where git expects their pointers.
    large_files: HashMap<Utf8PathBuf, LargeFile>,
    submodules: Vec<Utf8PathBuf>,
}

impl Workspace {
    pub fn new(layout: Layout) -> Self {
        Workspace {
            layout,
            shallow: String::new(),
            kept: SetupOutputs::default(),
            large_files: HashMap::new(),
            submodules: Vec::new(),
        }
    }

    pub fn checkout(&mut self, pack: impl Read, checkout: &Checkout) -> Result<()> {
        let Checkout { head, tree, locked, leftovers } = checkout;
        let is_first = self.shallow.is_empty();
        if is_first {
            let format = if head.as_str().len() == 64 { "sha256" } else { "sha1" };
            fs::create_dir_all(self.layout.workspace())?;
            self.git(&["init", "--quiet", "--template=", "--object-format", format])?.bytes()?;
            fs::create_dir(self.layout.git_dir().slash("info"))?;
            self.write_excludes()?;
        }
        if !self.shallow.contains(head.as_str()) {
            self.shallow += &format!("{head}\n");
        }
        self.import(pack)?;
        if is_first && !locked.is_empty() {
            // These files are already there, and belong to root.
            let owner = fs::metadata(self.layout.workspace().slash(&locked[0]))?.uid();
            ensure!(owner == 0, "the engine did not keep root as the locked spec's owner");
            self.git(&["read-tree", tree.as_str()])?.bytes()?;
            self.mark("--skip-worktree", locked)?;
        }
        self.write_files(tree.as_str())?;
        // At first, what is untracked is what a cached setup made.
        if !is_first {
            self.clean(*leftovers)?;
        }
        self.write_visible_repository(head).context("cannot write the workspace's .git")
    }

    /// Leaves only what setup made.
    pub fn remove_checkout(&mut self) -> Result<()> {
        let empty_tree = self.git(&["mktree"])?.line()?;
        self.write_files(&empty_tree)?;
        files::remove(self.layout.workspace().slash(".git").as_ref())?;
        for entry in fs::read_dir(self.layout.git_dir())? {
            files::remove(&entry?.path())?;
        }
        Ok(())
    }

    pub fn tracked_files(&self) -> Result<Vec<PathBuf>> {
        self.list(&[])
    }

    /// Makes the project's own git calls trust the index. Otherwise `git describe --dirty` reads
    /// each file that was written in the same second, and setup seems to depend on them all.
    pub fn postdate_visible_index(&self) -> Result<()> {
        let index = fs::File::open(self.layout.workspace().slash(".git/index"))?;
        Ok(index.set_modified(SystemTime::now() + Duration::from_secs(2))?)
    }

    fn import(&self, mut pack: impl Read) -> Result<()> {
        let mut git = self.git(&["index-pack", "--stdin"])?.stream()?;
        // A git that stops reading explains itself below.
        let _ = io::copy(&mut pack, git.stdin.as_mut().expect("stdin is piped"));
        let Output { status, stderr, .. } = git.wait_with_output()?;
        ensure!(status.success(), "`git index-pack` failed: {}", text::decode(&stderr).trim());
        Ok(())
    }

    fn write_files(&mut self, tree: &str) -> Result<()> {
        self.put_large_files_aside()?;
        self.git_unhindered(&["read-tree", "--reset", "-u", tree]).map(drop)
    }

    fn mark(&self, flag: &str, paths: &[Utf8PathBuf]) -> Result<()> {
        let paths: String = paths.iter().map(|path| format!("{path}\0")).collect();
        if !paths.is_empty() {
            self.git(&["update-index", flag, "-z", "--stdin"])?.stdin(paths.as_bytes()).bytes()?;
        }
        Ok(())
    }

    /// A fresh `.git` for the agent and the project's tools, which borrows our objects.
    fn write_visible_repository(&self, head: &Oid) -> Result<()> {
        let ours = self.layout.git_dir();
        let theirs = self.layout.workspace().slash(".git");
        files::remove(theirs.as_ref())?;
        for dir in ["objects/info", "refs", "info"] {
            fs::create_dir_all(theirs.slash(dir))?;
        }
        fs::write(theirs.slash("objects/info/alternates"), ours.slash("objects").as_str())?;
        fs::write(theirs.slash("HEAD"), format!("{head}\n"))?;
        fs::write(theirs.slash("shallow"), &self.shallow)?;
        fs::copy(ours.slash("config"), theirs.slash("config"))?;
        self.show_index()
    }

    /// Copies the index to the visible repository, and notes that the checkout ended now.
    fn show_index(&self) -> Result<()> {
        let ours = self.layout.git_dir();
        let theirs = self.layout.workspace().slash(".git");
        for file in ["index", "info/exclude"] {
            fs::copy(ours.slash(file), theirs.slash(file))?;
        }
        // Git trusts an index entry only if the index is newer than the file.
        let written = fs::metadata(ours.slash("index"))?.modified()?;
        fs::File::open(theirs.slash("index"))?.set_modified(written)?;
        Ok(fs::write(self.checkout_stamp(), "checked out")?)
    }

    /// A file whose time is that of the last checkout, by the file system's own clock.
    fn checkout_stamp(&self) -> Utf8PathBuf {
        self.layout.git_dir().slash("checked-out")
    }

    /// The paths that `git ls-files` prints with these options. A folder's ends in a slash.
    fn list(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let listing = self.git_unhindered(&[&["ls-files", "-z"], options].concat())?;
        Ok(records(&listing).map(Path::to_owned).collect())
    }

    /// Runs git, and once more with full access to every file if it complains. Git often only
    /// warns of a folder that it may not read or write, and goes on without it.
    fn git_unhindered(&self, args: &[&str]) -> Result<Vec<u8>> {
        let first_try = self.git(args)?.output()?;
        if first_try.succeeded() && first_try.stderr.is_empty() {
            return Ok(first_try.stdout);
        }
        files::grant_access(self.layout.workspace().as_ref());
        self.git(args)?.bytes()
    }

    fn git<'a>(&self, args: &[&str]) -> Result<Process<'a>> {
        self.git_in(&self.layout.workspace(), args)
    }

    fn git_in<'a>(&self, work_tree: &Utf8Path, args: &[&str]) -> Result<Process<'a>> {
        let sh = Shell::new()?;
        sh.change_dir(work_tree);
        let settings = GIT_SETTINGS.iter().flat_map(|setting| ["-c", setting]);
        let git = cmd!(sh, "git {settings...} {args...}")
            .env("GIT_DIR", self.layout.git_dir())
            .env("GIT_WORK_TREE", work_tree)
            .env("GIT_LITERAL_PATHSPECS", "1")
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        Ok(Process::new(git))
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        self.layout.workspace().as_std_path().join(path)
    }
}

/// The records of a listing that git printed with `-z`. A file's name need not be UTF-8.
fn records(listing: &[u8]) -> impl Iterator<Item = &Path> {
    let records = listing.split(|byte| *byte == 0).filter(|record| !record.is_empty());
    records.map(|record| Path::new(OsStr::from_bytes(record)))
}
