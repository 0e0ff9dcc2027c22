//! `asdlc event --mode gates`. No world here has an agent, and no branch's name tells the truth.

use xtask::story::{CHANGE, FOLDER};
use xtask::world::{Sample, World};

use crate::ASDLC;
use crate::event::finish_change;

/// Opens what `edit` does to `main` as a pull request from a fork. Gives its purpose, then the
/// gates that fail.
fn judged(world: &World, edit: impl FnOnce()) -> String {
    let github = world.github();
    let branch = format!("spec/{}", world.github().pulls().len());
    world.git(&["fetch"]);
    world.git(&["switch", "--create", &branch, "origin/main"]);
    edit();
    world.commit("Edit");
    world.git(&["push", "origin", &branch]);
    let mut event =
        github.pull_event(github.open_pull(&branch, "stranger", "Edit", ""), "stranger", "opened");
    event.payload["pull_request"]["head"]["repo"]["full_name"] = "stranger/payments".into();
    world.origin_git(&["update-ref", "-d", &format!("refs/heads/{branch}")]);

    let writes = github.writes().len();
    let run = world.deliver(&event, &["--mode=gates"]);
    assert_eq!(github.writes().len(), writes);
    let summary = run.json();
    let gates = summary["evidence"]["gates"].as_array().unwrap_or_else(|| panic!("{run}"));
    let failed =
        Vec::from_iter(gates.iter().filter(|it| it["status"] == "fail").map(|it| &it["id"]));
    run.exits_with(i32::from(!failed.is_empty()));
    let words = [&summary["purpose"]].into_iter().chain(failed);
    Vec::from_iter(words.filter_map(|word| word.as_str())).join(" ")
}

#[test]
fn a_spec_is_linted_and_code_beside_it_makes_it_an_implementation() {
    let world = World::on_github(ASDLC, Sample::Python);
    let spec = || world.write_by_hand(Sample::Python, "spec", None);
    let with =
        |path: &str, content: &str| judged(&world, || (spec(), world.write(path, content)).1);
    assert_eq!(judged(&world, spec), "spec");
    assert_eq!(
        with(&format!("{FOLDER}/specs/more/spec.md"), "## ADDED Requirements\n"),
        "spec spec-lint"
    );
    assert!(with("payments/more.py", "X = 1\n").starts_with("implementation approved-spec"));
}

#[test]
fn an_implementation_meets_every_gate_and_ticks_alone_do_not_pass() {
    let world = World::on_github(ASDLC, Sample::Python);
    world.merge_spec(Sample::Python);
    let ticks = || {
        world.write_by_hand(Sample::Python, "plan", None);
        let tasks = format!("{FOLDER}/tasks.md");
        world.write(&tasks, world.read(&tasks).replace("[ ]", "[x]"));
    };
    let work = || {
        ticks();
        for (role, task) in [("red", "1.1"), ("green", "1.1"), ("red", "1.2"), ("green", "1.2")] {
            world.write_by_hand(Sample::Python, role, Some(task));
        }
    };
    assert_eq!(judged(&world, work), "implementation");
    assert!(judged(&world, ticks).starts_with("implementation scenario-coverage"));
    let early = || _ = world.run(&["archive", CHANGE, "--yes"]).success();
    assert_eq!(judged(&world, early), "archive archive");
}

#[test]
fn an_archive_must_be_the_one_that_asdlc_computes() {
    let world = World::on_github(ASDLC, Sample::Python);
    finish_change(&world, "ant");
    let archive = || _ = world.run(&["archive", "ant"]).success();
    assert_eq!(judged(&world, archive), "archive");
    for path in ["openspec/specs/payments/spec.md", "payments/__init__.py"] {
        let and_edit = || (archive(), world.write(path, world.read(path) + "# more\n")).1;
        assert_eq!(judged(&world, and_edit), "archive archive");
    }
}

#[test]
fn any_other_diff_meets_the_diff_gates_unless_the_policy_demands_a_spec() {
    let world = World::on_github(ASDLC, Sample::Python);
    let with = |path: &str, content: &str| judged(&world, || world.write(path, content));
    assert_eq!(with("requirements.txt", "six==1.17\n"), "other");
    assert_eq!(with("requirements.txt", "<<<<<<< HEAD\n"), "other diff-hygiene");
    let policy = ".asdlc/policy.toml";
    world.github().push("main", "lead", "Demand specs", &[(policy, "require_spec = true\n")]);
    assert_eq!(with(policy, "require_spec = false\n"), "other protected-paths spec-required");
}
