//! The sandbox as agents and gates use it.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use asdlc_guest::Layout;
use asdlc_guest::protocol::{End, Leftovers, Obstacle, Program, RunOptions};
use camino::Utf8PathBuf;

use super::dropped_edits::{self, Omission};
use super::home_file::HomeFile;
use super::install::{SetupFailure, SetupState};
use super::session::{Ran, Session};
use crate::gateway::Gateway;
use crate::git::{Commit, Oid, Repo};
use crate::projects::Projects;
use crate::support::timings::{self, Phase};

/// A running sandbox, whose setup follows the files that are checked out. Dropping it ends it.
pub struct Sandbox {
    session: Session,
    /// The setup, which a sandbox for reading and writing files does not have.
    setup: Option<SetupState>,
    omissions: Vec<Omission>,
    pub layout: Layout,
    pub gateway: Arc<Gateway>,
    /// Whether programs, setup among them, get the limits of a mutant.
    pub is_confined: bool,
}

impl Sandbox {
    pub(super) fn new(session: Session, setup: Option<SetupState>) -> Sandbox {
        Sandbox {
            layout: session.layout.clone(),
            gateway: session.gateway.clone(),
            session,
            setup,
            omissions: Vec::new(),
            is_confined: false,
        }
    }

    /// The repository, and the commit of the base branch that the sandbox trusts.
    pub fn base(&self) -> (&Repo, &Commit) {
        (&self.session.template.repo, &self.session.template.base)
    }

    /// The projects of that commit, if asdlc can tell how their tests run. To find them again would
    /// take a search of the whole tree.
    pub fn projects(&self) -> Option<&Projects> {
        self.session.template.recipe.projects.as_ref()
    }

    /// Makes the files those of `tree`, with `head` as git's HEAD. Ignored files stay.
    pub fn checkout(&mut self, head: &Commit, tree: &Oid) -> Result<()> {
        self.session.checkout(head, tree, Leftovers::KeepIgnored)
    }

    /// As [`Sandbox::checkout`], for a run that is evidence: no file of another tree stays.
    pub fn checkout_exactly(&mut self, head: &Commit, tree: &Oid) -> Result<()> {
        self.session.checkout(head, tree, Leftovers::RemoveAll)
    }

    /// Writes files into the sandbox's own home folder.
    pub fn put(&mut self, files: &[HomeFile]) -> Result<()> {
        self.session.put(files)
    }

    /// Reads and removes the files that match. Relative globs start in the workspace.
    pub fn take(&mut self, globs: &[String]) -> Result<Vec<String>> {
        self.session.take(globs)
    }

    /// The files as they are now, checked and stored on the host.
    pub fn snapshot(&mut self) -> Result<Oid> {
        let _timer = timings::start(Phase::Sandbox);
        let (tree, mut omissions) = self.session.snapshot()?;
        if let Some(setup) = &mut self.setup {
            omissions
                .retain(|it| it.obstacle != Obstacle::Ignored || !setup.note_overwritten(&it.path));
        }
        dropped_edits::drop_generated(&self.session.template.repo, &tree, &mut omissions)?;
        if !omissions.is_empty() {
            // An agent that goes on from here must still find those files, to save them.
            self.session.assume_checked_out(&tree);
        }
        self.omissions = omissions;
        Ok(tree)
    }

    /// The files that were written before the last snapshot, and that it could not take.
    pub fn omissions(&self) -> &[Omission] {
        &self.omissions
    }

    /// Runs a program with no input, and keeps the end of what it prints. If the files that are
    /// checked out cannot be set up, that failure stands in for it.
    pub fn run(&mut self, program: Program) -> Result<Ran> {
        self.follow_manifests()?;
        match self.setup_failure() {
            Some(failure) => Ok(failure.ran.clone()),
            None => self.session.capture(program, self.run_options()),
        }
    }

    /// Runs a program, and returns how it ended and the end of its standard error. Once
    /// `on_output` breaks, the program has a few seconds left to exit.
    pub fn stream(
        &mut self,
        program: Program,
        input: &[u8],
        on_output: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(End, String)> {
        self.session.run(program, self.run_options(), input, on_output)
    }

    /// Runs setup again, from its first step that is out of date for the checkout.
    pub fn follow_manifests(&mut self) -> Result<()> {
        let options = self.run_options();
        match &mut self.setup {
            Some(setup) => setup.refresh(&mut self.session, options),
            None => Ok(()),
        }
    }

    /// From now on, setup installs the projects with these paths.
    pub fn set_up_for(&mut self, projects: BTreeSet<Utf8PathBuf>) {
        if let Some(setup) = &mut self.setup {
            setup.repeat_for(projects);
        }
    }

    /// Why the files that were last checked out cannot be set up.
    pub fn setup_failure(&self) -> Option<&SetupFailure> {
        self.setup.as_ref()?.failure()
    }

    /// Gives the next program services that nothing has used.
    pub fn renew_services(&mut self) -> Result<()> {
        self.session.instance.renew_services()
    }

    /// Where programs in the sandbox reach the gateway.
    pub fn gateway_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.session.gateway_port)
    }

    pub(super) fn gateway_port(&self) -> u16 {
        self.session.gateway_port
    }

    /// From now on, a program is ended once `flag` is set.
    pub(super) fn stop_programs_when(&self, flag: Arc<AtomicBool>) {
        self.session.instance.connection().stop_programs_when(flag);
    }

    fn run_options(&self) -> RunOptions {
        RunOptions { is_confined: self.is_confined, traces_reads: false }
    }
}
