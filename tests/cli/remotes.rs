//! Remotes, branches and checkouts that are not the usual ones.

use serde_json::{Value, json};
use xtask::story::{CHANGE, FOLDER, IMPL_BRANCH, SPEC_BRANCH};
use xtask::world::{Sample, World};

use crate::spec::{finished_spec, start};
use crate::{ASDLC, with_agent};

fn with_author(world: World) -> World {
    let author = finished_spec(&world, ":");
    with_agent(world, &author)
}

fn with_origin() -> World {
    with_author(World::with_origin(ASDLC, Sample::Rust))
}

fn status(world: &World) -> Value {
    let row = &world.run(&["status", "--json"]).success().json()["changes"][0];
    json!([row["base"], row["next"]])
}

#[test]
fn a_name_that_git_cannot_hold_costs_no_model_call() {
    let remote = with_origin();
    let local = with_author(World::local(ASDLC, Sample::Rust));
    for (other, setting) in [
        ("spec", "spec_branch"),
        ("impl", "impl_branch"),
        ("spec/add-payment-retry/old", "spec_branch"),
        ("impl/add-payment-retry/old", "impl_branch"),
    ] {
        remote.origin_git(&["branch", other, "main"]);
        local.git(&["branch", other]);
        for world in [&remote, &local] {
            let run = start(world);
            assert!(run.exits_with(2).stderr.contains("[naming]"), "{run}");
            assert!(run.stderr.contains(setting), "{run}");
            assert_eq!(world.roles(), "");
        }
        remote.origin_git(&["branch", "-D", other]);
        local.git(&["branch", "-D", other]);
    }
    local.git(&["branch", "spec/add-payment-retry-2/x"]);
    assert!(start(&local).success().stderr.contains("committed "));
}

#[test]
fn a_remote_that_takes_no_push_costs_no_model_call_and_can_still_be_read() {
    for (key, value) in [("pushurl", "no_push"), ("receivepack", "false")] {
        let world = with_origin();
        world.git(&["config", &format!("remote.origin.{key}"), value]);
        assert!(start(&world).exits_with(3).stderr.contains("origin takes no push"));
        assert_eq!(world.roles(), "");
        world.run(&["status"]).success();
    }
}

#[test]
fn branches_that_are_pushed_to_a_fork_are_read_there_and_the_base_is_not() {
    let world = with_origin();
    let fork = world.root().join("fork.git");
    world.git(&["clone", "--bare", world.origin().as_str(), fork.as_str()]);
    world.git(&["config", "remote.origin.pushurl", fork.as_str()]);
    for roles in ["spec spec-review", ""] {
        assert_eq!(start(&world).success().json()["outcome"], "awaiting-merge");
        assert_eq!(world.roles(), roles);
    }
    world.origin_git(&["fetch", fork.as_str(), &format!("{SPEC_BRANCH}:main")]);
    assert_eq!(status(&world), json!([null, format!("asdlc apply {CHANGE}")]));
}

#[test]
fn a_remote_need_not_be_called_origin() {
    let world = with_origin();
    world.git(&["remote", "rename", "origin", "upstream"]);
    start(&world).success();
    assert_ne!(world.origin_git(&["branch", "--list", SPEC_BRANCH]), "");
    assert!(status(&world)[1].as_str().unwrap().contains("git merge upstream/spec/"));

    world.git(&["remote", "add", "mine", "nowhere"]);
    world.git(&["config", "branch.main.remote", "upstream"]);
    assert_eq!(start(&world).success().json()["outcome"], "awaiting-merge");
    world.git(&["config", "--unset", "branch.main.remote"]);
    assert!(start(&world).exits_with(2).stderr.contains("git remote rename"));
}

#[test]
fn a_mirror_takes_the_kind_of_ids_that_its_remote_has() {
    let world = with_author(World::local(ASDLC, Sample::Rust));
    std::fs::remove_dir_all(world.checkout().join(".git")).unwrap();
    world.git(&["init", "--object-format=sha256", "--initial-branch=main"]);
    world.commit("Start");
    let url = format!("file://{}", world.checkout());
    world.run(&["run", "Add payment retry", "--repo", &url, "--no-container"]).success();
    assert_eq!(world.git(&["rev-parse", SPEC_BRANCH]).len(), 64);
}

#[test]
fn a_sparse_checkout_is_told_what_it_leaves_out() {
    let world = World::local(ASDLC, Sample::Rust);
    world.run(&["init", "--no-baseline"]).success();
    world.commit_spec(Sample::Rust);
    world.git(&["sparse-checkout", "set", "src"]);
    for command in ["lint", "archive", "apply", "test", "new"] {
        let run = world.run(&[command, CHANGE]);
        assert!(run.exits_with(2).stderr.contains("`git sparse-checkout add openspec`"), "{run}");
    }
    assert!(world.run(&["init", "--no-baseline"]).exits_with(2).stderr.contains(".asdlc"));
    world.git(&["sparse-checkout", "add", "openspec"]);
    world.run(&["lint"]).success();
}

