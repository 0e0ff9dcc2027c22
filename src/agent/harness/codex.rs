//! Codex.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Call, Harness, Heard, Launch, PLACEHOLDER, overlaid, string};
use crate::agent::native::{self, Native};
use crate::gateway::Provider;
use crate::sandbox::HomeFile;
use crate::sandbox::image::{Source, Tool};
use crate::secret::Secret;
use crate::support::paths::Portable;

const KEY: &str = "OPENAI_API_KEY";
const SCHEMA_FILE: &str = ".codex/answer-schema.json";

pub struct Codex;

impl Harness for Codex {
    fn tool(&self) -> Tool {
        let wheel = "openai-codex-cli-bin==0.173.0:codex_cli_bin/bin/codex";
        Tool { program: "codex", source: Source::Wheel(wheel) }
    }

    fn providers(&self, _: Option<&str>) -> Vec<Provider> {
        vec![Provider::OpenAi]
    }

    fn native(&self, _: Option<&str>) -> Result<Native> {
        let folder = native::folder("CODEX_HOME", self.folder());
        let mut native = Native::read(&folder, "config.toml")?;
        let saved = Native::read(&folder, "auth.json")?.config[KEY].as_str().and_then(Secret::new);
        let config = &native.config;
        let own = &config["model_providers"][config["model_provider"].as_str().unwrap_or_default()];
        let key = match own["env_key"].as_str() {
            Some(variable) => Secret::from_env(variable),
            None if own.is_null() || own["requires_openai_auth"] == true => saved,
            // A service that asks for no key must not be sent another provider's.
            None => Secret::new(own["experimental_bearer_token"].as_str().unwrap_or("none")),
        };
        let query = native::pairs(&own["query_params"]).map(|(name, it)| format!("{name}={it}"));
        let query = Vec::from_iter(query).join("&");
        let url = string(&own["base_url"]).or(string(&config["openai_base_url"]));
        let named = native::pairs(&own["env_http_headers"]);
        let named =
            named.filter_map(|(name, variable)| Some((name, std::env::var(variable).ok()?)));
        let headers = native::pairs(&own["http_headers"]).chain(named);
        native.headers = headers.map(|(name, value)| format!("{name}: {value}\n")).collect();
        native.takes_only_own_key = own.get("env_key").is_some();
        native.base_url =
            url.map(|url| if query.is_empty() { url } else { format!("{url}?{query}") });
        native.key = key.map(|key| (KEY, key));
        native.notes = &["AGENTS.md"];
        native.login_file = "auth.json";
        native.scrub();
        Ok(native)
    }

    fn folder(&self) -> &'static str {
        ".codex"
    }

    fn launch(&self, call: &Call) -> Launch {
        let mut launch = Launch { answers_in_text: true, ..Launch::default() };
        launch.words("codex exec --json --disable plugins --disable apps");
        launch.words("--disable unbounded_connection_retries");
        // Its own sandbox needs user namespaces, which the container denies.
        launch.words(match call.schema {
            Some(_) if !call.layout.is_container() => "--sandbox read-only",
            _ => "--dangerously-bypass-approvals-and-sandbox",
        });
        launch.option("--model", call.model);
        if let Some(schema) = call.schema {
            let schema = strict(serde_json::from_str(schema).expect("the schemas are JSON"));
            launch.files.push(HomeFile::new(SCHEMA_FILE, schema.to_string()));
            launch.option("--output-schema", Some(call.layout.home().slash(SCHEMA_FILE)));
        }
        launch.option("resume", call.session);
        launch.words("-");

        // The prompt has the base branch's AGENTS.md, and a web search would run at the provider.
        let mut ours = json!({
            "project_doc_max_bytes": 0, "web_search": "disabled",
            "check_for_update_on_startup": false, "analytics": { "enabled": false },
        });
        if let Some((_, url)) = &call.gateway {
            ours["model_provider"] = "asdlc".into();
            ours["model_providers"]["asdlc"] = json!({ "name": "asdlc", "base_url": url, "env_key": KEY, "wire_api": "responses" });
            launch.set(KEY, PLACEHOLDER);
        }
        let config = toml_edit::ser::to_string(&overlaid(call.config, ours));
        launch.files.push(HomeFile::new(".codex/config.toml", config.expect("it came from TOML")));
        launch.set("CODEX_HOME", call.layout.home().slash(self.folder()));
        launch
    }

    fn read(&self, event: &Value, heard: &mut Heard) -> Vec<String> {
        let item = &event["item"];
        match (event["type"].as_str().unwrap_or_default(), item["type"].as_str()) {
            ("thread.started", _) => heard.session = string(&event["thread_id"]),
            ("turn.started", _) => {
                heard.is_closed = false;
                heard.complaint = None;
            }
            ("turn.completed", _) => heard.is_closed = true,
            ("turn.failed", _) => {
                let said = string(&event["error"]["message"]).unwrap_or_default();
                heard.complaint = Some(said);
                heard.is_closed = true;
            }
            ("item.completed", Some("agent_message")) => {
                heard.last_message = string(&item["text"]).unwrap_or_default()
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

/// OpenAI's strict mode wants a type everywhere, and every property required.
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
