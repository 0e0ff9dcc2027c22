//! What cannot succeed on a forge is found before an agent is called.

use xtask::github::MergeMethod;
use xtask::story::{CHANGE, SPEC_BRANCH, SPEC_PR};
use xtask::world::{Sample, World};

use crate::ASDLC;
use crate::event::finish_change;

/// No world here has an agent, so any call of one fails.
fn world() -> World {
    World::on_github(ASDLC, Sample::Python)
}

fn submit_spec(world: &World, more: &[&str]) {
    world.git(&["switch", "--create", SPEC_BRANCH]);
    world.write_by_hand(Sample::Python, "spec", None);
    world.commit("Write the spec");
    world.run(&[&["pr"], more].concat()).success();
    world.git(&["switch", "main"]);
}

#[test]
fn a_change_keeps_the_base_of_its_pull_request() {
    let world = world();
    world.origin_git(&["branch", "develop", "main"]);
    submit_spec(&world, &["--base", "develop"]);
    let run = world.run(&["run", CHANGE, "--base", "main", "--no-container"]);
    assert!(run.exits_with(2).stderr.contains("#34 is open against develop, not main"), "{run}");

    let status = || world.run(&["status", "--json"]).success().json()["changes"][0].take();
    assert_eq!(status()["base"], "develop");
    world.github().merge(SPEC_PR, "lead", MergeMethod::Squash);
    world.git(&["branch", "-D", SPEC_BRANCH]);
    world.origin_git(&["update-ref", "-d", &format!("refs/heads/{SPEC_BRANCH}")]);
    assert_eq!(status()["next"], format!("asdlc apply {CHANGE} --base develop"));
    world.conversation();
}

#[test]
fn pushes_that_go_to_a_fork_are_refused() {
    let world = world();
    let fork = world.github().remote_url().replace("acme/", "stranger/");
    let folder = world.root().join("fork.git");
    world.git(&["config", "remote.origin.pushurl", &fork]);
    world.git(&["config", &format!("url.{folder}.insteadOf"), &fork]);
    let run = world.run(&["run", "Add payment retry", "--no-container"]);
    assert!(run.exits_with(2).stderr.contains("`remote.origin.pushurl` sends pushes to"), "{run}");
}

#[test]
fn a_spec_says_why_it_edits_the_build_and_is_still_a_spec_to_the_gates() {
    let world = world();
    let github = world.github();
    world.write("pyproject.toml", "[project]\nname = \"payments\"\n");
    world.commit("Package it");
    world.push_main();
    world.run(&["new", "Add payment retry"]).success();
    std::fs::remove_dir_all(world.checkout().join("openspec/changes").join(CHANGE)).unwrap();
    submit_spec(&world, &[]);
    let number = github.pulls().last().unwrap().number;
    assert!(github.pull(number).body.contains("- `pyproject.toml`: without this edit"));

    let event = github.pull_event(number, "lead", "opened");
    assert_eq!(world.deliver(&event, &["--mode=gates"]).success().json()["purpose"], "spec");

    // Another change that adds the same requirements is merged meanwhile.
    let delta = world.git(&["ls-tree", "-r", "--name-only", SPEC_BRANCH]);
    let rival = "openspec/changes/rival/specs";
    let own = format!("openspec/changes/{CHANGE}/specs");
    let delta = delta.lines().find(|path| path.starts_with(&own)).unwrap();
    let text = world.read_origin(SPEC_BRANCH, delta);
    github.push("main", "lead", "Rival", &[(&delta.replace(&own, rival), &text)]);
    world.git(&["switch", SPEC_BRANCH]);
    world.run(&["pr"]).success();
    assert!(github.pull(number).body.contains("is also added by rival"));
    world.conversation();
}

#[test]
fn the_archive_takes_another_name_beside_a_branch_called_asdlc() {
    let world = world();
    let github = world.github();
    world.origin_git(&["branch", "asdlc", "main"]);
    let merged = github.pull_event(finish_change(&world, "zebra"), "lead", "closed");
    world.deliver(&merged, &[]).success();
    assert!(
        world
            .read_origin("asdlc-archive/main", "openspec/specs/payments/spec.md")
            .contains("zebra")
    );
    world.conversation();
}

#[test]
fn the_archive_writes_behind_a_link_to_the_living_specs() {
    let world = world();
    world.write("docs/specs/README.md", "The living specs.\n");
    std::fs::create_dir_all(world.checkout().join("openspec")).unwrap();
    std::os::unix::fs::symlink("../docs/specs", world.checkout().join("openspec/specs")).unwrap();
    world.commit("Keep the specs with the docs");
    world.push_main();
    let github = world.github();
    for change in ["zebra", "ant"] {
        let merged = github.pull_event(finish_change(&world, change), "lead", "closed");
        world.deliver(&merged, &[]).success();
    }
    let living = world.read_origin("asdlc/archive/main", "docs/specs/payments/spec.md");
    assert!(living.contains("zebra") && living.contains("ant"), "{living}");
    assert_eq!(world.read_origin("asdlc/archive/main", "openspec/specs"), "../docs/specs");
    world.conversation();
}
