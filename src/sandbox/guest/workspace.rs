//! Turns packs into the workspace's files, and the files back into a pack.

use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::process::Output;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Shell, cmd};

use crate::change::sha256_hex;
use crate::git::Oid;
use crate::paths::Portable;
use crate::process::Process;
use crate::sandbox::layout::Layout;
use crate::sandbox::protocol::Attachment;
use crate::text;

/// What running the tests leaves behind, even in a project that forgot to ignore it.
const BY_PRODUCTS: &str =
    "__pycache__/\n*.pyc\n.pytest_cache/\n*.egg-info/\n.venv/\nnode_modules/\n/target/\n";

pub struct Workspace {
    pub layout: Layout,
    /// Commits arrive without their parents, and git has to be told so.
    shallow: String,
    excludes: String,
    /// The LFS files whose content lies where git expects their pointers.
    large: Vec<Utf8PathBuf>,
}

impl Workspace {
    pub fn new(layout: Layout) -> Self {
        Workspace {
            layout,
            shallow: String::new(),
            excludes: BY_PRODUCTS.into(),
            large: Vec::new(),
        }
    }

    pub fn checkout(
        &mut self,
        pack: impl Read,
        head: &Oid,
        tree: &Oid,
        locked: &[Utf8PathBuf],
    ) -> Result<()> {
        let first = self.shallow.is_empty();
        if first {
            let format = if head.as_str().len() == 64 { "sha256" } else { "sha1" };
            fs::create_dir_all(self.layout.workspace())?;
            self.git(&["init", "--quiet", "--template=", "--object-format", format])?.bytes()?;
            fs::create_dir(self.layout.git_dir().slash("info"))?;
            self.write_excludes()?;
        }
        if !self.shallow.contains(head.as_str()) {
            self.shallow += &format!("{head}\n");
        }
        self.take_in(pack)?;
        if first && !locked.is_empty() {
            // These files are already there, and belong to root.
            let owner = fs::metadata(self.layout.workspace().slash(&locked[0]))?.uid();
            ensure!(owner == 0, "the engine did not keep root as the locked spec's owner");
            self.git(&["read-tree", tree.as_str()])?.bytes()?;
            self.mark("--skip-worktree", locked)?;
        }
        self.lay(tree.as_str())?;
        if !first {
            self.git(&["clean", "-ffdq"])?.bytes()?;
        }
        self.lay_visible_repository(head).context("cannot write the workspace's .git")
    }

    pub fn store(&self, attachment: &Attachment, content: &[u8]) -> Result<()> {
        match attachment {
            Attachment::Module { .. } => self.take_in(content),
            Attachment::Large { key, .. } => {
                // The same content under another path is there already.
                let mut new = fs::File::options();
                match new
                    .write(true)
                    .create_new(true)
                    .mode(0o444)
                    .open(self.layout.git_dir().slash(key))
                {
                    Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
                    file => Ok(file?.write_all(content)?),
                }
            }
        }
    }

    /// A submodule gets no `.git`, so a snapshot keeps its commit and drops any edit inside it.
    pub fn attach(&mut self, attachments: Vec<Attachment>) -> Result<()> {
        for attachment in attachments {
            let place = self.layout.workspace().slash(attachment.path());
            match attachment {
                Attachment::Module { path, tree } => {
                    let index = self.layout.git_dir().slash(sha256_hex(path.as_str().as_bytes()));
                    let steps =
                        [&["read-tree", "--reset", "-u", tree.as_str()][..], &["clean", "-fdq"]];
                    // At first, what is untracked is what setup made.
                    for args in &steps[..1 + usize::from(index.exists())] {
                        fs::create_dir_all(&place)?;
                        self.git_in(&place, args)?.env("GIT_INDEX_FILE", &index).bytes()?;
                    }
                }
                Attachment::Large { path, key } => {
                    let stored = self.layout.git_dir().slash(key);
                    fs::remove_file(&place)?;
                    fs::hard_link(&stored, &place)
                        .or_else(|_| fs::copy(&stored, &place).map(drop))?;
                    self.large.push(path);
                }
            }
        }
        self.mark("--skip-worktree", &self.large)?;
        self.show_index()
    }

