//! What Node's runners share. An id is the file and the titles down to the test, as in
//! `test/retry.test.js::retry > gives up`.

use camino::Utf8Path;

use super::file_names::FILE_NAMES;
use crate::ecosystems::interface::{
    Narrowing, NarrowingRequest, TestName, TestNaming, is_within, path_may_hold,
};

/// Stands between the titles of a group and of what is in it.
pub const NESTING: &str = " > ";
pub const PROBE: &str = "node --version";

pub static NAMING: TestNaming =
    TestNaming { id: "Node", distance, may_hold: path_may_hold, case_start: |_| None };

/// How a runner is told which test files to run.
pub struct PathFilter {
    /// Whether a folder can stand for all the tests in it.
    pub takes_folders: bool,
    /// Whether the runner would run this file if it were not told.
    pub finds: fn(&Utf8Path) -> bool,
    /// The argument for a file, or for a folder with a closing slash.
    pub argument: fn(&str) -> String,
}

/// Names each project by its folder where that is exact, and otherwise by its files.
pub fn narrow(request: &NarrowingRequest, filter: &PathFilter) -> Option<Narrowing> {
    let is_alone = request.projects == [request.folder] && request.other_projects.is_empty();
    if !request.is_whole_suite || is_alone {
        return Some(Narrowing::default());
    }
    let mut arguments = Vec::new();
    for project in request.projects {
        let holds_others = request.other_projects.iter().any(|other| other.starts_with(project));
        if filter.takes_folders && !holds_others && project != request.folder {
            arguments.push((filter.argument)(&format!("{}/", request.relative(project))));
            continue;
        }
        for file in request.repository.test_sources(project) {
            let file = request.relative(file);
            let is_script = file.extension().is_some_and(|it| FILE_NAMES.sources.contains(&it));
            if is_script && (filter.finds)(file) {
                arguments.push((filter.argument)(file.as_str()));
            }
        }
    }
    (!arguments.is_empty()).then(|| Narrowing { arguments, ..Narrowing::default() })
}

fn distance(name: TestName, file: &str, test: &str) -> Option<usize> {
    if name.place.is_some_and(|place| place != file) {
        return None;
    }
    let inner = test.match_indices(NESTING).map(|(at, _)| &test[at + NESTING.len()..]);
    [test].into_iter().chain(inner).position(|test| {
        is_within(test, name.title, &[NESTING])
            || is_within(test, &name.title.replace("::", NESTING), &[NESTING])
            || test.replace(NESTING, " ") == name.title
    })
}
