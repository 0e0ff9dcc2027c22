//! Carries out an archive plan on disk, all or nothing.
//!
//! An undo record is saved first, then each spec is replaced by a rename, and then the change's
//! folder is moved. That move commits. If the next run finds a record, it drops it when the
//! folder has moved, and otherwise puts the old specs back.

use std::fs;
use std::io::{self, Write};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{ARCHIVE_DIR, Effect, Plan};
use crate::change::{ChangeId, sha256_hex};
use crate::openspec::metadata::is_plain_path;
use crate::openspec::{SPECS_DIR, links};
use crate::support::paths::Portable;
use crate::support::{error, os};

const RECORD: &str = "openspec/.asdlc-archive.json";
/// Every file is written here first, so that none is ever seen half written.
const SCRATCH: &str = "openspec/.asdlc-archive.tmp";

/// The sole right to archive in one project. The kernel takes it back from a killed process.
pub struct Transaction {
    root: Utf8PathBuf,
    _lock: fs::File,
}

/// What became of an archive that an earlier run left unfinished.
#[derive(Debug, PartialEq, Eq)]
pub enum Recovery {
    Finished(ChangeId),
    Undone(ChangeId),
}

#[derive(Serialize, Deserialize)]
struct UndoRecord {
    change: String,
    specs: Vec<SavedSpec>,
}

/// `None` stands for no file.
#[derive(Serialize, Deserialize)]
struct SavedSpec {
    path: Utf8PathBuf,
    old_bytes: Option<Vec<u8>>,
    new_digest: Option<String>,
}

/// The unit of work between two points at which a run may be killed.
#[derive(Debug)]
enum Step {
    /// Fills the scratch file, with the permissions of the file that it is to replace.
    Stage {
        bytes: Vec<u8>,
        replaces: Utf8PathBuf,
    },
    MakeFolder(Utf8PathBuf),
    Move {
        from: Utf8PathBuf,
        to: Utf8PathBuf,
    },
    Delete(Utf8PathBuf),
    DeleteIfEmpty(Utf8PathBuf),
}

impl Transaction {
    /// Waits for any other archive in the project to end.
    pub fn begin(root: &Utf8Path) -> Result<Self> {
        links::check(root)?;
        let folder = root.slash("openspec");
        let lock = os::lock_folder(folder.as_ref());
        let lock = lock.with_context(|| format!("cannot lock {folder}"))?;
        Ok(Transaction { root: root.to_owned(), _lock: lock })
    }

    /// Clears up after a killed run. Call it before planning, which has to see whole specs.
    pub fn recover(&self) -> Result<Option<Recovery>> {
        let (recovery, steps) = self.recovery_steps()?;
        self.run(&steps)?;
        Ok(recovery)
    }

    pub fn commit(&self, plan: &Plan) -> Result<()> {
        let Err(cause) = self.run(&self.commit_steps(plan)?) else { return Ok(()) };
        let state = match self.recover() {
            Ok(Some(Recovery::Finished(_))) => return Ok(()),
            Ok(_) => "Nothing was changed.",
            Err(_) => "The archive is unfinished.",
        };
        Err(error::outside(
            format!("cannot archive {}: {cause:#}", plan.change),
            format!("{state} Check permissions and free space, then run the command again."),
        ))
    }

    fn commit_steps(&self, plan: &Plan) -> Result<Vec<Step>> {
        let mut specs = Vec::new();
        let mut edits = Vec::new();
        for update in &plan.specs {
            let bytes = match &update.effect {
                Effect::Write(text) => Some(text.as_bytes()),
                Effect::Delete => None,
                Effect::Nothing => continue,
            };
            let path = update.path.clone();
            let new_digest = bytes.map(sha256_hex);
            specs.push(SavedSpec { old_bytes: self.read_own(&path)?, path, new_digest });
            edits.extend(put(&update.path, bytes));
        }
        self.refuse_links(&plan.target)?;
        let record = serde_json::to_vec(&UndoRecord { change: plan.change.to_string(), specs })?;
        let mut steps = put(RECORD.as_ref(), Some(&record));
        steps.extend(edits);
        steps.extend([
            Step::MakeFolder(ARCHIVE_DIR.into()),
            Step::Move { from: plan.change.dir(), to: plan.target.clone() },
            Step::Delete(RECORD.into()),
        ]);
        Ok(steps)
    }

