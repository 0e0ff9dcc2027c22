//! Kept work in a review round. `tests/cli/lost_work.rs` has the other ways to end.

use xtask::story::{FOLDER, SPEC_BRANCH, SPEC_PR};
use xtask::world::World;

use crate::common::jobs::{kept_at_origin, run_job, script};
use crate::{START, on_github};

#[test]
fn a_fix_is_kept_for_its_own_thread() {
    let mut world = on_github(&script(""));
    world.run(&[&["run", "--no-container"], START].concat()).success();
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
