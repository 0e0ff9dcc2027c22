//! The commands that run no agent and no test, on a small repository and a large one.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use xtask::story::{CHANGE, IMPL_BRANCH};
use xtask::world::{Sample, World};
use xtask::{image, tools};

use super::{Figure, generated, medians, time};

const COMMANDS: [&str; 11] = [
    "completions bash",
    "config list",
    "doctor",
    "init --no-baseline",
    "new Refund --id refund",
    "lint",
    "status",
    "assess",
    "apply",
    "run add-payment-retry --dry-run",
    "archive add-payment-retry --yes",
];

pub fn run(asdlc: &Utf8Path) -> Result<Vec<Figure>> {
    tools::fetch_pytest()?;
    let small = under_way(asdlc, 1_000, 1)?;
    let large = under_way(asdlc, 10_000, 20_000)?;
    let figure = |what| {
        let [small, large] = medians(7, [&mut || once(&small, what), &mut || once(&large, what)])?;
        Ok(Figure::new(what, large, "its time on 1,000 files", small, 10.0))
    };
    COMMANDS.into_iter().map(figure).collect()
}

fn under_way(asdlc: &Utf8Path, files: usize, commits: usize) -> Result<World> {
    let mut world = World::local(asdlc, Sample::Python);
    world.use_command_agent(&Sample::Python.script());
    world.use_image(&image::build()?);
    generated::grow(&world, files, commits)?;
    world.git(&["reset", "--hard"]);
    world.commit_spec(Sample::Python);
    world.run(&["run", CHANGE, "--stage", "apply", "--no-container"]).success();
    Ok(world)
}

fn once(world: &World, command: &str) -> Result<Duration> {
    world.git(&["switch", "--force", IMPL_BRANCH]);
    let elapsed = time(&mut world.command(&Vec::from_iter(command.split(' '))));
    world.git(&["reset", "--hard"]);
    world.git(&["clean", "-fd"]);
    elapsed
}
