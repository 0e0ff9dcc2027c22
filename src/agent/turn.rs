//! One call of an agent: what it is given, what it is heard to do, and how it ended.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::harness::{Call, Heard, Launch, PLACEHOLDER};
use super::log::Log;
use super::seat::Seat;
use super::{Prompt, native};
use crate::gateway::{Budget, Login};
use crate::sandbox::{End, Program, Sandbox};
use crate::support::paths::Portable;
use crate::support::{console, error, process, text};
use crate::{config, secret};

const MAX_EVENT: usize = 8 << 20;
/// Where the `command` harness finds its skills.
const COMMON_FOLDER: &str = ".agents";
const ANSWER_IN_TEXT: &str =
    "\nYou have neither that tool nor that file. Make the JSON object your whole last message.\n";
/// How long to wait before each new start of an agent that gave up on a busy model service.
const BUSY_WAITS: [Duration; 4] = [
    Duration::from_secs(1),
    Duration::from_secs(10),
    Duration::from_secs(30),
    Duration::from_secs(90),
];

pub struct Turn<'a> {
    pub seat: &'a Seat,
    pub settings: &'a config::Agent,
    pub budget: &'a Budget,
    pub prompt: &'a Prompt,
    pub log: &'a Mutex<Option<Log>>,
}

/// What one process of an agent did.
struct Attempt {
    end: End,
    heard: Heard,
    stderr: String,
    /// The file that `ASDLC_RESULT` names.
    result_file: Option<String>,
}

