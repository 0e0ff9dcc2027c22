//! Kept work, with a forge and in a container. `tests/cli/lost_work.rs` has the other ways to end.

use xtask::fixtures::write_file;
use xtask::script::Script;
use xtask::story::{FOLDER, SPEC_BRANCH, SPEC_PR};
use xtask::world::{Run, Sample, World};

use crate::{SPEC, on_github};

fn script(overrides: &str) -> Script {
    Sample::Python.script().answered().overridden_by(overrides)
}

/// Runs as a job of GitHub Actions does: with no clone and no home from an earlier one.
fn run_job(world: &World, name: &str, args: &[&str]) -> Run {
    let home = world.root().join(name);
    let settings = std::fs::read(world.asdlc_home().join("config.toml")).unwrap();
    write_file(&home.join("config.toml"), settings).unwrap();
    let url = world.github().remote_url();
    let mut command = world.command(&[&["run", "--repo", &url], args].concat());
    command.current_dir(&home).env("ASDLC_HOME", &home).env("GITHUB_ACTIONS", "true");
    world.run_command(&mut command)
}

fn kept_at_origin(world: &World) -> usize {
    world.origin_git(&["for-each-ref", "refs/asdlc"]).lines().count()
}

#[test]
fn a_step_that_times_out_in_a_container_is_finished_by_the_next_job() {
    let notes = format!("{FOLDER}/specs/notes.txt");
    let mut world = on_github(&script(&format!(
        "[[reply]]\nrole = 'spec'\nwrite.'{notes}' = 'Half'\nrun = 'sleep 600'"
    )));
    world.configure("agent", "timeout", 2);
    assert!(run_job(&world, "first", SPEC).exits_with(3).stderr.contains("timed out"));
    assert_eq!(kept_at_origin(&world), 1);

    world.use_command_agent(&script(""));
    world.configure("agent", "timeout", 600);
    run_job(&world, "second", &[SPEC, &["--no-container"]].concat()).success();
    assert_eq!(world.read_origin(SPEC_BRANCH, &notes), "Half");
    assert_eq!(kept_at_origin(&world), 0);
}

#[test]
fn a_fix_is_kept_for_its_own_thread() {
    let mut world = on_github(&script(""));
    world.run(&[&["run", "--no-container"], SPEC].concat()).success();
    let design = format!("{FOLDER}/design.md");
    let round = |world: &mut World, job: &str, thread: &str, command: &str| {
        let verdict = format!(r#"{{"id": "{thread}", "tier": "fix", "reply": "As for {job}."}}"#);
        world.use_command_agent(&script(&format!(
            "[[reply]]\nrole = 'triage'\nanswer = '{{\"threads\": [{verdict}]}}'\n\
             [[reply]]\nrole = 'fix'\nrun = '{command}'"
        )));
        run_job(world, job, &["34", "--stage", "fix", "--no-container"])
    };

    let thread = world.github().open_thread(SPEC_PR, "lead", &design, 1, "Say more");
    round(&mut world, "first", &thread, &format!("echo Half >> {design}; exit 1")).exits_with(3);
    world.github().push(
        SPEC_BRANCH,
        "lead",
        "Add notes",
        &[(&format!("{FOLDER}/notes.md"), "A\n")],
    );
    round(&mut world, "second", &thread, "true").success();
    assert!(world.read_origin(SPEC_BRANCH, &design).ends_with("Half\n"));
    assert_eq!(kept_at_origin(&world), 0);

    let thread = world.github().open_thread(SPEC_PR, "lead", &design, 1, "Say even more");
    round(&mut world, "third", &thread, &format!("echo Unwanted >> {design}; exit 1"))
        .exits_with(3);
    world.github().resolve(&thread, "lead");
    let other = world.github().open_thread(SPEC_PR, "lead", &design, 1, "Say something else");
    let run = round(&mut world, "fourth", &other, &format!("echo Else >> {design}"));
    assert!(run.success().stderr.contains("it stays at refs/asdlc/unused/"), "{run}");
    assert!(world.read_origin(SPEC_BRANCH, &design).ends_with("Half\nElse\n"));
}
