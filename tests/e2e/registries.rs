//! Private registries, with the real pip and cargo.

use std::fs;
use std::sync::{Arc, Mutex};

use asdlc::internal::sha256_hex;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use xtask::fixtures::write_file;
use xtask::http::{Request, Response, Server};
use xtask::story::{FOLDER, IMPL_BRANCH};
use xtask::world::{Sample, World};

use crate::common::proxy;
use crate::index::wheel;
use crate::{APPLY, ASDLC, probe, without_forge, wrap};

const REGISTRY_URL: &str = "https://packages.example.test";
const STORAGE: &str = "storage.example.test";
const TOKEN: &str = "token-of-the-registry-4417";
/// Matches the token and its Basic login, and not itself.
const PATTERN: &str = "'[t]oken-of-the-registry|[b]WU6dG9rZW4tb2Yt'";

/// Demands the token, and keeps its files on a storage host if it has a name.
struct Registry {
    url: String,
    seen: Arc<Mutex<Vec<String>>>,
    _server: Server,
}

impl Registry {
    fn start(world: &World) -> Registry {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let package = packed_crate(world);
        let log = Arc::clone(&seen);
        let (_server, url) = Server::on_loopback(move |request: &Request| {
            let [host, login] =
                ["host", "authorization"].map(|it| request.headers.get(it).unwrap_or_default());
            let line = format!("{} {host}{} <{login}>", request.method, request.target);
            log.lock().unwrap().push(line);
            answer(request.path(), host, login, &package)
        })
        .unwrap();
        Registry { url, seen, _server }
    }

    /// The requests since the last call, one a line.
    fn requests(&self) -> String {
        std::mem::take(&mut *self.seen.lock().unwrap()).join("\n")
    }

    /// Makes it `REGISTRY_URL` and `STORAGE`, behind a company's proxy and certificate authority.
    fn put_in_company(&self, world: &mut World) {
        let bundle = proxy::intercept_https(world, &["*.example.test"], &self.url);
        world.set_var("NODE_EXTRA_CA_CERTS", bundle);
    }
}

fn answer(path: &str, host: &str, login: &str, package: &[u8]) -> Response {
    let text = |status, body: String| Response::new(status, "text/html", body);
    let last = path.trim_end_matches('/').rsplit('/').next().unwrap();
    let file = || Response::new(200, "application/zip", wheel(last.split('-').next().unwrap()));
    let is_named = REGISTRY_URL.ends_with(host);
    let url = if is_named { REGISTRY_URL.to_owned() } else { format!("http://{host}") };
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("me:{TOKEN}")));
    match path {
        _ if host == STORAGE => file(),
        _ if login != if path.starts_with("/rust/") { TOKEN } else { &basic } => {
            text(401, format!("{login} is wrong"))
        }
        "/py/simple/echo" => text(200, format!("{login} {TOKEN}")),
        "/rust/index/config.json" => {
            Response::json(200, &json!({ "dl": url + "/rust/v1/crates", "auth-required": true }))
        }
        "/rust/index/in/ne/inner" => {
            let sum = sha256_hex(package);
            let entry = json!({ "name": "inner", "vers": "1.0.0", "deps": [], "cksum": sum, "features": {} });
            Response::json(200, &entry)
        }
        "/rust/v1/crates/inner/1.0.0/download" => Response::new(200, "application/gzip", package),
        _ if path.starts_with("/py/simple/") => {
            text(200, format!("<a href='{url}/py/packages/{last}-1.0-py3-none-any.whl'>1.0</a>"))
        }
        _ if is_named => {
            text(302, String::new()).with_header("location", &format!("https://{STORAGE}/{last}"))
        }
        _ => file(),
    }
}

fn packed_crate(world: &World) -> Vec<u8> {
    let root = world.root();
    let folder = "inner-1.0.0";
    let manifest = "[package]\nname = 'inner'\nversion = '1.0.0'\n";
    write_file(&root.join(folder).join("Cargo.toml"), manifest).unwrap();
    write_file(&root.join(folder).join("src/lib.rs"), "").unwrap();
    world
        .run_command(world.program("tar").current_dir(root).args(["czf", "crate", folder]))
        .success();
    fs::read(root.join("crate")).unwrap()
}

