//! Which Go a project gets.

use anyhow::Result;

use super::ci_tools::runs_tests;
use crate::ecosystems::interface::{
    SetupRequest, SystemProgram, Toolchain, Version, WantedVersion,
};

pub static GO: Toolchain = Toolchain {
    name: "go",
    version,
    companions: &[],
    replaced_dependencies: &[],
    // The package's own defaults name compilers that the image does not have.
    variables: &[("CGO_ENABLED", "1"), ("CC", "cc"), ("CXX", "c++")],
    home_variables: &[("GOPATH", "go")],
    distribution: &[SystemProgram { program: "go", packages: "golang-go" }],
};

/// The `go` line of `go.mod` is only the oldest that works, so without a pin the newest serves.
fn version(request: &SetupRequest) -> Result<WantedVersion> {
    let manifest = request.project.text("go.mod")?;
    let line =
        |start: &str| manifest.lines().find_map(|it| Version::parse(it.strip_prefix(start)?));
    let pinned = request.pinned_version(&[".go-version"], &["go", "golang"])?;
    let actions = request.ci.actions_beside(runs_tests);
    let written = actions.into_iter().filter_map(|action| match action.name.as_str() {
        "golang" => Some(&action.version),
        _ => action.inputs.get("go-version"),
    });
    let tested: Option<Vec<Version>> = written.map(|it| Version::parse(it)).collect();
    let newest_tested = tested.and_then(|versions| versions.into_iter().max());
    let named =
        pinned.as_deref().and_then(Version::parse).or(line("toolchain go")).or(newest_tested);
    let chosen = named
        .map(|it| it.first(2))
        .filter(|it| Some(it) >= line("go ").map(|it| it.first(2)).as_ref());
    Ok(chosen.map_or(WantedVersion::Newest, WantedVersion::Series))
}
