//! Setup: the commands that install a project's dependencies, given by the policy or detected.

pub mod cache;
mod ecosystem;
mod installation;
mod jvm;
mod project;
mod python;

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::Isolation;
use super::image::Tool;
use crate::config::Settings;
use crate::git::{Blob, FileChange, Mode, Oid, Repo};
use crate::projects::{Projects, in_folder, with_own_python};
use crate::support::patterns::Patterns;
use ecosystem::Ecosystem;
pub use installation::{Builds, Command, Installation, Step, outputs_of};
pub use project::Project;

/// Decided on the base branch, and applied to any tree.
#[derive(Clone)]
pub struct Recipe {
    given: Option<Vec<String>>,
    /// `None` if asdlc cannot tell how the tests run. A spec can be written all the same.
    projects: Option<Projects>,
    /// Whether the policy gives commands, for the repository or for a project.
    has_own_commands: bool,
    ecosystems: Vec<Ecosystem>,
    pub toolchains: Vec<Tool>,
    manifests: Patterns,
    named_inputs: Option<Patterns>,
    pub timeout: Duration,
}

impl Recipe {
    pub fn new(settings: &Settings, isolation: Isolation, base: &Project) -> Recipe {
        let given = settings.sandbox.setup.clone();
        let projects = Projects::of(base.repo, settings, &base.tree).ok();
        let mut ecosystems = Vec::new();
        let mut toolchains = Vec::new();
        for folder in folders(projects.as_ref()) {
            let files = base.within(&folder);
            for ecosystem in used_by(&files) {
                toolchains.extend(ecosystem.tools(&files));
                ecosystems.push(ecosystem);
            }
        }
        let is_needed = |it: &Ecosystem| {
            ecosystems.contains(it)
                && (isolation == Isolation::Container || !it.fetches_by_itself())
        };
        let ecosystems: Vec<_> = Ecosystem::ALL.into_iter().filter(is_needed).collect();
        let own = settings.projects.iter().flatten().map(|project| &project.setup);
        let has_own_commands = own.chain([&given]).flatten().any(|commands| !commands.is_empty());
        let watched = if has_own_commands { &Ecosystem::ALL[..] } else { &ecosystems };
        let manifests = Vec::from_iter(watched.iter().map(|it| it.manifests())).join(" ");
        Recipe {
            given,
            projects,
            has_own_commands,
            ecosystems,
            toolchains,
            manifests: Patterns::built_in(&manifests),
            named_inputs: settings.sandbox.setup_inputs.clone(),
            timeout: settings.test.timeout.into(),
        }
    }

    pub fn is_detected(&self) -> bool {
        !self.has_own_commands
    }

    /// Those for the whole repository come first, then each project's own.
    pub fn commands(&self, tree: &Project) -> Result<Vec<Command>> {
        let projects =
            self.projects.as_ref().map(|it| it.with(tree.repo, &tree.tree)).transpose()?;
        let own: Vec<(&Utf8PathBuf, &Vec<String>)> = (projects.iter().flat_map(Projects::iter))
            .filter_map(|project| Some((&project.path, project.setup.as_ref()?)))
            .collect();
        let own_command = |text: String| self.command(text, Builds::Anything);
        let mut commands: Vec<_> = self.given.iter().flatten().cloned().map(own_command).collect();
        for folder in folders(projects.as_ref()) {
            if self.given.is_none() && own.iter().all(|(path, _)| **path != folder) {
                commands.extend(self.detected(tree, &folder)?);
            }
        }
        for (folder, given) in own {
            let files = tree.within(folder);
            let wrap =
                if Ecosystem::Python.is_used_by(&files) { with_own_python } else { in_folder };
            commands.extend(
                given
                    .iter()
                    .filter(|_| !files.files.is_empty())
                    .map(|it| own_command(wrap(folder, it))),
            );
        }
        Ok(commands)
    }

