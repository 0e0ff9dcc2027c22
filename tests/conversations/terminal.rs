//! What asdlc asks a person at a terminal.

use std::io::Write;
use std::process::Stdio;

use xtask::story::FOLDER;
use xtask::world::{Sample, World};

use crate::ASDLC;

#[test]
fn on_a_terminal_new_asks_what_is_open() {
    let world = World::local(ASDLC, Sample::Python);
    let type_in = |keys: &str| {
        let mut terminal = world.program("python3");
        terminal.args([
            "-c",
            "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]))",
            ASDLC,
            "new",
            "Add payment retry",
        ]);
        let mut terminal = terminal.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        terminal.stdin.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
        assert!(terminal.wait().unwrap().success());
    };
    type_in("Checkouts fail.\nTimeouts are retried.\n\n");
    let proposal = world.read(&format!("{FOLDER}/proposal.md"));
    assert!(
        proposal
            .contains("## Why\n\nCheckouts fail.\n\n## What Changes\n\n- Timeouts are retried.\n")
    );

    let questions = format!("{FOLDER}/clarifications.md");
    world
        .write(&questions, "- [OPEN] Q1: How often?\n  - Recommended: Thrice\n- [OPEN] Q2: Why?\n");
    type_in("+\n\n");
    assert_eq!(
        world.read(&questions),
        "- [SETTLED] Q1: How often?\n  - Recommended: Thrice\n  - Answer: Thrice\n- [OPEN] Q2: Why?\n"
    );
}

#[test]
fn a_long_step_shows_its_time_on_a_terminal_and_nowhere_else() {
    let world = World::local(ASDLC, Sample::Python);
    world.write(".asdlc/policy.toml", "[sandbox]\nsetup = ['sleep 1.7; false']");
    let arguments = ["init", "--no-container"];
    let piped = world.run(&arguments).success().stderr.clone();
    assert!(!piped.contains('\r') && !piped.contains("running setup"), "{piped}");

    let mut terminal = world.program("python3");
    terminal.args(["-c", "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]))", ASDLC]);
    let shown = world.run_command(terminal.args(arguments)).success().stdout.clone();
    let (_, rest) = shown.rsplit_once("\rrunning setup (0:0").unwrap_or_else(|| panic!("{shown}"));
    let erased = format!(")\r{}\r", " ".repeat("running setup (0:01)".len()));
    assert!(rest[1..].starts_with(&erased), "{rest:?}");
}
