//! Files and tickets on their way into a change, through the real binary and stand-in services.

mod files;
mod limits;
mod pdf;
mod tickets;

use xtask::story::{CHANGE, FOLDER, SPEC_BRANCH};
use xtask::world::{Run, Sample, World};

const DOCX: &[u8] = include_bytes!("../../fixtures/intake/prd.docx");

fn world() -> World {
    let mut world = World::local(env!("CARGO_BIN_EXE_asdlc"), Sample::Rust);
    world.use_command_agent(&Sample::Rust.script());
    world
}

fn spec(world: &World, args: &[&str]) -> Run {
    let always = ["run", "--id", CHANGE, "--stage", "spec", "--no-container", "--json"];
    world.run(&[&always, args].concat())
}

/// The command is refused as bad input, in these words, and nothing is committed.
#[track_caller]
fn refused(world: &World, args: &[&str], words: &str) {
    let run = spec(world, args);
    assert!(run.exits_with(2).stderr.contains(words), "no {words:?} in {run}");
    assert_eq!(world.git(&["branch", "--list", "spec/*"]), "");
    assert!(!run.to_string().contains(&token()[9..]));
}

/// The id that the command would give its change.
fn id_of(world: &World, args: &[&str]) -> String {
    let run = world.run(&[&["run", "--dry-run", "--json"], args].concat());
    run.success().json()["change"].as_str().unwrap().to_owned()
}

fn names(world: &World) -> Vec<String> {
    let listing =
        world.git(&["ls-tree", "-z", "--name-only", &format!("{SPEC_BRANCH}:{FOLDER}/intake")]);
    listing.split_terminator('\0').map(String::from).collect()
}

fn bytes(world: &World, name: &str) -> Vec<u8> {
    let object = format!("{SPEC_BRANCH}:{FOLDER}/intake/{name}");
    let shown = world.program("git").args(["show", &object]).output().unwrap();
    assert!(shown.status.success(), "{name} is not among {:?}", names(world));
    shown.stdout
}

fn text(world: &World, name: &str) -> String {
    String::from_utf8(bytes(world, name)).unwrap()
}

fn token() -> String {
    format!("{}_{}", "ghp", &asdlc::internal::sha256_hex(b"a")[..36])
}
