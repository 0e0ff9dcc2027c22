//! What each stage asks of the model, for the Python sample's change.

use anyhow::Result;
use camino::Utf8Path;
use xtask::github::MergeMethod;
use xtask::story::{CHANGE, IMPL_PR, SPEC_PR};
use xtask::tools;
use xtask::world::{Sample, World};

use super::Figure;

/// Counts, so it prints them itself.
pub fn run(asdlc: &Utf8Path) -> Result<Vec<Figure>> {
    tools::fetch_pytest()?;
    tools::fetch_gh()?;
    let mut world = World::on_github(asdlc, Sample::Python);
    world.use_command_agent(&Sample::Python.script());
    world.log_prompts();
    let count = |what: &str, target: &str, stage: &str| {
        let ran = world.run(&["run", target, "--stage", stage, "--no-container", "--json"]);
        let usage = &ran.success().json()["usage"];
        let prompts = world.prompts();
        let roles = Vec::from_iter(prompts.iter().map(|(role, _)| role.as_str())).join(", ");
        let fixed = prompts.iter().filter_map(|(_, prompt)| prompt.find("# This job"));
        println!(
            "{what}: {} calls ({roles}), {} bytes of prompts, {} of them an unchanging start",
            usage["agent_calls"],
            usage["prompt_bytes"],
            fixed.sum::<usize>()
        );
        world.conversation();
    };
    count("spec, which asks", "Add payment retry", "spec");
    count("spec, with no new answer", CHANGE, "spec");
    world.github().comment_event(SPEC_PR, "lead", "No, and three in all.");
    count("spec, answered", CHANGE, "spec");
    world.github().merge(SPEC_PR, "lead", MergeMethod::Squash);
    count("apply, two tasks", CHANGE, "apply");
    count("verify", CHANGE, "verify");
    world.github().add_threads(IMPL_PR, Sample::Python.review());
    count("fix, threads of each tier", CHANGE, "fix");
    Ok(Vec::new())
}
