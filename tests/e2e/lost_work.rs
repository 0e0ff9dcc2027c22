//! Kept work, with a forge and in a container. `tests/cli/lost_work.rs` has the other ways to end.

use xtask::story::{FOLDER, SPEC_BRANCH};

use crate::common::jobs::{kept_at_origin, run_job, script};
use crate::{SPEC, on_github};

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