impl Turn<'_> {
    /// Runs the agent, and gives its answer if it left one. Agents differ in how long they wait
    /// for a busy model service, so one that gives up is started again within the same timeout.
    pub fn take(
        &self,
        sandbox: &mut Sandbox,
        input: &str,
        session: &mut Option<String>,
    ) -> Result<Option<String>> {
        let started = Instant::now();
        let timeout = Duration::from(self.settings.timeout);
        let time_left = || timeout.saturating_sub(started.elapsed()).min(self.budget.time_left());
        let mut resumed = session.clone();
        let mut attempt = self.attempt(sandbox, input, resumed.as_deref(), time_left())?;
        for wait in BUSY_WAITS {
            let may_go_on = self.budget.halted().is_none() && wait < time_left();
            if !may_go_on || !attempt.heard.gave_up_on_busy_service() {
                break;
            }
            console::progress(format_args!(
                "  {}: the model service is busy; starting the agent again in {} s",
                self.label(),
                wait.as_secs()
            ));
            process::pause(wait)?;
            // A conversation in which nothing happened may not have been saved.
            if attempt.heard.has_acted {
                resumed = attempt.heard.session.or(resumed);
            }
            attempt = self.attempt(sandbox, input, resumed.as_deref(), time_left())?;
        }
        self.check(&attempt)?;

        let Attempt { heard, result_file, .. } = attempt;
        *session = heard.session;
        let said = Some(heard.last_message).filter(|it| self.wants_answer() && !it.is_empty());
        Ok(heard.structured_answer.or(result_file).or(said))
    }

    /// Starts the agent and waits for its exit. No event stands in for that: an agent may print a
    /// result, wait for a command in the background, and go on editing.
    fn attempt(
        &self,
        sandbox: &mut Sandbox,
        input: &str,
        session: Option<&str>,
        timeout: Duration,
    ) -> Result<Attempt> {
        let result = sandbox.layout.scratch().slash("result.json").into_string();
        let launch = self.launch(sandbox, session);
        let mut input = input.to_owned();
        if self.wants_answer() && launch.answers_in_text {
            input += ANSWER_IN_TEXT;
        }
        self.furnish(sandbox, &launch)?;
        let program = Program {
            env: [self.variables(sandbox, &result), launch.env].concat(),
            argv: launch.argv,
            timeout,
            merge_stderr: false,
        };
        self.log(&format!("=== {}: the prompt\n{input}\n=== its output", self.label()));

        let access = sandbox.gateway.open_models(&self.seat.services);
        let mut line = Vec::new();
        let mut heard = Heard::default();
        let (end, stderr) = sandbox.stream(program, input.as_bytes(), |part| {
            for piece in part.split_inclusive(|byte| *byte == b'\n') {
                if line.len() < MAX_EVENT {
                    line.extend(piece);
                }
                if piece.ends_with(b"\n") {
                    self.hear(&std::mem::take(&mut line), &mut heard);
                }
            }
            self.budget.halted().map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        })?;
        drop(access);
        self.hear(&line, &mut heard);
        self.log(&format!("=== it {end}\n{stderr}"));

        let needs_result = self.seat.harness.is_some_and(|it| it.has_closing_event());
        if end == End::Code(0) && needs_result && !heard.is_closed {
            heard.complaint.get_or_insert("it ended without a result".into());
        }
        Ok(Attempt { end, heard, stderr, result_file: sandbox.take(&[result])?.pop() })
    }

    fn wants_answer(&self) -> bool {
        self.prompt.role.answer_schema().is_some()
    }

    fn launch(&self, sandbox: &Sandbox, session: Option<&str>) -> Launch {
        let Seat { harness, model, native, services } = self.seat;
        let Some(harness) = harness else {
            let env = model.iter().map(|model| ("ASDLC_MODEL".to_owned(), model.clone())).collect();
            return Launch { argv: self.settings.command.clone(), env, ..Launch::default() };
        };
        harness.launch(&Call {
            schema: self.prompt.role.answer_schema(),
            model: model.as_deref(),
            session,
            timeout: self.settings.timeout.into(),
            layout: &sandbox.layout,
            gateway: services
                .first()
                .map(|it| (it.login.provider, gateway_url(sandbox, &it.login))),
            config: &native.config,
        })
    }

    /// Written before every call, so that an agent cannot set up hooks for its next one.
    fn furnish(&self, sandbox: &mut Sandbox, launch: &Launch) -> Result<()> {
        let folder = self.seat.harness.map_or(COMMON_FOLDER, |it| it.folder()).as_ref();
        let (repo, base) = sandbox.base();
        let users = self.seat.native.files(folder, self.settings.own_login)?;
        sandbox
            .put(&[users, native::base_skills(repo, base, folder)?, launch.files.clone()].concat())
    }

    fn variables(&self, sandbox: &Sandbox, result: &str) -> Vec<(String, String)> {
        let named = self.settings.env.iter();
        let mut env = Vec::from_iter(named.filter_map(|it| Some((&**it, std::env::var(it).ok()?))));
        env.extend([
            ("ASDLC_ROLE", self.prompt.role.to_string()),
            ("ASDLC_CHANGE", self.prompt.change.to_string()),
            ("ASDLC_TASK", self.prompt.task.clone().unwrap_or_default()),
            ("ASDLC_RESULT", result.to_owned()),
        ]);
        if self.seat.harness.is_none() {
            let skills = sandbox.layout.home().slash(COMMON_FOLDER).slash("skills");
            env.push(("ASDLC_SKILLS", skills.into_string()));
        }
        for login in self.seat.services.iter().map(|service| &service.login) {
            env.push((login.provider.url_variable(), gateway_url(sandbox, login)));
            env.push((login.key_variable, PLACEHOLDER.into()));
        }
        env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    fn hear(&self, line: &[u8], heard: &mut Heard) {
        self.log(&String::from_utf8_lossy(line));
        let (Some(harness), Ok(event)) = (self.seat.harness, serde_json::from_slice(line)) else {
            return;
        };
        let was_waiting = heard.waits_because.is_some();
        let actions = harness.read(&event, heard);
        if let Some(cause) = heard.waits_because.as_ref().filter(|_| !was_waiting) {
            console::progress(format_args!("  {}: waiting: {cause}", self.label()));
        }
        heard.has_acted |= !actions.is_empty();
        for action in actions {
            let action =
                secret::redact(action.lines().next().unwrap_or_default(), &secret::of_host());
            let start: String = crate::support::text::one_line(&action).chars().take(80).collect();
            let seconds = self.budget.elapsed().as_secs();
            let tokens = self.budget.usage().tokens();
            let label = self.label();
            let minutes = seconds / 60;
            let seconds = seconds % 60;
            console::progress(format_args!(
                "  {label} [{minutes}:{seconds:02}, {}k tokens]: {start}",
                tokens / 1000
            ));
        }
        if heard.last_message.len() > MAX_EVENT {
            heard.last_message.clear();
        }
    }

    fn check(&self, attempt: &Attempt) -> Result<()> {
        let Attempt { end, heard, stderr, .. } = attempt;
        let role = self.prompt.role;
        // An agent that was refused may still exit as if its work were whole.
        let out_of_time =
            || self.budget.time_left().is_zero().then(|| self.budget.check().err())?;
        if let Some(halt) = self.budget.halted().or_else(out_of_time) {
            return Err(super::halted(role, &halt));
        }
        if *end == End::Code(0) && heard.complaint.is_none() {
            return Ok(());
        }
        let next_step = match end {
            End::NotStarted(_) => {
                "Install the agent where it runs: in `sandbox.image`, or on PATH for --no-container."
            }
            _ if heard.waits_because.is_some() || heard.gave_up_on_busy_service() => {
                "Run the command again once the model service has recovered."
            }
            End::TimedOut => "Run the command again, or raise `agent.timeout`.",
            _ => {
                "Fix the cause, and run the command again; it goes on from the work that was kept."
            }
        };
        if let Some(log) = &*self.log.lock().unwrap() {
            console::progress(format_args!("the agent's log: {}", log.path));
        }
        let how = if *end == End::Code(0) { "failed".to_owned() } else { end.to_string() };
        let said = heard.complaint.as_ref().or(heard.waits_because.as_ref()).unwrap_or(stderr);
        let said = secret::redact(said.trim(), &secret::of_host());
        let said = text::tail(&said, 2000);
        Err(error::outside(format!("the {role} agent {how}\n{said}").trim(), next_step))
    }

    fn label(&self) -> String {
        let Prompt { role, task, .. } = self.prompt;
        task.as_ref().map_or(role.to_string(), |task| format!("{role} {task}"))
    }

    fn log(&self, text: &str) {
        self.log.lock().unwrap().iter_mut().for_each(|log| log.add(text));
    }
}

fn gateway_url(sandbox: &Sandbox, login: &Login) -> String {
    sandbox.gateway_url() + login.provider.base_path()
}
