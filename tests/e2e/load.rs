//! Many tasks, and many changes at once.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use xtask::script::Script;
use xtask::story::{CHANGE, FOLDER};
use xtask::world::Sample;

use crate::on_github;

#[test]
fn a_further_task_costs_no_docker_call() {
    let docker_calls = |more_tasks: usize| {
        let note = "[[reply]]\nrole = 'green'\nwhen = 'Write a note'\nrun = 'echo $ASDLC_TASK >> NOTES.md'";
        let world = on_github(&Sample::Python.script().overridden_by(note));
        world.write_by_hand(Sample::Python, "plan", None);
        let path = format!("{FOLDER}/tasks.md");
        let notes = (0..more_tasks).map(|n| format!("- [ ] 1.{} Write a note\n", n + 3));
        world.write(&path, world.read(&path) + &notes.collect::<String>());
        world.merge_spec(Sample::Python);

        let log = world.root().join("docker.log");
        let counter = world.root().join("counter");
        let docker = xtask::tools::on_path("docker").unwrap();
        std::fs::write(&counter, format!("#!/bin/sh\necho \"$1\" >>{log}\nexec {docker} \"$@\"\n"))
            .unwrap();
        std::fs::set_permissions(&counter, PermissionsExt::from_mode(0o755)).unwrap();
        world.put_on_path("docker", &counter);
        let applied = world.run(&["run", CHANGE, "--stage", "apply", "--json"]).success().json();
        assert_eq!(applied["usage"]["agent_calls"], 4 + more_tasks);
        // What the sweep removes is another test's.
        std::fs::read_to_string(log).unwrap().lines().filter(|verb| *verb != "rm").count()
    };
    assert_eq!(docker_calls(0), docker_calls(3));
}

#[test]
fn eight_changes_at_once_share_one_mirror() {
    let draft = Sample::Python.script().reply("spec", None, "").unwrap().clone();
    let copies = draft.write.iter().map(|(path, text)| format!("write.'{path}' = '''{text}'''\n"));
    let author = format!(
        "[[reply]]\nrole = 'spec'\nrun = 'cp -R {FOLDER}/. openspec/changes/$ASDLC_CHANGE'\n{}",
        copies.collect::<String>()
    );
    let world = on_github(&Script::inline(&author));
    let start = |number| {
        let mut command =
            world.command(&["run", &format!("Change number {number}"), "--repo", "acme/payments"]);
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for host in (0..8).map(start).collect::<Vec<_>>() {
        let output = host.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let pulls = world.github().pulls();
    assert_eq!(pulls.len(), 8);
    for pull in pulls {
        let folder = format!("openspec/changes/{}/", pull.head.strip_prefix("spec/").unwrap());
        let changed = world.origin_git(&["diff", "--name-only", "main", &pull.head]);
        assert!(
            changed.contains("proposal.md")
                && changed.lines().all(|path| path.starts_with(&folder))
        );
        assert_eq!(
            (pull.comments.len(), pull.labels),
            (1, vec!["asdlc:needs-clarification".to_owned()])
        );
    }
}
