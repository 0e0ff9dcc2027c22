//! Go's dependencies.

use crate::ecosystems::interface::{C_COMPILER, Setup, SetupBuilds, SetupCommand, SetupFiles};

pub const SETUP: Setup = Setup {
    is_needed: |project| project.has("go.mod"),
    builds_for_others: false,
    system_programs: |_| Ok(vec![C_COMPILER]),
    inputs: &["go.mod", "go.sum", "go.work", "go.work.sum"],
    fetches_by_itself: true,
    install: |request| Ok(install(request.project)),
    runs_project_code: |_| Ok(false),
    builds: |_| Ok(SetupBuilds::Nothing),
    index_probe: Some("cd \"$(mktemp -d)\" && go mod init probe && go get golang.org/x/sync"),
    project_environment: None,
};

fn install(project: &dyn SetupFiles) -> Vec<SetupCommand> {
    let needs_downloads = project.has("go.sum") && !project.has("vendor/modules.txt");
    Vec::from_iter(needs_downloads.then(|| SetupCommand::plain("go mod download")))
}
