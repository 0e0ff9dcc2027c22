//! Which setup commands a tree gets, and which files they depend on.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{Builds, Command, ProjectTree};
use crate::config::Settings;
use crate::ecosystems::{self, BuildTool, SetupBuilds};
use crate::git::{Blob, FileChange, Mode, Oid, Repo};
use crate::projects::{Projects, in_project_of};
use crate::sandbox::{Isolation, Tool};
use crate::support::patterns::Patterns;

/// The rules of a repository's setup. They are decided on the base branch, and applied to any tree.
#[derive(Clone)]
pub struct Recipe {
    given: Option<Vec<String>>,
    /// `None` if asdlc cannot tell how the tests run. A spec can be written all the same.
    projects: Option<Projects>,
    /// Whether the policy gives commands, for the repository or for a project.
    has_own_commands: bool,
    /// The tools whose dependencies this kind of sandbox has to install.
    tools: Vec<&'static BuildTool>,
    pub toolchains: Vec<Tool>,
    manifests: Patterns,
    named_inputs: Option<Patterns>,
    pub timeout: Duration,
}

impl Recipe {
    pub fn new(settings: &Settings, isolation: Isolation, base: &ProjectTree) -> Recipe {
        let given = settings.sandbox.setup.clone();
        let projects = Projects::of(base.repo, settings, &base.tree).ok();
        let mut used = Vec::new();
        let mut toolchains = Vec::new();
        for folder in folders(projects.as_ref()) {
            let files = base.within(&folder);
            for tool in tools_of(&files) {
                let programs = (tool.setup.toolchain)(&files);
                toolchains.extend(programs.iter().map(|it| Tool::apt(it.program, it.packages)));
                used.push(tool);
            }
        }
        let is_needed = |tool: &&BuildTool| {
            used.contains(tool)
                && (isolation == Isolation::Container || !tool.setup.fetches_by_itself)
        };
        let tools: Vec<_> = ecosystems::build_tools().filter(is_needed).collect();
        let own = settings.projects.iter().flatten().map(|project| &project.setup);
        let has_own_commands = own.chain([&given]).flatten().any(|commands| !commands.is_empty());
        let watched = ecosystems::build_tools().filter(|it| has_own_commands || tools.contains(it));
        let manifests = ecosystems::patterns(watched.flat_map(|it| it.setup.inputs).copied());
        Recipe {
            given,
            projects,
            has_own_commands,
            tools,
            toolchains,
            manifests,
            named_inputs: settings.sandbox.setup_inputs.clone(),
            timeout: settings.test.timeout.into(),
        }
    }

    pub fn is_detected(&self) -> bool {
        !self.has_own_commands
    }

    /// The commands for `tree`: first those of the whole repository, then each project's own.
    pub fn commands(&self, tree: &ProjectTree) -> Result<Vec<Command>> {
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
            if files.files.is_empty() {
                continue;
            }
            let tools: Vec<&BuildTool> = tools_of(&files).collect();
            for command in given {
                commands.push(own_command(in_project_of(tools.iter().copied(), folder, command)));
            }
        }
        Ok(commands)
    }

    fn detected(&self, tree: &ProjectTree, folder: &Utf8Path) -> Result<Vec<Command>> {
        let files = tree.within(folder);
        let mut commands = Vec::new();
        for tool in self.tools.iter().filter(|tool| (tool.setup.is_needed)(&files)) {
            let builds = match (tool.setup.builds)(&files)? {
                SetupBuilds::Nothing => Builds::Nothing,
                SetupBuilds::Extensions => Builds::Extensions,
                SetupBuilds::Anything => Builds::Anything,
            };
            for text in (tool.setup.install)(&files, tree)? {
                commands.push(self.command(in_project_of([*tool], folder, &text), builds));
            }
        }
        Ok(commands)
    }

    /// Where the policy names setup's inputs, those stand for what it reads.
    fn command(&self, text: String, builds: Builds) -> Command {
        Command { text, builds: if self.named_inputs.is_some() { Builds::Nothing } else { builds } }
    }

    /// The differences between two trees, unless no tree can have a setup.
    pub fn changes(&self, repo: &Repo, one: &Oid, other: &Oid) -> Result<Vec<FileChange>> {
        let never = !self.has_own_commands && (self.given.is_some() || self.tools.is_empty());
        if never || one == other { Ok(Vec::new()) } else { repo.changes(one, other) }
    }

    /// Whether the commands, or what they install, may differ after `changes`.
    pub fn changes_manifests(&self, changes: &[FileChange]) -> bool {
        let folders = folders(self.projects.as_ref());
        changes.iter().any(|change| self.is_input(&change.path, &folders))
    }

    pub fn manifests_in(&self, tree: &ProjectTree) -> Vec<Utf8PathBuf> {
        let folders = folders(self.projects.as_ref());
        let files = tree.files.iter().filter(|(_, blob)| blob.is_file()).map(|(path, _)| path);
        files.filter(|path| self.is_input(path, &folders)).cloned().collect()
    }

    pub fn drop_manifests(&self, paths: &mut BTreeSet<Utf8PathBuf>) {
        let folders = folders(self.projects.as_ref());
        paths.retain(|path| !self.is_input(path, &folders));
    }

    /// The files on which the result of setup depends. Where that is unknown, it is all of them.
    pub fn inputs(&self, tree: &ProjectTree) -> Result<String> {
        let mut reads_any = self.has_own_commands;
        let folders = folders(self.projects.as_ref());
        for files in folders.iter().map(|folder| tree.within(folder)) {
            for tool in self.tools.iter().filter(|tool| (tool.setup.is_needed)(&files)) {
                reads_any |= (tool.setup.runs_project_code)(&files)?;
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
        self.tools.iter().filter_map(|tool| tool.setup.index_probe).collect()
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

fn tools_of(project: &ProjectTree) -> impl Iterator<Item = &'static BuildTool> {
    ecosystems::build_tools().filter(|tool| (tool.setup.is_needed)(project))
}
