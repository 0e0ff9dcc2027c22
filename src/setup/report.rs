//! What a baseline showed, in the shape that `asdlc init --json` prints and `asdlc doctor` reads.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::evidence::TestSandbox;
use crate::evidence::baseline::Baseline;
use crate::finding::Finding;
use crate::gates::{self, CheckOnBase, CheckStatus};
use crate::runners::Outcome;
use crate::secret;
use crate::support::error::{self, Failure, Unsound};

/// The most failing tests that a report names.
const MAX_NAMED: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The runner or the test command, or each project with its own.
    pub runner: Option<String>,
    /// Whether it ran in a container.
    pub container: bool,
    /// The commands that installed the dependencies.
    pub setup: Vec<String>,
    /// `None` if it did not get as far as the suite.
    pub tests: Option<Tests>,
    pub checks: Vec<CheckReport>,
    /// The committed files that a run of the tests changes, such as a stale lock file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewritten: Vec<String>,
    /// How long it all took, with the image and setup.
    pub seconds: f64,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Verdict {
    Sound,
    Unsound {
        cause: Unsound,
        reason: String,
        next_step: String,
    },
    /// Something other than the project and its policy was in the way.
    NotRun {
        reason: String,
        next_step: String,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tests {
    /// How many the files hold. In a language with no grammar here, each test file counts as one.
    pub found: usize,
    /// Those that passed or failed. Each case of a parameterised test counts.
    pub run: usize,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// The first of those that failed.
    #[serde(default)]
    pub failing: Vec<String>,
    pub seconds: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CheckReport {
    pub name: String,
    pub command: String,
    pub result: CheckResult,
    /// Why it was not run.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckResult {
    Passed,
    Failed,
    CannotRun,
    NotRun,
}

impl Report {
    /// A report of a baseline that has shown nothing but its `verdict`.
    pub fn empty(verdict: Verdict) -> Report {
        Report {
            verdict,
            runner: None,
            container: false,
            setup: Vec::new(),
            tests: None,
            checks: Vec::new(),
            rewritten: Vec::new(),
            seconds: 0.0,
        }
    }

    /// The report of `baseline`, which `sandbox` made. If that is sound, the checks run too.
    pub fn of(sandbox: &mut TestSandbox, baseline: &Baseline) -> Result<Report> {
        let mut verdict = Verdict::of_first(Unsound::Suite, &baseline.faults);
        let mut checks = Vec::new();
        if verdict.is_sound() {
            let on_base = gates::checks_on_base(sandbox)?;
            let faults = Vec::from_iter(on_base.iter().filter_map(CheckOnBase::fault));
            verdict = Verdict::of_first(Unsound::Check, &faults);
            checks.extend(on_base.into_iter().map(CheckReport::from));
        }
        let passed = baseline.run.ids_with(Outcome::Passed).count();
        let failed = baseline.run.broken().count();
        let tests = Tests {
            found: baseline.in_files,
            run: passed + failed,
            passed,
            failed,
            skipped: baseline.run.ids_with(Outcome::Skipped).count(),
            failing: baseline.run.broken().take(MAX_NAMED).map(String::from).collect(),
            seconds: baseline.run.elapsed.as_millis() as f64 / 1000.0,
        };
        Ok(Report {
            runner: Some(sandbox.projects.to_string()),
            container: sandbox.is_isolated(),
            seconds: tests.seconds,
            tests: Some(tests),
            checks,
            ..Report::empty(verdict)
        })
    }
}

impl From<CheckOnBase> for CheckReport {
    fn from(check: CheckOnBase) -> CheckReport {
        let (result, reason) = match check.status {
            CheckStatus::Passed => (CheckResult::Passed, None),
            CheckStatus::Failed => (CheckResult::Failed, None),
            CheckStatus::CannotRun(_) => (CheckResult::CannotRun, None),
            CheckStatus::NotRun(reason) => (CheckResult::NotRun, Some(reason)),
        };
        CheckReport { name: check.name, command: check.command, result, reason }
    }
}

impl Verdict {
    /// What `error`, which ended a baseline, says of it.
    pub fn of_error(error: &anyhow::Error) -> Verdict {
        let reason = secret::redact(&format!("{error:#}"), &secret::of_host());
        let next_step = Failure::within(error).map(|it| it.next_step.clone()).unwrap_or_default();
        match Unsound::of(error) {
            Some(cause) => Verdict::Unsound { cause, reason, next_step },
            None => Verdict::NotRun { reason, next_step },
        }
    }

    fn of_first(cause: Unsound, faults: &[Finding]) -> Verdict {
        faults.first().map_or(Verdict::Sound, |fault| Verdict::Unsound {
            cause,
            reason: fault.message.clone(),
            next_step: fault.remedy.clone(),
        })
    }

    pub fn is_sound(&self) -> bool {
        matches!(self, Verdict::Sound)
    }

    /// The step at which it was unsound, if it was.
    pub fn cause(&self) -> Option<Unsound> {
        if let Verdict::Unsound { cause, .. } = self { Some(*cause) } else { None }
    }

    pub fn require_sound(&self) -> Result<()> {
        match self {
            Verdict::Sound => Ok(()),
            Verdict::Unsound { cause, reason, next_step } => {
                Err(cause.mark(error::usage(reason, next_step)))
            }
            Verdict::NotRun { reason, next_step } => Err(error::outside(reason, next_step)),
        }
    }
}
