//! What one run of a test runner showed, and how a name from `tasks.md` finds its results.

mod joined;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Failure, Finished, TestName, cargo, command, go, jvm, node, pytest};
use crate::support::text;

const MAX_OUTPUT: usize = (16 << 10) - 64;
const MAX_FAILURE: usize = 4 << 10;
const ABNORMAL_END: &str = " (ended abnormally)";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestRun {
    pub status: Status,
    /// By test. A file or package that did not build is one entry, and so is a suite that
    /// crashed, left early or contradicted its own report.
    pub results: BTreeMap<String, Outcome>,
    pub output: String,
    /// What each failed test said.
    pub failures: BTreeMap<String, String>,
    /// Set by whoever ran it.
    pub elapsed: Duration,
    pub exit_code: Option<i32>,
    naming: Naming,
    workspace: Utf8PathBuf,
    /// In a monorepo, each run that this one joins, and the folder that it started in.
    #[serde(skip)]
    parts: Vec<(Utf8PathBuf, Arc<TestRun>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Ran,
    /// Nothing ran, because of the code.
    DidNotBuild,
    TimedOut,
    /// Nothing ran, because of the runner or its arguments.
    CouldNotStart,
}

/// Ordered so that the greatest speaks for a group of tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Missing,
    Passed,
    Skipped,
    DidNotBuild,
    Failed,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Naming {
    Pytest,
    Cargo,
    Go,
    Node,
    Jvm,
    Junit,
}

impl TestRun {
    /// A name that covers several tests has passed only if all of them have.
    pub fn outcome_of(&self, name: &str) -> Outcome {
        let covered = self.ids_of(name).into_iter().map(|id| self.results[id]).max();
        let of_parts = || self.parts_for(name).map(|(_, run, name)| run.outcome_of(name)).max();
        covered.or_else(of_parts).unwrap_or_else(|| {
            if !self.parts.is_empty() {
                return Outcome::Missing;
            }
            let name = TestName::parse(name);
            let in_unbuilt_unit =
                self.ids_with(Outcome::DidNotBuild).any(|unit| match self.naming {
                    Naming::Go => go::may_hold(unit, name),
                    _ => name.place.is_none_or(|place| super::is_within(place, unit, &["/"])),
                });
            if self.status == Status::DidNotBuild && self.results.is_empty() || in_unbuilt_unit {
                Outcome::DidNotBuild
            } else {
                Outcome::Missing
            }
        })
    }

    /// The results that fit a name best.
    pub fn ids_of(&self, name: &str) -> Vec<&str> {
        if !self.parts.is_empty() {
            return self.ids_in_parts(name);
        }
        let distance = match self.naming {
            Naming::Pytest => pytest::distance,
            Naming::Cargo => cargo::distance,
            Naming::Go => go::distance,
            Naming::Node => node::distance,
            Naming::Jvm => jvm::distance,
            Naming::Junit => command::distance,
        };
        let name = TestName::parse(name);
        let last_word = name.title.rsplit(|c: char| !c.is_alphanumeric()).find(|it| !it.is_empty());
        let fits: Vec<(usize, &str)> = (self.results.keys())
            .filter(|id| !name.title.is_empty() && id.contains(last_word.unwrap_or_default()))
            .filter_map(|id| {
                let (unit, test) = id.split_once("::")?;
                Some((distance(name, unit, test)?, id.as_str()))
            })
            .collect();
        let best = fits.iter().map(|(distance, _)| *distance).min();
        fits.into_iter().filter(|(distance, _)| Some(*distance) == best).map(|(_, id)| id).collect()
    }

    pub fn ids_with(&self, wanted: Outcome) -> impl Iterator<Item = &str> {
        let found = self.results.iter().filter(move |(_, outcome)| **outcome == wanted);
        found.map(|(id, _)| id.as_str())
    }

    /// Tests that failed, units that did not build, and suites that ended abnormally.
    pub fn broken(&self) -> impl Iterator<Item = &str> {
        self.ids_with(Outcome::Failed).chain(self.ids_with(Outcome::DidNotBuild))
    }

    pub fn has_passed(&self, id: &str) -> bool {
        self.results.get(id) == Some(&Outcome::Passed)
    }

    pub fn failure(&self, id: &str) -> Option<Failure<'_>> {
        let said = self.failures.get(id).filter(|_| !id.ends_with(ABNORMAL_END))?;
        Some(Failure::read(said, &self.workspace))
    }

    /// The test that `id` is a case of, or else `id` itself.
    pub fn family_of<'i>(&self, id: &'i str) -> &'i str {
        if let Some((run, inner)) = self.part_with(id) {
            return &id[..id.len() - inner.len() + run.family_of(inner).len()];
        }
        let start = id.find("::").unwrap_or(0);
        let case = match self.naming {
            Naming::Pytest | Naming::Jvm => id[start..].find('['),
            Naming::Go => id[start..].find('/'),
            Naming::Cargo => id[start..].find("::case_").or(id[start..].find(" (example ")),
            Naming::Junit => id[start..].find(['[', '(', '/']),
            Naming::Node => None,
        };
        case.map_or(id, |at| &id[..start + at])
    }

    /// Takes over what went better in another run of the same tree, and names what had failed.
    pub fn forgive(&mut self, again: &TestRun) -> Vec<String> {
        let is_over = |id: &&str| match again.results.get(*id) {
            Some(outcome) => *outcome == Outcome::Passed,
            None => id.ends_with(ABNORMAL_END) && again.status == Status::Ran,
        };
        let flaky: Vec<String> = self.broken().filter(is_over).map(str::to_owned).collect();
        self.results.retain(|id, _| !flaky.contains(id));
        for (id, outcome) in &again.results {
            self.results.entry(id.clone()).or_insert(*outcome);
        }
        for ((_, part), (_, repeated)) in self.parts.iter_mut().zip(&again.parts) {
            Arc::make_mut(part).forgive(repeated);
        }
        flaky
    }

    /// Whether the runner that started in `folder` reported failures, and yet ended with success.
    pub fn hides_failures(&self, folder: &Utf8Path) -> bool {
        self.exit_code == Some(0) && self.broken().next().is_some()
            || self.parts.iter().any(|(start, run)| start == folder && run.hides_failures(folder))
    }

    /// Adds a likely cause to all that explains a failure.
    pub fn remark(&mut self, remark: &str) {
        let abnormal = self.failures.iter_mut().filter(|(id, _)| id.ends_with(ABNORMAL_END));
        for text in abnormal.map(|(_, said)| said).chain([&mut self.output]) {
            *text += &format!("\n{remark}");
        }
    }

    pub(super) fn new(naming: Naming, output: &str) -> Self {
        TestRun {
            status: Status::Ran,
            results: BTreeMap::new(),
            output: text::tail(output.trim(), MAX_OUTPUT).into_owned(),
            failures: BTreeMap::new(),
            elapsed: Duration::ZERO,
            exit_code: None,
            naming,
            workspace: Utf8PathBuf::new(),
            parts: Vec::new(),
        }
    }

    /// A second result for the same id never improves on the first.
    pub(super) fn record(&mut self, id: String, outcome: Outcome) {
        let known = self.results.entry(id).or_insert(outcome);
        *known = outcome.max(*known);
    }

    pub(super) fn record_failure(&mut self, id: String, said: &str) {
        // The kind of error is at the start, and in Python its place is at the end.
        let said = said.trim();
        let (start, end) = said.split_at(said.floor_char_boundary(MAX_FAILURE / 2));
        self.failures.insert(id.clone(), format!("{start}{}", text::tail(end, MAX_FAILURE / 2)));
        self.record(id, Outcome::Failed);
    }

    pub(super) fn record_abnormal_end(&mut self, suite: &str, why: &str) {
        self.record_failure(format!("{suite}{ABNORMAL_END}"), why);
    }

    /// Holds the report against the way that the process ended.
    pub(super) fn checked_against(mut self, finished: Finished<'_>) -> Self {
        const SHELL_COULD_NOT_RUN_IT: [Option<i32>; 2] = [Some(126), Some(127)];
        self.exit_code = finished.code;
        self.workspace = finished.workspace.to_owned();
        let nothing_built = !self.results.is_empty()
            && self.results.values().all(|outcome| *outcome == Outcome::DidNotBuild);
        if finished.timed_out {
            self.status = Status::TimedOut;
        } else if self.results.is_empty() && SHELL_COULD_NOT_RUN_IT.contains(&finished.code) {
            self.status = Status::CouldNotStart;
        } else if self.status == Status::Ran && nothing_built {
            self.status = Status::DidNotBuild;
        } else if self.status == Status::Ran
            && finished.code != Some(0)
            && !self.results.is_empty()
            && self.broken().next().is_none()
        {
            let how = finished.code.map_or("a signal".into(), |code| format!("exit code {code}"));
            let why = format!("no test failed, yet the runner ended with {how}");
            self.record_abnormal_end("the test run", &why);
        }
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Outcome::Missing => "did not run",
            Outcome::Passed => "passed",
            Outcome::Skipped => "was skipped",
            Outcome::DidNotBuild => "did not build",
            Outcome::Failed => "failed",
        })
    }
}
