//! OpenCode. Its models are named `provider/model`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Call, Harness, Heard, Launch, PLACEHOLDER, action, overlaid, string};
use crate::agent::native::{self, Native};
use crate::gateway::Provider;
use crate::sandbox::image::{Source, Tool};
use crate::secret::Secret;
use crate::support::paths::Portable;

/// Each one's id, and what its client adds to the service's address.
const BUILT_IN: [(Provider, &str, &str); 3] = [
    (Provider::Anthropic, "anthropic", "/v1"),
    (Provider::OpenAi, "openai", ""),
    (Provider::Gemini, "google", "/v1beta"),
];

pub struct OpenCode;

impl Harness for OpenCode {
    fn tool(&self) -> Tool {
        Tool { program: "opencode", source: Source::Npm("opencode-ai@1.19.5") }
    }

    fn providers(&self, model: Option<&str>) -> Vec<Provider> {
        let Some((id, _)) = model.and_then(|it| it.split_once('/')) else {
            return Provider::ALL.into();
        };
        vec![built_in(id).map_or(Provider::OpenAi, |(provider, ..)| provider)]
    }

    fn native(&self, model: Option<&str>) -> Result<Native> {
        let folder = native::folder("XDG_CONFIG_HOME", ".config").join("opencode");
        let mut native = Native::read(&folder, "opencode.json")?;
        native.model = string(&native.config["model"]);
        if let Some((id, _)) = model.or(native.model.as_deref()).and_then(|it| it.split_once('/')) {
            let data = native::folder("XDG_DATA_HOME", ".local/share").join("opencode");
            let saved = string(&Native::read(&data, "auth.json")?.config[id]["key"]);
            let options = &native.config["provider"][id]["options"];
            let written =
                options["apiKey"].as_str().and_then(|key| match key.strip_prefix("{env:") {
                    Some(name) => std::env::var(name.trim_end_matches('}')).ok(),
                    None => Some(key.to_owned()),
                });
            let (provider, _, suffix) = built_in(id).unwrap_or((Provider::OpenAi, id, ""));
            let url = options["baseURL"].as_str().map(|url| url.trim_end_matches('/'));
            native.base_url = url.map(|url| url.strip_suffix(suffix).unwrap_or(url).to_owned());
            let headers = native::pairs(&options["headers"]);
            native.headers = headers.map(|(name, value)| format!("{name}: {value}\n")).collect();
            native.takes_only_own_key = built_in(id).is_none();
            // Without its address, another provider's key would go to OpenAI.
            let has_address = built_in(id).is_some() || native.base_url.is_some();
            let key = written.or(saved).filter(|_| has_address).and_then(Secret::new);
            native.key = key.map(|key| (provider.key_variables()[0], key));
        }
        native.notes = &["AGENTS.md"];
        native.scrub();
        Ok(native)
    }

    fn folder(&self) -> &'static str {
        ".config/opencode"
    }

    fn launch(&self, call: &Call) -> Launch {
        let mut launch = Launch { answers_in_text: true, ..Launch::default() };
        launch.words("opencode run --format json --auto --pure --title asdlc");
        launch.option("--model", call.model);
        launch.option("--session", call.session);
        launch.set("OPENCODE_DISABLE_PROJECT_CONFIG OPENCODE_DISABLE_AUTOUPDATE", 1);
        launch.set("OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_LSP_DOWNLOAD", 1);
        launch.set("XDG_CONFIG_HOME", call.layout.home().slash(".config"));
        launch.set("XDG_DATA_HOME", call.layout.home().slash(".local/share"));
        // Its plan agent still runs shell commands.
        if call.schema.is_some() {
            let reading = r#"{"*":"deny","read":"allow","grep":"allow","glob":"allow"}"#;
            launch.set("OPENCODE_PERMISSION", reading);
        }

        let mut ours = json!({ "share": "disabled" });
        if let Some((provider, url)) = &call.gateway {
            let (_, mut id, suffix) =
                BUILT_IN[Provider::ALL.iter().position(|it| it == provider).unwrap_or(0)];
            let mut entry = json!({ "options": { "baseURL": format!("{url}{suffix}"), "apiKey": PLACEHOLDER } });
            if let Some((other, model)) = call.model.and_then(|it| it.split_once('/'))
                && other != id
            {
                id = other;
                entry["npm"] = "@ai-sdk/openai-compatible".into();
                entry["models"][model] = json!({});
            }
            (ours["provider"][id], ours["enabled_providers"]) = (entry, json!([id]));
        }
        launch.set("OPENCODE_CONFIG_CONTENT", overlaid(call.config, ours));
        launch
    }

    fn read(&self, event: &Value, heard: &mut Heard) -> Vec<String> {
        let part = &event["part"];
        let error = &event["error"];
        heard.session = string(&event["sessionID"]).or(heard.session.take());
        match event["type"].as_str().unwrap_or_default() {
            "text" => heard.last_message = string(&part["text"]).unwrap_or_default(),
            "tool_use" => return Vec::from_iter(action(&part["tool"], &part["state"]["input"])),
            "error" => {
                heard.complaint = string(&error["data"]["message"]).or(Some(error.to_string()))
            }
            _ => {}
        }
        Vec::new()
    }

    fn has_closing_event(&self) -> bool {
        false
    }
}

fn built_in(id: &str) -> Option<(Provider, &'static str, &'static str)> {
    BUILT_IN.into_iter().find(|(_, known, _)| *known == id)
}
