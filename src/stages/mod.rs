//! The four stages, written once against a forge, a sandbox and a harness.
//!
//! All state is in git and on the forge. A stage reads where the change stands and does only what
//! is missing, so a run that was killed is finished by running it again.

mod answers;
mod apply;
mod backup;
mod branch;
mod by_hand;
mod drafts;
mod due;
mod explore;
mod fix;
mod job;
mod kept;
pub mod names;
mod one_pr;
mod opening;
mod plan;
mod publish;
pub mod pull_template;
mod repair;
mod request;
pub mod signing;
mod spec;
mod spec_state;
mod tdd;
mod turn;
mod verify;
mod voices;
mod withheld;
mod wording;
mod workplace;

use anyhow::Result;
use serde::Serialize;

pub use branch::{Branch, Branches};
pub use due::Due;
pub use job::Job;
pub use publish::Label;
pub use request::{Request, Target};
pub use workplace::{Base, Workplace};

use self::drafts::Finished;
use crate::change::Track;
use crate::support::error::Exit;
use crate::support::{console, process};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Draft the spec, ask what is unclear, and open its pull request
    Spec,
    /// Implement the approved spec, test first
    Apply,
    /// Run the gates and a reviewer, and mark the implementation ready
    Verify,
    /// Handle the open review threads
    Fix,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Done,
    NeedsClarification,
    AwaitingMerge,
    NothingToDo,
    #[default]
    Failed,
}

/// How a run ended, and what it has to tell the person who started it.
pub struct Ending {
    pub outcome: Outcome,
    pub report: String,
}

/// One run on one change.
pub struct Run<'a> {
    pub job: Job<'a>,
    pub branches: Branches,
    /// The stage that ran last, or is running.
    pub stage: Option<Stage>,
}

impl Run<'_> {
    /// Runs whatever is due, until a person is needed.
    pub fn all_due(&mut self, request: &Request) -> Result<Ending> {
        let mut ran = Vec::new();
        let mut last = None;
        for track in Track::BOTH {
            kept::deliver(&self.job, self.branches.on_mut(track))?;
        }
        self.adopt_own_spec()?;
        loop {
            let stage = match self.due(request)? {
                // What a stage leaves undone, running it again at once would leave undone too.
                Due::Stage(stage) if !ran.contains(&stage) => stage,
                due => {
                    self.branches.on_mut(self.track()).clear_trouble(&self.job)?;
                    match due {
                        Due::Merge => self.clear_drafts(Finished::Branch)?,
                        Due::Archive | Due::Archived => self.clear_drafts(Finished::Change)?,
                        _ => {}
                    }
                    return Ok(last.unwrap_or_else(|| due.ending(&self.job, self.branch())));
                }
            };
            let ending = self.only(stage, request)?;
            if matches!(ending.outcome, Outcome::Failed | Outcome::NeedsClarification) {
                return Ok(ending);
            }
            ran.push(stage);
            last = Some(ending);
        }
    }

    /// Runs `stage` even if it is not due, and then whatever is.
    pub fn starting_with(&mut self, stage: Stage, request: &Request) -> Result<Ending> {
        let ending = self.only(stage, request)?;
        let goes_on = !matches!(ending.outcome, Outcome::Failed | Outcome::NeedsClarification)
            && matches!(self.due(request)?, Due::Stage(_));
        if goes_on { self.all_due(request) } else { Ok(ending) }
    }

    pub fn only(&mut self, stage: Stage, request: &Request) -> Result<Ending> {
        self.stage = Some(stage);
        if self.job.is_archived() {
            return Ok(Due::Archived.ending(&self.job, self.branch()));
        }
        let stage = self.leave_one_pr(stage, request)?;
        self.stage = Some(stage);
        let track = self.track();
        let job = &self.job;
        let branches = &mut self.branches;
        job.drafts.enter(stage, track);
        let ending = kept::deliver(job, branches.on_mut(track)).and_then(|()| match stage {
            _ if branches.on(track).patch(job)?.is_some() => Err(withheld::Waiting.into()),
            Stage::Spec => spec::run(job, branches, request),
            Stage::Apply => apply::run(job, branches.on_mut(track)),
            Stage::Verify => verify::run(job, branches.on_mut(track)),
            Stage::Fix => fix::run(job, branches.on_mut(track)),
        });
        let branch = branches.on_mut(track);
        let ending = match ending {
            Err(error) if error.is::<withheld::Waiting>() => withheld::offer(job, branch),
            other => other,
        };
        job.drafts.announce(job);
        let told = match &ending {
            Ok(_) => branch.clear_trouble(job),
            Err(error) if Exit::of(error) == Exit::Outside && !process::is_signalled() => {
                branch.show_trouble(job, &wording::stopped(stage, error))
            }
            Err(_) => Ok(()),
        };
        if let Err(also) = told {
            console::progress(format_args!("warning: {also:#}"));
        }
        let ending = ending?;
        if matches!(ending.outcome, Outcome::Done | Outcome::AwaitingMerge) {
            self.clear_drafts(Finished::Stage(stage))?;
        }
        self.adopt_own_spec()?;
        if stage == Stage::Verify {
            self.offer_auto_merge()?;
        }
        Ok(ending)
    }

    fn clear_drafts(&self, finished: Finished) -> Result<()> {
        let branch = self.branch();
        // A fix that failed waits for a person's word, and then goes on from its draft.
        if branch.has_label(Label::NeedsArbitration) {
            return Ok(());
        }
        self.job.drafts.clear(&self.job, branch, finished)
    }

    /// The branch that the run is about.
    pub fn branch(&self) -> &Branch {
        self.branches.on(self.track())
    }

    fn track(&self) -> Track {
        match (self.stage, self.job.named_track) {
            _ if self.takes_one_pr() => Track::Impl,
            (Some(Stage::Spec), _) => Track::Spec,
            (Some(Stage::Apply | Stage::Verify), _) => Track::Impl,
            (_, Some(named)) if self.branches.on(named).pull.is_some() => named,
            _ if self.branches.spec.head.is_some() || self.job.approval.spec_sha().is_none() => {
                Track::Spec
            }
            _ => Track::Impl,
        }
    }
}

impl Ending {
    fn new(outcome: Outcome, report: impl Into<String>) -> Ending {
        Ending { outcome, report: report.into() }
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
