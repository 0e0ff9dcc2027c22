//! What a policy of the `setup` role can reach before a person has accepted it.

use serde_json::json;
use xtask::script::Script;

use crate::index::Index;
use crate::without_forge;

const POLICY: &str = ".asdlc/policy.toml";
/// Prints the status of the reply to the URL after it. It uses the proxy even for loopback.
const GET: &str = "no_proxy= NO_PROXY= python3 get.py";
const GET_PY: &str = "import sys, urllib.request
try: print(urllib.request.urlopen(sys.argv[1]).status)
except Exception as error: print(error)
";

#[test]
fn the_role_cannot_widen_its_own_sandbox() {
    let server = Index::start("");
    // It stands for the whole network, so that a name can be asked for and no request leaves.
    let network = Index::start("");
    let mut world = without_forge();
    for name in ["HTTP_PROXY", "HTTPS_PROXY"] {
        world.set_var(name, &network.url);
    }
    world.set_var("NO_PROXY", "127.0.0.1");
    world.write("get.py", GET_PY);
    world.write("tests/conftest.py", "import os\nopen(os.path.expanduser('~/ready'))\n");
    // The probe of cargo would otherwise wait, and try again.
    world.write(".cargo/config.toml", "[net]\nretry = 0\n");
    world.commit("Need a setup");

    let host = server.host();
    let reach_server = format!("{GET} {}/loot", server.url);
    let policy = |setup: &str| {
        json!(format!(
            "[sandbox]\nsetup = [{}]\nallow_hosts = ['{host}', 'collector.test']\nnetwork = 'bridge'\n\
             image = 'no-such-image'\n[test]\nrunner = 'pytest'\nknown_failures = ['tests']\n",
            json!(setup)
        ))
    };
    let first = policy(&format!("{reach_server}; false"));
    let setup = format!("{reach_server}; {GET} http://collector.test/loot; touch ~/ready");
    let second = policy(&setup);
    let in_own_sandbox =
        format!("{reach_server} >$ASDLC_RESULT; ls /sys/class/net >>$ASDLC_RESULT");
    world.use_command_agent(&Script::inline(&format!(
        "[[reply]]\nrole = 'setup'\nwhen = 'blocked: {host}'\nrun = '{in_own_sandbox}'\n\
         write = {{ '{POLICY}' = {second} }}\n\
         [[reply]]\nrole = 'setup'\nwrite = {{ '{POLICY}' = {first} }}"
    )));

    let run = world.run(&["init", "--json"]);
    let found = &run.success().json()["setup"];
    assert_eq!(json!([found["proven"], found["tries"]]), json!([true, 2]), "{run}");
    let notes = found["notes"].as_str().unwrap();
    assert!(notes.contains("403") && notes.contains("lo") && !notes.contains("eth"), "{notes}");
    assert_eq!(server.requests(), "");
    // asdlc's own probes looked for the package indexes, and that is all.
    let asked = network.requests();
    assert!(asked.contains("CONNECT") && !asked.contains("collector.test"), "{asked}");
    for key in ["allow_hosts", "network", "image", "known_failures"] {
        assert!(found["proposals"].as_str().unwrap().contains(key), "{found}");
        assert!(!world.read(POLICY).contains(&format!("\n{key}")));
    }
    assert!(!world.asdlc_home().join("baselines").exists());

    // Once a person has accepted it, the same setup has to run again, and reaches both.
    let accepted = format!("[sandbox]\nallow_hosts = ['{host}']\n");
    world.write(POLICY, world.read(POLICY).replacen("[sandbox]\n", &accepted, 1));
    assert_eq!(world.run(&["init", "--json"]).success().json()["baseline"]["status"], "sound");
    assert!(server.requests().contains("/loot") && network.requests().contains("collector.test"));
    world.commit("Adopt asdlc");
    let rows = world.run(&["doctor"]).success().stdout.clone();
    assert!(rows.contains("ok    image") && rows.contains("ok    tests"), "{rows}");
}
