//! Lints the specs in the work tree.

use anyhow::Result;

use super::WorkTree;
use crate::finding::Severity;
use crate::instructions;
use crate::openspec::{self, Config, Report, RuleSet};

/// What to lint.
pub enum Scope<'a> {
    /// Every active change and every living spec.
    All,
    /// The change with this id, or else the one that is meant.
    Change(Option<&'a str>),
}

/// A finding at `limit` or above fails a report.
pub fn run(scope: Scope, rules: RuleSet, limit: Severity) -> Result<Vec<Report>> {
    let work_tree = WorkTree::find()?;
    openspec::links::check(&work_tree.root)?;
    let files = work_tree.files();
    if rules == RuleSet::All {
        instructions::warn_of(&Config::read(&files)?);
    }
    let reports = match scope {
        Scope::All => openspec::lint_all(&files, rules),
        Scope::Change(id) => vec![openspec::lint_change(&files, &work_tree.change(id)?, rules)],
    };
    if !reports.iter().all(|report| report.passes(limit)) {
        // A living spec that is not there makes a sound delta look wrong.
        work_tree.check_checked_out(&[openspec::SPECS_DIR.into()])?;
    }
    Ok(reports)
}
