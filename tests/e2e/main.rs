//! The real binary with the real Docker, gh, git and Claude Code, against a stand-in forge and a
//! scripted model.

mod action;
mod attachments;
mod container;
mod contexts;
mod dead_ends;
mod event;
mod failures;
mod gates_only;
mod gateway;
mod gitlab;
mod handoff;
mod harnesses;
mod hostile;
mod house_rules;
mod images;
mod index;
mod intake;
mod lifecycle;
mod load;
mod lost_work;
mod maven;
mod one_pr;
mod projects;
mod registries;
mod services;
mod setup;
mod talk;
mod work_tree;

use xtask::script::Script;
use xtask::world::{Run, Sample, World};

const ASDLC: &str = env!("CARGO_BIN_EXE_asdlc");
const SPEC: &[&str] = &["Add payment retry", "--stage", "spec"];
const APPLY: &[&str] = &[xtask::story::CHANGE, "--stage", "apply"];

/// The Python sample on GitHub, with `script` as the agent and the test image as its container.
fn on_github(script: &Script) -> World {
    let mut world = World::on_github(ASDLC, Sample::Python);
    world.use_command_agent(script);
    world.use_image(&xtask::image::tag().unwrap());
    world
}

/// The Python sample with no forge, and the test image as its container.
fn without_forge() -> World {
    let mut world = World::local(ASDLC, Sample::Python);
    world.use_image(&xtask::image::tag().unwrap());
    world
}

/// What `commands` print when they are the agent of the stage that `args` start, and the run.
#[track_caller]
fn probe(world: &mut World, args: &[&str], commands: &str) -> (String, Run) {
    let argv = ["sh", "-c", &format!("{{\n{commands}\n}} >&2; exit 9")];
    world.configure("agent", "command", toml_edit::Array::from_iter(argv));
    let run = world.run(&[&["run", "--json"], args].concat());
    let message = run.exits_with(3).json()["error"]["message"].as_str().unwrap().to_owned();
    let Some((_, printed)) = message.split_once("exited with code 9\n") else { panic!("{run}") };
    (printed.to_owned(), run)
}

/// Makes `name` run `script`, in which `$real` is the program of that name.
fn wrap(world: &World, name: &str, script: &str) {
    let real = xtask::tools::on_path(name).unwrap_or_default();
    let path = world.root().join(name);
    // Written by another process: a file that this one has open for writing cannot be run.
    let content = format!("#!/bin/sh\nreal={real}\n{script}\n");
    let write = ["-c", "printf %s \"$1\" > \"$0\" && chmod +x \"$0\"", path.as_str(), &content];
    world.run_command(world.program("sh").args(write)).success();
    world.put_on_path(name, &path);
}

/// The Python sample on GitLab, with `script` as the agent. Its runs pass `--no-container`.
fn on_gitlab(script: &Script) -> World {
    let mut world = World::on_gitlab(ASDLC, Sample::Python);
    world.use_command_agent(script);
    world
}
