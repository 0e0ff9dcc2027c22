//! A baseline and a proposed policy in words, for a terminal and for a forge.

use std::fmt;

use super::finder::Found;
use super::report::{CheckReport, CheckResult, Report, Tests, Verdict};
use crate::config::POLICY_PATH;
use crate::review::fenced;
use crate::support::error::Unsound;
use crate::support::text;

impl Report {
    /// The verdict and the counts, in one line.
    pub fn headline(&self) -> String {
        let verdict = match &self.verdict {
            Verdict::Sound => "sound",
            Verdict::NotRun { .. } => "not run",
            Verdict::Unsound { cause: Unsound::Runner, .. } => "unsound, for lack of a runner",
            Verdict::Unsound { cause: Unsound::Image, .. } => "unsound, since the image failed",
            Verdict::Unsound { cause: Unsound::Setup, .. } => "unsound, since setup failed",
            Verdict::Unsound { cause: Unsound::Suite, .. } => "unsound",
            Verdict::Unsound { cause: Unsound::Check, .. } => "unsound, since a check cannot run",
        };
        let Some(tests) = &self.tests else { return format!("the baseline is {verdict}") };
        let place = if self.container { "" } else { ", with no container" };
        format!("the baseline is {verdict}: {tests}{place}")
    }

    /// The headline, the checks, what is in the way, and what a person can do about it.
    pub fn in_full(&self) -> String {
        match &self.verdict {
            Verdict::Unsound { next_step, .. } | Verdict::NotRun { next_step, .. }
                if !next_step.is_empty() =>
            {
                format!("{}\nnext: {next_step}", self.without_advice())
            }
            Verdict::Sound => {
                Vec::from_iter([self.without_advice()].into_iter().chain(self.advice())).join("\n")
            }
            _ => self.without_advice(),
        }
    }

    /// What a person may want to mend, although the baseline is sound.
    fn advice(&self) -> Vec<String> {
        let mut advice = Vec::new();
        if self.checks.iter().any(|check| check.result != CheckResult::Passed) {
            advice.push(format!(
                "note: only the checks that pass here judge a change. `asdlc logs setup` shows \
                 why one fails, and [[checks]] in {POLICY_PATH} replaces those of CI."
            ));
        }
        if !self.rewritten.is_empty() {
            advice.push(format!(
                "warning: the tests rewrite {}. Run them and commit that, or it will come with an \
                 agent's change.",
                self.rewritten.join(", ")
            ));
        }
        advice
    }

    /// The same for the `setup` role, which may not set all the keys that a person may.
    pub fn without_advice(&self) -> String {
        let mut lines = vec![self.headline()];
        lines.extend(self.runner.iter().map(|runner| format!("runner: {runner}")));
        lines.extend(self.checks.iter().map(|check| format!("check {check}")));
        if self.verdict.is_sound() {
            let failing = self.tests.iter().flat_map(|tests| &tests.failing);
            lines.extend(failing.map(|id| format!("fails already, so no change is blamed: {id}")));
        } else {
            lines.push(format!("why: {}", self.reason()));
        }
        lines.join("\n")
    }

    /// The reason why it is not sound.
    fn reason(&self) -> &str {
        match &self.verdict {
            Verdict::Sound => "",
            Verdict::Unsound { reason, .. } | Verdict::NotRun { reason, .. } => reason,
        }
    }
}

impl fmt::Display for Tests {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tests { found, run, passed, failed, skipped, seconds, .. } = self;
        // The runner also finds tests that no file spells out, such as doctests and each case of a table.
        let found = (*found).max(run + skipped);
        write!(f, "{} found, {run} run, {passed} passed", text::count(found, "test"))?;
        for (count, how) in [(failed, "failed"), (skipped, "skipped")] {
            if *count > 0 {
                write!(f, ", {count} {how}")?;
            }
        }
        write!(f, " in {seconds:.0} s")
    }
}

impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = match self.result {
            CheckResult::Passed => "passed",
            CheckResult::Failed => "failed",
            CheckResult::CannotRun => "cannot run",
            CheckResult::NotRun => "left out",
        };
        write!(f, "{}: {result}", self.name)?;
        self.reason.iter().try_for_each(|reason| write!(f, " ({reason})"))
    }
}