    fn detected(&self, tree: &Project, folder: &Utf8Path) -> Result<Vec<Command>> {
        let files = tree.within(folder);
        let mut commands = Vec::new();
        for ecosystem in self.ecosystems.iter().filter(|it| it.is_used_by(&files)) {
            let wrap = match ecosystem {
                // The root's `uv sync` installs the members of its workspace.
                Ecosystem::Python if tree.has("uv.lock") && !files.has("uv.lock") => continue,
                Ecosystem::Python => with_own_python,
                _ => in_folder,
            };
            let builds = ecosystem.builds(&files)?;
            let texts = ecosystem.install(&files)?;
            commands.extend(texts.iter().map(|it| self.command(wrap(folder, it), builds)));
        }
        Ok(commands)
    }

    /// Where the policy names setup's inputs, those stand for what it reads.
    fn command(&self, text: String, builds: Builds) -> Command {
        Command { text, builds: if self.named_inputs.is_some() { Builds::Nothing } else { builds } }
    }

    /// The differences between two trees, unless no tree can have a setup.
    pub fn changes(&self, repo: &Repo, one: &Oid, other: &Oid) -> Result<Vec<FileChange>> {
        let never = !self.has_own_commands && (self.given.is_some() || self.ecosystems.is_empty());
        if never || one == other { Ok(Vec::new()) } else { repo.changes(one, other) }
    }

    /// Whether the commands, or what they install, may differ after `changes`.
    pub fn changes_manifests(&self, changes: &[FileChange]) -> bool {
        let folders = folders(self.projects.as_ref());
        changes.iter().any(|change| self.is_input(&change.path, &folders))
    }

    pub fn manifests_in(&self, tree: &Project) -> Vec<Utf8PathBuf> {
        let folders = folders(self.projects.as_ref());
        let files = tree.files.iter().filter(|(_, blob)| blob.is_file()).map(|(path, _)| path);
        files.filter(|path| self.is_input(path, &folders)).cloned().collect()
    }

    pub fn drop_manifests(&self, paths: &mut BTreeSet<Utf8PathBuf>) {
        let folders = folders(self.projects.as_ref());
        paths.retain(|path| !self.is_input(path, &folders));
    }

    /// The files on which the result of setup depends. Where that is unknown, it is all of them.
    pub fn inputs(&self, tree: &Project) -> Result<String> {
        let mut reads_any = self.has_own_commands;
        let folders = folders(self.projects.as_ref());
        for files in folders.iter().map(|folder| tree.within(folder)) {
            for ecosystem in self.ecosystems.iter().filter(|it| it.is_used_by(&files)) {
                reads_any |= ecosystem.builds_sources(&files)?;
            }
        }
        let reads_any = reads_any && self.named_inputs.is_none();
        let counts = |path: &Utf8Path, blob: &Blob| {
            reads_any && !path.starts_with("openspec")
                || blob.mode == Mode::Submodule
                || self.is_input(path, &folders)
        };
        let files = tree.files.iter().filter(|(path, blob)| counts(path, blob));
        Ok(files.map(|(path, blob)| format!("{} {path}\0", blob.id)).collect())
    }

    pub fn index_probes(&self) -> Vec<&'static str> {
        self.ecosystems.iter().filter_map(|it| it.index_probe()).collect()
    }

    fn is_input(&self, path: &Utf8Path, folders: &BTreeSet<Utf8PathBuf>) -> bool {
        let mut inner = folders.iter().filter_map(|folder| path.strip_prefix(folder).ok());
        inner.any(|inner| self.manifests.cover(inner))
            || self.named_inputs.iter().any(|named| named.cover(path))
    }
}

/// Where dependencies are installed: the root, and each project that no workspace installs.
fn folders(projects: Option<&Projects>) -> BTreeSet<Utf8PathBuf> {
    let own = projects.into_iter().flat_map(Projects::iter).map(|it| it.installed_from.clone());
    own.chain([Utf8PathBuf::new()]).collect()
}

fn used_by(project: &Project) -> impl Iterator<Item = Ecosystem> {
    Ecosystem::ALL.into_iter().filter(|it| it.is_used_by(project))
}

#[cfg(test)]
mod tests;
