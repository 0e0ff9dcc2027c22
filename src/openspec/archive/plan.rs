//! Decides what archiving a change would do, and finds the changes that are archived.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::civil::Date;

use super::outcome::{self, Effect};
use crate::change::ChangeId;
use crate::finding::Finding;
use crate::openspec::folder::{ChangeFolder, active_changes};
use crate::openspec::living::{self, LivingSpec};
use crate::openspec::merge::Applied;
use crate::openspec::metadata::{Workflow, is_date};
use crate::openspec::source::FileSource;
use crate::openspec::{delta, markdown, rules, tasks, validation};
use crate::support::paths::Portable;

pub const ARCHIVE_DIR: &str = "openspec/changes/archive";
const OPENSPEC_LOCK: &str = ".openspec-archive.lock";
const NAME_TAKEN: &str = "a change was already archived under this name";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Move the change, and leave the living specs alone.
    pub skip_specs: bool,
}

/// All that archiving one change will write and move.
#[derive(Debug)]
pub struct Plan {
    pub change: ChangeId,
    /// The folder that the change becomes.
    pub target: Utf8PathBuf,
    pub specs: Vec<SpecUpdate>,
    pub open_tasks: usize,
    /// Worth telling, but no reason to refuse.
    pub warnings: Vec<Finding>,
}

#[derive(Debug)]
pub struct SpecUpdate {
    pub path: Utf8PathBuf,
    pub effect: Effect,
    pub applied: Applied,
}

/// What archiving the change would do, or every reason why it cannot be done.
pub fn plan(
    source: &impl FileSource,
    id: &ChangeId,
    date: Date,
    options: Options,
) -> Result<Plan, Vec<Finding>> {
    let folder = ChangeFolder::read(source, id);
    if let Some(problem) = folder.wrapper_problem(source) {
        return Err(vec![problem]);
    }
    let name = if is_dated(id.as_str()) { id.to_string() } else { format!("{date}-{id}") };
    let mut findings = validate(source, &folder);
    findings.extend(in_the_way(source, &name, NAME_TAKEN));
    findings.extend(in_the_way(
        source,
        OPENSPEC_LOCK,
        "OpenSpec is archiving, or was killed at it",
    ));

    // Passing over either would lose deltas or open tasks without a word.
    findings.extend(["specs", "tasks.md"].iter().filter_map(|name| folder.misspelled(name)));

    let mut specs = Vec::new();
    for spec in folder.deltas.iter().filter(|_| !options.skip_specs) {
        findings.extend(spec.file.damage.clone());
        match (validation::empty_delta(spec), LivingSpec::read(source, &spec.capability)) {
            (Some(problem), _) | (_, Err(problem)) => findings.push(problem),
            (None, Ok(living)) => {
                let outcome = outcome::decide(source, &folder, spec, living.as_ref());
                let path = living::path_of(&spec.capability);
                specs.push(SpecUpdate { path, effect: outcome.effect, applied: outcome.applied });
                findings.extend(outcome.findings);
            }
        }
    }
    let workflow = Workflow::of(source, folder.metadata.as_ref());
    let task_list = folder.file(source, workflow.tasks_file()).map_err(|it| findings.push(it));
    let tasks = task_list.ok().flatten().map(|file| tasks::parse(&file.text)).unwrap_or_default();
    let open_tasks = tasks.iter().filter(|task| !task.done).count();

    rules::sort(&mut findings);
    let (errors, warnings): (Vec<_>, Vec<_>) = findings.into_iter().partition(Finding::is_error);
    if !errors.is_empty() {
        return Err(errors);
    }
    let target = Utf8Path::new(ARCHIVE_DIR).slash(name);
    Ok(Plan { change: id.clone(), target, specs, open_tasks, warnings })
}

/// The folder in which the change was last archived.
pub fn find(source: &impl FileSource, id: &ChangeId) -> Option<Utf8PathBuf> {
    let entries = source.list(ARCHIVE_DIR.as_ref()).ok()?;
    let is_it = |name: &str| is_dated(name) && [name, &name[11..]].contains(&id.as_str());
    let entry = entries.iter().rfind(|entry| is_it(&entry.name))?;
    Some(Utf8Path::new(ARCHIVE_DIR).slash(&entry.name))
}

/// The ids of all changes, active or archived. For many ids, it is faster than [`find`].
pub fn all_ids(source: &impl FileSource) -> BTreeSet<ChangeId> {
    let entries = source.list(ARCHIVE_DIR.as_ref()).unwrap_or_default();
    let names = entries.iter().map(|entry| entry.name.as_str()).filter(|name| is_dated(name));
    let archived = names.flat_map(|name| [name, &name[11..]]).filter_map(ChangeId::existing);
    archived.chain(active_changes(source)).collect()
}

/// A change whose id carries a date keeps its name, so lint can tell that the name is taken.
pub fn dated_target_taken(source: &impl FileSource, id: &ChangeId) -> Option<Finding> {
    is_dated(id.as_str()).then(|| in_the_way(source, id.as_str(), NAME_TAKEN))?
}

fn is_dated(name: &str) -> bool {
    name.split_at_checked(10).is_some_and(|(date, rest)| is_date(date) && rest.starts_with('-'))
}

fn in_the_way(source: &impl FileSource, name: &str, message: &str) -> Option<Finding> {
    let path = Utf8Path::new(ARCHIVE_DIR).slash(name);
    let exists = source.list(&path).is_ok() || source.read(&path).is_ok();
    exists.then(|| rules::ARCHIVE_BLOCKED.at(path, 1, message))
}

/// OpenSpec archives a change that never set out to have deltas, though it does not validate.
fn validate(source: &impl FileSource, folder: &ChangeFolder) -> Vec<Finding> {
    let mut findings = validation::check(source, folder);
    let mut lines = folder.deltas.iter().flat_map(|spec| markdown::lines(&spec.file.text));
    if !lines.any(|line| delta::after_section_words(line.text).is_some()) {
        findings.retain(|it| !rules::NO_DELTAS.made(it) && !rules::DELTA_EMPTY.made(it));
    }
    findings
}
