use std::fs;

use xtask::{
    script::Script,
    world::{Run, Sample, World},
};

fn play(world: &World, script: &Script, role: &str, task: &str, prompt: &str) -> Run {
    let argv = script.argv();
    let prompt_file = world.root().join("prompt");
    fs::write(&prompt_file, prompt).unwrap();
    let mut agent = world.program(&argv[0]);
    agent.args(&argv[1..]).stdin(fs::File::open(prompt_file).unwrap());
    agent
        .env("ASDLC_ROLE", role)
        .env("ASDLC_TASK", task)
        .env("ASDLC_RESULT", world.root().join("result"));
    world.run_command(&mut agent)
}

#[test]
fn the_first_matching_reply_is_played_byte_for_byte() {
    let world = World::local("false", Sample::Rust);
    let script = Script::inline("[[reply]]\nrole = 'fix'\nanswer = 'general'").overridden_by(
        r#"[[reply]]
        role = "fix"
        when = "a*b"
        write = { "new folder/it's.txt" = "-n 100% $HOME `id` \\n 'é'\r\n\n" }
        run = "echo ran"
        answer = "special""#,
    );
    let answer = || fs::read_to_string(world.root().join("result")).unwrap();
    let before = world.checkout_state();

    play(&world, &script, "fix", "", "a and b").success();
    assert_eq!(answer(), "general");
    assert_eq!(world.checkout_state(), before);

    assert_eq!(play(&world, &script, "fix", "", "take a*b").success().stdout, "ran\n");
    assert_eq!(answer(), "special");
    assert_eq!(world.read("new folder/it's.txt"), "-n 100% $HOME `id` \\n 'é'\r\n\n");
    assert_ne!(world.checkout_state(), before);
}

#[test]
fn a_prompt_with_no_reply_fails_the_test_at_teardown() {
    let world = World::local("false", Sample::Rust);
    play(&world, &Script::default(), "red", "1.1", "").exits_with(1);
    let teardown = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(world)));
    assert!(
        teardown
            .unwrap_err()
            .downcast::<String>()
            .unwrap()
            .contains("no reply for role red, task 1.1")
    );
}

#[test]
fn each_red_of_the_rust_sample_fails_until_its_green() {
    let world = World::local("false", Sample::Rust);
    let steps = [
        ("red", "1.1", "2 failed"),
        ("green", "1.1", ""),
        ("red", "1.2", "1 failed"),
        ("green", "1.2", ""),
        ("fix", "", ""),
    ];
    for (role, task, failures) in steps {
        play(&world, &Sample::Rust.script(), role, task, "").success();
        let tests =
            world.run_command(world.program("cargo").args(["test", "--locked", "--test", "retry"]));
        tests.exits_with(if failures.is_empty() { 0 } else { 101 });
        assert!(tests.stdout.contains(failures), "{tests}");
    }
}

#[test]
fn paths_and_hashes_are_normalised() {
    let world = World::with_origin("false", Sample::Rust);
    let head = world.git(&["rev-parse", "origin/main"]);
    let text =
        format!("{} at {head} ({}), comment 5000000001 defaced", world.checkout(), &head[..7]);
    assert_eq!(
        world.normalise(&text),
        "[WORLD]/payments at [HASH] ([HASH]), comment 5000000001 defaced"
    );
}
