//! Turns the forge's own merging of a pull request on and off, where the policy uses it.

use anyhow::Result;

use super::comments;
use crate::forge::{MergeTerms, Merging};
use crate::observe::{Change, Discussion};
use crate::state::Branch;
use crate::state::wording::progress;
use crate::support::console;

/// Lets the forge merge the branch's head, once its own conditions are met. `None` if it will not.
pub fn start(change: &Change, branch: &mut Branch) -> Result<Option<Merging>> {
    let Some(method) = change.settings.auto_merge else { return Ok(None) };
    let Some((forge, pull)) = change.pull_of(branch) else { return Ok(None) };
    let commit = &branch.start(&change.base).id;
    let terms = MergeTerms { commit, method, expects_ci: change.projects()?.has_ci() };
    let cause = match forge.start_auto_merge(pull, terms) {
        Ok(merging) => {
            let news = if merging == Merging::Done { "is merged" } else { "will merge by itself" };
            console::progress(format_args!("{} {news}", pull.url));
            return Ok(Some(merging));
        }
        Err(cause) => cause,
    };
    // The pull request is ready all the same.
    console::progress(format_args!("warning: {cause:#}"));
    let status = Discussion::on(change, branch).status_text()?;
    comments::set_status_text(change, branch, &progress::not_merged(status.trim(), &cause))?;
    Ok(None)
}

pub fn stop(change: &Change, branch: &Branch) -> Result<()> {
    match change.pull_of(branch) {
        Some((forge, pull)) if change.settings.auto_merge.is_some() => forge.stop_auto_merge(pull),
        _ => Ok(()),
    }
}
