//! Finds the scenarios whose code and tests a person has merged before the change was finished.
//! Those tests are on the base by now, so they can be neither new nor red.

use anyhow::Result;

use super::{Subject, openspec_files};
use crate::openspec::{self, FileSource, Scenario, fold, tasks};
use crate::support::text;

/// The scenarios, as they read then, of the tasks that were ticked when work last reached the base.
pub fn scenarios(subject: &Subject) -> Result<Vec<Scenario>> {
    let Subject { repo, change, base, .. } = subject;
    let path = change.file("tasks.md");
    if repo.files(&base.tree, &[&path])?.is_empty() {
        return Ok(Vec::new());
    }
    let Some(merge) = repo.last_changes(&base.id, std::slice::from_ref(&path), 1)?.pop() else {
        return Ok(Vec::new());
    };
    // Ticks that came with nothing but the spec stand for no work.
    let Some(before) = repo.resolve(&format!("{merge}^"))? else { return Ok(Vec::new()) };
    if repo.changes(&before, &merge)?.iter().all(|it| it.path.starts_with("openspec")) {
        return Ok(Vec::new());
    }
    let files = openspec_files(repo, &merge, change)?;
    let mut done = tasks::parse(&text::decode(&files.read(&path).unwrap_or_default()));
    done.retain(|task| task.done);
    let mut scenarios = openspec::scenarios(&files, change);
    scenarios.retain(|scenario| done.iter().any(|task| task.covers(scenario)));
    Ok(scenarios)
}

/// Whether `scenario` is one of `merged`, and no amendment has changed it since.
pub fn is_among(merged: &[Scenario], scenario: &Scenario) -> bool {
    merged.iter().any(|old| old.name == scenario.name && fold(&old.text) == fold(&scenario.text))
}
