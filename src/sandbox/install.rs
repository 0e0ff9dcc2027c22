//! Runs setup in a sandbox, and runs it again when the files that are checked out call for that.

use anyhow::Result;
use camino::Utf8Path;

use super::protocol::{Leftovers, Oversight, Reads, Reply, Request};
use super::setup::{Builds, Command, Installation, Project, Step, outputs_of};
use super::{End, HomeFile, Program, Ran, Sandbox, out_of_turn};
use crate::git::Oid;
use crate::support::paths::Portable;
use crate::support::timings::{self, Phase};
use crate::support::{console, text};

/// Where a cached image keeps its [`Installation`], in the home folder.
const RECORD: &str = ".asdlc/installation.json";

/// The setup of one sandbox.
pub(super) struct SetupState {
    installation: Installation,
    /// The first step whose outputs are no longer those that `installation` describes.
    spoiled_from: Option<usize>,
    failure: Option<SetupFailure>,
}

/// A setup that failed on a tree of the branch.
pub struct SetupFailure {
    tree: Oid,
    pub ran: Ran,
    /// Whether the project's own code failed to build, and not a dependency to install.
    pub is_of_sources: bool,
}

impl Sandbox {
    /// Runs setup again, from its first step that is out of date for the checkout.
    pub fn follow_manifests(&mut self) -> Result<()> {
        let (Some(state), Some(checkout)) = (&self.setup, self.checked_out.clone()) else {
            return Ok(());
        };
        let tree = &checkout.tree;
        if state.failure.as_ref().is_some_and(|failure| failure.tree == *tree) {
            return Ok(());
        }
        let site = self.site.clone();
        let old = state.installation.clone();
        let changes = site.recipe.changes(&site.repo, &old.tree, tree)?;
        let has_new_manifests = site.recipe.changes_manifests(&changes);
        let stale = if has_new_manifests { Some(0) } else { old.first_stale(&changes) };
        let Some(first) = stale.into_iter().chain(state.spoiled_from).min() else { return Ok(()) };
        let commands = if first == 0 {
            site.recipe.commands(&Project::new(&site.repo, tree)?)?
        } else {
            old.steps.iter().map(|step| step.command.clone()).collect()
        };

        let mut steps = old.steps[..first].to_vec();
        self.call(&Request::Keep, &serde_json::to_vec(&outputs_of(&steps))?)?;
        self.checked_out = None;
        self.check_out(&checkout.head, tree, Leftovers::RemoveAll)?;
        // uv builds a project again only if its manifest is newer.
        let manifests = site.recipe.manifests_in(&Project::new(&site.repo, tree)?);
        self.call(&Request::Touch, &serde_json::to_vec(&manifests)?)?;
        let failed = self.install(&commands[first..], &mut steps)?;

        let is_of_sources =
            old.steps.get(steps.len()).is_some_and(|it| it.is_stale_after(&changes));
        self.setup = Some(match failed {
            None => SetupState::of(Installation { tree: tree.clone(), steps }.after(&old)),
            Some(ran) => SetupState {
                installation: old,
                spoiled_from: Some(first),
                failure: Some(SetupFailure { tree: tree.clone(), ran, is_of_sources }),
            },
        });
        // Setup may have edited tracked files, and that is nobody's change.
        self.check_out(&checkout.head, tree, Leftovers::RemoveAll)
    }

    /// Why the files that were last checked out cannot be set up.
    pub fn setup_failure(&self) -> Option<&SetupFailure> {
        self.setup.as_ref()?.failure.as_ref()
    }

    /// The first setup, on `tree`, which is checked out. Gives the first command that fails.
    pub(super) fn set_up(&mut self, tree: &Oid, commands: &[Command]) -> Result<Option<Ran>> {
        let mut steps = Vec::new();
        let failed = self.install(commands, &mut steps)?;
        self.setup = Some(SetupState::of(Installation { tree: tree.clone(), steps }));
        Ok(failed)
    }

    /// Leaves the record of the setup in the container, which is about to become an image.
    pub(super) fn record_setup(&mut self) -> Result<()> {
        let installation = self.setup.as_ref().map(|state| &state.installation);
        self.put(&[HomeFile::new(RECORD, serde_json::to_vec(&installation)?)])
    }

    /// Takes over the setup of a cached image. False if that was built from other sources.
    pub(super) fn adopt_setup(&mut self, tree: &Oid) -> Result<bool> {
        let record = self.take(&[self.layout.home().slash(RECORD).into()])?.pop();
        let Ok(installation) = serde_json::from_str::<Installation>(&record.unwrap_or_default())
        else {
            return Ok(false);
        };
        let site = &self.site;
        // After a rewrite of history, git may no longer have the tree that the image was made from.
        let Ok(changes) = site.recipe.changes(&site.repo, &installation.tree, tree) else {
            return Ok(false);
        };
        if installation.first_stale(&changes).is_some() {
            return Ok(false);
        }
        self.call(&Request::Keep, &serde_json::to_vec(&outputs_of(&installation.steps))?)?;
        self.setup = Some(SetupState::of(Installation { tree: tree.clone(), ..installation }));
        Ok(true)
    }

    /// Whether setup made `path`. If so, an agent has written over it, and it is made again.
    pub(super) fn note_overwritten(&mut self, path: &Utf8Path) -> bool {
        let Some(state) = &mut self.setup else { return false };
        let maker = state.installation.maker_of(path);
        state.spoiled_from = state.spoiled_from.into_iter().chain(maker).min();
        maker.is_some()
    }

    /// Adds a step for each command, up to the first that fails, which it gives.
    fn install(&mut self, commands: &[Command], steps: &mut Vec<Step>) -> Result<Option<Ran>> {
        let _timer = timings::start(Phase::Setup);
        for command in commands {
            console::progress(format_args!("setup: {}", command.text));
            let program = Program::shell(&command.text, self.site.recipe.timeout);
            let traces_reads = command.builds != Builds::Nothing;
            let oversight = Oversight { traces_reads, ..self.oversight() };
            let Ran { end, output } = self.capture(program, oversight)?;
            if end != End::Code(0) {
                let said = text::tail(output.trim(), 3000);
                let blocked = self.gateway.egress.blocked();
                let output =
                    format!("the setup command `{}` {end}:\n{said}{blocked}", command.text);
                return Ok(Some(Ran { end, output }));
            }
            let (Reply::Done, effects) = self.call(&Request::Effects, &[])? else {
                return Err(out_of_turn());
            };
            let (mut reads, outputs): (Option<Reads>, _) = serde_json::from_slice(&effects)?;
            if let Some(reads) = &mut reads {
                self.site.recipe.drop_manifests(&mut reads.files);
            }
            steps.push(Step { command: command.clone(), reads, outputs });
            self.call(&Request::Keep, &serde_json::to_vec(&outputs_of(steps))?)?;
        }
        Ok(None)
    }
}

impl SetupState {
    fn of(installation: Installation) -> SetupState {
        SetupState { installation, spoiled_from: None, failure: None }
    }
}
