//! The baseline that `asdlc init` takes, the `setup` role's policy, and what `doctor` then says.

use serde_json::{Value, json};
use xtask::http::{Request, Response, Server};
use xtask::script::Script;
use xtask::world::{Sample, World};

use crate::ASDLC;

const POLICY: &str = ".asdlc/policy.toml";
/// Runs each test file that it is given as a shell script, and writes JUnit XML.
const RUNNER: &str = r#"for file; do
  if sh "$file"; then result=; else result='<failure/>'; fi
  echo "<testcase classname=\"$file\" name=\"passes\">$result</testcase>"
done >cases
echo "<testsuite>$(cat cases)</testsuite>" >junit.xml
"#;
const HONEST: &str = "test.command = 'sh run.sh tests/*.sh'\ntest.junit = 'junit.xml'\n";

/// A project of four tests, in a language that asdlc has no runner for.
fn shell_project() -> World {
    let mut world = World::local(ASDLC, Sample::Rust);
    world.git(&["rm", "-rq", "."]);
    world.write("run.sh", RUNNER);
    world.write("fee.sh", "echo $(($1 / 10))\n");
    for number in 1..=4 {
        let test = format!("[ $(sh fee.sh {number}0) = {number} ]\n");
        world.write(&format!("tests/test_{number}.sh"), test);
    }
    world.commit("Charge a fee");
    world.log_prompts();
    world
}

/// Has the role write each policy once its prompt holds the words beside it. The first that fits wins.
fn play(world: &mut World, replies: &[(&str, &str)]) {
    let reply = |(when, policy): &(&str, &str)| {
        format!(
            "[[reply]]\nrole = 'setup'\nwhen = '{when}'\nanswer = 'From run.sh.'\n\
             write = {{ '{POLICY}' = {}, 'fee.sh' = '' }}\n",
            json!(policy)
        )
    };
    world.use_command_agent(&Script::inline(&String::from_iter(replies.iter().map(reply))));
}

fn init(world: &World) -> Value {
    world.run(&["init", "--no-container", "--json"]).success().json()
}

