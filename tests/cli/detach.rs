//! `asdlc run --detach`

use std::fs::{self, File};

use xtask::story::{CHANGE, SPEC_BRANCH};

use crate::{local, script};

#[test]
fn a_detached_run_outlives_its_command_and_status_follows_it() {
    let mut world = local("");
    let gate = world.root().join("gate");
    let wait = format!("until [ -e {gate} ] || [ ! -e {} ]; do sleep 0.1; done", world.root());
    let mut agent = script("").argv();
    agent[2] = format!("{wait}\n{}", agent[2]);
    world.configure("agent", "command", toml_edit::Array::from_iter(agent));
    let start =
        || world.run(&["run", "--detach", "--no-container", "--json", "--", "Add payment retry"]);
    let status = || world.run(&["status", "--json"]).success().json()["changes"][0].take();

    let log = start().success().json()["log"].as_str().unwrap().to_owned();
    assert!(start().success().stdout.contains("runs already"));
    world.write("other.md", "# Add payment retry\n\nOnly for refunds.\n");
    let other = world.run(&["run", "--detach", "--no-container", "--from-file", "other.md"]);
    assert!(other.exits_with(2).stderr.contains("--id"), "{other}");
    let running = status();
    assert_eq!(
        (&running["id"], &running["detached"]["is_running"]),
        (&CHANGE.into(), &true.into())
    );
    assert!(world.run(&["status"]).success().stdout.contains(&log));

    fs::write(gate, "").unwrap();
    File::open(&log).unwrap().lock_shared().unwrap();
    let ended = status();
    assert_eq!(ended["detached"]["outcome"], "needs-clarification", "{ended}");
    assert_eq!(ended["state"], "waiting for answers");
    assert!(fs::read_to_string(log).unwrap().contains(SPEC_BRANCH));
    assert_eq!(world.roles(), "spec");
}

#[test]
fn a_command_that_is_wrong_is_refused_before_it_detaches() {
    let world = local("");
    assert!(world.run(&["run", "nonesuch", "--detach"]).exits_with(2).stderr.contains("no change"));
    assert!(world.run(&["run", CHANGE, "--remote"]).exits_with(2).stderr.contains("no forge"));
    assert!(!world.asdlc_home().join("runs").exists());
}
