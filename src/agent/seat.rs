//! The author's or the reviewer's harness, model and account.

use std::sync::Arc;

use anyhow::Result;

use super::harness::{self, Harness};
use super::native::Native;
use crate::config::{self, HarnessName, Host};
use crate::gateway::{Budget, Login, ModelService, Provider};
use crate::secret::Secret;
use crate::support::error;

/// OpenCode shares its keys with the others, so it is used only when it is named.
const BY_CREDENTIALS: [HarnessName; 3] =
    [HarnessName::Claude, HarnessName::Codex, HarnessName::Gemini];

pub struct Seat {
    /// `None` for the `command` harness.
    pub harness: Option<&'static dyn Harness>,
    pub model: Option<String>,
    pub native: Native,
    pub services: Vec<Arc<ModelService>>,
}

/// The author's harness and the reviewer's.
pub fn harness_names(settings: &config::Agent) -> [HarnessName; 2] {
    let has_credentials = |name: &HarnessName| {
        // A config that cannot be read is reported if its harness is chosen.
        let native = native(*name, None).unwrap_or_default();
        !logins(*name, None, &native, None).is_ok_and(|logins| logins.is_empty())
    };
    let author = settings.harness.unwrap_or_else(|| match &settings.api_key {
        _ if !settings.command.is_empty() => HarnessName::Command,
        Some(_) => HarnessName::Claude,
        None => BY_CREDENTIALS.into_iter().find(has_credentials).unwrap_or(HarnessName::Claude),
    });
    [author, settings.review_harness.unwrap_or(author)]
}

impl Seat {
    /// asdlc's own key, address and headers are for the author's harness, and go to no other.
    pub fn new(
        name: HarnessName,
        model: Option<&str>,
        (settings, is_authors): (&config::Agent, bool),
        budget: &Arc<Budget>,
    ) -> Result<Seat> {
        let harness = harness::named(name);
        let native = native(name, model)?;
        if harness.is_none() && settings.command.is_empty() {
            return Err(error::usage(
                "the `command` harness has no command",
                "Run `asdlc config set agent.command '[\"my-agent\", \"--flag\"]'`.",
            ));
        }
        let model = model.map(String::from).or(native.model.clone());
        let mut found = Vec::new();
        if !settings.own_login {
            found = logins(name, model.as_deref(), &native, is_authors.then_some(settings))?;
            if found.is_empty() && harness.is_some() {
                return Err(no_credentials(name));
            }
        }
        let services = found.into_iter().map(|it| ModelService::new(it, budget.clone()).into());
        Ok(Seat { harness, model, native, services: services.collect() })
    }
}

fn native(name: HarnessName, model: Option<&str>) -> Result<Native> {
    harness::named(name).map_or_else(|| Ok(Native::default()), |it| it.native(model))
}

/// One for a known harness. A command gets every provider that there is a key for.
fn logins(
    name: HarnessName,
    model: Option<&str>,
    native: &Native,
    mut own: Option<&config::Agent>,
) -> Result<Vec<Login>> {
    let harness = harness::named(name);
    let mut found = Vec::new();
    for provider in harness.map_or(Provider::ALL.into(), |it| it.providers(model)) {
        found.extend(login(provider, native, own.take())?);
    }
    found.truncate(if harness.is_some() { 1 } else { usize::MAX });
    Ok(found)
}

fn login(
    provider: Provider,
    native: &Native,
    own: Option<&config::Agent>,
) -> Result<Option<Login>> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let names = provider.key_variables();
    let from_variable =
        names.iter().find_map(|it| Some((*it, Secret::from_env(it)?, it.to_string())));
    let from_settings = own.and_then(|own| own.api_key.clone()).map(|key| {
        let is_subscription =
            provider == Provider::Anthropic && key.expose().starts_with("sk-ant-oat");
        (
            if is_subscription { "CLAUDE_CODE_OAUTH_TOKEN" } else { names[0] },
            key,
            "`agent.api_key`".into(),
        )
    });
    let in_config = format!("the key in {}", native.folder.display());
    let from_native = native.key.clone().map(|(name, key)| (name, key, in_config));

    // A key in the agent's config goes only to the address beside it.
    let named_url = variable(provider.url_variable()).or(own.and_then(|it| it.base_url.clone()));
    let is_native = named_url.is_none() || named_url == native.base_url;
    let key = match &native.base_url {
        _ if is_native && native.takes_only_own_key => from_native,
        Some(_) if is_native => from_native.or(from_variable).or(from_settings),
        Some(_) => from_variable.or(from_settings),
        None => from_variable.or(from_settings).or(from_native),
    };
    let Some((key_variable, key, source)) = key else { return Ok(None) };
    let base_url = named_url.or(native.base_url.clone()).unwrap_or(provider.default_url().into());
    if Host::of_url(base_url.trim()).is_none() {
        return Err(error::usage(
            "the model service's address is not an http:// or https:// URL",
            format!("Correct {} or `agent.base_url`.", provider.url_variable()),
        ));
    }

    let mut lines = Vec::from_iter(is_native.then(|| native.headers.clone()));
    lines.extend(variable("ANTHROPIC_CUSTOM_HEADERS").filter(|_| provider == Provider::Anthropic));
    lines.extend(own.and_then(|it| it.headers.clone()).unwrap_or_default());
    let lines = lines.iter().flat_map(|it| it.lines()).filter(|line| !line.trim().is_empty());
    let headers = lines.map(header).collect::<Result<_>>()?;
    Ok(Some(Login {
        provider,
        base_url: base_url.trim().into(),
        key_variable,
        key,
        source,
        headers,
    }))
}

fn header(line: &str) -> Result<(String, String)> {
    let Some((name, value)) = line.split_once(':') else {
        return Err(error::usage(
            "a header for the model service is not `Name: value`",
            "Correct `agent.headers` or ANTHROPIC_CUSTOM_HEADERS.",
        ));
    };
    let name = name.trim().to_lowercase();
    if ["auth", "key", "token", "secret", "cookie"].iter().any(|word| name.contains(word)) {
        // From now on it is redacted, and no commit may hold it.
        Secret::new(value.rsplit(' ').next().unwrap_or_default());
    }
    Ok((name, value.trim().to_owned()))
}

fn no_credentials(name: HarnessName) -> anyhow::Error {
    let next_step = match name {
        HarnessName::Codex => {
            "Set OPENAI_API_KEY. For a ChatGPT login, see `agent.own_login` in docs/agents.md."
        }
        HarnessName::Gemini => {
            "Set GEMINI_API_KEY. For a Google login, see `agent.own_login` in docs/agents.md."
        }
        HarnessName::Opencode => {
            "Set the key of the provider that `agent.model` names. For one other than anthropic, \
             openai and google, also give its address, in opencode.json or `agent.base_url`."
        }
        HarnessName::Claude | HarnessName::Command => {
            "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY. With a Claude subscription, \
             run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN."
        }
    };
    error::usage("there are no credentials for the agent", next_step)
}
