//! Drives a release's binary through every step, and saves what each leaves.

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::{
    project::Project,
    recording::{self, releases_folder},
    steps::{STEPS, Start},
};

/// Records the binary `asdlc` into `fixtures/releases/<version>/`, and gives that folder.
pub fn record(asdlc: &Utf8Path, version: &str) -> Result<Utf8PathBuf> {
    let asdlc = asdlc.canonicalize_utf8()?;
    let release = releases_folder().join(version);
    ensure!(!release.exists(), "{release} exists: remove it to record that release again");
    for step in STEPS {
        eprintln!("Recording {}", step.name);
        let project = match step.start {
            Start::Sample(host) => Project::new(&asdlc, host),
            Start::After(earlier) => recording::restore(&asdlc, &release, earlier),
        };
        (step.reach)(&project);
        recording::save(&project, &release, step.name)?;
    }
    Ok(release)
}
