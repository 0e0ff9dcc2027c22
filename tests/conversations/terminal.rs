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
