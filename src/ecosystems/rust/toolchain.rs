//! Which Rust a project gets.

use anyhow::Result;

use crate::ecosystems::interface::{
    CiAction, CiCommand, SetupRequest, SystemProgram, Toolchain, Version, WantedVersion,
    toml_as_json,
};

pub static RUST: Toolchain = Toolchain {
    name: "rust",
    version,
    companions: &[],
    replaced_dependencies: &[
        "binutils",
        "gcc_",
        "kernel-headers",
        "ld_impl",
        "libgcc-devel",
        "libsanitizer",
        "libstdcxx-devel",
        "sysroot",
    ],
    variables: &[],
    home_variables: &[("CARGO_HOME", ".cargo")],
    distribution: &[SystemProgram { program: "cargo", packages: "cargo rustfmt rust-clippy" }],
};

/// Only rustup has the nightly and beta toolchains.
const RUSTUP: SystemProgram = SystemProgram { program: "cargo", packages: "rustup" };

/// A `rust-version` is only the oldest that works, so without a pin the newest serves.
fn version(request: &SetupRequest) -> Result<WantedVersion> {
    let series = |version: Version| WantedVersion::Series(version.first(2));
    if let Some(channel) = pinned_channel(request)? {
        return Ok(match Version::parse(&channel) {
            Some(version) => series(version),
            None if is_preview(&channel) => WantedVersion::InstalledBySetup(RUSTUP),
            None => WantedVersion::Newest,
        });
    }
    let actions = request.ci.actions_beside(runs_tests);
    let channels = actions.into_iter().filter_map(channel_of).filter(|it| !is_preview(it));
    let versions: Option<Vec<Version>> = channels.map(Version::parse).collect();
    let newest_tested = versions.and_then(|versions| versions.into_iter().max());
    // A project that tests on the runner's own Rust may name a version only for its oldest.
    let oldest = &toml_as_json(&request.project.text("Cargo.toml")?)["package"]["rust-version"];
    let oldest = oldest.as_str().and_then(Version::parse).map(|it| it.first(2));
    let chosen = newest_tested.filter(|it| Some(it.first(2)) > oldest);
    Ok(chosen.map_or(WantedVersion::Newest, series))
}

pub fn pinned_channel(request: &SetupRequest) -> Result<Option<String>> {
    for folder in [request.project, request.root] {
        for file in ["rust-toolchain.toml", "rust-toolchain"] {
            if let Some(channel) =
                toml_as_json(&folder.text(file)?)["toolchain"]["channel"].as_str()
            {
                return Ok(Some(channel.to_owned()));
            }
        }
    }
    request.pinned_version(&["rust-toolchain"], &["rust"])
}

/// The toolchain that an action or an image brings.
pub fn channel_of(action: &CiAction) -> Option<&str> {
    let named = action.inputs.get("toolchain").or(action.inputs.get("rust-version"));
    let is_in_version = ["dtolnay/rust-toolchain", "rust"].contains(&action.name.as_str());
    named.or(is_in_version.then_some(&action.version)).map(String::as_str)
}

pub fn is_preview(channel: &str) -> bool {
    channel.starts_with("nightly") || channel.starts_with("beta")
}

/// Whether a command of CI runs the tests, with Cargo itself or through one of its plug-ins.
pub fn runs_tests(command: &CiCommand) -> bool {
    let starts: [&[&str]; 4] = [
        &["cargo", "test"],
        &["cargo", "nextest"],
        &["cargo", "llvm-cov"],
        &["cargo", "tarpaulin"],
    ];
    starts.iter().any(|start| command.after(start).is_some())
}
