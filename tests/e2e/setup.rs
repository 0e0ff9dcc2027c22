//! Setup, its cache, and what the sandbox may reach afterwards.

use xtask::fixtures::write_file;
use xtask::story::{CHANGE, IMPL_BRANCH};
use xtask::world::{Sample, World};

use crate::index::Index;
use crate::{APPLY, ASDLC, SPEC, probe, without_forge};

/// `get URL` prints the reply's status. It uses the proxy even for loopback.
const GET: &str = r#"get() { no_proxy= NO_PROXY= python3 -c 'import sys, urllib.request as u
try: print(u.urlopen(sys.argv[1]).status)
except Exception as error: print(error)' "$1"; }"#;

fn needs_dependency(world: &World) {
    world.write("requirements.txt", "firstdep\r\n");
    world.write("tests/test_dep.py", "import firstdep\n\n\ndef test_dep():\n    assert firstdep\n");
    world.commit_spec(Sample::Python);
}

fn behind(proxy: &Index) -> World {
    let mut world = without_forge();
    for name in ["HTTP_PROXY", "HTTPS_PROXY"] {
        world.set_var(name, format!("http://staff:proxy-password@{}", proxy.host()));
    }
    world
}

#[test]
fn dependencies_come_from_the_users_mirror_once_and_follow_the_branch() {
    let mirror = Index::start("");
    let other = Index::start("");
    let mut world = without_forge();
    let settings = format!("[global]\nindex-url = {}/simple\n", mirror.url);
    write_file(&world.home().join(".config/pip/pip.conf"), settings).unwrap();
    needs_dependency(&world);

    let commands =
        format!("{GET}\npython3 -c 'import firstdep' && touch ~/mark; get {}/x", other.url);
    let (seen, first) = probe(&mut world, APPLY, &commands);
    assert!(seen.contains("403") && other.requests().is_empty(), "{first}");
    assert!(first.stderr.contains(&format!("allow_hosts = [\"{}\"]", other.host())), "{first}");
    assert!(mirror.requests().contains("GET /firstdep-1.0"));

    // The line that was offered works, and neither it nor other files are inputs of setup.
    world.write(".asdlc/policy.toml", format!("[sandbox]\nallow_hosts = [\"{}\"]", other.host()));
    world.commit("Allow a host");
    let commands = format!("{GET}\npython3 -c 'import firstdep' && ls ~; get {}/x", other.url);
    assert_eq!(probe(&mut world, APPLY, &commands).0, "venv\n200");
    assert_eq!(mirror.requests(), "");

    // A manifest that cannot be installed goes back to the author, and stops nothing.
    let green = Sample::Python.script().reply("green", Some("1.2"), "").unwrap().clone();
    let code = green.write.values().next().unwrap().clone() + "\n\nimport seconddep\n";
    let reply = |when: &str, list: &str| {
        format!(
            "[[reply]]\nrole = 'green'\ntask = '1.2'\nwhen = '{when}'\n[reply.write]\n\
             'requirements.txt' = \"firstdep\\r\\n{list}\\r\\n\"\n'payments/__init__.py' = '''{code}'''\n"
        )
    };
    let replies = reply("the setup command", "seconddep") + &reply("", "seconddep==9");
    world.use_command_agent(&Sample::Python.script().overridden_by(&replies));
    world.run(&[&["run"], APPLY].concat()).success();
    assert_eq!(
        world.git(&["show", &format!("{IMPL_BRANCH}:requirements.txt")]),
        "firstdep\r\nseconddep\r"
    );
    world.git(&["switch", IMPL_BRANCH]);
    world.configure("test", "mutants", 2);
    world.run(&["verify", CHANGE]).success();
}

