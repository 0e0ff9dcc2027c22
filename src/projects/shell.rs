//! Shell text that runs a command in one of the repository's folders.

use camino::Utf8Path;

use crate::ecosystems::{self, BuildTool};
use crate::support::text::shell_quoted;

pub fn in_folder(folder: &Utf8Path, command: &str) -> String {
    match folder.as_str() {
        "" => command.to_owned(),
        _ => format!("cd {} || exit 127; {command}", shell_quoted(&format!("./{folder}"))),
    }
}

/// As [`in_folder`], with the dependencies that the project there has of its own.
pub fn in_project(folder: &Utf8Path, command: &str) -> String {
    in_project_of(ecosystems::build_tools(), folder, command)
}

/// As [`in_project`], for a project that uses only these tools.
pub fn in_project_of(
    tools: impl IntoIterator<Item = &'static BuildTool>,
    folder: &Utf8Path,
    command: &str,
) -> String {
    if folder == "" {
        return command.to_owned();
    }
    let environments = tools.into_iter().filter_map(|tool| tool.setup.project_environment.as_ref());
    let activation: String = environments.map(|environment| environment.activate).collect();
    in_folder(folder, &format!("{activation}{command}"))
}
