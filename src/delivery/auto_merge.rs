//! Turns the forge's own merging of a pull request on and off, where the policy uses it.

use anyhow::Result;

use crate::observe::Change;
use crate::state::Branch;
use crate::support::console;

/// Lets the forge merge the branch's head, once its own conditions are met.
pub fn start(change: &Change, branch: &Branch) {
    let Some(method) = change.settings.auto_merge else { return };
    let Some((forge, pull)) = change.pull_of(branch) else { return };
    match forge.start_auto_merge(pull, &branch.start(&change.base).id, method) {
        Ok(()) => console::progress(format_args!("{} will merge by itself", pull.url)),
        // The pull request is ready all the same.
        Err(cause) => console::progress(format_args!("warning: {cause:#}")),
    }
}

pub fn stop(change: &Change, branch: &Branch) -> Result<()> {
    match change.pull_of(branch) {
        Some((forge, pull)) if change.settings.auto_merge.is_some() => forge.stop_auto_merge(pull),
        _ => Ok(()),
    }
}
