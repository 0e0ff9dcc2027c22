//! The recordings themselves.

use std::fs;

use camino::Utf8Path;
use xtask::compat;

use crate::change::ASDLC;

#[test]
fn every_step_that_the_recorder_knows_has_a_test() {
    let tests =
        [include_str!("github.rs"), include_str!("gitlab.rs"), include_str!("plain_git.rs")];
    for step in compat::step_names() {
        let name = format!("\"{step}\"");
        assert!(tests.iter().any(|source| source.contains(&name)), "no test restores {step}");
    }
}

#[test]
#[should_panic(expected = "does not give the recorded object ids")]
fn a_recording_that_was_edited_is_refused() {
    let step = "git-questions-asked";
    let release = compat::releases_with(step).remove(0);
    let folder = tempfile::tempdir().unwrap();
    let copy = Utf8Path::from_path(folder.path()).unwrap();
    for name in [format!("{step}.toml"), "history.toml".to_owned()] {
        let text = fs::read_to_string(release.join(&name)).unwrap();
        fs::write(copy.join(name), text.replace("Asdlc-Spec", "Asdlc-Renamed")).unwrap();
    }
    compat::restore(ASDLC.into(), copy, step);
}
