//! The generated workflow under `act`, from its start to the real Claude Code's first request.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde_json::json;
use xtask::act::{Runner, again_without_network};
use xtask::story::CHANGE;
use xtask::world::{Sample, World};
use xtask::{image, tools};

use super::{Figure, NO_TARGET, generated, medians, time};

pub fn run(asdlc: &Utf8Path) -> Result<Vec<Figure>> {
    tools::fetch_gh()?;
    tools::fetch_pytest()?;
    tools::fetch_workflow_tools()?;
    let image = image::build()?;
    if let Some(mut again) = again_without_network(&["bench", "action"]) {
        ensure!(again.status()?.success(), "the benchmark failed in its network namespace");
        return Ok(Vec::new());
    }
    let mut bare = || time(Command::new("docker").args(["run", "--rm", &image, "true"]));
    let first_request = |files| until_first_request(asdlc, &image, files);
    let [bare, small, large] =
        medians(3, [&mut bare, &mut || first_request(1_000), &mut || first_request(10_000)])?;
    let against = "`docker run --rm IMAGE true`";
    Ok(vec![
        Figure::new("the Action's first request, 1,000 files", small, against, bare, NO_TARGET),
        Figure::new("the same, 10,000 files", large, "1,000 files", small, 10.0),
    ])
}

/// Each round is a new runner: it has the image, and no binary, clone or code map.
fn until_first_request(asdlc: &Utf8Path, image: &str, files: usize) -> Result<Duration> {
    let mut world = World::on_github(asdlc, Sample::Python);
    world.use_claude(&Sample::Python.script());
    world.use_image(image);
    world.run(&["init", "--no-baseline"]).success();
    world.commit("Add asdlc");
    generated::grow(&world, files, 1)?;
    let runner = Runner::new(&world, asdlc);
    let inputs = json!({ "target": "Add payment retry", "id": CHANGE });
    let event = world.github().dispatch_event("lead", inputs);
    let started = Instant::now();
    thread::scope(|scope| {
        let jobs = scope.spawn(|| runner.outputs(".github/workflows/asdlc.yml".as_ref(), &event));
        while world.model().calls().is_empty() {
            ensure!(!jobs.is_finished(), "the workflow ended before the agent asked the model");
            thread::sleep(Duration::from_millis(5));
        }
        Ok(started.elapsed())
    })
}
