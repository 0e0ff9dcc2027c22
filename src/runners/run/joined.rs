//! The runs of several projects as one, whose ids and paths lead from the repository's root.

use std::sync::{Arc, LazyLock};

use camino::{Utf8Path, Utf8PathBuf};
use regex::{Captures, Regex};

use super::{MAX_OUTPUT, Naming, Status, TestRun};
use crate::config::InnerPath;
use crate::runners::TestName;
use crate::support::text;

impl TestRun {
    /// Each part comes with the folder of `workspace` in which its runner started.
    pub fn joined(parts: Vec<(Utf8PathBuf, Arc<TestRun>)>, workspace: &Utf8Path) -> Arc<TestRun> {
        if let [(folder, only)] = &parts[..]
            && folder == ""
        {
            return only.clone();
        }
        let mut all = TestRun::new(Naming::Junit, "");
        for (folder, run) in &parts {
            for (id, outcome) in &run.results {
                all.record(prefixed(folder, id), *outcome);
            }
            let failures = run.failures.iter();
            all.failures
                .extend(failures.map(|(id, said)| (prefixed(folder, id), rooted(folder, said))));
            all.elapsed += run.elapsed;
        }
        let worst_first = [Status::CouldNotStart, Status::TimedOut, Status::DidNotBuild];
        let has = |status: &Status| parts.iter().any(|(_, run)| run.status == *status);
        all.status = worst_first.into_iter().find(has).unwrap_or(Status::Ran);

        // Readers get the end of the output, so that is where trouble goes.
        let mut ordered: Vec<_> = parts.iter().collect();
        ordered.sort_by_key(|(_, run)| (run.status != Status::Ran, run.broken().next().is_some()));
        let outputs = ordered.iter().map(|(folder, run)| format!("In ./{folder}:\n{}", run.output));
        all.output = text::tail(&outputs.collect::<Vec<_>>().join("\n\n"), MAX_OUTPUT).into_owned();
        Arc::new(TestRun { parts, workspace: workspace.to_owned(), ..all })
    }

    /// The parts that could hold a test, each with its own name for it.
    pub(super) fn parts_for<'a>(
        &self,
        name: &'a str,
    ) -> impl Iterator<Item = (&Utf8Path, &TestRun, &'a str)> {
        self.parts.iter().filter_map(move |(folder, run)| {
            let inner = TestName::within(name, folder).or_else(|| {
                let is_placed =
                    self.parts.iter().any(|(it, _)| TestName::within(name, it).is_some());
                (!is_placed && !TestName::has_path(name)).then_some(name)
            });
            Some((folder.as_path(), &**run, inner?))
        })
    }

    pub(super) fn ids_in_parts(&self, name: &str) -> Vec<&str> {
        let ids = self.parts_for(name).flat_map(|(folder, run, name)| {
            run.ids_of(name).into_iter().map(|id| prefixed(folder, id))
        });
        ids.filter_map(|id| Some(self.results.get_key_value(&id)?.0.as_str())).collect()
    }

    pub(super) fn part_with<'i>(&self, id: &'i str) -> Option<(&TestRun, &'i str)> {
        self.parts.iter().find_map(|(folder, run)| {
            let inner = id.strip_prefix(&prefixed(folder, ""))?;
            run.results.contains_key(inner).then_some((&**run, inner))
        })
    }
}

fn prefixed(folder: &Utf8Path, id: &str) -> String {
    if folder == "" { id.to_owned() } else { format!("{folder}/{id}") }
}

/// Go's places are left out: they lead from a package, not from where the runner started.
fn rooted(folder: &Utf8Path, said: &str) -> String {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        let file = r"[\w.@-][\w./@-]*\.(?:py|rs|[cm]?[jt]sx?)|[\w.@-]+/[\w./@-]*\.(?:java|kt)";
        Regex::new(&format!(r#"(?m)(^|[\s('"])({file})(:[0-9])"#)).unwrap()
    });
    let from_root = |place: &Captures| match InnerPath::reached(folder, &place[2]) {
        Some(InnerPath(path)) => format!("{}{path}{}", &place[1], &place[3]),
        None => place[0].to_owned(),
    };
    PLACE.replace_all(said, from_root).into_owned()
}