/// What `asdlc init` says of the role's work.
pub fn for_terminal(found: &Found) -> String {
    let mut parts = vec![if found.proven {
        format!(
            "The setup role wrote this in {POLICY_PATH}. Read it before you commit it, since its \
             commands are trusted from then on.\n\n{}",
            found.applied.trim_end()
        )
    } else if found.applied.is_empty() {
        "The setup role found no policy that could be proven.".to_owned()
    } else {
        format!(
            "The setup role found no policy that could be proven. Its last try is a comment in \
             {POLICY_PATH}. Under it, {}.\nwhy: {}",
            found.proof.headline(),
            found.proof.reason()
        )
    }];
    if !found.proposals.is_empty() {
        parts.push(format!(
            "It proposes these, which only you may put in force. They are a comment in that file. \
             After you have accepted any, run `asdlc init` again.\n\n{}",
            found.proposals.trim_end()
        ));
    }
    if !found.dropped.is_empty() {
        parts.push(format!("Its edits of these keys were dropped: {}.", found.dropped.join(", ")));
    }
    if !found.notes.is_empty() {
        parts.push(format!("It says: {}", found.notes));
    }
    parts.join("\n\n")
}

/// The description of the pull request that brings a proven policy.
pub fn description(found: &Found) -> String {
    let proof = &found.proof;
    let place = if proof.container {
        "in a fresh container, with no cache and only the allowed hosts"
    } else {
        "in a fresh clone, with no container and so without the policy's packages and toolchains"
    };
    let mut ran = Vec::from_iter(proof.setup.iter().map(|command| format!("setup: {command}")));
    ran.extend(proof.runner.iter().map(|runner| format!("tests: {runner}")));
    ran.extend(proof.checks.iter().map(|check| format!("check {check}: {}", check.command)));
    let has_passed = proof.tests.as_ref().is_some_and(|tests| tests.passed > 0);
    let control =
        if has_passed { " With the test files broken, the tests stopped passing." } else { "" };
    let mut parts = vec![
        "asdlc could not run this repository's tests, so an agent wrote this policy. Read it before \
         you merge it. From then on its commands are trusted, and every change is judged by them."
            .to_owned(),
        section("What was wrong", found.before.reason()),
        section("The policy", &found.applied),
        section(&format!("What asdlc ran, {place}"), &ran.join("\n")),
        format!(
            "With that, {}.{control} Compare the counts with your CI's. In a language that asdlc \
             cannot parse, each test file counts as one test found.",
            proof.headline()
        ),
    ];
    parts.extend(leftovers(found));
    parts.join("\n\n")
}

/// The comment which says that the role has found no policy.
pub fn no_policy(found: &Found) -> String {
    let mut parts = vec![
        "asdlc cannot run this repository's tests, and an agent found no policy that asdlc could prove."
            .to_owned(),
        section("What is wrong", found.before.reason()),
    ];
    if !found.applied.is_empty() {
        parts.push(section("The agent's last policy", &found.applied));
        parts.push(section("What was wrong with that", found.proof.reason()));
    }
    parts.extend(leftovers(found));
    parts.push(format!(
        "Edit `{POLICY_PATH}` on the base branch, and start the change again. `asdlc init` tries a \
         policy in your checkout. The agent is asked again once those settings differ."
    ));
    parts.join("\n\n")
}

/// What the role wrote and no proof has applied.
fn leftovers(found: &Found) -> Vec<String> {
    let parts = [
        ("Proposals, which only a person may put in force", found.proposals.clone()),
        ("Keys whose edits were dropped", found.dropped.join("\n")),
        ("The agent's notes, which nothing has checked", found.notes.clone()),
    ];
    let filled = parts.into_iter().filter(|(_, text)| !text.is_empty());
    filled.map(|(title, text)| section(title, &text)).collect()
}

fn section(title: &str, text: &str) -> String {
    format!("**{title}**\n\n{}", fenced(text.trim()).trim_end())
}
