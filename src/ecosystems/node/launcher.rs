//! Starts a framework as the package's `test` script does, with that script's variables and options.

use camino::Utf8Path;

use crate::ecosystems::interface::Invocation;

const LAUNCHER: &str = include_str!("launcher.cjs");

/// `arguments` come after the script's own, and have to make the framework write `report`.
pub fn invocation(framework: &str, arguments: Vec<String>, report: &Utf8Path) -> Invocation {
    let start = ["node", "--input-type=commonjs", "-e", LAUNCHER, framework].map(str::to_owned);
    let argv = start.into_iter().chain(arguments);
    let invocation = Invocation::new(argv, &[("CI", "true"), ("NO_COLOR", "1")]);
    Invocation { reports: vec![report.to_string()], ..invocation }
}
