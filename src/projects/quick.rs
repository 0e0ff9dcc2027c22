//! Turns the tests and paths of `test.quick` into names that the runners take.

use anyhow::Result;
use camino::Utf8PathBuf;

use super::Projects;
use crate::config::InnerPath;
use crate::git::{Oid, Repo};
use crate::runners::{Runner, Selection};
use crate::support::console;
use crate::syntax::{self, Language, Purpose};

impl Projects {
    /// `None` if the entries cover no test of `tree`.
    pub fn select(&self, repo: &Repo, tree: &Oid, entries: &[String]) -> Result<Option<Selection>> {
        let mut names = Vec::new();
        for entry in entries {
            let path = InnerPath::try_from(entry.clone()).map(|path| path.0);
            let mut files = match &path {
                Ok(root) if root == "" => return Ok(Some(Selection::All)),
                Ok(path) if self.iter().any(|it| it.path == *path && it.home == *path) => {
                    names.push(format!("{path}/"));
                    continue;
                }
                Ok(path) => repo.files(tree, &[path])?,
                Err(_) => Vec::new(),
            };
            if files.is_empty() && entry.contains('/') && !entry.contains("::") {
                console::progress(format_args!(
                    "warning: `test.quick` names {entry}, which is missing"
                ));
                continue;
            }
            let runner = |path: &Utf8PathBuf| self.owner(path)?.runner.as_ref();
            let takes_paths = |path| matches!(runner(path), Some(Runner::Command { .. }));
            if files.is_empty() || path.as_ref().is_ok_and(takes_paths) {
                names.push(entry.clone());
                continue;
            }
            files.retain(|(path, _)| {
                self.classifier.may_hold_tests(path) && Language::of(path).is_some()
            });
            for (path, content) in repo.contents(files)? {
                let routines =
                    syntax::routines(&path, self.classifier.kind(&path), &content).into_iter();
                let tests = routines.filter(|routine| routine.purpose == Purpose::Test);
                let mut titles: Vec<String> = tests.map(|test| test.title).collect();
                // The other runners take a whole file.
                if !titles.is_empty() && !matches!(runner(&path), Some(Runner::Cargo | Runner::Go))
                {
                    titles = vec![String::new()];
                }
                names.extend(titles.iter().map(|title| format!("{path}::{title}")));
            }
        }
        Ok((!names.is_empty()).then_some(Selection::Named(names)))
    }
}
