//! The programs of an ecosystem that appear in CI: launchers, checkers and migrations.

use super::{CiAction, CiCommand, SetupFiles, Words};

pub struct CiTools {
    /// The shell text that an action stands for. `None` for one that is not known.
    pub script_of: fn(&CiAction) -> Option<String>,
    /// The commands that a launcher or task runner starts. `None` if the command is neither.
    /// The files are the whole repository's.
    pub started_by: fn(&CiCommand, &dyn SetupFiles) -> Option<Vec<CiCommand>>,
    /// Whether a command starts one of its test runners.
    pub runs_tests: fn(&CiCommand) -> bool,
    pub checkers: &'static [Checker],
    pub migrators: &'static [Migrator],
}

/// A formatter, linter or type checker.
pub struct Checker {
    /// The program, and its subcommand if it has one.
    pub command: Words,
    /// The flags that make it report, where it would otherwise rewrite. The first is added to a
    /// command that has none of them.
    pub checking_flags: Words,
    /// The flags that make it rewrite files, which are dropped.
    pub writing_flags: Words,
    /// The flags with which it checks nothing, or cannot fail.
    pub idle_flags: Words,
    /// Whether it succeeds whatever it finds, so that any output is a failure.
    pub fails_by_output: bool,
    /// The words before the program that find it among the project's dependencies.
    pub launcher: Words,
    /// The package that setup installs for it. `None` if the project or the toolchain must have it.
    pub package: Option<&'static str>,
    /// The ids of its pre-commit hooks.
    pub hook_ids: Words,
    /// What those hooks always pass.
    pub hook_flags: Words,
    /// What those hooks pass where the project gives no arguments.
    pub hook_arguments: Words,
    /// Git's patterns for the files that those hooks get. Empty if they get none.
    pub hook_files: Words,
}

/// A tool that brings a database's schema up to date.
pub struct Migrator {
    /// The file that shows a project to use it.
    pub file: &'static str,
    /// Shell text that applies all migrations.
    pub command: &'static str,
}

impl Checker {
    /// A tool that only reports, and that setup does not install.
    pub const fn new(command: Words) -> Checker {
        Checker {
            command,
            checking_flags: &[],
            writing_flags: &[],
            idle_flags: &[],
            fails_by_output: false,
            launcher: &[],
            package: None,
            hook_ids: &[],
            hook_flags: &[],
            hook_arguments: &[],
            hook_files: &[],
        }
    }
}