#[test]
fn status_follows_a_change_to_its_release_branch() {
    let world = with_origin();
    world.git(&["switch", "--create", "release/1"]);
    world.write("VERSION", "1");
    world.commit("Release");
    world.git(&["push", "origin", "release/1"]);
    world.run(&["run", "Add payment retry", "--base", "release/1", "--no-container"]).success();
    let merge = format!("git switch release/1 && git merge origin/{SPEC_BRANCH} && git push");
    assert_eq!(status(&world), json!(["release/1", merge]));

    // Someone else merges it, and deletes the branch.
    world.git(&["switch", "main"]);
    world.git(&["branch", "-D", "release/1"]);
    world.origin_git(&["branch", "-M", SPEC_BRANCH, "release/1"]);
    let approved = json!(["release/1", format!("asdlc apply {CHANGE} --base release/1")]);
    assert_eq!(status(&world), approved);
    world.git(&["fetch", "--prune"]);
    assert_eq!(status(&world), approved);
}

#[test]
fn a_spec_on_a_persons_own_branch_is_not_taken_for_approved() {
    let world = World::with_origin(ASDLC, Sample::Rust);
    world.git(&["switch", "--create", "draft"]);
    world.write_by_hand(Sample::Rust, "spec", None);
    world.commit("Draft");
    world.git(&["push", "origin", "draft"]);
    assert_eq!(status(&world), json!([null, format!("asdlc pr {CHANGE}")]));
    world.git(&["switch", "main"]);
    assert_eq!(status(&world), json!([null, null]));
}

/// Moves the origin's `main` ahead of the checkout, which has not heard of it.
fn push_from_elsewhere(world: &World, path: &str, content: &str) {
    world.write(path, content);
    world.commit("Elsewhere");
    world.git(&["push", world.origin().as_str(), "main"]);
    world.git(&["reset", "--hard", "HEAD^"]);
}

#[test]
fn archive_refuses_a_checkout_that_is_behind_in_what_it_files() {
    let world = World::with_origin(ASDLC, Sample::Rust);
    world.commit_spec(Sample::Rust);
    let deltas = world.git(&["ls-files", &format!("{FOLDER}/specs")]);
    let living = deltas.lines().next().unwrap().replace(FOLDER, "openspec");
    let archive = || world.run(&["archive", CHANGE, "--yes"]);

    for path in [format!("{FOLDER}/tasks.md"), living.clone()] {
        push_from_elsewhere(&world, &path, "- [x] 1.1 Retry\n");
        let before = world.checkout_state();
        let run = archive();
        assert!(
            run.exits_with(1).stderr.contains(&format!("behind origin/main in {path}")),
            "{run}"
        );
        assert_eq!(world.checkout_state(), before);
        let advice = run.stderr.split('`').nth(1).unwrap();
        world.git(&Vec::from_iter(advice.split(' ').skip(1)));
    }
    world.git(&["rm", &living]);
    world.commit("Start over");
    world.push_main();

    push_from_elsewhere(&world, "openspec/specs/other/spec.md", "Unrelated");
    archive().success();
}

#[test]
fn archive_works_offline_by_the_last_fetch() {
    let world = World::with_origin(ASDLC, Sample::Rust);
    world.commit_spec(Sample::Rust);
    push_from_elsewhere(&world, &format!("{FOLDER}/tasks.md"), "- [x] 1.1 Retry\n");
    world.git(&["fetch"]);
    world.git(&["remote", "set-url", "origin", world.root().join("gone.git").as_str()]);
    world.run(&["archive"]).exits_with(1);
    world.git(&["merge", "origin/main"]);
    world.run(&["archive"]).success();
}

#[test]
fn archive_on_a_branch_that_was_squashed_is_not_behind() {
    let world = World::local(ASDLC, Sample::Rust);
    world.commit_spec(Sample::Rust);
    world.git(&["branch", "old"]);
    world.git(&["switch", "--create", IMPL_BRANCH]);
    world.write(&format!("{FOLDER}/tasks.md"), "- [x] 1.1 Retry\n");
    world.commit("Implement");
    world.git(&["switch", "main"]);
    world.git(&["merge", "--squash", IMPL_BRANCH]);
    world.commit("Merge");

    world.git(&["switch", "old"]);
    assert!(world.run(&["archive"]).exits_with(1).stderr.contains("is behind main"));
    world.git(&["switch", IMPL_BRANCH]);
    world.run(&["archive"]).success();
}
