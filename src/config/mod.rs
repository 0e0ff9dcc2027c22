//! Settings. Flags beat variables, then the repository's policy, the user's config and defaults.

pub mod edit;
mod hosts;
mod keys;
mod layer;
mod naming;
mod projects;
mod registries;
mod services;

use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use hosts::{Host, HostPattern};
pub use keys::{KEYS, Key, Scope};
pub use layer::{Entry, Layer, Source};
pub use naming::{About, Naming};
pub use projects::*;
pub use registries::*;
pub use services::*;

use crate::secret::Secret;
use crate::support::error;
use crate::support::http::Service;
use crate::support::paths::Portable;
use crate::support::patterns::Patterns;

pub const POLICY_PATH: &str = ".asdlc/policy.toml";

#[derive(Clone, Debug, Deserialize)]
pub struct Settings {
    pub mode: Mode,
    pub require_spec: bool,
    pub auto_merge: Option<MergeMethod>,
    pub agent: Agent,
    pub sandbox: Sandbox,
    pub registries: Vec<Registry>,
    pub services: Vec<TestService>,
    pub projects: Option<Vec<Project>>,
    pub test: Test,
    pub checks: Vec<Check>,
    pub secrets: Secrets,
    pub review: Review,
    pub naming: Naming,
    pub commit: Committer,
    pub github: GitHubLogin,
    pub limits: Limits,
    pub risk: Risk,
    pub intake: Intake,
    pub jira: Service,
    pub confluence: Service,
    pub gitlab: Service,
    pub figma: Service,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    SpecFirst,
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Agent {
    pub harness: Option<HarnessName>,
    pub review_harness: Option<HarnessName>,
    pub command: Vec<String>,
    pub model: Option<String>,
    pub review_model: Option<String>,
    pub api_key: Option<Secret>,
    pub base_url: Option<String>,
    pub headers: Option<Vec<String>>,
    pub env: Vec<String>,
    pub own_login: bool,
    pub timeout: Seconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum HarnessName {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Command,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Sandbox {
    pub image: Option<String>,
    pub dockerfile: Option<Utf8PathBuf>,
    pub packages: Vec<Package>,
    pub setup: Option<Vec<String>>,
    pub setup_inputs: Option<Patterns>,
    pub allow_hosts: Vec<HostPattern>,
    pub network: Network,
    pub memory: String,
    pub pids: u32,
}

/// The name of one of apt's packages, and nothing that a shell or apt could take for more.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Package(pub String);

impl TryFrom<String> for Package {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:=~".contains(c));
        if is_name { Ok(Package(name)) } else { Err(format!("`{name}` is not one package's name")) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    Gateway,
    Bridge,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Test {
    pub runner: Option<String>,
    pub command: Option<String>,
    pub junit: Option<Globs>,
    pub env: Variables,
    pub quick: Option<Quick>,
    pub paths: Patterns,
    pub product_paths: Patterns,
    pub known_failures: Vec<String>,
    pub timeout: Seconds,
    pub mutants: usize,
    pub max_survivors: u8,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a path, or a list of paths")]
pub enum Globs {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: String,
    pub command: String,
}

/// What the `secrets` gate lets through.
#[derive(Clone, Debug, Deserialize)]
pub struct Secrets {
    pub allow_paths: Patterns,
    pub allow_values: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Review {
    pub bots: Vec<String>,
    pub resolve: Resolve,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Resolve {
    All,
    Fixed,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Committer {
    pub signed: Option<bool>,
    pub signing_key: Option<Secret>,
    pub name: Option<String>,
    pub email: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct GitHubLogin {
    pub app_id: Option<String>,
    pub app_key: Option<Secret>,
    pub api_url: Option<String>,
    pub token_command: Vec<String>,
    pub push_workflows: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Limits {
    pub tries: std::num::NonZeroU32,
    pub repair_rounds: u32,
    pub tokens: std::num::NonZeroU64,
    pub requests: std::num::NonZeroU64,
    pub time: Seconds,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Risk {
    pub l2_paths: Patterns,
    pub l3_paths: Patterns,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Intake {
    pub publish_private: bool,
    pub command: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Seconds(std::num::NonZeroU32);

/// Every layer that applies, weakest first.
#[derive(Clone)]
pub struct Layers(Vec<Layer>);

impl Layers {
    /// All but the policy, which is known only once the base branch is.
    pub fn of_user(flags: Layer) -> Result<Layers> {
        let home = home()?;
        let yaml = Layer::user_file(home.slash("config.yaml"))?;
        let toml = Layer::user_file(user_config_path()?)?;
        let layers = Layers(vec![
            Layer::defaults().with_named_gitlab(),
            yaml,
            toml,
            Layer::variables()?,
            flags,
        ]);
        Ok(layers)
    }

    pub fn with_policy(&self, content: Option<&[u8]>) -> Result<Layers> {
        let policy = Layer::policy(content.unwrap_or_default())?;
        let mut layers = self.0.clone();
        let above = layers.len() - 2;
        for entry in layers[above..].iter().flat_map(|layer| &layer.entries) {
            let differs = policy.get(entry.key).is_some_and(|set| set.value != entry.value);
            // `test.command` would replace the policy's `test.runner` as surely as `test.runner`.
            let displaces = |set: &Entry| set.key.is_test_command() && set.key != entry.key;
            let displaces = entry.key.is_test_command() && policy.entries.iter().any(displaces);
            if entry.key.scope == Scope::Pinned && (differs || displaces) {
                return Err(error::usage(
                    format!(
                        "{} overrides `{}`, which the policy fixes",
                        entry.source, entry.key.name
                    ),
                    format!("Remove the override, or change {POLICY_PATH} on the base branch."),
                ));
            }
        }
        if policy.entries.iter().any(|set| set.key.is_test_command()) {
            for layer in &mut layers[1..above] {
                layer.entries.retain(|entry| !entry.key.is_test_command());
            }
        }
        layers.insert(above, policy);
        let layers = Layers(layers);
        for key in KEYS.iter().filter(|key| key.is_policy_only()) {
            let Entry { value, source, .. } = layers.get(key);
            if *value != key.default_value() && layers.0[above].get(key).is_none() {
                return Err(error::usage(
                    format!("{source} sets `{}`, which only the policy may change", key.name),
                    format!("Remove it there, and set it in {POLICY_PATH} on the base branch."),
                ));
            }
        }
        if layers.0[above].entries.iter().any(|set| set.key.name.starts_with("naming.")) {
            layers.settings().naming.check()?;
        }
        Ok(layers)
    }

    /// The value that is in force, and where it comes from.
    pub fn get(&self, key: &Key) -> &Entry {
        self.0.iter().rev().find_map(|layer| layer.get(key)).expect("each key has a default")
    }

    pub fn settings(&self) -> Settings {
        settings_from(KEYS.iter().map(|key| (key, &self.get(key).value)))
            .expect("each value was checked when it was read")
    }
}

impl Default for Layers {
    fn default() -> Layers {
        Layers(vec![Layer::defaults(), Layer::default(), Layer::default()])
    }
}

/// Later values replace earlier ones.
fn settings_from<'a>(
    values: impl Iterator<Item = (&'a Key, &'a Value)>,
) -> serde_json::Result<Settings> {
    let mut root = Value::Object(Map::new());
    for (key, value) in values {
        *key.name.split('.').fold(&mut root, |table, name| &mut table[name]) = value.clone();
    }
    serde_json::from_value(root)
}

impl Sandbox {
    /// `None` if only the engine can tell what `memory` means.
    pub fn memory_bytes(&self) -> Option<u64> {
        let written = self.memory.to_lowercase();
        let (number, unit) =
            written.split_at(written.find(char::is_alphabetic).unwrap_or(written.len()));
        let power = "bkmgt".find(unit.chars().next().unwrap_or('b'))?;
        Some((number.trim().parse::<f64>().ok()? * 1024f64.powi(power as i32)) as u64)
    }
}

impl Globs {
    pub fn to_vec(&self) -> Vec<String> {
        match self {
            Globs::One(glob) => vec![glob.clone()],
            Globs::Many(globs) => globs.clone(),
        }
    }
}

impl From<Seconds> for Duration {
    fn from(seconds: Seconds) -> Self {
        Duration::from_secs(seconds.0.get().into())
    }
}

/// `$ASDLC_HOME`, or `~/.asdlc`.
pub fn home() -> Result<Utf8PathBuf> {
    let named = std::env::var_os("ASDLC_HOME").filter(|dir| !dir.is_empty()).map(Into::into);
    let home = named
        .or_else(|| Some(std::env::home_dir()?.join(".asdlc")))
        .ok_or_else(|| error::usage("cannot find your home folder", "Set HOME or ASDLC_HOME."))?;
    Ok(std::path::absolute(home)?.try_into()?)
}

pub fn user_config_path() -> Result<Utf8PathBuf> {
    Ok(home()?.slash("config.toml"))
}
