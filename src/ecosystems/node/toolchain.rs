//! Which Node.js a project gets.

use anyhow::Result;
use serde_json::Value;

use super::ci_tools::runs_tests;
use crate::ecosystems::interface::{
    SetupRequest, SystemProgram, Toolchain, Version, WantedVersion, nearest_version,
};

pub static NODE: Toolchain = Toolchain {
    name: "nodejs",
    version,
    companions: &[],
    replaced_dependencies: &[],
    variables: &[],
    home_variables: &[],
    distribution: &[SystemProgram { program: "npm", packages: "nodejs npm" }],
};

const USUAL: u32 = 22;
/// The oldest that asdlc's launcher runs on.
const OLDEST: u32 = 14;

fn version(request: &SetupRequest) -> Result<WantedVersion> {
    let package: Value =
        serde_json::from_str(&request.project.text("package.json")?).unwrap_or_default();
    let major =
        |text: &str| Version::parse(text).map(|it| it.first(1)).filter(|it| it.0[0] >= OLDEST);
    let in_file = request.pinned_version(&[".nvmrc", ".node-version"], &["node", "nodejs"])?;
    let pinned = in_file.as_deref().or(package["volta"]["node"].as_str()).and_then(major);

    let actions = request.ci.actions_beside(runs_tests);
    let written = actions.into_iter().map(|action| match action.name.as_str() {
        "node" => &action.version,
        _ => action.input("node-version"),
    });
    let tested = nearest_version(written.filter_map(major), USUAL);

    // `>=18` allows the usual one, and `^18 || ^20` only those.
    let ranges = package["engines"]["node"].as_str().unwrap_or_default().split("||").map(str::trim);
    let allowed = ranges.filter_map(|range| {
        let is_open = range.starts_with('>') && !range.contains('<');
        let lowest = major(range)?;
        Some(if is_open { lowest.max(Version(vec![USUAL])) } else { lowest })
    });
    let chosen = pinned.or(tested).or(nearest_version(allowed, USUAL));
    Ok(WantedVersion::Series(chosen.unwrap_or(Version(vec![USUAL]))))
}
