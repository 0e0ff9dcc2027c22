//! What differs between agents: how one is installed, started and understood.

mod claude;
mod codex;
mod gemini;
mod opencode;

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::native::Native;
use crate::config::HarnessName;
use crate::gateway::Provider;
use crate::sandbox::image::Tool;
use crate::sandbox::{HomeFile, Layout};

/// What an agent holds in place of a key.
pub const PLACEHOLDER: &str = "asdlc-gateway-placeholder";

pub trait Harness: Sync {
    /// The release that asdlc installs.
    fn tool(&self) -> Tool;

    /// The providers that it can use with this model, the preferred one first.
    fn providers(&self, model: Option<&str>) -> Vec<Provider>;

    /// The user's own config for it.
    fn native(&self, model: Option<&str>) -> Result<Native>;

    /// Its folder inside a home folder.
    fn folder(&self) -> &'static str;

    fn launch(&self, call: &Call) -> Launch;

    /// Takes in one line of its output, and gives the actions that the line announces.
    fn read(&self, event: &Value, heard: &mut Heard) -> Vec<String>;

    /// Whether an exit without a closing event is a failure.
    fn has_closing_event(&self) -> bool {
        true
    }
}

/// One start of an agent.
pub struct Call<'a> {
    /// The roles that have one only read.
    pub schema: Option<&'static str>,
    pub model: Option<&'a str>,
    pub session: Option<&'a str>,
    /// `agent.timeout`
    pub timeout: Duration,
    pub layout: &'a Layout,
    /// The provider and the gateway's address, unless the agent logs in by itself.
    pub gateway: Option<(Provider, String)>,
    /// The user's config for the agent, without credentials.
    pub config: &'a Value,
}

#[derive(Default)]
pub struct Launch {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub files: Vec<HomeFile>,
    /// Whether it has no tool for an answer, and must give that as its last message.
    pub answers_in_text: bool,
}

/// What an agent's output has said so far.
#[derive(Debug, Default, PartialEq)]
pub struct Heard {
    pub session: Option<String>,
    pub last_message: String,
    pub structured_answer: Option<String>,
    /// What the agent said went wrong, whatever its exit code.
    pub complaint: Option<String>,
    /// Whether it has given a result, and done nothing since.
    pub is_closed: bool,
    /// Whether it has used a tool.
    pub has_acted: bool,
    /// Why its last request failed, while it waits to try again.
    pub waits_because: Option<String>,
}

impl Heard {
    /// Whether the complaint is of an overload, a rate limit or a server's error, which all pass.
    /// Only words are common to the agents. A spent quota has the status of a rate limit.
    pub fn gave_up_on_busy_service(&self) -> bool {
        static BUSY: LazyLock<Regex> = LazyLock::new(|| {
            let status = r"\b(?:429|500|502|503|504|529)\b";
            let words = "overloaded|high demand|at capacity|rate.limit|too many requests";
            Regex::new(&format!("(?i){status}|{words}")).unwrap()
        });
        let is_busy = |said: &String| BUSY.is_match(said) && !said.contains("billing");
        self.complaint.as_ref().is_some_and(is_busy)
    }
}

/// `None` for the `command` harness, of which nothing is known.
pub fn named(name: HarnessName) -> Option<&'static dyn Harness> {
    match name {
        HarnessName::Claude => Some(&claude::Claude),
        HarnessName::Codex => Some(&codex::Codex),
        HarnessName::Gemini => Some(&gemini::Gemini),
        HarnessName::Opencode => Some(&opencode::OpenCode),
        HarnessName::Command => None,
    }
}

impl Launch {
    fn words(&mut self, words: &str) {
        self.argv.extend(words.split_whitespace().map(String::from));
    }

    fn option(&mut self, flag: &str, value: Option<impl ToString>) {
        self.argv.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]));
    }

    fn set(&mut self, names: &str, value: impl ToString) {
        self.env.extend(names.split_whitespace().map(|name| (name.to_owned(), value.to_string())));
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

/// A tool's name with its main argument.
fn action(tool: &Value, input: &Value) -> Option<String> {
    let names = ["file_path", "filePath", "command", "pattern"];
    Some(format!("{} {}", tool.as_str()?, names.iter().find_map(|it| input[it].as_str())?))
}

/// Lays `ours` over `config`, table by table.
fn overlaid(config: &Value, ours: Value) -> Value {
    let (Some(theirs), Value::Object(ours)) = (config.as_object(), &ours) else { return ours };
    let mut all = theirs.clone();
    all.extend(ours.iter().map(|(key, it)| (key.clone(), overlaid(&config[key], it.clone()))));
    all.into()
}

#[cfg(test)]
mod tests;
