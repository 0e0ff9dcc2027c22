//! Keeps the tests as they were when asdlc saw them fail.

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::evidence::DiffSplit;
use crate::git::{FileChange, Oid, Repo};
use crate::syntax::{self, Classifier};

/// A tree whose tests are the frozen ones again.
pub struct Restored {
    pub tree: Oid,
    /// The files in which edits were undone.
    pub undone: Vec<Utf8PathBuf>,
}

/// `edited` with the tests of `frozen`. A test that was only formatted stays as it is, since the
/// project's checks may demand that.
pub fn restore(
    repo: &Repo,
    classifier: &Classifier,
    edited: &Oid,
    frozen: &Oid,
) -> Result<Restored> {
    let way_back = repo.changes(edited, frozen)?;
    let touched = DiffSplit::of(repo, classifier, &way_back)?.tests;
    let mut to_undo = Vec::new();
    for change in way_back.into_iter().filter(|change| touched.contains(&change.path)) {
        if !is_formatting(repo, classifier, &change)? {
            to_undo.push(change);
        }
    }
    let undone: Vec<Utf8PathBuf> = to_undo.iter().map(|change| change.path.clone()).collect();
    if undone.is_empty() {
        return Ok(Restored { tree: edited.clone(), undone });
    }
    let tree = DiffSplit::of(repo, classifier, &to_undo)?.tests_over(repo, edited)?;
    Ok(Restored { tree, undone })
}

fn is_formatting(repo: &Repo, classifier: &Classifier, way_back: &FileChange) -> Result<bool> {
    let (Some(edited), Some(frozen)) = (&way_back.old, &way_back.new) else { return Ok(false) };
    let contents = repo.read_all([&edited.id, &frozen.id])?;
    let [Some(edited_text), Some(frozen_text)] = &contents[..] else { return Ok(false) };
    let path = &way_back.path;
    // Beside its tests, a source file has the new code.
    let with_frozen_tests =
        syntax::lay_tests_over(path, classifier.kind(path), Some(edited_text), Some(frozen_text));
    let restored = with_frozen_tests.as_ref().unwrap_or(frozen_text);
    Ok(edited.mode == frozen.mode && syntax::is_only_reformatted(path, restored, edited_text))
}
