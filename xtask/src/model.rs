//! A model server that plays a [`Script`] to the real Claude Code and the real Codex.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::{
    faults::{Faults, OrFail, lock},
    http::{Headers, Request, Response, Server},
    script::{NO_REPLY, Reply, Script},
};

/// The only key that the server accepts.
pub const API_KEY: &str = "scripted-model-key-0001";
const ANSWER_TOOL: &str = "StructuredOutput";

/// Fails the test when dropped, if it was asked something that its script does not cover.
pub struct Model {
    url: String,
    state: Arc<State>,
    _server: Server,
}

/// A request to the model. Playing a reply takes one for each tool, and one to end the turn.
#[derive(Clone, Debug)]
pub struct Call {
    pub role: String,
    pub task: Option<String>,
    pub prompt: String,
    /// The whole request.
    pub body: String,
    /// How often the model has spoken since the prompt: 0 in the call that brings the prompt.
    pub step: usize,
    /// Whether the conversation holds an earlier prompt.
    pub resumed: bool,
    pub model: String,
    pub headers: Headers,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// What the tools have returned since the prompt.
    pub tool_results: Vec<String>,
}

struct State {
    script: Script,
    calls: Mutex<Vec<Call>>,
    /// What the next requests get in place of a reply.
    outages: Mutex<VecDeque<Response>>,
    faults: Faults,
}

enum Move {
    UseTool { name: &'static str, input: Value },
    Say(String),
}

impl Model {
    #[track_caller]
    pub fn start(script: Script) -> Self {
        let state = Arc::new(State {
            script,
            calls: Mutex::default(),
            outages: Mutex::default(),
            faults: Faults::default(),
        });
        let served = Arc::clone(&state);
        let (server, url) =
            Server::on_loopback(move |request: &Request| served.answer(request)).or_fail();
        Self { url, state, _server: server }
    }

    /// The value for `ANTHROPIC_BASE_URL`. `OPENAI_BASE_URL` takes `/v1` after it.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn calls(&self) -> Vec<Call> {
        lock(&self.state.calls).clone()
    }

    /// The calls that brought a new prompt: one for each run of the agent.
    pub fn prompts(&self) -> Vec<Call> {
        self.calls().into_iter().filter(|call| call.step == 0).collect()
    }

    /// Answers the next `count` requests as a busy service does: with 429, 503 or 529.
    pub fn be_busy(&self, count: usize, status: u16) {
        let kind = if status == 429 { "rate_limit_error" } else { "overloaded_error" };
        let body = json!({ "type": "error", "error": { "type": kind, "message": "Try later" } });
        lock(&self.state.outages).extend((0..count).map(|_| Response::json(status, &body)));
    }

    pub fn faults(&self) -> &Faults {
        &self.state.faults
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.state.faults.check("the scripted model");
    }
}

impl State {
    fn answer(&self, request: &Request) -> Response {
        // Claude Code opens a connection early with this, and sends no key.
        if request.method == "HEAD" {
            return Response::new(200, "text/plain", "");
        }
        let bearer = request.headers.get("Authorization").and_then(|it| it.strip_prefix("Bearer "));
        if request.headers.get("x-api-key").or(bearer) != Some(API_KEY) {
            return refusal(
                401,
                "authentication_error",
                "the scripted model does not know this key",
            );
        }
        if let Some(outage) = lock(&self.outages).pop_front() {
            return outage;
        }
        self.play(request).unwrap_or_else(|error| {
            self.faults.record(format!("{error:#}"));
            // Claude Code tries a 400 again a dozen times.
            refusal(403, "permission_error", &format!("{error:#}"))
        })
    }

    fn play(&self, request: &Request) -> Result<Response> {
        let is_openai = match (request.method.as_str(), request.path()) {
            ("POST", "/v1/messages") => false,
            ("POST", "/v1/responses") => true,
            _ => bail!("unknown request {} {}", request.method, request.target),
        };
        let body: Value =
            serde_json::from_slice(&request.body).context("the request is not JSON")?;
        let call = Call::read(&request.headers, &body)?;
        let serial = {
            let mut calls = lock(&self.calls);
            calls.push(call.clone());
            calls.len()
        };
        let task = call.task.as_deref();
        let Some(reply) = self.script.reply(&call.role, task, &call.prompt) else {
            bail!("{NO_REPLY} role {}, task {}", call.role, task.unwrap_or("none"));
        };
        let next = next_move(reply, &call);
        Ok(if is_openai { responses(&next, serial) } else { messages(&next, &call.model, serial) })
    }
}

