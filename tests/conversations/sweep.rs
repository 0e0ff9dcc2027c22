//! The fault sweep: every write and push of a change's life fails in three ways. The same command,
//! run again, must then end where a run without a fault does. With `XTASK_SHORT_SWEEP`, each write
//! fails in only one way.

use std::env;
use std::fmt::Write;
use std::process::Stdio;
use std::sync::mpsc;

use xtask::github::{MergeMethod, planned};
use xtask::story::{CHANGE, FOLDER, IMPL_PR, SPEC_PR};
use xtask::world::{Host, Sample, World};

use crate::scene::Scene;
use crate::{FIX, START, plain_pulls};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Refused,
    ReplyLost,
    Killed,
}

#[test]
fn drafting_the_spec() {
    sweep(&Scene::new(""), START, 5);
}

#[test]
fn taking_in_the_answers() {
    let scene = Scene::asked("");
    scene.github().comment(SPEC_PR, "lead", "Go with the recommendations");
    sweep(&scene, START, 7);
}

#[test]
fn fixing_the_spec() {
    let scene = Scene::specified("");
    let design = format!("{FOLDER}/design.md");
    scene.github().open_thread(SPEC_PR, "lead", &design, 1, "```suggestion\n# The design\n```");
    sweep(&scene, &["34", "--stage", "fix"], 6);
}

#[test]
fn applying() {
    let scene = Scene::specified("");
    scene.github().merge(SPEC_PR, "lead", MergeMethod::Squash);
    sweep(&scene, &[CHANGE, "--stage", "apply"], 8);
}

#[test]
fn verifying() {
    let scene = Scene::new("");
    scene.merge_spec(Sample::Python);
    scene.asdlc(&[CHANGE, "--stage", "apply"]).success();
    sweep(&scene, &[CHANGE, "--stage", "verify"], 7);
}

#[test]
fn fixing_the_implementation() {
    let scene = Scene::implemented("");
    scene.github().add_threads(IMPL_PR, Sample::Python.review());
    sweep(&scene, FIX, 13);
}

#[test]
fn reviewing_a_plain_pull_request() {
    let world = plain_pulls::opened(Host::GitHub, &plain_pulls::reviewer(), &[]);
    world.github().comment(plain_pulls::PULL, "lead", "/asdlc review");
    sweep_with(&world, &["run", "34", "--no-container"], 4, &[0, 1]);
}

#[test]
fn fixing_a_plain_pull_request() {
    let world = plain_pulls::opened(Host::GitHub, "", &[]);
    let wanted = "```suggestion\ndef fee(cents: int) -> int:\n```";
    world.github().open_thread(plain_pulls::PULL, "lead", plain_pulls::FEE, 1, wanted);
    world.github().comment(plain_pulls::PULL, "lead", "/asdlc fix");
    sweep(&world, &["34"], 4);
}

#[test]
fn abandoning() {
    sweep_with(&Scene::implemented(""), &["abandon", CHANGE, "--yes"], 10, &[0]);
}

fn sweep(world: &World, args: &[&str], writes: usize) {
    sweep_with(world, &[&["run", "--no-container"], args].concat(), writes, &[0]);
}

/// `codes` are those with which the command ends well. `writes` is how many the command makes.
fn sweep_with(scene: &World, args: &[&str], writes: usize, codes: &[i32]) {
    let run = || scene.run(args);
    let start = scene.snapshot();
    scene.restore(&start);
    scene.prompts();
    assert!(codes.contains(&run().code));
    let made = scene.github().writes();
    let expected = final_state(scene);
    let work = edits(scene);
    assert_eq!(made.len(), writes, "{made:#?}");
    assert!(codes.contains(&run().code));
    assert_eq!((final_state(scene), edits(scene)), (expected.clone(), Vec::new()));

    for (at, write) in made.iter().enumerate() {
        for fault in faults_of_write(at) {
            let case = format!("{fault:?} at write {at}, {} {}", write.method, write.target);
            scene.restore(&start);
            let code = run_into(scene, args, at, fault);
            let has_ended_well = code.is_some_and(|code| codes.contains(&code));
            // A run can do without its costs or the examiner's tests at origin.
            let may_go_on = fault == Fault::Refused && write.target.ends_with("receive-pack");
            match fault {
                // It is looked into at once, and the run goes on.
                Fault::ReplyLost => assert!(has_ended_well, "{case}: {code:?}"),
                _ if may_go_on && has_ended_well => {}
                _ => {
                    assert_eq!(code, (fault == Fault::Refused).then_some(3), "{case}");
                    let again = run();
                    assert!(codes.contains(&again.code), "{case}\n{again}");
                }
            }
            assert_eq!(final_state(scene), expected, "{case}");
            assert_eq!(edits(scene), work, "{case}");
        }
    }
}

fn faults_of_write(at: usize) -> Vec<Fault> {
    let all = [Fault::Killed, Fault::Refused, Fault::ReplyLost];
    if env::var_os("XTASK_SHORT_SWEEP").is_some() {
        vec![all[at % all.len()]]
    } else {
        all.to_vec()
    }
}

/// Runs the command with `fault` at its write number `at`, and gives its exit code.
fn run_into(scene: &World, args: &[&str], at: usize, fault: Fault) -> Option<i32> {
    let (reached, on_reached) = mpsc::channel();
    let (go_on, on_go_on) = mpsc::channel::<()>();
    let mut count = 0..;
    scene.github().intercept(
        move |request| request.is_write() && count.next() == Some(at),
        fault != Fault::Refused,
        move || {
            reached.send(()).unwrap();
            on_go_on.recv().ok();
            planned(if fault == Fault::Refused { 400 } else { 502 })
        },
    );
    let mut run = scene.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while on_reached.recv_timeout(std::time::Duration::from_millis(100)).is_err() {
        assert!(run.try_wait().unwrap().is_none(), "the run ended before write {at}");
    }
    if fault == Fault::Killed {
        run.kill().unwrap();
    }
    drop(go_on);
    run.wait().unwrap().code()
}

/// The agent's steps that change files. Triage and reviews are on no record until they are posted.
fn edits(scene: &World) -> Vec<String> {
    let roles = scene.prompts().into_iter().map(|(role, _)| role);
    roles.filter(|role| role != "triage" && role != "impl-review").collect()
}

/// All that a person can see on the forge, but for hashes and what the run cost.
fn final_state(scene: &World) -> String {
    let github = scene.github();
    let mut state = String::new();
    for pull in github.pulls() {
        let description = pull.body.split("### Cost").next().unwrap();
        let labels = &pull.labels;
        let status = github.statuses().into_iter().rfind(|status| status.sha == pull.head_oid);
        let log = scene.origin_git(&["log", "--format=%s", "--shortstat", &pull.head_oid]);
        let tree = scene.origin_git(&["rev-parse", &format!("{}^{{tree}}", pull.head_oid)]);
        let head = (
            pull.number,
            pull.state,
            pull.is_draft,
            labels,
            status.map(|it| it.state),
            tree.as_bytes(),
        );
        writeln!(state, "{head:?}\n{description}\n{log}").unwrap();
        pull.comments.iter().for_each(|comment| writeln!(state, "{}", comment.body).unwrap());
        for thread in &pull.threads {
            let bodies = Vec::from_iter(thread.comments.iter().map(|comment| &comment.body));
            writeln!(state, "{:?} {bodies:?}", thread.resolved_by).unwrap();
        }
    }
    github.issues().iter().for_each(|it| writeln!(state, "{} {}", it.title, it.body).unwrap());
    scene.normalise(&(state + &scene.kept_work()))
}
