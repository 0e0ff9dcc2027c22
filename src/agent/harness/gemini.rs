//! Gemini CLI.

use anyhow::Result;
use serde_json::{Value, json};

use super::json::{action, merged, string};
use super::{AgentOutput, Call, Harness, Launch, PLACEHOLDER};
use crate::agent::user_config::{self, UserConfig};
use crate::gateway::Provider;
use crate::sandbox::HomeFile;
use crate::sandbox::{Package, TRY_COMMAND, Tool};

const JUDGES_SHELL: &str =
    "Your shell takes only `asdlc-try`, with no pipe or redirection outside its quotes.";

pub struct Gemini;

impl Harness for Gemini {
    fn tool(&self) -> Tool {
        Tool { program: "gemini", source: Package::Npm("@google/gemini-cli@0.72.0") }
    }

    fn providers(&self, _: Option<&str>) -> Vec<Provider> {
        vec![Provider::Gemini]
    }

    fn user_config(&self, _: Option<&str>) -> Result<UserConfig> {
        let folder = user_config::folder("GEMINI_CLI_HOME", "").join(self.folder());
        let mut user = UserConfig::read(&folder, "settings.json")?;
        user.login_file = "oauth_creds.json";
        let kind = user.settings["security"]["auth"]["selectedType"].clone();
        user.scrub();
        if kind.is_string() {
            user.settings["security"]["auth"]["selectedType"] = kind;
        }
        Ok(user)
    }

    fn folder(&self) -> &'static str {
        ".gemini"
    }

    fn launch(&self, call: &Call) -> Launch {
        let mut launch = Launch { answers_in_text: true, ..Launch::default() };
        launch.args(&["gemini", "--output-format", "stream-json", "--skip-trust"]);
        // With nobody to ask, the default mode refuses each command that is not allowed below.
        launch.args(&["--approval-mode", if call.schema.is_some() { "default" } else { "yolo" }]);
        launch.args(&["--allowed-mcp-server-names", "none", "--extensions", "none"]);
        launch.option("--model", call.model);
        launch.option("--resume", call.session);

        let mut ours = json!({
            "hooksConfig": { "enabled": false },
            "privacy": { "usageStatisticsEnabled": false },
            "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
            "tools": { "exclude": ["google_web_search", "web_fetch"] },
            // In place of GEMINI.md, which it would read from the branch.
            "context": { "fileName": "asdlc-has-no-such-file.md" },
        });
        // Its plan mode lets the model switch itself back to writing.
        if call.schema.is_some() {
            let trial = format!("run_shell_command({TRY_COMMAND})");
            ours["tools"]["core"] =
                json!(["read_file", "grep_search", "glob", "list_directory", trial]);
            ours["tools"]["allowed"] = json!([trial]);
            launch.shell_rules = JUDGES_SHELL;
        }
        if call.gateway.is_some() {
            ours["security"]["auth"]["selectedType"] = "gemini-api-key".into();
            launch.set("GEMINI_API_KEY", PLACEHOLDER);
        }
        let config = merged(call.config, ours).to_string();
        launch.files.push(HomeFile::new(".gemini/settings.json", config));
        launch.set("GEMINI_CLI_HOME", call.layout.home());
        launch.set("GEMINI_CLI_TRUST_WORKSPACE", "");
        launch
    }

    fn read(&self, event: &Value, output: &mut AgentOutput) -> Vec<String> {
        match event["type"].as_str().unwrap_or_default() {
            "init" => output.session = string(&event["session_id"]),
            "message" if event["role"] == "assistant" => {
                output.last_message += event["content"].as_str().unwrap_or_default()
            }
            "tool_use" => {
                output.last_message.clear();
                return Vec::from_iter(action(&event["tool_name"], &event["parameters"]));
            }
            "result" => {
                let said = || string(&event["error"]["message"]).unwrap_or_default();
                output.error = (event["status"] != "success").then(said);
                output.has_result = true;
            }
            _ => {}
        }
        Vec::new()
    }
}
