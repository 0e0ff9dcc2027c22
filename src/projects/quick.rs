//! Turns the tests and paths of `test.quick` into names that the runners take.

use anyhow::Result;
use camino::Utf8Path;

use super::Project;
use crate::ecosystems::path_from;
use crate::git::{Oid, Repo};
use crate::runners::{Runner, Selection};
use crate::support::console;
use crate::syntax::{self, Classifier, Language, Purpose};

/// The tests that `entries` stand for. `None` if they cover no test of `tree`.
pub fn select<'p>(
    repo: &Repo,
    tree: &Oid,
    entries: &[String],
    classifier: &Classifier,
    owner: impl Fn(&Utf8Path) -> Option<&'p Project>,
) -> Result<Option<Selection>> {
    let runner = |path: &Utf8Path| owner(path)?.runner.as_ref();
    let mut names = Vec::new();
    for entry in entries {
        let is_path = !entry.starts_with('/') && !entry.contains(['*', ':']);
        let path = path_from("".as_ref(), entry).filter(|_| is_path);
        let mut files = match &path {
            Some(root) if root == "" => return Ok(Some(Selection::All)),
            Some(path) if owner(path).is_some_and(|it| it.path == *path && it.home == *path) => {
                names.push(format!("{path}/"));
                continue;
            }
            Some(path) => repo.files(tree, &[path])?,
            None => Vec::new(),
        };
        if files.is_empty() && entry.contains('/') && !entry.contains("::") {
            console::progress(format_args!(
                "warning: `test.quick` names {entry}, which is missing"
            ));
            continue;
        }
        let takes_paths = matches!(path.as_deref().and_then(runner), Some(Runner::Command { .. }));
        if files.is_empty() || takes_paths {
            names.push(entry.clone());
            continue;
        }
        files.retain(|(path, _)| classifier.may_hold_tests(path) && Language::of(path).is_some());
        for (path, content) in repo.contents(files)? {
            let mut tests = syntax::routines(&path, classifier.kind(&path), &content);
            tests.retain(|routine| routine.purpose == Purpose::Test);
            let built_in = runner(&path).and_then(Runner::built_in);
            if !tests.is_empty() && built_in.is_none_or(|runner| runner.selects_whole_files) {
                names.push(format!("{path}::"));
            } else {
                names.extend(tests.iter().map(|test| format!("{path}::{}", test.title)));
            }
        }
    }
    Ok((!names.is_empty()).then_some(Selection::Named(names)))
}
