//! Claude Code.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::{Call, Harness, Heard, Launch, action, string};
use crate::agent::native::{self, Native};
use crate::gateway::Provider;
use crate::sandbox::HomeFile;
use crate::sandbox::image::{Source, Tool};
use crate::secret::Secret;
use crate::support::paths::Portable;

/// These tools leave work for later, or move it out of the workspace.
const NEVER: &str = "Monitor,ScheduleWakeup,CronCreate,CronDelete,CronList,EnterWorktree";
/// For a shell command whose timeout the model leaves open. Many suites outlast the usual two minutes.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub struct Claude;

impl Harness for Claude {
    fn tool(&self) -> Tool {
        let wheel = "claude-agent-sdk==0.2.205:claude_agent_sdk/_bundled/claude";
        Tool { program: "claude", source: Source::Wheel(wheel) }
    }

    fn providers(&self, _: Option<&str>) -> Vec<Provider> {
        vec![Provider::Anthropic]
    }

    fn native(&self, _: Option<&str>) -> Result<Native> {
        let folder = native::folder("CLAUDE_CONFIG_DIR", self.folder());
        let mut native = Native::read(&folder, "settings.json")?;
        let env = native.config["env"].take();
        native.base_url = string(&env["ANTHROPIC_BASE_URL"]);
        native.headers = env["ANTHROPIC_CUSTOM_HEADERS"].as_str().unwrap_or_default().into();
        let mut names = Provider::Anthropic.key_variables().iter();
        native.key = names.find_map(|name| Some((*name, Secret::new(env[name].as_str()?)?)));
        native.notes = &["CLAUDE.md", "agents", "rules"];
        native.login_file = ".credentials.json";

        // Of its variables, only model names and limits go along.
        let is_plain = |name: &str, value: &Value| {
            let is_number = value.as_str().is_some_and(|it| it.parse::<u32>().is_ok());
            let is_limit = name.contains("MAX_") || name.ends_with("_MS");
            name.ends_with("_MODEL") || is_number && is_limit
        };
        let plain = env.as_object().into_iter().flatten().filter(|(name, it)| is_plain(name, it));
        native.scrub();
        native.config["env"] = Value::from_iter(plain.map(|(name, it)| (name.clone(), it.clone())));
        Ok(native)
    }

    fn folder(&self) -> &'static str {
        ".claude"
    }

    fn launch(&self, call: &Call) -> Launch {
        let mut launch = Launch::default();
        launch.words("claude -p --output-format stream-json --verbose");
        // Without these, the hooks and MCP servers of the branch would run.
        launch.words("--setting-sources user --strict-mcp-config");
        launch.words(&match call.schema {
            Some(_) => "--tools=Read,Grep,Glob --permission-mode=dontAsk".to_owned(),
            // A web search runs at the provider, where the sandbox's network rules do not reach.
            None if call.layout.is_container() => {
                format!(
                    "--dangerously-skip-permissions --disallowedTools=WebSearch,WebFetch,{NEVER}"
                )
            }
            None => {
                format!(
                    "--permission-mode=acceptEdits --allowedTools=Bash --disallowedTools={NEVER}"
                )
            }
        });
        launch.option("--json-schema", call.schema);
        launch.option("--model", call.model);
        launch.option("--resume", call.session);
        launch.set(
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_AUTOUPDATER DISABLE_TELEMETRY",
            1,
        );
        // Otherwise it gives up on an overloaded service within two seconds.
        launch.set("CLAUDE_CODE_RETRY_WATCHDOG", 1);
        // Otherwise a slow command moves to the background, where it may never end.
        launch.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", 1);
        launch.set("BASH_DEFAULT_TIMEOUT_MS", COMMAND_TIMEOUT.as_millis());
        launch.set("BASH_MAX_TIMEOUT_MS", call.timeout.max(COMMAND_TIMEOUT).as_millis());
        launch.set("CLAUDE_CONFIG_DIR", call.layout.home().slash(self.folder()));
        launch.files.push(HomeFile::new(".claude/settings.json", call.config.to_string()));
        launch
    }

    fn read(&self, event: &Value, heard: &mut Heard) -> Vec<String> {
        match event["type"].as_str().unwrap_or_default() {
            // There can be several, and the last one counts.
            "result" => {
                let said = string(&event["result"]);
                let answer = &event["structured_output"];
                // A failed request still has the subtype "success".
                let failed = event["is_error"] == true || event["subtype"] != "success";
                *heard = Heard {
                    session: string(&event["session_id"]),
                    last_message: said.clone().unwrap_or_default(),
                    structured_answer: (!answer.is_null()).then(|| answer.to_string()),
                    complaint: failed.then(|| said.unwrap_or_else(|| event["errors"].to_string())),
                    is_closed: true,
                    has_acted: heard.has_acted,
                    waits_because: None,
                };
            }
            "assistant" => {
                heard.is_closed = false;
                heard.waits_because = None;
            }
            "system" if event["subtype"] == "api_retry" => {
                heard.waits_because = Some(match event["error_status"].as_u64() {
                    Some(status) => format!("the model service is busy (HTTP {status})"),
                    None => "the model service does not answer".to_owned(),
                });
            }
            _ => {}
        }
        let blocks = event["message"]["content"].as_array().into_iter().flatten();
        let calls = blocks.filter(|block| block["type"] == "tool_use");
        calls.filter_map(|call| action(&call["name"], &call["input"])).collect()
    }
}
