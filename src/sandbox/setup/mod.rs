//! Setup: the commands that install a project's dependencies, given by the policy or detected.

pub mod cache;
mod ecosystem;
mod jvm;
mod python;

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use super::Isolation;
use super::image::Tool;
use crate::config::Settings;
use crate::git::{Blob, Mode, Oid, Repo};
use crate::patterns::Patterns;
use ecosystem::Ecosystem;
pub use ecosystem::Project;

/// Decided on the base branch, and applied to any tree.
#[derive(Clone)]
pub struct Recipe {
    given: Option<Vec<String>>,
    ecosystems: Vec<Ecosystem>,
    manifests: Patterns,
    named_inputs: Option<Patterns>,
    pub timeout: Duration,
}

impl Recipe {
    pub fn new(settings: &Settings, isolation: Isolation, base: &Project) -> Recipe {
        let given = settings.sandbox.setup.clone();
        let is_needed =
            |it: &Ecosystem| isolation == Isolation::Container || !it.fetches_by_itself();
        let ecosystems: Vec<_> = used_by(base).filter(is_needed).collect();
        let watched = if given.is_some() { &Ecosystem::ALL[..] } else { &ecosystems };
        let manifests = Vec::from_iter(watched.iter().map(|it| it.manifests())).join(" ");
        Recipe {
            given,
            ecosystems,
            manifests: Patterns::built_in(&manifests),
            named_inputs: settings.sandbox.setup_inputs.clone(),
            timeout: settings.test.timeout.into(),
        }
    }

    pub fn is_detected(&self) -> bool {
        self.given.is_none()
    }

    pub fn commands(&self, project: &Project) -> Result<Vec<String>> {
        if let Some(given) = &self.given {
            return Ok(given.clone());
        }
        let present = self.ecosystems.iter().filter(|it| it.is_used_by(project));
        Ok(present.map(|it| it.install(project)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Whether what was installed for one tree may be wrong for the other.
    pub fn differs(&self, repo: &Repo, one: &Oid, other: &Oid) -> Result<bool> {
        let never = self.given.as_ref().map_or(self.ecosystems.is_empty(), Vec::is_empty);
        if never || one == other {
            return Ok(false);
        }
        Ok(repo.changes(one, other)?.iter().any(|change| self.is_input(&change.path)))
    }

    /// The files on which the result of setup depends. Where that is unknown, it is all of them.
    pub fn inputs(&self, project: &Project) -> Result<String> {
        let mut reads_any = self.given.is_some();
        for ecosystem in &self.ecosystems {
            reads_any |= ecosystem.builds_sources(project)?;
        }
        let reads_any = reads_any && self.named_inputs.is_none();
        let counts = |path: &Utf8Path, blob: &Blob| {
            reads_any && !path.starts_with("openspec")
                || blob.mode == Mode::Submodule
                || self.is_input(path)
        };
        let files = project.files.iter().filter(|(path, blob)| counts(path, blob));
        Ok(files.map(|(path, blob)| format!("{} {path}\0", blob.id)).collect())
    }

    pub fn index_probes(&self) -> Vec<&'static str> {
        self.ecosystems.iter().filter_map(|it| it.index_probe()).collect()
    }

    fn is_input(&self, path: &Utf8Path) -> bool {
        self.manifests.cover(path) || self.named_inputs.iter().any(|named| named.cover(path))
    }
}

pub fn toolchains(project: &Project) -> Vec<Tool> {
    used_by(project).flat_map(|it| it.tools(project)).collect()
}

fn used_by(project: &Project) -> impl Iterator<Item = Ecosystem> {
    Ecosystem::ALL.into_iter().filter(|it| it.is_used_by(project))
}

#[cfg(test)]
mod tests;