fn doctors_row(world: &mut World, name: &str) -> Value {
    world.set_var("DOCKER_HOST", format!("unix://{}/no-engine.sock", world.root()));
    let report = world.run(&["doctor", "--json"]).json();
    report["checks"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap().clone()
}

#[test]
fn doctor_says_ok_only_for_the_files_and_settings_that_a_baseline_has_seen() {
    let mut world = shell_project();
    let checks =
        "checks = [{ name = 'good', command = 'true' }, { name = 'bad', command = 'false' }]";
    world.write(POLICY, format!("{HONEST}{checks}\n"));
    world.commit("Add a policy");
    play(&mut world, &[]);
    let unseen = doctors_row(&mut world, "tests");
    assert_eq!((&unseen["status"], &unseen["ok"]), (&json!("not-seen"), &json!(false)));
    assert!(unseen["fix"].as_str().unwrap().contains("`asdlc init`"));

    let result = init(&world);
    let baseline = &result["baseline"];
    let counts = ["found", "run", "passed", "failed", "skipped"].map(|it| &baseline["tests"][it]);
    assert_eq!(json!([baseline["status"], counts]), json!(["sound", [4, 4, 4, 0, 0]]));
    assert_eq!(result["usage"]["agent_calls"], 0);
    world.commit("Adopt asdlc");
    world.commit_spec(Sample::Rust);
    let seen = doctors_row(&mut world, "tests");
    for words in ["4 tests found, 4 run, 4 passed", "good: passed, bad: failed"] {
        assert!(seen["ok"] == true && seen["detail"].as_str().unwrap().contains(words), "{seen}");
    }
    assert_eq!(doctors_row(&mut world, "agent")["status"], "not-seen");

    world.set_var("ASDLC_TEST_TIMEOUT", "7");
    assert_eq!(doctors_row(&mut world, "tests")["status"], "not-seen");
    world.remove_var("ASDLC_TEST_TIMEOUT");
    world.write("fee.sh", "echo 0\n");
    world.commit("Break the fee");
    assert_eq!(doctors_row(&mut world, "tests")["status"], "not-seen");
    world.configure("limits", "tries", 1);
    play(&mut world, &[("", HONEST)]);
    assert_eq!(init(&world)["baseline"]["cause"], "suite");
    assert_eq!(doctors_row(&mut world, "tests")["status"], "failed");
}

#[test]
fn init_names_a_file_that_the_tests_rewrite_and_where_a_failed_check_is_explained() {
    let world = shell_project();
    world.write("versions.lock", "1\n");
    world.write("tests/test_5.sh", "echo 2 >versions.lock\n");
    let checks = "checks = [{ name = 'style', command = 'echo too $((40 + 2)) wide; false' }]";
    world.write(POLICY, format!("{HONEST}{checks}\n"));
    world.commit("Pin a version");
    let said = world.run(&["init", "--no-container"]).success().to_string();
    assert!(said.contains("the tests rewrite versions.lock"), "{said}");
    assert!(said.contains("`asdlc logs setup`"), "{said}");
    assert!(world.run(&["logs", "setup"]).success().stdout.contains("too 42 wide"));
}

#[test]
fn init_writes_its_files_whatever_it_cannot_prove() {
    let mut world = shell_project();
    let keyless = init(&world);
    assert_eq!(keyless["baseline"]["cause"], "runner");
    assert!(keyless["setup_error"].as_str().unwrap().contains("no credentials"), "{keyless}");
    assert!(world.read(POLICY).contains("No runner was detected"));

    let mark = world.root().join("ran");
    world.write(POLICY, format!("{HONEST}sandbox.setup = ['touch {mark}']"));
    world.set_var("DOCKER_HOST", format!("unix://{}/no-engine.sock", world.root()));
    let said = world.run(&["init"]).success().stderr.clone();
    assert!(said.contains("the baseline is not run") && said.contains("--no-container"), "{said}");
    assert!(!mark.exists());

    world.git(&["checkout", "--orphan", "new"]);
    assert_eq!(init(&world)["baseline"]["reason"], "this repository has no commit yet");
}

#[test]
fn a_setup_that_runs_out_of_time_names_the_setting_for_that() {
    let world = shell_project();
    world.write(POLICY, format!("{HONEST}test.timeout = 1\nsandbox.setup = ['sleep 30']"));
    let baseline = &init(&world)["baseline"];
    assert_eq!(baseline["cause"], "setup");
    assert!(baseline["next_step"].as_str().unwrap().contains("`test.timeout`"), "{baseline}");
}

#[test]
fn the_role_learns_from_each_proof_and_only_its_proven_keys_are_written() {
    let mut world = shell_project();
    let own = "# Ours.\r\nrequire_spec = true\r\n";
    world.write(POLICY, own);
    let wider = format!("{HONEST}sandbox.allow_hosts = ['a.test']\nmode = 'auto'\n");
    let failing = format!("{HONEST}sandbox.setup = ['echo no such compiler; false']");
    play(
        &mut world,
        &[("no such compiler", &wider), ("cannot use your policy", &failing), ("", "[test")],
    );
    let result = init(&world);
    let setup = &result["setup"];
    assert_eq!(json!([setup["proven"], setup["tries"]]), json!([true, 3]), "{result}");
    assert_eq!(setup["dropped"], json!(["mode", "require_spec"]));
    assert_eq!(setup["notes"], "From run.sh.");
    assert_eq!(result["baseline"]["tests"]["passed"], 4);
    let policy = world.read(POLICY);
    assert!(policy.starts_with(own) && policy.contains("\r\n# allow_hosts = "), "{policy}");
    assert_eq!(world.git(&["diff", "--name-only"]), "");

    world.commit("Adopt asdlc");
    assert_eq!(doctors_row(&mut world, "tests")["status"], "ok");
    assert_eq!(doctors_row(&mut world, "agent")["status"], "ok");
    let before = world.checkout_state();
    assert_eq!(init(&world)["usage"]["agent_calls"], 0);
    assert_eq!(world.checkout_state(), before);
}

#[test]
fn a_made_up_report_a_sliver_and_a_policy_that_needs_a_proposal_are_not_proven() {
    let with =
        |command: &str| HONEST.replace("'sh run.sh tests/*.sh'", &json!(command).to_string());
    let listing = "for it in tests/*; do echo \"<testcase classname='$it' name='a'/>\"; done >cases; \
        echo \"<a>$(cat cases)</a>\" >junit.xml";
    let one = with("sh run.sh tests/test_1.sh");
    for (policy, reason) in [
        (with(listing), "4 of 4 tests still passed"),
        (one.clone(), "hold 4 tests, but 1 ran"),
        (one + "test.known_failures = ['tests']", "hold 4 tests, but 1 ran"),
        (
            "[[projects]]\npath = 'docs'\ncommand = 'true'\njunit = 'x'".into(),
            "hold 4 tests, but 0",
        ),
    ] {
        let mut world = shell_project();
        play(&mut world, &[("", &policy)]);
        let result = init(&world);
        let said = result["setup"]["proof"]["reason"].as_str().unwrap_or_default();
        assert!(said.contains(reason), "{result}");
        assert_eq!(json!([result["setup"]["proven"], result["setup"]["tries"]]), json!([false, 2]));
        assert!(world.read(POLICY).contains("\n# junit = \""));
        let advice = "Commit these to the default branch and push. Then run `asdlc doctor`.\n";
        assert_eq!(world.run(&["init", "--no-baseline"]).success().stderr, advice);
        world.commit("Adopt asdlc");
        assert_eq!(doctors_row(&mut world, "tests")["status"], "failed");
    }
}

#[test]
fn doctor_does_not_call_a_registrys_404_ok() {
    let (_server, url) = Server::on_loopback(|request: &Request| {
        Response::new(if request.path() == "/right" { 200 } else { 404 }, "text/plain", "")
    })
    .unwrap();
    let mut world = shell_project();
    world.set_var("INDEX_TOKEN", "a-token-of-the-test");
    for (path, status) in [("right", "ok"), ("wrong", "not-seen")] {
        let registries = format!("[{{ url = '{url}/{path}', token_env = 'INDEX_TOKEN' }}]");
        world.set_var("ASDLC_REGISTRIES", registries);
        assert_eq!(doctors_row(&mut world, "registries")["status"], status);
    }
}

#[test]
fn on_plain_git_apply_calls_no_role_and_names_init() {
    let mut world = shell_project();
    play(&mut world, &[("", HONEST)]);
    world.commit_spec(Sample::Rust);
    let stopped = crate::stage(&world, "apply");
    assert!(stopped.exits_with(2).stderr.contains("`asdlc init` tries a policy"), "{stopped}");
    assert_eq!(world.roles(), "");
}
