//! The agents of one run, and how to give them work.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::invocation::{Invocation, halt_error};
use super::log::Log;
use super::profile::{self, Profile};
use super::{Prompt, answers, harness};
use crate::config::{self, Settings};
use crate::gateway::{self, Budget};
use crate::sandbox::Sandbox;
use crate::sandbox::Tool;
use crate::support::timings::{self, Phase};
use crate::support::{console, error, text};

/// The author and the reviewer of one run, who share a budget.
pub struct Agents {
    author: Profile,
    reviewer: Profile,
    settings: config::Agent,
    tries: u32,
    budget: Arc<Budget>,
    log: OnceLock<Mutex<Option<Log>>>,
    calls: AtomicU64,
    prompt_bytes: AtomicU64,
}

/// A conversation in one sandbox, for harnesses that can resume one.
#[derive(Default)]
pub struct Session {
    id: Option<String>,
    /// The last prompt, less its findings.
    last_brief: String,
}

/// What the agents of one run have used.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Usage {
    pub agent_calls: u64,
    pub prompt_bytes: u64,
    #[serde(flatten)]
    pub model: gateway::Usage,
}

/// The agents that a container needs.
pub fn programs(settings: &Settings) -> Vec<Tool> {
    let harnesses = profile::harness_names(&settings.agent).into_iter().filter_map(harness::named);
    let mut tools = Vec::from_iter(harnesses.map(|it| it.tool()));
    tools.dedup();
    tools
}

impl Agents {
    /// Fails if an agent is sure to lack credentials, before anything is started.
    pub fn new(settings: &Settings) -> Result<Agents> {
        let agent = &settings.agent;
        let budget = Arc::new(Budget::new(&settings.limits));
        let [author, reviewer] = profile::harness_names(agent);
        let model = agent.model.as_deref();
        let is_same = author == reviewer;
        let review_model = agent.review_model.as_deref().or(model.filter(|_| is_same));
        Ok(Agents {
            author: Profile::new(author, model, agent, Some(agent), &budget)?,
            reviewer: Profile::new(
                reviewer,
                review_model,
                agent,
                is_same.then_some(agent),
                &budget,
            )?,
            settings: agent.clone(),
            tries: settings.limits.tries.get(),
            budget,
            log: OnceLock::new(),
            calls: AtomicU64::default(),
            prompt_bytes: AtomicU64::default(),
        })
    }

    pub fn usage(&self) -> Usage {
        Usage {
            agent_calls: self.calls.load(Ordering::Relaxed),
            prompt_bytes: self.prompt_bytes.load(Ordering::Relaxed),
            model: self.budget.usage(),
        }
    }

    /// Whether a budget, a limit or the key has stopped the agents, through no fault of their work.
    pub fn is_halted(&self) -> bool {
        self.budget.halted().is_some()
    }

    /// Runs the agent once on the sandbox's files, and gives its answer if it left one.
    pub fn work(
        &self,
        sandbox: &mut Sandbox,
        session: &mut Session,
        prompt: &Prompt,
    ) -> Result<Option<String>> {
        self.budget.check().map_err(|halt| halt_error(prompt.role, &halt))?;
        sandbox.follow_manifests()?;
        let _timer = timings::start(Phase::Agent);
        let brief = prompt.brief();
        let has_brief = session.id.is_some() && session.last_brief == brief;
        let input =
            if has_brief { prompt.follow_up() } else { brief.clone() + &prompt.findings_section() };
        session.last_brief = brief;
        self.calls.fetch_add(1, Ordering::Relaxed);
        self.prompt_bytes.fetch_add(input.len() as u64, Ordering::Relaxed);

        let log = self.log.get_or_init(|| {
            let warn =
                |cause: &_| console::progress(format_args!("warning: no log is kept: {cause}"));
            Log::create(&prompt.change).inspect_err(warn).ok().into()
        });
        let profile = if prompt.role.is_review() { &self.reviewer } else { &self.author };
        let invocation =
            Invocation { profile, settings: &self.settings, budget: &self.budget, prompt, log };
        invocation.run(sandbox, &input, &mut session.id)
    }

    /// Asks until the answer has the right shape and passes `validate`.
    pub fn ask<T: DeserializeOwned>(
        &self,
        sandbox: &mut Sandbox,
        mut prompt: Prompt,
        validate: impl Fn(&T) -> Result<(), String>,
    ) -> Result<T> {
        let mut session = Session::default();
        let mut fault = String::new();
        for _ in 0..self.tries {
            let answer = self.work(sandbox, &mut session, &prompt)?;
            match answers::parse(answer.as_deref()).and_then(|it| validate(&it).map(|()| it)) {
                Ok(answer) => return Ok(answer),
                Err(reason) => fault = text::head(&reason, 500).into_owned(),
            }
            console::progress(format_args!("{}: unusable answer: {fault}", prompt.role));
            prompt.findings = format!("Your answer could not be used: {fault}. Answer again.");
        }
        Err(error::outside(
            format!("the {} agent gave no usable answer: {fault}", prompt.role),
            "Run the command again, or choose a stronger model. docs/agents.md has the answer's shape.",
        ))
    }
}
