//! What the container is like from inside, and that it never outlives its host.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use xtask::story::{CHANGE, IMPL_BRANCH};
use xtask::world::{Sample, World};

use crate::{SPEC, on_github, probe, without_forge};

/// The containers that the asdlc with this process id made.
pub fn containers_of(world: &World, pid: u32) -> Vec<String> {
    let format = "--format={{.ID}} {{.Label \"asdlc.owner\"}}";
    let listing = world.run_command(world.program("docker").args(["ps", "--all", format]));
    let own = listing.success().stdout.lines().filter(|line| line.ends_with(&format!(":{pid}")));
    own.map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

pub fn kill_and_see_no_container_left(world: &World, mut host: Child) {
    host.kill().unwrap();
    host.wait().unwrap();
    // The agent would sleep far longer than this. `cargo xtask bench` says how long it takes.
    let deadline = Instant::now() + Duration::from_secs(60);
    while !containers_of(world, host.id()).is_empty() {
        assert!(Instant::now() < deadline, "the container outlived its host");
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
fn the_agent_is_nobody_special_and_cannot_move_the_spec() {
    let probe = r#"
        [[reply]]
        role = "green"
        task = "1.1"
        run = '''
        change=openspec/changes/add-payment-retry
        spec=$change/specs/payment-retry/spec.md
        try() { if sh -c "$1" 2>/dev/null; then echo "allowed: $1"; else echo "denied: $1"; fi; }
        {
          echo "uid $(id -u), gid $(id -g), PID 1 $(grep Uid /proc/1/status | cut -f2)"
          grep -E '^(Cap(Eff|Bnd)|NoNewPrivs)' /proc/self/status | tr '\t' ' '
          echo "interfaces: $(grep : /proc/net/dev | cut -d: -f1 | grep -E 'lo|eth' | xargs)"
          try "grep -q SHALL $spec && grep -q Why $change/proposal.md"
          try "touch $change/notes.md && rm $change/notes.md"
          try "echo more >> $spec"
          try "sed -i s/three/nine/ $spec"
          try "sed -i s/three/nine/ $change/proposal.md"
          try "chmod u+w $spec"
          try "touch $change/specs/extra.md"
          try "rm -f $change/proposal.md"
          try "rm -f $spec"
          for path in $spec $change/proposal.md ${spec%/*} $change/specs $change openspec/changes openspec /workspace; do
            try "mv $path $path.moved"
          done
        } | sed "s,$change,CHANGE,g" >&2
        exit 9
        '''
    "#;
    let world = on_github(&Sample::Python.script().overridden_by(probe));
    world.merge_spec(Sample::Python);
    let failed = world.run(&["run", CHANGE, "--stage", "apply"]);
    let (_, seen) = failed.exits_with(3).stderr.split_once("exited with code 9\n").unwrap();
    insta::assert_snapshot!(seen.split("\nnext:").next().unwrap(), @r#"
    uid 10001, gid 10001, PID 1 10001
    CapEff: 0000000000000000
    CapBnd: 0000000000000000
    NoNewPrivs: 1
    interfaces: lo
    allowed: grep -q SHALL CHANGE/specs/payment-retry/spec.md && grep -q Why CHANGE/proposal.md
    allowed: touch CHANGE/notes.md && rm CHANGE/notes.md
    denied: echo more >> CHANGE/specs/payment-retry/spec.md
    denied: sed -i s/three/nine/ CHANGE/specs/payment-retry/spec.md
    denied: sed -i s/three/nine/ CHANGE/proposal.md
    denied: chmod u+w CHANGE/specs/payment-retry/spec.md
    denied: touch CHANGE/specs/extra.md
    denied: rm -f CHANGE/proposal.md
    denied: rm -f CHANGE/specs/payment-retry/spec.md
    denied: mv CHANGE/specs/payment-retry/spec.md CHANGE/specs/payment-retry/spec.md.moved
    denied: mv CHANGE/proposal.md CHANGE/proposal.md.moved
    denied: mv CHANGE/specs/payment-retry CHANGE/specs/payment-retry.moved
    denied: mv CHANGE/specs CHANGE/specs.moved
    denied: mv CHANGE CHANGE.moved
    denied: mv openspec/changes openspec/changes.moved
    denied: mv openspec openspec.moved
    denied: mv /workspace /workspace.moved
    "#);
}

#[test]
fn a_spec_is_written_in_memory_only_if_that_leaves_room() {
    let mut world = without_forge();
    let probing = "git diff --quiet && stat --file-system --format=%T .";
    assert_eq!(probe(&mut world, SPEC, probing).0, "tmpfs");
    world.write("large.txt", vec![b'\n'; 17 << 20]);
    world.commit("Add more than an eighth of the memory");
    world.configure("sandbox", "memory", "0.125GB");
    assert_ne!(probe(&mut world, SPEC, probing).0, "tmpfs");
}

#[test]
fn a_killed_host_leaves_no_container_and_the_same_command_finishes_the_job() {
    let stall = "[[reply]]\nrole = 'green'\ntask = '1.2'\nrun = 'sleep 600'";
    let mut world = on_github(&Sample::Python.script().overridden_by(stall));
    world.merge_spec(Sample::Python);
    let apply = ["run", CHANGE, "--stage", "apply", "--json"];
    let mut host =
        world.command(&apply).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(host.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(progress.any(|line| line.contains("task 1.2: writing the code")));

    let [container] = &containers_of(&world, host.id())[..] else { panic!("not one container") };
    let format = "--format={{len .Mounts}} {{.HostConfig.NetworkMode}} {{.Config.User}}";
    let inspected = world.run_command(world.program("docker").args(["inspect", format, container]));
    assert_eq!(inspected.success().stdout.trim(), "0 none 10001:10001");

    kill_and_see_no_container_left(&world, host);

    world.use_command_agent(&Sample::Python.script());
    assert_eq!(world.run(&apply).success().json()["usage"]["agent_calls"], 2);
    assert_eq!(world.origin_git(&["rev-list", "--count", &format!("main..{IMPL_BRANCH}")]), "3");
    assert_eq!(world.github().pulls().len(), 2);
}
