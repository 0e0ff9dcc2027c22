//! Commands that each download one small package, and so show which hosts a package manager uses.
//!
//! A proposed setup may not teach the allowlist, so these do it in its place. One whose program the
//! image lacks fails at once.

use crate::ecosystems;

/// For the package managers whose ecosystem has no probe, or that have no ecosystem here.
const OTHERS: [&str; 7] = [
    "cd \"$(mktemp -d)\" && gem fetch rake",
    "cd \"$(mktemp -d)\" && bundle init && bundle add --skip-install rake",
    "cd \"$(mktemp -d)\" && composer require --no-interaction psr/log",
    "cd \"$(mktemp -d)\" && mvn --batch-mode dependency:get -Dartifact=junit:junit:4.13.2",
    "cd \"$(mktemp -d)\" && dotnet new classlib --name Probe --output . && dotnet add package xunit",
    "cd \"$(mktemp -d)\" && mix local.hex --force && mix hex.package fetch jason",
    "cd \"$(mktemp -d)\" && dart pub cache add path",
];

pub fn all() -> Vec<&'static str> {
    let own = ecosystems::build_tools().filter_map(|tool| tool.setup.index_probe);
    own.chain(OTHERS).collect()
}