    pub fn remove_checkout(&mut self) -> Result<()> {
        let nothing = self.git(&["mktree"])?.line()?;
        self.lay(&nothing)?;
        fs::remove_dir_all(self.layout.workspace().slash(".git"))?;
        for entry in fs::read_dir(self.layout.git_dir())? {
            let path = entry?.path();
            fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path))?;
        }
        Ok(())
    }

    fn take_in(&self, mut pack: impl Read) -> Result<()> {
        let mut git = self.git(&["index-pack", "--stdin"])?.stream()?;
        // A git that stops reading explains itself below.
        let _ = io::copy(&mut pack, git.stdin.as_mut().expect("stdin is piped"));
        let Output { status, stderr, .. } = git.wait_with_output()?;
        ensure!(status.success(), "`git index-pack` failed: {}", text::decode(&stderr).trim());
        Ok(())
    }

    fn lay(&mut self, tree: &str) -> Result<()> {
        let large = std::mem::take(&mut self.large);
        self.mark("--no-skip-worktree", &large)?;
        self.git(&["read-tree", "--reset", "-u", tree])?.bytes().map(drop)
    }

    fn mark(&self, flag: &str, paths: &[Utf8PathBuf]) -> Result<()> {
        let paths: String = paths.iter().map(|path| format!("{path}\0")).collect();
        if !paths.is_empty() {
            self.git(&["update-index", flag, "-z", "--stdin"])?.stdin(paths.as_bytes()).bytes()?;
        }
        Ok(())
    }

    pub fn ignore_untracked(&mut self) -> Result<()> {
        let args = [
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        ];
        let untracked = self.git(&args)?.line()?;
        for path in untracked.split_terminator('\0') {
            self.excludes += &format!("/{}\n", globset::escape(path));
        }
        self.write_excludes()
    }

    pub fn snapshot(&self, known: &Oid) -> Result<(Oid, Vec<u8>)> {
        self.git(&["add", "--all"])?.bytes()?;
        let tree: Oid = self.git(&["write-tree"])?.line()?.parse()?;
        let request = format!("{tree}\n^{known}\n");
        let pack = self.git(&["pack-objects", "--revs", "--stdout", "--quiet"])?;
        Ok((tree, pack.stdin(request.as_bytes()).bytes()?))
    }

    fn write_excludes(&self) -> Result<()> {
        Ok(fs::write(self.layout.git_dir().slash("info/exclude"), &self.excludes)?)
    }

    /// A fresh `.git` for the agent and the project's tools, which borrows our objects.
    fn lay_visible_repository(&self, head: &Oid) -> Result<()> {
        let (ours, theirs) = (self.layout.git_dir(), self.layout.workspace().slash(".git"));
        let _ = fs::remove_dir_all(&theirs).or_else(|_| fs::remove_file(&theirs));
        for dir in ["objects/info", "refs", "info"] {
            fs::create_dir_all(theirs.slash(dir))?;
        }
        fs::write(theirs.slash("objects/info/alternates"), ours.slash("objects").as_str())?;
        fs::write(theirs.slash("HEAD"), format!("{head}\n"))?;
        fs::write(theirs.slash("shallow"), &self.shallow)?;
        fs::copy(ours.slash("config"), theirs.slash("config"))?;
        self.show_index()
    }

    fn show_index(&self) -> Result<()> {
        let (ours, theirs) = (self.layout.git_dir(), self.layout.workspace().slash(".git"));
        for file in ["index", "info/exclude"] {
            fs::copy(ours.slash(file), theirs.slash(file))?;
        }
        // Git trusts an index entry only if the index is newer than the file.
        let written = fs::metadata(ours.slash("index"))?.modified()?;
        Ok(fs::File::open(theirs.slash("index"))?.set_modified(written)?)
    }

    fn git<'a>(&self, args: &[&str]) -> Result<Process<'a>> {
        self.git_in(&self.layout.workspace(), args)
    }

    fn git_in<'a>(&self, work_tree: &Utf8Path, args: &[&str]) -> Result<Process<'a>> {
        let sh = Shell::new()?;
        sh.change_dir(work_tree);
        let git = cmd!(sh, "git -c core.excludesFile=/dev/null -c core.fsync=none {args...}")
            .env("GIT_DIR", self.layout.git_dir())
            .env("GIT_WORK_TREE", work_tree)
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        Ok(Process::new(git))
    }
}
