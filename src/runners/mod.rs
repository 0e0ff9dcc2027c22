//! Test runners: how to start each one, and how to read a result for every test from what it left.
//! Nothing here starts a process.

mod cargo;
mod command;
pub mod detect;
mod failure;
mod go;
mod gradle;
mod jest;
mod junit;
mod jvm;
mod maven;
mod name;
mod node;
mod pytest;
mod run;

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};

pub use self::detect::{Detected, Unsupported, test_scripts};
pub use self::failure::{Cause, Failure};
pub use self::name::TestName;
use self::name::{ends_with_part, is_within};
pub use self::run::{Outcome, Status, TestRun};
use crate::support::text::shell_quoted;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Runner {
    Pytest,
    Cargo,
    Go,
    Node,
    Jest,
    Vitest,
    /// Starts in the reactor's root. Ids and names are paths from there, whatever `modules` holds.
    Maven {
        /// The folders, from that root, of the modules to test; empty for all. The modules that
        /// they depend on are built and not tested. Like named tests, these are a least: a class
        /// elsewhere that has the name of one of theirs may run too.
        modules: Vec<Utf8PathBuf>,
    },
    Gradle,
    /// Shell text, and the paths or globs of the JUnit files that it writes.
    Command {
        command: String,
        junit: Vec<String>,
    },
}

/// Named tests are a least: a runner may run their neighbours too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Selection {
    All,
    Named(Vec<String>),
}

/// One way to start a runner, in the workspace's root, with stdout and stderr merged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    /// Paths or globs to delete before the run and to read after it.
    pub reports: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Finished<'a> {
    pub code: Option<i32>,
    pub timed_out: bool,
    /// All of it: cargo and go give their results here.
    pub output: &'a str,
    /// The text of each report.
    pub reports: &'a [String],
    pub workspace: &'a Utf8Path,
}

impl Runner {
    /// What [`Runner::named`] knows, for messages.
    pub const NAMES: &str = "pytest, cargo, go, node, jest, vitest, maven or gradle";
    /// With all its modules.
    pub const MAVEN: Runner = Runner::Maven { modules: Vec::new() };
    const BUILT_IN: [Runner; 8] = {
        use Runner::*;
        [Pytest, Cargo, Go, Node, Jest, Vitest, Runner::MAVEN, Gradle]
    };

    pub fn named(name: &str) -> Option<Runner> {
        Runner::BUILT_IN.into_iter().find(|runner| runner.to_string() == name)
    }

    /// Tells a model how to name a test in `tasks.md`, and how to run the tests.
    pub fn naming_guide(&self) -> &'static str {
        match self {
            Runner::Pytest => pytest::NAMING_GUIDE,
            Runner::Cargo => cargo::NAMING_GUIDE,
            Runner::Go => go::NAMING_GUIDE,
            Runner::Node => node::NAMING_GUIDE,
            Runner::Jest => jest::JEST_GUIDE,
            Runner::Vitest => jest::VITEST_GUIDE,
            Runner::Maven { .. } => maven::NAMING_GUIDE,
            Runner::Gradle => gradle::NAMING_GUIDE,
            Runner::Command { .. } => command::NAMING_GUIDE,
        }
    }

    /// Alternatives: the next is tried only after [`Status::CouldNotStart`].
    pub fn invocations(&self, selection: &Selection, scratch: &Utf8Path) -> Vec<Invocation> {
        let written = match selection {
            Selection::All => &[][..],
            Selection::Named(names) => names,
        };
        let names: Vec<TestName> = written.iter().map(|name| TestName::parse(name)).collect();
        match self {
            Runner::Pytest => pytest::invocations(&names, scratch),
            Runner::Cargo => cargo::invocations(&names),
            Runner::Go => go::invocations(&names),
            Runner::Node => node::invocations(&names, scratch),
            Runner::Jest => vec![jest::jest(&names, scratch)],
            Runner::Vitest => vec![jest::vitest(&names, scratch)],
            Runner::Maven { modules } => maven::invocations(&names, modules, scratch),
            Runner::Gradle => gradle::invocations(&names, scratch),
            Runner::Command { command, junit } => {
                vec![command::invocation(command, junit, written)]
            }
        }
    }

    pub fn parse(&self, finished: Finished<'_>) -> TestRun {
        let output = plain(finished.output);
        let finished = Finished { output: &output, ..finished };
        let run = match self {
            Runner::Pytest => pytest::parse(finished),
            Runner::Cargo => cargo::parse(finished),
            Runner::Go => go::parse(finished),
            Runner::Node => node::parse(finished),
            Runner::Jest | Runner::Vitest => jest::parse(finished),
            Runner::Maven { modules } => maven::parse(finished, modules),
            Runner::Gradle => gradle::parse(finished),
            Runner::Command { .. } => command::parse(finished),
        };
        // These two are told to go on after a failed test, and then end as if none had failed.
        let went_on = matches!(self, Runner::Maven { .. } | Runner::Gradle)
            && finished.code == Some(0)
            && run.broken().next().is_some();
        run.checked_against(Finished {
            code: if went_on { Some(1) } else { finished.code },
            ..finished
        })
    }
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Runner::Pytest => "pytest",
            Runner::Cargo => "cargo",
            Runner::Go => "go",
            Runner::Node => "node",
            Runner::Jest => "jest",
            Runner::Vitest => "vitest",
            Runner::Maven { .. } => "maven",
            Runner::Gradle => "gradle",
            Runner::Command { command, .. } => command,
        })
    }
}

impl Invocation {
    fn new(argv: impl IntoIterator<Item = impl Into<String>>, env: &[(&str, &str)]) -> Self {
        Invocation {
            argv: argv.into_iter().map(Into::into).collect(),
            env: env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
            reports: Vec::new(),
        }
    }
}

/// Without colours, carriage returns, byte order marks and other control characters.
pub fn plain(text: &str) -> String {
    static NOISE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\u{feff}]").unwrap()
    });
    NOISE.replace_all(text, "").into_owned()
}

#[cfg(test)]
mod tests;
