//! One start of an agent: what it is given, what it is heard to do, and how it ended.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;

use super::harness::{Call, Heard, Launch, PLACEHOLDER};
use super::log::Log;
use super::seat::Seat;
use super::{Prompt, native};
use crate::paths::Portable;
use crate::sandbox::gateway::{Budget, Login};
use crate::sandbox::{End, Program, Sandbox};
use crate::{config, console, error, secret, text};

const MAX_EVENT: usize = 8 << 20;
/// Where the `command` harness finds its skills.
const COMMON_FOLDER: &str = ".agents";
const ANSWER_IN_TEXT: &str =
    "\nYou have neither that tool nor that file. Make the JSON object your whole last message.\n";

pub struct Turn<'a> {
    pub seat: &'a Seat,
    pub settings: &'a config::Agent,
    pub budget: &'a Budget,
    pub prompt: &'a Prompt,
    pub log: &'a Mutex<Option<Log>>,
}

impl Turn<'_> {
    pub fn take(
        &self,
        sandbox: &mut Sandbox,
        mut input: String,
        session: &mut Option<String>,
    ) -> Result<Option<String>> {
        let result = sandbox.layout.scratch().slash("result.json").into_string();
        let (launch, is_asked) =
            (self.launch(sandbox, session.as_deref()), self.prompt.role.answer_schema().is_some());
        if is_asked && launch.answers_in_text {
            input += ANSWER_IN_TEXT;
        }
        self.furnish(sandbox, &launch)?;
        let program = Program {
            env: [self.variables(sandbox, &result), launch.env].concat(),
            argv: launch.argv,
            timeout: Duration::from(self.settings.timeout).min(self.budget.time_left()),
            merge_stderr: false,
        };
        self.log(&format!("=== {}: the prompt\n{input}\n=== its output", self.label()));

        let access = sandbox.gateway.open_models(&self.seat.services);
        let (mut line, mut heard) = (Vec::new(), Heard::default());
        let (mut end, stderr) = sandbox.stream(program, input.as_bytes(), |part| {
            for piece in part.split_inclusive(|byte| *byte == b'\n') {
                if line.len() < MAX_EVENT {
                    line.extend(piece);
                }
                if piece.ends_with(b"\n") {
                    self.hear(&std::mem::take(&mut line), &mut heard);
                }
            }
            let is_over = heard.is_closed || self.budget.halted().is_some();
            if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        drop(access);
        self.hear(&line, &mut heard);
        self.log(&format!("=== it {end}\n{stderr}"));
        let written = sandbox.take(&[result])?.pop();

        if heard.is_closed {
            // The closing event decides: a process that lingers after it is killed.
            end = End::Code(0);
        } else if end == End::Code(0) && self.seat.harness.is_some_and(|it| it.has_closing_event())
        {
            heard.complaint.get_or_insert("it ended without a result".into());
        }
        self.check(&end, heard.complaint, &stderr)?;
        *session = heard.session;
        let said = Some(heard.last_message).filter(|it| is_asked && !it.is_empty());
        Ok(heard.structured_answer.or(written).or(said))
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
        for action in harness.read(&event, heard) {
            let action =
                secret::redact(action.lines().next().unwrap_or_default(), &secret::of_host());
            let start: String = crate::text::one_line(&action).chars().take(80).collect();
            let (seconds, tokens) = (self.budget.elapsed().as_secs(), self.budget.usage().tokens());
            let (label, minutes, seconds) = (self.label(), seconds / 60, seconds % 60);
            console::progress(format_args!(
                "  {label} [{minutes}:{seconds:02}, {}k tokens]: {start}",
                tokens / 1000
            ));
        }
        if heard.last_message.len() > MAX_EVENT {
            heard.last_message.clear();
        }
    }

    fn check(&self, end: &End, complaint: Option<String>, stderr: &str) -> Result<()> {
        let role = self.prompt.role;
        // An agent that was refused may still exit as if its work were whole.
        let out_of_time =
            || self.budget.time_left().is_zero().then(|| self.budget.check().err())?;
        if let Some(halt) = self.budget.halted().or_else(out_of_time) {
            return Err(super::halted(role, &halt));
        }
        if *end == End::Code(0) && complaint.is_none() {
            return Ok(());
        }
        let next_step = match end {
            End::NotStarted(_) => {
                "Install the agent where it runs: in `sandbox.image`, or on PATH for --no-container."
            }
            End::TimedOut => "Run the command again, or raise `agent.timeout`.",
            _ => {
                "Mend the cause, and run the command again; it goes on from the last commit that it pushed."
            }
        };
        if let Some(log) = &*self.log.lock().unwrap() {
            console::progress(format_args!("the agent's log: {}", log.path));
        }
        let how = if *end == End::Code(0) { "failed".to_owned() } else { end.to_string() };
        let said =
            secret::redact(complaint.as_deref().unwrap_or(stderr).trim(), &secret::of_host());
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
