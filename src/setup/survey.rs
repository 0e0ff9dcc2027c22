//! Takes the baseline of a whole repository, from detection to the checks.

use std::time::Instant;

use anyhow::Result;

use super::report::{Report, Verdict};
use crate::config::Settings;
use crate::evidence::TestSandbox;
use crate::evidence::baseline::Baseline;
use crate::git::{Commit, Repo};
use crate::projects::Projects;
use crate::sandbox::{Isolation, Launcher};
use crate::support::error::Unsound;

/// A baseline of every project, which was seen just now.
pub struct Survey {
    pub report: Report,
    /// The sandbox and the suite's results, if it got that far.
    pub(super) suite: Option<(TestSandbox, Baseline)>,
}

impl Survey {
    /// An unsound baseline is a result. An error means that something else was in the way.
    pub fn take(
        repo: &Repo,
        launcher: &Launcher,
        settings: &Settings,
        base: &Commit,
    ) -> Result<Survey> {
        let started = Instant::now();
        let mut survey = Survey { report: Report::empty(Verdict::Sound), suite: None };
        match survey.fill(repo, launcher, settings, base) {
            Err(error) if Unsound::of(&error).is_some() => {
                survey.report.verdict = Verdict::of_error(&error)
            }
            other => other?,
        }
        survey.report.container = launcher.isolation == Isolation::Container;
        survey.report.seconds = started.elapsed().as_millis() as f64 / 1000.0;
        Ok(survey)
    }

    /// Goes as far as it can, and keeps all that it has seen by then.
    fn fill(
        &mut self,
        repo: &Repo,
        launcher: &Launcher,
        settings: &Settings,
        base: &Commit,
    ) -> Result<()> {
        let no_runner = |error| Unsound::Runner.mark(error);
        let setup = launcher.setup_commands(base)?;
        self.report.setup = setup.clone();
        let projects = Projects::of(repo, settings, &base.tree).map_err(no_runner)?;
        self.report.runner = Some(projects.to_string());

        let mut sandbox = TestSandbox::start(launcher, settings, projects.clone(), base, None)?;
        sandbox.scope.widen("the baseline takes in every project");
        let baseline = sandbox.baseline_afresh()?;
        let rewritten = sandbox.rewritten_files()?;
        self.report = Report { setup, rewritten, ..Report::of(&mut sandbox, &baseline)? };
        self.suite = Some((sandbox, baseline));
        self.report.verdict.require_sound()?;
        // The other projects of a monorepo can be worked on, so their results are worth having.
        projects.require_runners().map_err(no_runner)
    }
}
