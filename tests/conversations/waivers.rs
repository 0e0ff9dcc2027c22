//! `/asdlc allow GATE WHY`.

use xtask::story::{CHANGE, IMPL_BRANCH, IMPL_PR, QUICK_PYTEST_POLICY};
use xtask::world::{Host, Run, Sample, World};

const CHECK: &str = "[[checks]]\nname = 'style'\ncommand = '! grep -rl TABS --include=*.md .'\n";
const ALLOW: &str = "/asdlc allow project-checks It quotes a <b>customer</b>";

/// A finished implementation, with a person's commit on top that fails the project's check.
fn refused(host: Host) -> World {
    let mut world = crate::on(host, &Sample::Python.script());
    world.write(".asdlc/policy.toml", [QUICK_PYTEST_POLICY, CHECK].concat());
    world.write_quick_pytest();
    world.commit("Check the style");
    world.push_main();
    world.merge_spec(Sample::Python);
    world.configure("limits", "repair_rounds", 0);
    world.run(&["run", CHANGE, "--stage", "apply", "--no-container"]).success();
    // Nobody has been shown anything yet.
    world.forge().comment(IMPL_PR, "lead", ALLOW);
    world.forge().push(IMPL_BRANCH, "lead", "Add notes", &[("NOTES.md", "TABS\n")]);
    verify(&world).exits_with(1);
    world
}

fn verify(world: &World) -> Run {
    world.run(&["run", CHANGE, "--stage", "verify", "--no-container"])
}

fn comments(world: &World) -> String {
    String::from_iter(world.forge().pull(IMPL_PR).comments.into_iter().map(|it| it.body + "\n"))
}

fn a_writer_waives_what_they_were_shown_and_no_more(host: Host) {
    let world = refused(host);
    let forge = world.forge();
    assert!(comments(&world).contains("no finding of `project-checks` that can be waived was"));
    forge.comment(IMPL_PR, "stranger", ALLOW);
    forge.comment(IMPL_PR, "lead", &format!("> {ALLOW}"));
    verify(&world).exits_with(1);

    forge.comment(IMPL_PR, "lead", ALLOW);
    verify(&world).success();
    let pull = forge.pull(IMPL_PR);
    assert!(!pull.is_draft && pull.body.contains("#### Waived"), "{}", pull.body);
    assert!(pull.body.contains(" passed, 1 waived") && pull.body.contains("| waived |"));
    assert!(pull.body.contains("lead") && pull.body.contains("It quotes a"), "{}", pull.body);

    forge.push(IMPL_BRANCH, "lead", "Add more", &[("MORE.md", "TABS\n")]);
    assert!(verify(&world).exits_with(1).stdout.contains("MORE.md"));
}

#[test]
fn on_github() {
    a_writer_waives_what_they_were_shown_and_no_more(Host::GitHub);
}

#[test]
fn on_gitlab() {
    a_writer_waives_what_they_were_shown_and_no_more(Host::GitLab);
}

#[test]
fn a_command_that_waives_nothing_is_told_why_once() {
    let world = refused(Host::GitHub);
    let workflow = [(".github/workflows/x.yml", "on: push\n")];
    world.forge().push(IMPL_BRANCH, "lead", "Add a workflow", &workflow);
    verify(&world).exits_with(1);
    for command in ["protected-paths Trust me", "project-checks", "no-such-gate Why not"] {
        world.forge().comment(IMPL_PR, "lead", &format!("/asdlc allow {command}"));
    }
    for _ in 0..2 {
        assert!(verify(&world).exits_with(1).stdout.contains("FAIL  protected-paths"));
    }
    let said = comments(&world);
    assert_eq!(said.matches("waives nothing").count(), 4, "{said}");
    for reason in ["`protected-paths` ", "it gives no reason", "`no-such-gate` "] {
        assert!(said.contains(&format!("waives nothing: {reason}")), "{said}");
    }
}