impl Call {
    fn read(headers: &Headers, body: &Value) -> Result<Self> {
        let messages = items(body.get("input").unwrap_or(&body["messages"]));
        let mut prompts = messages.iter().enumerate().filter_map(|(at, message)| {
            let texts = texts(&message["content"]).into_iter().rev();
            let mut prompts = texts.filter(|text| labelled(text, "Role: ").is_some());
            prompts.next().filter(|_| message["role"] == "user").map(|prompt| (at, prompt))
        });
        let (at, prompt) = prompts.next_back().context("no user turn has a `Role:` line")?;
        let since = &messages[at + 1..];
        let blocks = since.iter().flat_map(|message| items(&message["content"]));
        let results =
            blocks.filter(|block| block["type"] == "tool_result").map(|it| &it["content"]);
        let results = results.chain(since.iter().filter_map(|item| item.get("output")));
        let is_models = |it: &&Value| it["role"] == "assistant" || it["type"] == "function_call";
        Ok(Self {
            role: labelled(prompt, "Role: ").unwrap_or_default(),
            task: labelled(prompt, "Task: "),
            prompt: prompt.to_owned(),
            body: body.to_string(),
            step: since.iter().filter(is_models).count(),
            resumed: prompts.next().is_some(),
            model: body["model"].as_str().unwrap_or_default().to_owned(),
            headers: headers.clone(),
            tools: items(&body["tools"])
                .iter()
                .filter_map(|tool| tool["name"].as_str())
                .map(String::from)
                .collect(),
            tool_results: results.map(|result| texts(result).join("\n")).collect(),
        })
    }
}

fn next_move(reply: &Reply, call: &Call) -> Move {
    let mut moves = Vec::new();
    let actions = reply.shell_actions();
    if !actions.is_empty() {
        let mut input = json!({ "command": actions });
        if reply.background && call.body.contains("\"run_in_background\":") {
            input["run_in_background"] = true.into();
        }
        moves.push(Move::UseTool { name: "Bash", input });
    }
    // An answer that no tool call can carry is said as text, as a confused model would.
    let answer = reply.answer.as_deref();
    let object = answer.and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object);
    if let Some(input) = object.filter(|_| call.tools.iter().any(|tool| tool == ANSWER_TOOL)) {
        moves.push(Move::UseTool { name: ANSWER_TOOL, input });
    }
    moves
        .into_iter()
        .nth(call.step)
        .unwrap_or_else(|| Move::Say(answer.unwrap_or("Done.").to_owned()))
}

/// OpenAI's Responses protocol. Only the shell is ever called in it.
fn responses(next: &Move, serial: usize) -> Response {
    let item = match next {
        Move::UseTool { input, .. } => json!({
            "type": "function_call", "call_id": format!("call_{serial}"), "name": "exec_command",
            "arguments": json!({ "cmd": input["command"], "yield_time_ms": 30_000 }).to_string(),
        }),
        Move::Say(text) => json!({
            "type": "message", "role": "assistant", "id": format!("msg_{serial}"),
            "content": [{ "type": "output_text", "text": text }],
        }),
    };
    let id = format!("resp_{serial}");
    let usage = json!({ "input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050 });
    event_stream([
        ("response.created", json!({ "response": { "id": id } })),
        ("response.output_item.done", json!({ "item": item })),
        ("response.completed", json!({ "response": { "id": id, "usage": usage } })),
    ])
}

/// Anthropic's Messages protocol.
fn messages(next: &Move, model: &str, serial: usize) -> Response {
    let (block, delta, stop_reason) = match next {
        Move::UseTool { name, input } => (
            json!({ "type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        Move::Say(text) => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": text }),
            "end_turn",
        ),
    };
    let message = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "usage": { "input_tokens": 1000, "output_tokens": 0 },
    });
    event_stream([
        ("message_start", json!({ "message": message })),
        ("content_block_start", json!({ "index": 0, "content_block": block })),
        ("content_block_delta", json!({ "index": 0, "delta": delta })),
        ("content_block_stop", json!({ "index": 0 })),
        (
            "message_delta",
            json!({ "delta": { "stop_reason": stop_reason }, "usage": { "output_tokens": 50 } }),
        ),
        ("message_stop", json!({})),
    ])
}

fn event_stream<const N: usize>(events: [(&str, Value); N]) -> Response {
    let lines = events.map(|(kind, mut data)| {
        data["type"] = kind.into();
        format!("event: {kind}\ndata: {data}\n\n")
    });
    Response::new(200, "text/event-stream", lines.concat())
}

fn refusal(status: u16, kind: &str, message: &str) -> Response {
    Response::json(
        status,
        &json!({ "type": "error", "error": { "type": kind, "message": message } }),
    )
    .with_header("x-should-retry", "false")
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The texts of a `content`, which is a string or a list of blocks.
fn texts(content: &Value) -> Vec<&str> {
    let blocks = items(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}

fn labelled(prompt: &str, label: &str) -> Option<String> {
    prompt.lines().find_map(|line| line.strip_prefix(label)).map(|value| value.trim().to_owned())
}
