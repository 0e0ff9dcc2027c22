//! Claude Code.

use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::json::{action, string};
use super::{AgentOutput, Call, Harness, Launch};
use crate::agent::user_config::{self, UserConfig};
use crate::gateway::Provider;
use crate::sandbox::HomeFile;
use crate::sandbox::{Package, TRY_COMMAND, Tool};
use crate::secret::Secret;
use crate::support::paths::Portable;

/// The tools that leave work for later, or move it out of the workspace.
const NEVER: &[&str] =
    &["Monitor", "ScheduleWakeup", "CronCreate", "CronDelete", "CronList", "EnterWorktree"];
/// The timeout of a shell command for which the model names none. Many suites outlast the usual two
/// minutes.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10 * 60);

const JUDGES_SHELL: &str = "Your shell takes `asdlc-try` and simple commands that only read: `cat`, `head`, \
    `grep`, `ls`, `git log`, `git show` and `git blame`. Give all else, `sed` too, to `asdlc-try`. It refuses an argument in which a line starts with `#`, and a here-document \
    outside the quotes that has braces. Write such text with `printf` inside the quotes.";

pub struct Claude;

impl Harness for Claude {
    fn tool(&self) -> Tool {
        let wheel = "claude-agent-sdk==0.2.205:claude_agent_sdk/_bundled/claude";
        Tool { program: "claude", source: Package::Wheel(wheel) }
    }

    fn is_redistributable(&self) -> bool {
        false
    }

    fn providers(&self, _: Option<&str>) -> Vec<Provider> {
        vec![Provider::Anthropic]
    }

    fn user_config(&self, _: Option<&str>) -> Result<UserConfig> {
        let folder = user_config::folder("CLAUDE_CONFIG_DIR", self.folder());
        let mut user = UserConfig::read(&folder, "settings.json")?;
        let env = user.settings["env"].take();
        user.base_url = string(&env["ANTHROPIC_BASE_URL"]);
        user.headers = env["ANTHROPIC_CUSTOM_HEADERS"].as_str().unwrap_or_default().into();
        let mut names = Provider::Anthropic.key_variables().iter();
        user.key = names.find_map(|name| Some((*name, Secret::new(env[name].as_str()?)?)));
        user.instructions = &["CLAUDE.md", "agents", "rules"];
        user.login_file = ".credentials.json";

        // Of its variables, only model names and limits go along.
        let is_plain = |name: &str, value: &Value| {
            let is_number = value.as_str().is_some_and(|it| it.parse::<u32>().is_ok());
            let is_limit = name.contains("MAX_") || name.ends_with("_MS");
            name.ends_with("_MODEL") || is_number && is_limit
        };
        let plain = env.as_object().into_iter().flatten().filter(|(name, it)| is_plain(name, it));
        user.scrub();
        user.settings["env"] = Value::from_iter(plain.map(|(name, it)| (name.clone(), it.clone())));
        user.variables = env;
        Ok(user)
    }

    fn folder(&self) -> &'static str {
        ".claude"
    }

    fn launch(&self, call: &Call) -> Launch {
        let mut launch = Launch::default();
        launch.args(&["claude", "-p", "--output-format", "stream-json", "--verbose"]);
        // Without these, the hooks and MCP servers of the branch would run.
        launch.args(&["--setting-sources", "user", "--strict-mcp-config"]);
        let never = NEVER.join(",");
        let mut settings = call.config.clone();
        // These outrank the flags below, and nobody is there to be asked.
        if let Some(rules) = settings.get_mut("permissions").and_then(Value::as_object_mut) {
            rules.retain(|name, _| !["ask", "disableBypassPermissionsMode"].contains(&&**name));
        }
        if call.schema.is_some() {
            // In this mode it runs only what is allowed here, and what it knows to be reading.
            let allowed = format!("--allowedTools=Bash({TRY_COMMAND}:*)");
            launch.args(&["--tools=Read,Grep,Glob,Bash", "--permission-mode=dontAsk", &allowed]);
            launch.shell_rules = JUDGES_SHELL;
            // The user's own rules may allow a test runner, which would run the branch's code.
            if let Some(rules) = settings.get_mut("permissions").and_then(Value::as_object_mut) {
                rules.remove("allow");
            }
        } else if call.layout.is_container() {
            // A web search runs at the provider, where the sandbox's network rules do not reach.
            let disallowed = format!("--disallowedTools=WebSearch,WebFetch,{never}");
            launch.args(&["--dangerously-skip-permissions", &disallowed]);
        } else {
            let disallowed = format!("--disallowedTools={never}");
            launch.args(&["--permission-mode=acceptEdits", "--allowedTools=Bash", &disallowed]);
        }
        launch.option("--json-schema", call.schema);
        launch.option("--model", call.model);
        launch.option("--resume", call.session);
        launch.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
        launch.set("DISABLE_AUTOUPDATER", 1);
        launch.set("DISABLE_TELEMETRY", 1);
        // Otherwise it gives up on an overloaded service within two seconds.
        launch.set("CLAUDE_CODE_RETRY_WATCHDOG", 1);
        // Otherwise a slow command moves to the background, where it may never end.
        launch.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", 1);
        launch.set("BASH_DEFAULT_TIMEOUT_MS", COMMAND_TIMEOUT.as_millis());
        launch.set("BASH_MAX_TIMEOUT_MS", call.timeout.max(COMMAND_TIMEOUT).as_millis());
        launch.set("CLAUDE_CONFIG_DIR", call.layout.home().slash(self.folder()));
        launch.files.push(HomeFile::new(".claude/settings.json", settings.to_string()));
        launch
    }

    fn read(&self, event: &Value, output: &mut AgentOutput) -> Vec<String> {
        match event["type"].as_str().unwrap_or_default() {
            // There can be several, and the last one counts.
            "result" => {
                let said = string(&event["result"]);
                let answer = &event["structured_output"];
                // A failed request still has the subtype "success".
                let failed = event["is_error"] == true || event["subtype"] != "success";
                *output = AgentOutput {
                    session: string(&event["session_id"]),
                    last_message: said.clone().unwrap_or_default(),
                    structured_answer: (!answer.is_null()).then(|| answer.to_string()),
                    error: failed.then(|| said.unwrap_or_else(|| event["errors"].to_string())),
                    has_result: true,
                    has_used_tool: output.has_used_tool,
                    retry_reason: None,
                    dollars: event["total_cost_usd"].as_f64(),
                };
                // It reports success whatever it was denied.
                let denials = event["permission_denials"].as_array().into_iter().flatten();
                let denied = denials.filter_map(|it| action(&it["tool_name"], &it["tool_input"]));
                return denied.map(|it| format!("was denied: {it}")).collect();
            }
            "assistant" => {
                output.has_result = false;
                output.retry_reason = None;
            }
            "system" if event["subtype"] == "api_retry" => {
                output.retry_reason = Some(match event["error_status"].as_u64() {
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

    fn reports_total_cost(&self) -> bool {
        true
    }
}
