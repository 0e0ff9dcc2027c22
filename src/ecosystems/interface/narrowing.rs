//! How one start of a runner is kept to some of a monorepo's projects.

use camino::{Utf8Path, Utf8PathBuf};

/// What a runner is told about the monorepo. Paths lead from the repository's root.
pub struct NarrowingRequest<'a> {
    /// The folder in which the runner starts.
    pub folder: &'a Utf8Path,
    /// Whether all tests are to run, and not only named ones.
    pub is_whole_suite: bool,
    /// The runner's own options in this folder.
    pub arguments: &'a [String],
    /// The projects whose tests are to run.
    pub projects: &'a [Utf8PathBuf],
    /// The projects below `folder` whose tests the runner could find, and must not run.
    pub other_projects: Vec<&'a Utf8Path>,
    /// The members of the workspace in `folder` that lie in `projects`.
    pub wanted_members: Vec<WorkspaceMember<'a>>,
    pub unwanted_members: Vec<WorkspaceMember<'a>>,
    pub repository: &'a dyn Monorepo,
}

pub struct WorkspaceMember<'a> {
    pub folder: &'a Utf8Path,
    pub name: &'a str,
    /// Whether it is built only under some condition.
    pub is_optional: bool,
}

/// The facts that cost too much to gather for a runner that does not ask.
pub trait Monorepo {
    /// A project's own tests and their helpers, less those of the projects inside it.
    fn test_sources(&self, project: &Utf8Path) -> Vec<&Utf8Path>;

    /// The projects with the same runner on which `project` depends, however far removed.
    fn dependencies_of(&self, project: &Utf8Path) -> Vec<&Utf8Path>;

    /// Whether the tree has a file at or below `path`.
    fn exists(&self, path: &Utf8Path) -> bool;
}

/// What keeps a runner to the wanted projects. The default lets it run all that it finds.
#[derive(Default)]
pub struct Narrowing {
    /// Arguments to add to each invocation, before any `--`.
    pub arguments: Vec<String>,
    /// Members to test, from the runner's folder, for a runner that needs more than arguments.
    pub modules: Vec<Utf8PathBuf>,
    /// Shell text, with its closing semicolon, to run first in the repository's root.
    pub prelude: String,
}

impl NarrowingRequest<'_> {
    /// `path` as the runner sees it, from the folder in which it starts.
    pub fn relative<'p>(&self, path: &'p Utf8Path) -> &'p Utf8Path {
        path.strip_prefix(self.folder).unwrap_or(path)
    }
}
