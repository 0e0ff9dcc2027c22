//! Codex.

use anyhow::Result;
use serde_json::{Value, json};

use super::json::{merged, string};
use super::{AgentOutput, Call, Harness, Launch, PLACEHOLDER};
use crate::agent::user_config::{self, UserConfig};
use crate::gateway::Provider;
use crate::sandbox::HomeFile;
use crate::sandbox::{Package, TRY_COMMAND, Tool};
use crate::secret::Secret;
use crate::support::paths::Portable;

const KEY: &str = "OPENAI_API_KEY";
const SCHEMA_FILE: &str = ".codex/answer-schema.json";
const RULES_FILE: &str = ".codex/rules/asdlc.rules";
/// The programs that a judge reads with. None has an option that starts another, or writes.
const READERS: [&str; 8] = ["cat", "grep", "head", "ls", "nl", "pwd", "tail", "wc"];
const JUDGES_SHELL: &str = "Your shell takes `asdlc-try`, `cat`, `grep`, `head`, `ls`, `nl`, `pwd`, \
    `tail` and `wc`, with plain or quoted words, and pipes between them. Anything else may fail with \
    an error of the sandbox, and so may a wildcard, a backslash or a redirection outside quotes. \
    Give all that, and git, to `asdlc-try`.";

pub struct Codex;

impl Harness for Codex {
    fn tool(&self) -> Tool {
        let wheel = "openai-codex-cli-bin==0.173.0:codex_cli_bin/bin/codex";
        Tool { program: "codex", source: Package::Wheel(wheel) }
    }

    fn providers(&self, _: Option<&str>) -> Vec<Provider> {
        vec![Provider::OpenAi]
    }

    fn user_config(&self, _: Option<&str>) -> Result<UserConfig> {
        let folder = user_config::folder("CODEX_HOME", self.folder());
        let mut user = UserConfig::read(&folder, "config.toml")?;
        let saved =
            UserConfig::read(&folder, "auth.json")?.settings[KEY].as_str().and_then(Secret::new);
        let config = &user.settings;
        let own = &config["model_providers"][config["model_provider"].as_str().unwrap_or_default()];
        let key = match own["env_key"].as_str() {
            Some(variable) => Secret::from_env(variable),
            None if own.is_null() || own["requires_openai_auth"] == true => saved,
            // A service that asks for no key must not be sent another provider's.
            None => Secret::new(own["experimental_bearer_token"].as_str().unwrap_or("none")),
        };
        let query =
            user_config::pairs(&own["query_params"]).map(|(name, it)| format!("{name}={it}"));
        let query = Vec::from_iter(query).join("&");
        let url = string(&own["base_url"]).or(string(&config["openai_base_url"]));
        let named = user_config::pairs(&own["env_http_headers"]);
        let named =
            named.filter_map(|(name, variable)| Some((name, std::env::var(variable).ok()?)));
        let headers = user_config::pairs(&own["http_headers"]).chain(named);
        user.headers = headers.map(|(name, value)| format!("{name}: {value}\n")).collect();
        user.takes_only_own_key = own.get("env_key").is_some();
        user.base_url =
            url.map(|url| if query.is_empty() { url } else { format!("{url}?{query}") });
        user.key = key.map(|key| (KEY, key));
        user.instructions = &["AGENTS.md"];
        user.login_file = "auth.json";
        user.scrub();
        Ok(user)
    }

    fn folder(&self) -> &'static str {
        ".codex"
    }

    fn launch(&self, call: &Call) -> Launch {
        let mut launch = Launch { answers_in_text: true, ..Launch::default() };
        launch.args(&["codex", "exec", "--json", "--disable", "plugins", "--disable", "apps"]);
        launch.args(&["--disable", "unbounded_connection_retries"]);
        // Its own sandbox needs user namespaces, which the container denies. So a judge can run
        // there only what the rules take out of that sandbox.
        if call.schema.is_some() {
            launch.args(&["--sandbox", "read-only"]);
        } else {
            launch.args(&["--dangerously-bypass-approvals-and-sandbox"]);
        }
        launch.option("--model", call.model);
        if let Some(schema) = call.schema {
            let schema = strict(serde_json::from_str(schema).expect("the schemas are JSON"));
            launch.files.push(HomeFile::new(SCHEMA_FILE, schema.to_string()));
            launch.option("--output-schema", Some(call.layout.home().slash(SCHEMA_FILE)));
            launch.files.push(HomeFile::new(RULES_FILE, judges_rules()));
            launch.shell_rules = JUDGES_SHELL;
        }
        launch.option("resume", call.session);
        launch.args(&["-"]);

        // The prompt has the base branch's AGENTS.md, and a web search would run at the provider.
        let mut ours = json!({
            "project_doc_max_bytes": 0, "web_search": "disabled",
            "check_for_update_on_startup": false, "analytics": { "enabled": false },
        });
        if call.schema.is_some() {
            ours["approval_policy"] = "never".into();
            // A login shell may reset PATH, and lose the command for trials.
            ours["allow_login_shell"] = false.into();
        }
        if let Some((_, url)) = &call.gateway {
            ours["model_provider"] = "asdlc".into();
            ours["model_providers"]["asdlc"] = json!({ "name": "asdlc", "base_url": url, "env_key": KEY, "wire_api": "responses" });
            launch.set(KEY, PLACEHOLDER);
        }
        let config = toml_edit::ser::to_string(&merged(call.config, ours));
        launch.files.push(HomeFile::new(".codex/config.toml", config.expect("it came from TOML")));
        launch.set("CODEX_HOME", call.layout.home().slash(self.folder()));
        launch
    }

    fn read(&self, event: &Value, output: &mut AgentOutput) -> Vec<String> {
        let item = &event["item"];
        match (event["type"].as_str().unwrap_or_default(), item["type"].as_str()) {
            ("thread.started", _) => output.session = string(&event["thread_id"]),
            ("turn.started", _) => {
                output.has_result = false;
                output.error = None;
            }
            ("turn.completed", _) => output.has_result = true,
            ("turn.failed", _) => {
                let said = string(&event["error"]["message"]).unwrap_or_default();
                output.error = Some(said);
                output.has_result = true;
            }
            ("item.completed", Some("agent_message")) => {
                output.last_message = string(&item["text"]).unwrap_or_default()
            }
            ("item.started", Some("command_execution")) => {
                return Vec::from_iter(string(&item["command"]));
            }
            ("item.completed", Some("file_change")) => {
                let changes = item["changes"].as_array().into_iter().flatten();
                return changes
                    .filter_map(|it| Some(format!("edit {}", it["path"].as_str()?)))
                    .collect();
            }
            _ => {}
        }
        Vec::new()
    }
}

/// The rules that let a judge read, and start trials.
fn judges_rules() -> String {
    let rule = |program| format!("prefix_rule(pattern=[\"{program}\"], decision=\"allow\")\n");
    READERS.into_iter().chain([TRY_COMMAND]).map(rule).collect()
}

/// `schema` for OpenAI's strict mode, which wants a type everywhere, and every property required.
fn strict(mut schema: Value) -> Value {
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(|it| *it = strict(it.take()));
        schema["required"] = Value::from_iter(properties.keys().cloned());
    }
    if let Some(items) = schema.get_mut("items") {
        *items = strict(items.take());
    }
    if schema.get("enum").is_some() {
        schema["type"] = "string".into();
    }
    schema
}