    fn recovery_steps(&self) -> Result<(Option<Recovery>, Vec<Step>)> {
        let mut steps = Vec::new();
        if self.root.slash(SCRATCH).symlink_metadata().is_ok() {
            steps.push(Step::Delete(SCRATCH.into()));
        }
        let Some(bytes) = self.read_own(RECORD.as_ref())? else { return Ok((None, steps)) };
        let give_up = |reason: String| {
            error::usage(
                format!("an interrupted archive cannot be undone: {reason}"),
                format!("Restore {SPECS_DIR} from git, delete {RECORD}, and archive again."),
            )
        };
        let (id, specs) =
            UndoRecord::parse(&bytes).ok_or_else(|| give_up(format!("{RECORD} is damaged")))?;
        let recovery = if self.root.slash(id.dir()).exists() {
            for spec in specs {
                let now = self.read_own(&spec.path)?;
                if now != spec.old_bytes && now.as_deref().map(sha256_hex) != spec.new_digest {
                    return Err(give_up(format!("{} was edited since", spec.path)));
                }
                if now != spec.old_bytes || now.is_none() {
                    steps.extend(put(&spec.path, spec.old_bytes.as_deref()));
                }
            }
            Recovery::Undone(id)
        } else {
            Recovery::Finished(id)
        };
        steps.push(Step::Delete(RECORD.into()));
        Ok((Some(recovery), steps))
    }

    /// The bytes of a file that is about to be replaced.
    fn read_own(&self, path: &Utf8Path) -> Result<Option<Vec<u8>>> {
        self.refuse_links(path)?;
        match fs::read(self.root.slash(path)) {
            Err(cause) if is_absent(&cause) => Ok(None),
            bytes => Ok(Some(bytes.with_context(|| format!("cannot read {path}"))?)),
        }
    }

    /// A link below the folders that [`links::check`] has seen could lead out of the project.
    fn refuse_links(&self, path: &Utf8Path) -> Result<()> {
        let mut inside = path.ancestors().take_while(|it| !links::LINKABLE.contains(&it.as_str()));
        match inside.find(|it| self.root.slash(it).is_symlink()) {
            None => Ok(()),
            Some(link) => Err(error::refused(
                format!("{link} is a symbolic link, and archive does not write through one"),
                "Replace the link with what it points to.",
            )),
        }
    }

    fn run(&self, steps: &[Step]) -> Result<()> {
        steps.iter().try_for_each(|step| {
            self.take(step).with_context(|| format!("cannot write {}", step.subject()))
        })
    }

    fn take(&self, step: &Step) -> io::Result<()> {
        let path = self.root.slash(step.subject());
        match step {
            Step::Stage { bytes, .. } => {
                let mut scratch = fs::File::create_new(self.root.slash(SCRATCH))?;
                if let Ok(old) = fs::metadata(path) {
                    scratch.set_permissions(old.permissions())?;
                }
                scratch.write_all(bytes)?;
                scratch.sync_all()
            }
            Step::MakeFolder(_) => fs::create_dir_all(path),
            // Windows would let the folder replace the file.
            Step::Move { from, .. } if self.root.slash(from).is_dir() && path.is_file() => {
                Err(io::ErrorKind::AlreadyExists.into())
            }
            Step::Move { from, .. } => fs::rename(self.root.slash(from), path),
            Step::Delete(_) => match fs::remove_file(path) {
                Err(cause) if is_absent(&cause) => Ok(()),
                result => result,
            },
            // A folder that holds something else stays, and an empty one does no harm.
            Step::DeleteIfEmpty(_) => fs::remove_dir(path).or(Ok(())),
        }
    }
}

fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The steps that make `path` hold `bytes`, or with `None` make it go.
fn put(path: &Utf8Path, bytes: Option<&[u8]>) -> Vec<Step> {
    let folders = path.ancestors().skip(1).take_while(|it| *it != SPECS_DIR).map(Into::into);
    match bytes {
        Some(bytes) => vec![
            Step::Stage { bytes: bytes.to_vec(), replaces: path.into() },
            Step::MakeFolder(path.sibling("")),
            Step::Move { from: SCRATCH.into(), to: path.into() },
        ],
        None => [Step::Delete(path.into())]
            .into_iter()
            .chain(folders.map(Step::DeleteIfEmpty))
            .collect(),
    }
}

impl UndoRecord {
    /// A record can arrive with a checkout, so it may name living specs and nothing else.
    fn parse(bytes: &[u8]) -> Option<(ChangeId, Vec<SavedSpec>)> {
        let UndoRecord { change, specs } = serde_json::from_slice(bytes).ok()?;
        let is_spec = |SavedSpec { path, .. }: &SavedSpec| {
            path.starts_with(SPECS_DIR) && path.ends_with("spec.md") && is_plain_path(path.as_str())
        };
        specs.iter().all(is_spec).then_some((ChangeId::existing(&change)?, specs))
    }
}

impl Step {
    fn subject(&self) -> &Utf8Path {
        match self {
            Step::Stage { replaces: path, .. }
            | Step::MakeFolder(path)
            | Step::Move { to: path, .. }
            | Step::Delete(path)
            | Step::DeleteIfEmpty(path) => path,
        }
    }
}

#[cfg(test)]
mod tests;
