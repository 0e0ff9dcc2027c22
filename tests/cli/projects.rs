//! Monorepos and slow suites, through apply and verify. Tests note in a file that they ran.

use xtask::story::{CHANGE, IMPL_BRANCH};
use xtask::world::{Sample, World};

use crate::{local, stage};

fn noting(word: &str) -> String {
    format!(
        "#[test]\nfn notes() {{\n    use std::io::Write;\n    let path = std::env::var(\"RAN\").unwrap();\n    \
         let mut log = std::fs::File::options().append(true).create(true).open(path).unwrap();\n    \
         writeln!(log, \"{word}\").unwrap();\n}}\n"
    )
}

fn write_policy(world: &World, lines: &str) {
    let log = world.root().join("ran");
    let policy = format!("[test]\nmutants = 1\nenv = {{ RAN = '{log}' }}\n{lines}");
    world.write(".asdlc/policy.toml", policy);
}

/// What ran since the last call.
fn ran(world: &World) -> String {
    let log = world.root().join("ran");
    let noted = std::fs::read_to_string(&log).unwrap_or_default();
    std::fs::write(log, "").unwrap();
    noted.lines().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_task_runs_its_own_tests_and_verify_those_of_the_crate_and_its_dependant() {
    let world = local("");
    world.write("Cargo.toml", world.read("Cargo.toml") + "members = [\"crates/*\"]\n");
    for (name, needs) in [("till", "payments.path = \"../..\""), ("stock", "")] {
        let manifest =
            format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n[dependencies]\n{needs}\n");
        world.write(&format!("crates/{name}/Cargo.toml"), manifest);
        world.write(&format!("crates/{name}/src/lib.rs"), noting(name));
    }
    world.run_command(world.program("cargo").args(["generate-lockfile", "--offline"])).success();
    world.run(&["init", "--no-baseline"]).success();
    let policy = world.read(".asdlc/policy.toml");
    assert!(policy.contains("crates/till (cargo)") && !policy.contains("\nrunner"), "{policy}");
    write_policy(&world, "quick = []");
    world.commit_spec(Sample::Rust);

    stage(&world, "apply").success();
    assert_eq!(ran(&world), "");
    let verify = stage(&world, "verify");
    for line in [
        "Project .: ran, since it changed",
        "Project crates/stock: did not run, since the change does not affect it",
        "Project crates/till: ran, since it depends on .",
    ] {
        assert!(verify.success().stdout.contains(line), "{verify}");
    }
    assert_eq!(ran(&world), "till till till", "on the base, on the change, and in the replay");

    world.git(&["switch", IMPL_BRANCH]);
    let tasks = format!("openspec/changes/{CHANGE}/tasks.md");
    let more = "- [ ] 1.3 Note it\n  - Test: crates/stock/src/lib.rs::notes\n";
    world.write(&tasks, world.read(&tasks) + more);
    world.run(&["test"]).success();
    assert_eq!(ran(&world), "stock");
}

#[test]
fn each_task_also_runs_the_quick_tests() {
    for (quick, expected) in
        [("['tests/fast.rs']", "fast fast"), ("'echo command >> \"$RAN\"'", "command command")]
    {
        let world = local("");
        world.write("tests/fast.rs", noting("fast"));
        world.write("tests/slow.rs", noting("slow"));
        write_policy(&world, &format!("quick = {quick}"));
        world.commit_spec(Sample::Rust);
        stage(&world, "apply").success();
        assert_eq!(ran(&world), format!("fast slow {expected}"), "the baseline comes first");
    }
}

#[test]
fn a_runner_that_is_missing_costs_no_model_call_and_one_that_is_killed_names_the_limit() {
    let world = local("");
    write_policy(&world, "command = 'no-such-runner {tests}'\njunit = 'a.xml'");
    world.commit_spec(Sample::Rust);
    assert!(stage(&world, "apply").exits_with(2).stderr.contains("no-such-runner"));
    assert_eq!(world.roles(), "");

    write_policy(&world, "command = 'kill -9 $$'\njunit = 'a.xml'");
    world.commit("Run out of memory");
    assert!(stage(&world, "apply").exits_with(2).stderr.contains("`sandbox.memory`"));
}