/// The project needs a package, and the user has a registry for pip and one for cargo at `url`.
fn use_registries(world: &mut World, url: &str) {
    world.write("requirements.txt", "firstdep\n");
    world.commit_spec(Sample::Python);
    world.set_var("ACME_KEY", TOKEN);
    world.set_var("CARGO_HOME", world.home().join(".cargo"));
    let both = format!(
        "[{{ url = '{url}/py/simple', token_env = 'ACME_KEY', manager = 'pip', user = 'me' }},
          {{ url = '{url}/rust/index/', token_env = 'ACME_KEY', manager = 'cargo', name = 'acme' }}]"
    );
    world.set_var("ASDLC_REGISTRIES", both);
}

/// Prints the source that cargo's new lock file names.
const FETCH_CRATE: &str = r#"cd "$(mktemp -d)" && mkdir src && touch src/lib.rs
printf '[package]\nname="a"\nedition="2021"\n[dependencies]\ninner={version="1",registry="acme"}' > Cargo.toml
cargo fetch --quiet && grep source Cargo.lock"#;

#[test]
fn setup_and_the_agent_install_private_packages_and_the_token_is_nowhere_inside() {
    let mut world = without_forge();
    let registry = Registry::start(&world);
    registry.put_in_company(&mut world);
    use_registries(&mut world, REGISTRY_URL);
    let engine = world.root().join("engine.log");
    let watch = format!(
        "echo \"$@\" >> {engine}\n$real \"$@\" || exit\n[ $1 != commit ] || $real inspect $4 >> {engine}"
    );
    wrap(&world, "docker", &watch);

    // The agent's container is made from the cached image, so its files are that image's too.
    let commands = format!(
        r#"python3 -c 'import firstdep' && {FETCH_CRATE}
        ask() {{ python3 -c 'import sys, urllib.request as u
try: print(u.urlopen(u.Request(sys.argv[2], method=sys.argv[1])).read().decode())
except Exception as error: print(error)' "$@"; }}
        ask GET {REGISTRY_URL}/py/simple/echo | tee ~/echo | tr -s '*'; ask PUT {REGISTRY_URL}/py/simple/new
        echo $ACME_KEY; echo token-of-the-\registry > /tmp/planted
        find / /proc/[0-9]*/environ /proc/[0-9]*/cmdline -xdev -path /usr -prune -o -type f \
            -exec grep -lsaE {PATTERN} {{}} + 2> /dev/null"#
    );
    let (seen, run) = probe(&mut world, APPLY, &commands);
    insta::assert_snapshot!(seen, @r#"
    source = "sparse+https://packages.example.test/rust/index/"
    Basic * *
    HTTP Error 403: 
    asdlc-registry-placeholder
    /tmp/planted
    "#);
    let requests = registry.requests();
    let engine = fs::read_to_string(engine).unwrap();
    assert!(requests.contains(&format!("GET {STORAGE}/firstdep-1.0-py3-none-any.whl <>")));
    assert!(!requests.contains("PUT"), "{requests}");
    assert!(engine.contains("\"Env\"") && !format!("{engine}{run}").contains(TOKEN), "{engine}");

    // The next run has another port and another authority, and the same cached setup.
    let (seen, run) = probe(&mut world, APPLY, "pip install -q seconddep && echo installed");
    assert!(seen == "installed" && run.stderr.contains("setup: reusing"), "{run}");
}

#[test]
fn each_fault_of_a_login_says_what_to_do_and_then_the_bridge_works() {
    let mut world = without_forge();
    let registry = Registry::start(&world);
    let index = format!("{}/py/simple", registry.url);
    let policy = "[sandbox]\nnetwork = 'bridge'\nsetup = ['pip install firstdep']\n";
    world.write(".asdlc/policy.toml", policy);
    world.commit_spec(Sample::Python);
    world.use_command_agent(&Sample::Python.script());
    let fails_with = |world: &World, words: &str| {
        let run = world.run(&[&["run"], APPLY].concat());
        assert!(run.exits_with(2).stderr.contains(words), "{run}");
        assert!(!run.stderr.contains(TOKEN), "{run}");
    };

    world.set_var("PIP_INDEX_URL", index.replace("//", &format!("//me:{TOKEN}@")));
    fails_with(&world, &format!("[[registries]]\nurl = \"{index}\"\ntoken_env = "));
    let entry = format!("[{{ url = '{index}', token_env = 'ACME_KEY', user = 'me' }}]");
    world.set_var("ASDLC_REGISTRIES", entry);
    fails_with(&world, &format!("the registry {index} needs a token, and ACME_KEY is not set"));
    world.set_var("ACME_KEY", "revoked");
    fails_with(&world, &format!("the registry {index} refused the token in ACME_KEY (HTTP 401)"));
    world.set_var("ACME_KEY", TOKEN);
    assert_eq!(probe(&mut world, APPLY, "python3 -c 'import firstdep; print(1)'").0, "1");
}

#[test]
fn without_a_container_the_gateway_lends_the_token_too() {
    let mut world = World::local(ASDLC, Sample::Python);
    // The registry's packages are empty, and the baseline needs a pytest that works.
    let find = ["-c", "import pytest; print(pytest.__path__[0] + '/..', end='')"];
    let packages = world.run_command(world.program("python3").args(find)).stdout;
    world.set_var("PYTHONPATH", packages);
    let registry = Registry::start(&world);
    registry.put_in_company(&mut world);
    use_registries(&mut world, REGISTRY_URL);
    let commands =
        format!("python3 -c 'import firstdep' && {FETCH_CRATE}\nenv | grep -cE {PATTERN}");
    let (seen, _) = probe(&mut world, &[APPLY, &["--no-container"]].concat(), &commands);
    assert_eq!(seen, format!("source = \"sparse+{REGISTRY_URL}/rust/index/\"\n0"));
}

#[test]
fn a_forks_code_gets_neither_a_registry_nor_the_cache() {
    let mut world = crate::on_github(&Sample::Python.script());
    let registry = Registry::start(&world);
    let index = format!("{}/py/simple", registry.url);
    let ask = format!("python3 -c 'import urllib.request as u; u.urlopen(\"{index}/a\")' || true");
    world.write(
        ".asdlc/policy.toml",
        format!("[sandbox]\nsetup = ['''{ask}''']\n[test]\nmutants = 1"),
    );
    world.commit("Add a policy");
    world.push_main();
    world.merge_spec(Sample::Python);
    world.set_var("ACME_KEY", TOKEN);
    world.set_var(
        "ASDLC_REGISTRIES",
        format!("[{{ url = '{index}', token_env = 'ACME_KEY', user = 'me' }}]"),
    );

    world.git(&["pull"]);
    world.git(&["switch", "--create", IMPL_BRANCH]);
    for (role, task) in [("plan", None), ("red", Some("1.2")), ("green", Some("1.2"))] {
        world.write_by_hand(Sample::Python, role, task);
    }
    let tasks = format!("{FOLDER}/tasks.md");
    world.write(&tasks, world.read(&tasks).replace("[ ]", "[x]"));
    world.commit("Retry payments");
    world.git(&["push", "origin", IMPL_BRANCH]);
    let github = world.github();
    let number = github.open_pull(IMPL_BRANCH, "lead", "Retry", "");
    let own = github.pull_event(number, "lead", "opened");
    let mut fork = github.pull_event(number, "lead", "opened");
    fork.payload["pull_request"]["head"]["repo"]["full_name"] = "stranger/payments".into();

    let run = world.deliver_in_container(&fork, &["--mode=gates"]);
    assert!(run.success().stderr.contains("gets no private registry"), "{run}");
    assert_eq!(registry.requests(), "");
    assert!(!world.asdlc_home().join("baselines").exists());

    let run = world.deliver_in_container(&own, &["--mode=gates"]);
    assert!(run.success().stderr.contains("setup: python3"), "{run}");
    assert!(registry.requests().contains("GET") && world.asdlc_home().join("baselines").exists());
    let run = world.deliver_in_container(&fork, &["--mode=gates"]);
    assert!(!run.success().stderr.contains("reusing"), "{run}");
}
