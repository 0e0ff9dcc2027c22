//! Archives a change in the work tree.

use anyhow::Result;
use camino::Utf8PathBuf;

use super::{WorkTree, freshness};
use crate::change::ChangeId;
use crate::finding::Finding;
use crate::openspec::SPECS_DIR;
use crate::openspec::archive::{self, Options, Plan, Recovery, Transaction};
use crate::support::{console, error, text};

pub enum Archival {
    Done(Plan),
    /// The change was in this folder of the archive already.
    DoneBefore(Utf8PathBuf),
    /// Nothing was changed.
    Refused(Vec<Finding>),
}

/// Archives the `given` change, or else the one that is meant. `confirm` may still refuse the plan.
pub fn run(
    given: Option<&str>,
    options: Options,
    confirm: impl FnOnce(&Plan) -> Result<()>,
) -> Result<(ChangeId, Archival)> {
    let work_tree = WorkTree::find()?;
    let transaction = Transaction::begin(&work_tree.root)?;
    let id = match transaction.recover()? {
        Some(Recovery::Finished(id)) if given.is_none() => id,
        recovery => {
            if let Some(Recovery::Undone(id)) = recovery {
                console::progress(format_args!("Undid an interrupted archive of {id}."));
            }
            work_tree.intended_change(given)?
        }
    };

    if !work_tree.is_active(&id)
        && let Some(folder) = archive::find(&work_tree.files(), &id)
    {
        console::progress(format_args!("{id} was archived already."));
        return Ok((id, Archival::DoneBefore(folder)));
    }

    work_tree.check_checked_out(&[id.dir(), SPECS_DIR.into()])?;
    freshness::check(&work_tree, &id, options)?;
    work_tree.change(Some(id.as_str()))?;

    let today = jiff::ZonedDateTime::now().date();
    let plan = match archive::plan(&work_tree.files(), &id, today, options) {
        Ok(plan) => plan,
        Err(findings) => return Ok((id, Archival::Refused(findings))),
    };
    confirm(&plan)?;
    transaction.commit(&plan)?;
    let written = plan.specs.iter().map(|spec| &spec.path).chain([&plan.target]);
    work_tree.stage_hidden_specs(&Vec::from_iter(written.map(|path| path.as_path())))?;
    Ok((id, Archival::Done(plan)))
}

/// The confirmation where nobody can be asked: fails if a task is open.
pub fn require_no_open_task(plan: &Plan) -> Result<()> {
    if plan.open_tasks == 0 {
        return Ok(());
    }
    Err(error::refused(
        format!("{} has {}", plan.change, text::count(plan.open_tasks, "open task")),
        "Finish and tick them, or pass --yes to archive it anyway.",
    ))
}
