//! Every gate on one commit, with no agent and no push.

use anyhow::Result;

use crate::approval::{Approval, Candidate};
use crate::change::{ChangeId, Track};
use crate::evidence::{Subject, TestSandbox};
use crate::forge::Forge;
use crate::gates::{self, Report};
use crate::projects::Projects;
use crate::sandbox::Launcher;

pub fn run_gates(
    candidate: &Candidate,
    change: &ChangeId,
    forge: Option<&dyn Forge>,
    launcher: &Launcher,
) -> Result<Report> {
    let Candidate { repo, settings, base_tip, head } = *candidate;
    let approval =
        Approval::find(repo, base_tip, change, forge)?.or_own(change, candidate, forge)?;
    let subject = Subject::read(repo, settings, change, Track::Impl, &approval, base_tip, head)?;
    let projects = Projects::of(repo, settings, &repo.find_commit(base_tip)?.tree)?;
    let mut test_sandbox = TestSandbox::start(launcher, settings, projects, &subject.base, None)?;
    gates::verify(&subject, &mut test_sandbox)
}
