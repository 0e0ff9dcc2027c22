//! One call of git, blind to every setting of the user, the image and the agent.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;

use crate::streams::{pump, read_tail};

const SETTINGS: [&str; 3] =
    ["core.excludesFile=/dev/null", "core.fsync=none", "core.safecrlf=false"];
const MAX_STDERR: usize = 16 << 10;

/// A git command that has not started. It needs no timeout: the host has one for each request.
pub struct Git {
    command: Command,
    subcommand: String,
}

/// What a git command left.
pub struct Output {
    subcommand: String,
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    stderr: String,
}

impl Git {
    pub fn new(git_dir: &Utf8Path, work_tree: &Utf8Path, args: &[&str]) -> Git {
        let mut command = Command::new("git");
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(args)
            .current_dir(work_tree)
            .env("GIT_DIR", git_dir)
            .env("GIT_WORK_TREE", work_tree)
            .env("GIT_LITERAL_PATHSPECS", "1")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Git { command, subcommand: args[0].to_owned() }
    }

    /// Uses another index file than the repository's own.
    pub fn with_index(mut self, index: &Utf8Path) -> Git {
        self.command.env("GIT_INDEX_FILE", index);
        self
    }

    /// Runs to the end, and gives standard output.
    pub fn run(self) -> Result<Vec<u8>> {
        self.output()?.checked()
    }

    /// As [`Git::run`], with `input` on standard input.
    pub fn run_with(self, input: impl Read + Send) -> Result<Vec<u8>> {
        self.finish(input)?.checked()
    }

    /// Runs to the end. A non-zero exit is the caller's to judge.
    pub fn output(self) -> Result<Output> {
        self.finish(io::empty())
    }

    fn finish(mut self, input: impl Read + Send) -> Result<Output> {
        let mut child = self.command.spawn().context("cannot run `git`")?;
        let stdin = child.stdin.take().expect("stdin is piped");
        let stderr = child.stderr.take().expect("stderr is piped");
        thread::scope(|scope| {
            // A git that stops reading explains itself through its exit code.
            scope.spawn(|| pump(input, stdin));
            let errors = scope.spawn(|| read_tail(stderr, MAX_STDERR));
            let finished = child.wait_with_output()?;
            let stderr = errors.join().expect("reading does not panic");
            Ok(Output {
                subcommand: self.subcommand,
                code: finished.status.code(),
                stdout: finished.stdout,
                stderr: String::from_utf8_lossy(&stderr).trim().to_owned(),
            })
        })
    }
}

impl Output {
    /// Whether git succeeded without even a warning.
    pub fn is_clean(&self) -> bool {
        self.code == Some(0) && self.stderr.is_empty()
    }

    pub fn checked(self) -> Result<Vec<u8>> {
        ensure!(self.code == Some(0), "`git {}` failed: {}", self.subcommand, self.stderr);
        Ok(self.stdout)
    }
}

/// The object id that git printed.
pub fn object_id(stdout: &[u8]) -> String {
    String::from_utf8_lossy(stdout).trim_end().to_owned()
}

/// The records of a listing that git printed with `-z`. A file's name need not be UTF-8.
pub fn records(listing: &[u8]) -> impl Iterator<Item = &Path> {
    let records = listing.split(|byte| *byte == 0).filter(|record| !record.is_empty());
    records.map(|record| Path::new(OsStr::from_bytes(record)))
}
