//! What a finished setup read and made, and from that, what must run again for another tree.
//!
//! Setup may compile or generate files from the project's sources. Testing another tree with those
//! files would test the wrong code.

use std::sync::LazyLock;

use asdlc_guest::protocol::{Reads, SetupOutputs};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::git::{FileChange, Mode, Oid};
use crate::sandbox::language_data;
use crate::support::patterns::Patterns;

/// The files that installers only copy into a package's metadata.
static PROSE: LazyLock<Patterns> = LazyLock::new(|| {
    Patterns::of(&[
        "*.md",
        "*.rst",
        "README*",
        "LICEN[CS]E*",
        "COPYING*",
        "NOTICE*",
        "AUTHORS*",
        ".git*",
    ])
});

/// A shell command of a setup.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    pub text: String,
    /// What people are shown while it runs.
    pub summary: String,
    pub builds: Builds,
}

/// What a command may build from the project's sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Builds {
    /// The command only downloads, or the test runner builds the same again.
    Nothing,
    /// The command installs a project in place, so only its compiled extensions need a build.
    Extensions,
    Anything,
}

/// The record of a finished setup.
#[derive(Clone, Serialize, Deserialize)]
pub struct Installation {
    /// The tree on which all steps last succeeded.
    pub tree: Oid,
    pub steps: Vec<Step>,
}

/// A command that has run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub command: Command,
    /// The files that it opened, less the manifests. `None` if the system cannot tell.
    pub reads: Option<Reads>,
    pub outputs: SetupOutputs,
}

impl Installation {
    /// The first step whose result may be wrong after `changes`. Later ones may build on it.
    pub fn first_stale(&self, changes: &[FileChange]) -> Option<usize> {
        self.steps.iter().position(|step| step.is_stale_after(changes))
    }

    /// Adds all that the same commands read in an `earlier` run. A tool that finds its old output
    /// reads only what has changed, and still depends on the rest.
    pub fn after(mut self, earlier: &Installation) -> Installation {
        for (step, old) in self.steps.iter_mut().zip(&earlier.steps) {
            if step.command == old.command
                && let (Some(reads), Some(old_reads)) = (&mut step.reads, &old.reads)
            {
                reads.files.extend(old_reads.files.iter().cloned());
                reads.folders.extend(old_reads.folders.iter().cloned());
            }
        }
        self
    }

    /// The first step that made `path`.
    pub fn maker_of(&self, path: &Utf8Path) -> Option<usize> {
        let has_made = |step: &Step| path.ancestors().any(|it| step.outputs.paths.contains(it));
        self.steps.iter().position(has_made)
    }
}

/// All that `steps` made.
pub fn outputs_of(steps: &[Step]) -> SetupOutputs {
    let mut all = SetupOutputs::default();
    for Step { outputs, .. } in steps {
        all.paths.extend(outputs.paths.iter().cloned());
        all.empty_folders.extend(outputs.empty_folders.iter().cloned());
    }
    all
}

impl Step {
    pub fn is_stale_after(&self, changes: &[FileChange]) -> bool {
        if self.command.builds == Builds::Nothing {
            return false;
        }
        let mut changes = changes.iter().filter(|change| self.may_build_from(&change.path));
        let Some(reads) = &self.reads else { return changes.next().is_some() };
        let reads_sources = reads.files.iter().any(|path| self.may_build_from(path));
        if !reads_sources && self.outputs.paths.is_empty() {
            return false;
        }
        changes.any(|change| match (&change.old, &change.new) {
            // What lies behind a link or in a submodule is not watched.
            (Some(old), _) if matches!(old.mode, Mode::Symlink | Mode::Submodule) => true,
            (Some(_), Some(_)) => reads.files.contains(&change.path),
            // A wildcard may fit a new file, also one in a new folder.
            _ => {
                reads.files.contains(&change.path)
                    || change.path.ancestors().skip(1).any(|it| reads.folders.contains(it))
            }
        })
    }

    fn may_build_from(&self, path: &Utf8Path) -> bool {
        let is_interpreted = self.command.builds == Builds::Extensions
            && path
                .extension()
                .is_some_and(|it| language_data::interpreted_extensions().contains(&it));
        let is_only_described =
            self.outputs.paths.is_empty() && (is_interpreted || PROSE.cover(path));
        !path.starts_with("openspec") && !is_only_described
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::Blob;

    fn step(builds: Builds, read: &[&str], listed: &[&str], made: &[&str]) -> Step {
        let set = |paths: &[&str]| paths.iter().map(Into::into).collect();
        Step {
            command: Command { text: String::new(), summary: String::new(), builds },
            reads: Some(Reads { files: set(read), folders: set(listed) }),
            outputs: SetupOutputs { paths: set(made), ..SetupOutputs::default() },
        }
    }

    fn edit(path: &str) -> [FileChange; 1] {
        let blob = Some(Blob { mode: Mode::File, id: "0".repeat(40).parse().unwrap() });
        [FileChange { path: path.into(), old: blob.clone(), new: blob }]
    }

    fn addition(path: &str) -> [FileChange; 1] {
        edit(path).map(|change| FileChange { old: None, ..change })
    }

    #[test]
    fn a_build_is_stale_when_a_file_that_it_read_changes_or_a_folder_that_it_listed() {
        let build = step(Builds::Anything, &["src/a.c", "src/a.h"], &["src"], &["a.so"]);
        assert!(build.is_stale_after(&edit("src/a.h")));
        assert!(build.is_stale_after(&addition("src/new/b.c")));
        assert!(!build.is_stale_after(&edit("src/wrapper.py")));
        assert!(!build.is_stale_after(&addition("tests/test_a.py")));
    }

    #[test]
    fn an_editable_install_follows_python_files_only_if_it_compiled_something() {
        let read = ["README.md", "shop/__init__.py"];
        let plain = step(Builds::Extensions, &read, &["", "shop"], &[]);
        for change in [edit("README.md"), edit("shop/__init__.py"), addition("shop/data.json")] {
            assert!(!plain.is_stale_after(&change), "{change:?}");
        }
        let compiled = step(Builds::Extensions, &read, &[], &["shop/__init__.so"]);
        assert!(compiled.is_stale_after(&edit("shop/__init__.py")));
        let installed_elsewhere = step(Builds::Extensions, &["src/core.cpp"], &[], &[]);
        assert!(installed_elsewhere.is_stale_after(&edit("src/core.cpp")));
    }

    #[test]
    fn without_a_trace_any_source_may_have_been_read() {
        let unknown = Step { reads: None, ..step(Builds::Anything, &[], &[], &["dist"]) };
        assert!(unknown.is_stale_after(&edit("src/a.ts")));
        assert!(!unknown.is_stale_after(&edit("openspec/changes/a/tasks.md")));
    }
}
