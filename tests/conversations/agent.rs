//! Which agent is started, and when it is stopped.

use serde_json::json;
use xtask::http::{Request, Response, Server};
use xtask::world::{Sample, World};

use crate::common::{POST, wrap};
use crate::{ASDLC, START};

#[test]
fn the_default_harness_is_the_one_that_has_credentials() {
    let mut world = World::local(ASDLC, Sample::Python);
    for (key, program) in
        [("GEMINI_API_KEY", "gemini"), ("OPENAI_API_KEY", "codex"), ("ANTHROPIC_API_KEY", "claude")]
    {
        world.set_var(key, "a-key-of-the-host");
        wrap(
            &world,
            program,
            &format!("echo {program} has $(env | grep -c a-key-of-the-host) keys >&2; exit 1"),
        );
        let run = world.run(&[&["run", "--no-container"], START].concat());
        assert!(run.exits_with(3).stderr.contains(&format!("{program} has 0 keys")), "{run}");
    }
}

#[test]
fn requests_and_time_have_budgets() {
    let (_server, url) =
        Server::on_loopback(|_: &Request| Response::json(200, &json!({}))).unwrap();
    let mut world = World::local(ASDLC, Sample::Python);
    world.set_var("OPENAI_API_KEY", "key");
    world.set_var("OPENAI_BASE_URL", url);
    let endless = format!("{POST}\nwhile :; do post $OPENAI_BASE_URL/responses; done");
    for (limit, agent, spent) in
        [("requests", &*endless, "2 requests"), ("time", "sleep 600", "2 seconds")]
    {
        world.configure("agent", "command", toml_edit::Array::from_iter(["sh", "-c", agent]));
        world.configure("limits", limit, 2);
        let run = world.run(&[&["run", "--no-container"], START].concat());
        assert!(run.exits_with(3).stderr.contains(&format!("budget of {spent} is spent")), "{run}");
    }
}
