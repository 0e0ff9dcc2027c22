//! The real binary on plain git, without a container. These need only Rust and git.

mod apply;
mod baseline;
mod by_hand;
mod dead_ends;
mod detach;
mod history;
mod house_rules;
mod init;
mod kinds;
mod lost_work;
mod manual;
mod map;
mod one_pr;
mod projects;
mod remotes;
mod requests;
mod running;
mod spec;
mod team_rules;
mod verify;

use xtask::script::Script;
use xtask::story::CHANGE;
use xtask::world::{Run, Sample, World};

const ASDLC: &str = env!("CARGO_BIN_EXE_asdlc");

/// The Rust sample with no remote. `overrides` come before the sample's own replies.
fn local(overrides: &str) -> World {
    with_agent(World::local(ASDLC, Sample::Rust), overrides)
}

fn with_agent(mut world: World, overrides: &str) -> World {
    world.use_command_agent(&script(overrides));
    world.log_prompts();
    world
}

fn script(overrides: &str) -> Script {
    Sample::Rust.script().overridden_by(overrides)
}

fn stage(world: &World, stage: &str) -> Run {
    world.run(&["run", CHANGE, "--stage", stage, "--no-container"])
}
