//! The sandboxes of a judge: a reviewer, or triage.
//!
//! Code shares its user with all else in its sandbox, so the branch's code could write the verdict
//! or spend the model key in the judge's. It runs in a second sandbox instead, whose gateway is
//! never opened to a model, and the judge reaches that through one command.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use asdlc_guest::protocol::{End, Program};
use asdlc_guest::trial::{self, COMMAND, Outcome, Trial};

use super::handle::Sandbox;
use super::home_file::HomeFile;
use super::launcher::Launcher;
use crate::gateway::TrialRunner;
use crate::git::Commit;
use crate::support::{console, text};

/// The most of a command's standard output that the judge gets.
const MAX_STDOUT: usize = 1 << 20;
/// The exit codes that a shell gives for a program that was killed, and for one that it cannot find.
const KILLED: u8 = 137;
const NOT_FOUND: u8 = 127;

/// A judge's own sandbox, with the command that runs the project elsewhere. Dropping it ends both.
pub struct JudgeSandbox {
    pub own: Sandbox,
    trials: Arc<Trials>,
}

/// The second sandbox, and what it takes to start one.
struct Trials {
    launcher: Launcher,
    /// The commit under review.
    commit: Commit,
    timeout: Duration,
    state: Mutex<State>,
}

/// Where the second sandbox is in its life.
enum State {
    NotStarted,
    Running(Box<Sandbox>),
    /// It cannot be had, for this reason.
    Unavailable(String),
}

impl JudgeSandbox {
    /// Gives `own` the command. What it runs gets `commit`, and `timeout` for each call.
    pub fn new(
        mut own: Sandbox,
        launcher: &Launcher,
        commit: &Commit,
        timeout: Duration,
    ) -> Result<JudgeSandbox> {
        let guest = if own.layout.is_container() {
            own.layout.binary().into_string()
        } else {
            std::env::current_exe()?.to_string_lossy().into_owned()
        };
        let guest = text::shell_quoted(&guest);
        let port = own.gateway_port();
        let script = format!("#!/bin/sh\nexec {guest} {} {port} -- \"$@\"\n", trial::SUBCOMMAND);
        let command = HomeFile::new(format!(".local/bin/{COMMAND}"), script);
        own.put(&[HomeFile { is_executable: true, ..command }])?;

        let trials = Arc::new(Trials {
            launcher: launcher.clone(),
            commit: commit.clone(),
            timeout,
            state: Mutex::new(State::NotStarted),
        });
        own.gateway.open_trials(trials.clone());
        Ok(JudgeSandbox { own, trials })
    }
}

impl Drop for JudgeSandbox {
    fn drop(&mut self) {
        *self.trials.state.lock().unwrap() = State::Unavailable("the judge has finished".into());
    }
}

impl TrialRunner for Trials {
    /// Trials take turns, and each finds the files as the last one left them.
    fn run(&self, trial: Trial, is_abandoned: &Arc<AtomicBool>) -> Outcome {
        let mut state = self.state.lock().unwrap();
        if is_abandoned.load(Ordering::Relaxed) {
            return Outcome::not_run("nobody waits for this command");
        }
        if let State::NotStarted = *state {
            *state = self.start().map_or_else(unavailable, |it| State::Running(Box::new(it)));
        }
        let sandbox = match &mut *state {
            State::Running(sandbox) => sandbox,
            State::Unavailable(reason) => return Outcome::not_run(reason),
            State::NotStarted => unreachable!("it has just been started"),
        };
        self.run_in(sandbox, trial, is_abandoned).unwrap_or_else(|cause| {
            *state = State::NotStarted;
            Outcome::not_run(&format!("{cause:#}\nThe next command gets a new sandbox."))
        })
    }
}

impl Trials {
    fn start(&self) -> Result<Sandbox> {
        console::progress(format_args!("  {COMMAND}: starting the project's sandbox"));
        let mut sandbox = self.launcher.start_and_set_up_for(&self.commit)?;
        sandbox.checkout_exactly(&self.commit, &self.commit.tree)?;
        sandbox.follow_manifests()?;
        Ok(sandbox)
    }

    fn run_in(
        &self,
        sandbox: &mut Sandbox,
        trial: Trial,
        is_abandoned: &Arc<AtomicBool>,
    ) -> Result<Outcome> {
        let Trial { argv, stdin } = trial;
        let program = Program { argv, env: Vec::new(), timeout: self.timeout, merge_stderr: false };
        let mut stdout = Vec::new();
        let mut printed = 0;
        sandbox.stop_programs_when(is_abandoned.clone());
        let (end, mut stderr) = sandbox.stream(program, &stdin, |part| {
            printed += part.len();
            stdout.extend(part);
            if stdout.len() > 2 * MAX_STDOUT {
                stdout.drain(..stdout.len() - MAX_STDOUT);
            }
            ControlFlow::Continue(())
        })?;
        stdout.drain(..stdout.len().saturating_sub(MAX_STDOUT));

        let mut note = |note: String| stderr += &format!("\n{COMMAND}: {note}\n");
        if printed > stdout.len() {
            note(format!("the first {} bytes of output are left out", printed - stdout.len()));
        }
        if let Some(failure) = sandbox.setup_failure() {
            note(format!("this commit is not fully set up, since {}", failure.ran.output));
        }
        let code = match end {
            End::Code(code) => code as u8,
            End::TimedOut => {
                note(format!("it timed out after {} s", self.timeout.as_secs()));
                trial::TIMED_OUT
            }
            End::Killed => {
                note(format!("it {end}"));
                KILLED
            }
            End::NotStarted(_) => {
                note(format!("it {end}"));
                NOT_FOUND
            }
        };
        Ok(Outcome { code, stderr, stdout })
    }
}

/// Tells the user why the project cannot be run. The judge can still read it.
fn unavailable(cause: anyhow::Error) -> State {
    let reason = format!("the project cannot be run: {cause:#}");
    console::progress(format_args!("warning: {COMMAND}: {reason}"));
    State::Unavailable(reason)
}