#[test]
fn behind_a_company_proxy_only_the_hosts_of_setup_stay_open() {
    let proxy = Index::start("http://files.test");
    let mut world = behind(&proxy);
    let setup = "pip install --index-url http://index.test/simple --trusted-host index.test \
                 --trusted-host files.test firstdep";
    world.write(
        ".asdlc/policy.toml",
        format!("[sandbox]\nsetup = ['{setup}']\nallow_hosts = ['*.named.test']"),
    );
    world.set_var("PIP_INDEX_URL", "http://index.test/simple");
    needs_dependency(&world);

    let commands = format!(
        "{GET}\npython3 -c 'import firstdep'; env | grep -c proxy-password
         get http://files.test/a; get http://other.test/a; get https://other.test/a
         bash -c 'exec 3<>/dev/tcp/127.0.0.1/${{https_proxy##*:}}
           printf \"CONNECT a.named.test:443 HTTP/1.1\\r\\n\\r\\n\" >&3; tail -n 1 <&3'"
    );
    for is_cached in [false, true] {
        let (seen, run) = probe(&mut world, APPLY, &commands);
        let statuses = seen.lines().map(|line| line.replace(|c: char| !c.is_ascii_digit(), ""));
        assert_eq!(Vec::from_iter(statuses), ["0", "200", "403", "403", "7"], "{run}");
        assert!(run.stderr.contains("blocked: other.test:443. To allow it"), "{run}");
        let requests = proxy.requests();
        assert!(requests.contains("GET http://files.test/a Basic c3RhZmY6cHJveHktcGFzc3dvcmQ="));
        assert!(requests.contains("CONNECT a.named.test:443 Basic "), "{requests}");
        assert!(!requests.contains("other.test"), "{requests}");
        assert_eq!(requests.contains("firstdep"), !is_cached, "{requests}");
    }
}

#[test]
fn an_agent_can_add_the_first_dependency_of_a_project() {
    let proxy = Index::start("http://files.test");
    let mut world = behind(&proxy);
    world.set_var("PIP_INDEX_URL", "http://index.test/simple");
    world.set_var("PIP_TRUSTED_HOST", "index.test files.test");
    world.commit_spec(Sample::Python);
    let commands = "pip install -q newdep && python3 -c 'import newdep; print(newdep.__name__)'";
    let (seen, run) = probe(&mut world, APPLY, commands);
    assert!(seen == "newdep" && !run.stderr.contains("blocked"), "{run}");
}

#[test]
fn a_companys_certificate_goes_in_and_a_key_beside_it_does_not() {
    let mut world = without_forge();
    let block =
        |kind: &str, body: &str| format!("-----BEGIN {kind}-----\n{body}\n-----END {kind}-----\n");
    let bundle = world.root().join("company.pem");
    write_file(&bundle, block("CERTIFICATE", "Certificate0") + &block("PRIVATE KEY", "Unshared"))
        .unwrap();
    world.set_var("NODE_EXTRA_CA_CERTS", bundle);
    let search = "grep -hE 'Certificate0|Unshared' $SSL_CERT_FILE $PIP_CERT $CARGO_HTTP_CAINFO";
    assert_eq!(probe(&mut world, SPEC, search).0, ["Certificate0"; 3].join("\n"));
}

#[test]
fn without_a_container_nothing_is_installed_outside_the_temporary_clone() {
    let mirror = Index::start("");
    let mut world = World::local(ASDLC, Sample::Python);
    let own = world.root().join("own");
    world
        .run_command(world.program("python3").args(["-m", "venv", "--without-pip", own.as_str()]))
        .success();
    let python =
        |world: &World, code: &str| world.run_command(world.program("python3").args(["-c", code]));
    let packages =
        python(&world, "import pytest; print(pytest.__path__[0] + '/..', end='')").stdout;
    world.set_var("PYTHONPATH", packages);
    world.set_var("PIP_INDEX_URL", format!("{}/simple", mirror.url));
    world.set_var("PIP_USER", "1");
    for name in ["VIRTUAL_ENV", "PIP_TARGET", "PYTHONUSERBASE"] {
        world.set_var(name, own.as_str());
    }
    needs_dependency(&world);

    let args = [APPLY, &["--no-container"]].concat();
    let (place, _) =
        probe(&mut world, &args, "python3 -c 'import firstdep; print(firstdep.__file__)'");
    assert!(place.starts_with(&format!("{}/tmp/asdlc-", world.root())), "{place}");
    let found = world.run_command(world.program("find").args([
        world.root().as_str(),
        "-name",
        "firstdep*",
    ]));
    assert_eq!(found.success().stdout, "");
    python(&world, "import firstdep").exits_with(1);
}
