//! `openspec/` breaks no build, and no ignore rule hides it.

use xtask::story::{FOLDER, SPEC_BRANCH};
use xtask::world::{Sample, World};

use super::{one_spec_for_every_change, start};
use crate::{ASDLC, script};

const PYPROJECT: &str = "[project]\nname = \"shop\"\nversion = \"1\"\n";
const FINDER: &str = "\n[tool.setuptools.packages.find]\ninclude = [\"shop\", \"shop.*\"]\n";

/// A Python package that setuptools finds by itself.
fn flat_layout() -> World {
    let world = World::local(ASDLC, Sample::Rust);
    world.git(&["mv", "src", "shop"]);
    world.write("pyproject.toml", PYPROJECT);
    world.commit("Use a flat layout");
    world
}

fn commit_spec_on_its_branch(world: &World) {
    world.git(&["switch", "--create", SPEC_BRANCH]);
    world.write_by_hand(Sample::Rust, "spec", None);
    world.commit("Write the spec");
}

fn ignored(world: &World) -> String {
    world.git(&["ls-files", "--others", "--ignored", "--exclude-standard"])
}

#[test]
fn two_open_specs_both_bring_the_edit_that_keeps_the_build_and_both_merge() {
    let mut world = flat_layout();
    world.use_command_agent(&script(&one_spec_for_every_change(&world)));
    let report = start(&world).success().json()["report"].to_string();
    assert!(report.contains("`pyproject.toml`: without this edit, setuptools"), "{report}");
    world.run(&["run", "Retry more often", "--id", "more", "--no-container"]).success();

    world.git(&["merge", "--squash", SPEC_BRANCH]);
    world.commit("Approve one");
    world.git(&["merge", "--no-edit", "spec/more"]);
    assert_eq!(world.read("pyproject.toml"), format!("{PYPROJECT}{FINDER}"));
}

#[test]
fn pr_wants_that_edit_and_takes_no_other() {
    let world = flat_layout();
    commit_spec_on_its_branch(&world);
    let refusal = world.run(&["pr"]).exits_with(1).stderr.clone();
    let command = refusal.split('`').find(|it| it.starts_with("git checkout")).unwrap();
    world.git(&Vec::from_iter(command.split(' ').skip(1)));
    world.commit("Keep the build");
    world.run(&["pr"]).success();

    world.write("pyproject.toml", format!("{PYPROJECT}dependencies = [\"more\"]\n{FINDER}"));
    world.commit("Add a dependency");
    assert!(world.run(&["pr"]).exits_with(1).stderr.contains("protected-paths"));
}

#[test]
fn init_and_new_make_that_edit() {
    for command in [&["init", "--no-baseline"][..], &["new", "Add payment retry"]] {
        let world = flat_layout();
        world.run(command).success();
        assert_eq!(world.read("pyproject.toml"), format!("{PYPROJECT}{FINDER}"));
    }
}

#[test]
fn no_ignore_rule_hides_a_file_from_new_to_archive() {
    for rules in [".*\n", "specs/\narchive/\n", "*.md\n*.yaml\n", "openspec\n.asdlc/\n"] {
        let world = World::local(ASDLC, Sample::Rust);
        world.write(".gitignore", rules);
        world.commit("Ignore more");
        world.run(&["new", "Add payment retry"]).success();
        std::fs::remove_dir_all(world.checkout().join(FOLDER).join("specs")).unwrap();
        commit_spec_on_its_branch(&world);
        world.run(&["pr"]).success();
        world.write(&format!("{FOLDER}/tasks.md"), "- [x] 1.1 Retry\n");
        world.run(&["archive"]).success();
        world.run(&["init", "--no-baseline"]).success();
        world.commit("Finish");
        assert_eq!(ignored(&world), "", "{rules}");
    }
}

#[test]
fn a_spec_that_came_without_the_rules_is_neither_submitted_nor_archived_in_part() {
    let world = World::local(ASDLC, Sample::Rust);
    world.write(".gitignore", "specs/\narchive/\n.DS_Store\n");
    world.commit("Ignore more");
    commit_spec_on_its_branch(&world);
    assert!(world.run(&["pr"]).exits_with(1).stderr.contains("git add --force"));

    world.write(&format!("{FOLDER}/.DS_Store"), "");
    world.run(&["archive", "--yes"]).success();
    let left = ignored(&world);
    assert!(left.ends_with("/.DS_Store") && left.lines().count() == 1, "{left}");
}

#[test]
fn that_edit_costs_no_small_change_its_one_pull_request_and_is_not_reviewed() {
    let mut world = World::local(ASDLC, Sample::Rust);
    world.allow_one_pr("mode = \"auto\"\n[test]\nrunner = \"cargo\"\n");
    let finder = "[tool.setuptools.packages.find]\n";
    world.write("pyproject.toml", format!("{PYPROJECT}{finder}"));
    world.commit("Package it");
    world.use_command_agent(&xtask::script::Script::fixture("cut-long-labels"));
    world.log_prompts();
    let run = world.run(&["run", "Cut long labels", "--no-container", "--json"]);
    assert_eq!(run.success().json()["branch"], "impl/cut-long-labels", "{run}");
    assert!(world.git(&["show", "impl/cut-long-labels:pyproject.toml"]).contains("openspec"));

    let prompts = world.prompts();
    let (_, review) = prompts.iter().find(|(role, _)| role == "impl-review").unwrap();
    assert!(review.contains("diff --git a/src/"), "{review}");
    assert!(!review.contains("diff --git a/pyproject.toml"), "{review}");
}
