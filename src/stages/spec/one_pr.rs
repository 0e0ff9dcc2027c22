//! What the spec stage does otherwise for a change that takes one pull request.

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::git::Oid;
use crate::observe::Change;
use crate::openspec::templates;
use crate::state::files;
use crate::support::console;
use crate::{assess, intake};

/// Whether the proposal in `tree` is small enough for one pull request.
pub fn is_small(change: &Change, tree: &Oid) -> Result<bool> {
    let Change { repo, base, id, settings, .. } = change;
    let rating = assess::proposal(repo, &base.tip.tree, tree, id, settings)?;
    let fits = rating.is_small();
    let count = if fits { "one pull request" } else { "two pull requests" };
    if let Some(why) = rating.decisive().next() {
        console::progress(format_args!("spec: {count}: {why}"));
    }
    Ok(fits)
}

/// The files of the change in `tree` that hold only what holds without them.
pub fn files_that_say_nothing(change: &Change, tree: &Oid) -> Result<Vec<Utf8PathBuf>> {
    let usual_metadata = templates::metadata(&change.team_rules()?.openspec()?.schema);
    let words = change.text(tree, intake::WORDS_FILE)?;
    let files = [
        (files::METADATA, change.text(tree, files::METADATA)? == usual_metadata),
        (
            files::CLARIFICATIONS,
            change.text(tree, files::CLARIFICATIONS)?.trim().lines().count() <= 1,
        ),
        (
            intake::INDEX_FILE,
            change.text(tree, intake::INDEX_FILE)? == intake::index_of_words(&words),
        ),
    ];
    Ok(files
        .iter()
        .filter(|(_, is_empty)| *is_empty)
        .map(|(name, _)| change.id.file(name))
        .collect())
}
