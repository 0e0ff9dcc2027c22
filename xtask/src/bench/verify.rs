//! `asdlc verify` on each sample's finished change: its own time against that of its test runs.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8Path;
use xtask::story::{FOLDER, IMPL_BRANCH};
use xtask::tools;
use xtask::world::{Sample, World};

use super::Figure;

const ROUNDS: usize = 7;

pub fn run(asdlc: &Utf8Path) -> Result<Vec<Figure>> {
    tools::fetch_pytest()?;
    let samples =
        [("verify, Python sample", Sample::Python), ("verify, Rust sample", Sample::Rust)];
    let figure = |(what, sample)| {
        let world = implemented(asdlc, sample);
        let mut rounds = (0..ROUNDS).map(|_| measure(&world, what)).collect::<Result<Vec<_>>>()?;
        rounds.sort_by(|one, other| one.ratio().total_cmp(&other.ratio()));
        Ok(rounds.swap_remove(ROUNDS / 2))
    };
    samples.into_iter().map(figure).collect()
}

/// All of the process's life that it does not spend waiting for a test runner is its own.
fn measure(world: &World, what: &'static str) -> Result<Figure> {
    let started = Instant::now();
    let run = world.run(&["verify", "--json", "--no-container"]);
    let whole = started.elapsed();
    let tests = run.success().json()["timings"]["tests_ms"].as_u64().context("no test ran")?;
    let baseline = Duration::from_millis(tests);
    Ok(Figure { what, time: whole - baseline, against: "its test runs", baseline, limit: 0.1 })
}

fn implemented(asdlc: &Utf8Path, sample: Sample) -> World {
    let world = World::local(asdlc, sample);
    world.commit_spec(sample);
    world.git(&["switch", "--create", IMPL_BRANCH]);
    for (role, task) in [("plan", None), ("red", Some("1.2")), ("green", Some("1.2"))] {
        world.write_by_hand(sample, role, task);
    }
    let tasks = format!("{FOLDER}/tasks.md");
    world.write(&tasks, world.read(&tasks).replace("[ ]", "[x]"));
    world.commit("Retry payments");
    world
}
