//! Starts a runner as the package's `test` script does: after its builds, in its folder, and with
//! its variables and options.

use camino::Utf8Path;

use crate::ecosystems::interface::{Finished, Invocation, Status};

const LAUNCHER: &str = include_str!("launcher.cjs");

/// `arguments` come after the script's own, and have to make the framework write `report`.
pub fn invocation(framework: &str, arguments: Vec<String>, report: &Utf8Path) -> Invocation {
    let start = ["node", "--input-type=commonjs", "-e", LAUNCHER, framework, report.as_str()]
        .map(str::to_owned);
    let argv = start.into_iter().chain(arguments);
    let invocation = Invocation::new(argv, &[("CI", "true"), ("NO_COLOR", "1")]);
    Invocation { reports: vec![report.to_string()], ..invocation }
}

/// Why a run that failed has no results.
pub fn status_without_results(finished: Finished<'_>) -> Status {
    let has_failed_build = finished.output.contains("asdlc: the build before the tests failed");
    if has_failed_build { Status::DidNotBuild } else { Status::CouldNotStart }
}
