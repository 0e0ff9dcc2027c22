//! What the model service sees of an agent, and when the gateway stops one.

use std::sync::{Arc, Mutex};

use serde_json::json;
use xtask::http::{Request, Response, Server};
use xtask::story::IMPL_BRANCH;
use xtask::world::Sample;

use crate::common::POST;
use crate::{APPLY, SPEC, probe, without_forge};

#[test]
fn each_protocol_gets_the_real_key_and_only_inference() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let (_server, url) = Server::on_loopback(move |request: &Request| {
        let names = ["authorization", "x-api-key", "x-goog-api-key", "openai-project", "x-team"];
        let sent =
            names.iter().filter_map(|it| Some(format!("{it}: {}", request.headers.get(it)?)));
        log.lock().unwrap().push(format!("{} {}", request.target, Vec::from_iter(sent).join(", ")));
        Response::json(200, &json!({ "usage": { "input_tokens": 10, "output_tokens": 1 } }))
    })
    .unwrap();
    let mut world = without_forge();
    for (name, value) in [
        ("CLAUDE_CODE_OAUTH_TOKEN", "one".to_owned()),
        ("OPENAI_API_KEY", "two".into()),
        ("GEMINI_API_KEY", "three".into()),
        ("ANTHROPIC_BASE_URL", format!("{url}/a/")),
        ("OPENAI_BASE_URL", format!("{url}/o/v1?api-version=1")),
        ("GOOGLE_GEMINI_BASE_URL", format!("{url}/g")),
        ("ASDLC_AGENT_HEADERS", "X-Team: payments".into()),
        ("ASDLC_AGENT_ENV", "NAMED".into()),
        ("NAMED", "named".into()),
        ("UNNAMED", "unnamed".into()),
    ] {
        world.set_var(name, value);
    }
    let commands = format!(
        "{POST}
        post $ANTHROPIC_BASE_URL/v1/messages; post $OPENAI_BASE_URL/chat/completions
        post \"$GOOGLE_GEMINI_BASE_URL/v1beta/models/m:generateContent?key=theirs\"
        post $ANTHROPIC_BASE_URL/v1/files; echo $CLAUDE_CODE_OAUTH_TOKEN $NAMED $UNNAMED"
    );
    let (printed, run) = probe(&mut world, SPEC, &commands);
    assert_eq!(printed, "200\n200\n200\n403\nasdlc-gateway-placeholder named");
    insta::assert_snapshot!(seen.lock().unwrap().join("\n"), @r"
    /a/v1/messages authorization: Bearer one, x-team: payments
    /o/v1/chat/completions?api-version=1 authorization: Bearer two
    /g/v1beta/models/m:generateContent x-goog-api-key: three
    ");
    let usage = &run.json()["usage"];
    assert_eq!([&usage["requests"], &usage["input_tokens"], &usage["output_tokens"]], [3, 30, 3]);
}

#[test]
fn a_spent_budget_saves_the_work_and_the_same_command_finishes_it() {
    let mut world = without_forge();
    world.use_claude(&Sample::Python.script());
    world.commit_spec(Sample::Python);
    // Plan and red take two requests each. Green writes its code, and is cut off.
    world.set_var("ASDLC_LIMITS_TOKENS", "5000");
    let stopped = world.run(&[&["run"], APPLY].concat());
    assert!(stopped.exits_with(3).stderr.contains("budget of 5000 tokens is spent"), "{stopped}");
    assert!(stopped.stderr.contains("  red 1.1 [") && stopped.stderr.contains("k tokens]: Bash"));
    assert_eq!(world.model().calls().len(), 5);
    assert!(world.git(&["log", "-1", "--format=%s", IMPL_BRANCH]).starts_with("Unfinished"));
    assert!(world.git(&["show", &format!("{IMPL_BRANCH}:payments/__init__.py")]).contains("while"));

    world.use_command_agent(&Sample::Python.script());
    assert_eq!(
        world.run(&[&["run", "--json"], APPLY].concat()).success().json()["outcome"],
        "done"
    );
}

#[test]
fn a_subscriptions_limit_is_met_once_and_says_when_it_resets() {
    let (_server, url) = Server::on_loopback(|_: &Request| {
        Response::json(429, &json!({}))
            .with_header("anthropic-ratelimit-unified-status", "rejected")
            .with_header("anthropic-ratelimit-unified-reset", "1900000000")
    })
    .unwrap();
    let mut world = without_forge();
    world.set_var("ANTHROPIC_BASE_URL", url);
    let start = [&["run", "--json"], SPEC].concat();
    assert!(world.run(&start).exits_with(2).stderr.contains("claude setup-token"));

    world.set_var("CLAUDE_CODE_OAUTH_TOKEN", "subscription");
    let run = world.run(&start);
    assert!(run.exits_with(3).stderr.contains("resets at 2030-03-17 17:46 UTC"), "{run}");
    assert_eq!(run.json()["usage"]["requests"], 1);
}
