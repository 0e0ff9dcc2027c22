//! Asks `hooks` about a file as each project that could be steered by it sees that file.

use super::edited::Edited;
use super::hooks;
use crate::git::Edit;
use crate::projects::{Project, Projects};

/// The projects whose tests the edit steers.
pub fn steered<'p>(file: &Edited, projects: &'p Projects) -> Vec<&'p Project> {
    let owner = projects.owner(file.path()).filter(|owner| owner.path != "");
    let near =
        projects.iter().filter(|it| owner.is_none_or(|owner| it.path.starts_with(&owner.path)));
    let is_steered = |project: &&Project| {
        let common = project.home.iter().zip(file.path()).take_while(|(a, b)| a == b).count();
        let up = project.home.iter().skip(common).map(|_| "..");
        let mut seen = file.clone();
        seen.change.path =
            Vec::from_iter(up.chain(file.path().iter().skip(common))).join("/").into();
        project.runner.as_ref().is_some_and(|runner| hooks::steers_tests(&seen, runner))
    };
    near.filter(is_steered).collect()
}

/// Takes the file's tests, hooks and runner settings back to the base's, and leaves its code.
pub fn with_old_tests(file: &Edited, projects: &Projects) -> Option<Edit> {
    let steered = steered(file, projects);
    let nearest = steered.iter().copied().chain(projects.owner(file.path())).chain(projects.iter());
    let runner = nearest.filter_map(|project| project.runner.as_ref()).next()?;
    hooks::with_old_tests(file, runner).or_else(|| {
        let only_from_its_folder = !steered.is_empty() && !hooks::steers_tests(file, runner);
        only_from_its_folder.then(|| file.change.undo())
    })
}
