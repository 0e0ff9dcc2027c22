//! A project in a temporary folder, and the real binary run inside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const PROPOSAL: (&str, &str) = (
    "openspec/changes/retry/proposal.md",
    "## Why\nPayments fail at the café.\n\n## What Changes\n- They are retried.\n",
);
pub const TASKS: (&str, &str) =
    ("openspec/changes/retry/tasks.md", "## 1. Retry\n- [x] 1.1 Try again\n");
pub const DELTA: (&str, &str) = (
    "openspec/changes/retry/specs/pay/spec.md",
    "## ADDED Requirements\n\n### Requirement: Retry\nThe café SHALL try again.\n\n\
    #### Scenario: Busy\n- **WHEN** the bank is busy\n- **THEN** the charge is repeated\n",
);
pub const LIVING: (&str, &str) = (
    "openspec/specs/pay/spec.md",
    "## Purpose\nHow the café takes payments, and what it does when a bank says no.\n\n\
    ## Requirements\n\n### Requirement: Charge\nThe café SHALL charge once.\n\n\
    #### Scenario: Paid\n- **WHEN** a card is charged\n- **THEN** the order is paid\n",
);

pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub struct Project(tempfile::TempDir);

#[must_use]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn of<P: AsRef<Path>, B: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, B)>) -> Self {
        let empty = Project(tempfile::tempdir().unwrap());
        files.into_iter().fold(empty, |project, (path, bytes)| project.with(path, bytes))
    }

    /// A project with one valid, finished change, `retry`, to one living spec, `pay`.
    pub fn sample() -> Self {
        Project::of([PROPOSAL, TASKS, DELTA, LIVING])
    }

    pub fn with(self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn files(&self, folder: &str) -> Files {
        files_below(&self.path(folder))
    }

    /// A program that sees nothing of the machine's settings.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("TZ", "UTC");
        // Windows itself needs these.
        command.envs(
            ["SystemRoot", "TEMP", "PATHEXT"]
                .iter()
                .filter_map(|it| Some((it, std::env::var_os(it)?))),
        );
        command.env("GIT_CEILING_DIRECTORIES", self.0.path().parent().unwrap());
        command
    }

    pub fn asdlc_command(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_asdlc"));
        command.args(arguments.split_whitespace());
        command
    }

    pub fn asdlc(&self, arguments: &str) -> Run {
        Run::of(&mut self.asdlc_command(arguments))
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Run { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {}", self.shown()))
    }

    /// Both streams and the exit code, with today's date left out.
    pub fn shown(&self) -> String {
        let Run { code, stdout, stderr } = self;
        let stderr: String = stderr.lines().map(|line| format!("(stderr) {line}\n")).collect();
        let date = regex::Regex::new(r"\d{4}-\d\d-\d\d").unwrap();
        date.replace_all(&format!("{stdout}{stderr}exit {code}"), "DATE").into_owned()
    }
}

pub fn files_below(root: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(root).into_iter().flatten() {
        let entry = entry.unwrap();
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            let inside = files_below(&entry.path());
            files.extend(inside.into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}
