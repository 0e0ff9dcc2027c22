//! A test runner: how to start it, and how to read a result for each test from what it left.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};

use super::{
    FileEdit, Narrowing, NarrowingRequest, ProjectFiles, TestName, TestNaming, TestResults,
};

pub struct TestRunner {
    /// The value of `test.runner` that chooses it.
    pub name: &'static str,
    /// Tells a model how to name a test in `tasks.md`, and how to run the tests.
    pub naming_guide: &'static str,
    /// How a name from `tasks.md` finds its results.
    pub naming: &'static TestNaming,
    /// Shell text that succeeds if the runner is installed. It runs no test.
    pub probe: &'static str,
    /// What the project's CI and files add to its command line.
    pub options: fn(&ProjectFiles) -> RunnerOptions,
    /// The ways to start it. The next is tried only after one that could not start.
    pub invocations: fn(&RunRequest) -> Vec<Invocation>,
    /// Reads a run. It also gets the [`RunRequest::modules`] of that run.
    pub parse: fn(Finished, &[Utf8PathBuf]) -> TestResults,
    /// Keeps a run in a monorepo from the other projects. `None` if that leaves nothing to run.
    pub narrow: fn(&NarrowingRequest) -> Option<Narrowing>,
    /// Whether an edit steers this runner, beyond what the ecosystem's hooks say of all its runners.
    pub is_steered_by: fn(&FileEdit) -> bool,
    /// Whether it is told to go on after a failed test, and then ends as if none had failed.
    pub succeeds_after_failures: bool,
    /// Whether `path::` with no title selects all of a file's tests.
    pub selects_whole_files: bool,
    /// Whether it is started only for a project that has test files.
    pub needs_test_files: bool,
    /// Whether detection chooses it for want of any sign, so that a project's first tests may
    /// show another runner.
    pub is_fallback: bool,
}

/// How one project starts its runner. The default is the runner's plain command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunnerOptions {
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Shell text, with its closing semicolon, to run first in the runner's folder.
    pub prelude: String,
    /// Shell text by which a person runs the same tests. `None` if the runner's guide tells.
    pub by_hand: Option<String>,
}

/// The tests that a runner is to start.
pub struct RunRequest<'a> {
    /// The project's [`RunnerOptions::arguments`].
    pub arguments: &'a [String],
    /// The tests that have to run, or none for all. A runner may run their neighbours too.
    pub names: &'a [TestName<'a>],
    /// The [`Narrowing::modules`] that the runner chose, or none for all.
    pub modules: &'a [Utf8PathBuf],
    /// A folder outside the workspace, for reports.
    pub scratch: &'a Utf8Path,
}

/// A way to start a runner, in the workspace's root, with stdout and stderr merged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Paths or globs to delete before the run and to read after it.
    pub reports: Vec<String>,
}

/// What an [`Invocation`] left.
#[derive(Clone, Copy, Debug)]
pub struct Finished<'a> {
    pub code: Option<i32>,
    pub timed_out: bool,
    /// The whole output, since some runners give their results there.
    pub output: &'a str,
    /// The text of each report.
    pub reports: &'a [String],
    pub workspace: &'a Utf8Path,
}

impl Invocation {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>, env: &[(&str, &str)]) -> Self {
        Invocation {
            argv: argv.into_iter().map(Into::into).collect(),
            env: env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
            reports: Vec::new(),
        }
    }
}

impl PartialEq for TestRunner {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for TestRunner {}

impl fmt::Debug for TestRunner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for TestRunner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
