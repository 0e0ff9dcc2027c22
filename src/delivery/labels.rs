//! Sets a pull request's labels, and with them whether it is a draft.

use anyhow::Result;

use crate::observe::{Change, agenda};
use crate::state::{Branch, Label};

/// Leaves the pull request with the `wanted` label. Only one that waits for review is not a draft.
pub fn set(change: &Change, branch: &mut Branch, wanted: Option<Label>) -> Result<()> {
    let is_draft = !matches!(wanted, Some(Label::SpecReview | Label::ImplReview));
    let is_disputed = !is_draft
        && branch.has_label(Label::NeedsArbitration)
        && agenda::read(change, branch)?.needs_a_person;
    let is_missing = wanted.is_some_and(|label| !branch.has_label(label));
    let Some((forge, pull)) = change.forge().zip(branch.pull.as_mut()) else { return Ok(()) };
    // A person who made a labelled pull request a draft again meant it.
    if pull.is_draft != is_draft && (is_draft || is_missing) {
        forge.set_draft(pull, is_draft)?;
        pull.is_draft = is_draft;
    }
    for label in Label::ALL.into_iter().filter(|label| Some(*label) != wanted) {
        put(change, branch, label, is_disputed && label == Label::NeedsArbitration)?;
    }
    wanted.map_or(Ok(()), |label| put(change, branch, label, true))
}

/// Removes asdlc's labels from a pull request that waits for nobody any more.
pub fn clear(change: &Change, branch: &mut Branch) -> Result<()> {
    Label::ALL.into_iter().try_for_each(|label| put(change, branch, label, false))
}

/// Adds or removes the arbitration label. Beside no review label it is another stage's, and stays.
pub fn flag_arbitration(change: &Change, branch: &mut Branch, is_needed: bool) -> Result<()> {
    // A label would make each later comment on a person's pull request start a job.
    if change.plain_pull.is_some() {
        return Ok(());
    }
    if is_needed || branch.has_label(Label::SpecReview) || branch.has_label(Label::ImplReview) {
        put(change, branch, Label::NeedsArbitration, is_needed)?;
    }
    Ok(())
}

fn put(change: &Change, branch: &mut Branch, label: Label, is_wanted: bool) -> Result<()> {
    let is_there = branch.has_label(label);
    let Some((forge, pull)) = change.forge().zip(branch.pull.as_mut()) else { return Ok(()) };
    if is_wanted && !is_there {
        forge.add_label(pull, label.name())?;
        pull.labels.push(label.name().to_owned());
    } else if is_there && !is_wanted {
        forge.remove_label(pull, label.name())?;
        pull.labels.retain(|it| it != label.name());
    }
    Ok(())
}
