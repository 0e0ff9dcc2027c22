//! The real `act` runs the real action.yml, with the workflows that asdlc ships.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use xtask::fixtures::{project_root, write_file};
use xtask::github::{Event, MergeMethod, TOKEN};
use xtask::story::{CHANGE, IMPL_PR, SPEC_PR};
use xtask::world::{Run, Sample, World};
use xtask::{release, tools};

use crate::{ASDLC, on_github};

const WORKFLOW: &str = ".github/workflows/asdlc.yml";
const GATES: &str = "src/init/gates.yml";

/// Stands in for `actions/cache`, and holds one entry.
const CACHE_ACTION: &str = "
inputs: { path: {}, key: {}, restore-keys: {} }
outputs: { cache-matched-key: { value: '${{ steps.it.outputs.key }}' } }
runs:
  using: composite
  steps:
    - { id: it, shell: bash, env: { FILE: '${{ inputs.path }}', KEY: '${{ inputs.key }}' }, run: 'cd STORE; SCRIPT' }
";
const CACHE: [(&str, &str); 3] = [
    ("", "true"),
    ("restore", "if [ -e key ]; then cp saved $FILE; cat key >>$GITHUB_OUTPUT; fi"),
    ("save", "cp $FILE saved; echo key=$KEY >key"),
];

/// act opens a socket towards a public address as it starts. So the test that calls this runs
/// again in a network namespace that has only loopback, stand-ins and all.
fn without_network(test: impl FnOnce()) {
    const INSIDE: &str = "XTASK_IN_NAMESPACE";
    if std::env::var_os(INSIDE).is_some() {
        let routes = Command::new("ip").args(["route", "show"]).output().unwrap();
        assert!(routes.status.success() && routes.stdout.is_empty(), "there is a way out");
        return test();
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"]);
    again.arg(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]).env(INSIDE, "1");
    let output = again.output().unwrap();
    let said = [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    assert!(output.status.success() && said[0].contains(" 1 passed"), "{}", said.concat());
}

struct Runner<'a> {
    world: &'a World,
    folder: Utf8PathBuf,
}

impl Runner<'_> {
    /// Releases `binary` to a mirror on disk, with a copy of the Action that pins it.
    fn new<'a>(world: &'a World, binary: &Utf8Path) -> Runner<'a> {
        let folder = world.root().join("runner");
        let (action, mirror) = (folder.join("action"), folder.join("mirror"));
        write_file(
            &action.join("action.yml"),
            fs::read(project_root().join("action.yml")).unwrap(),
        )
        .unwrap();
        release::pack(binary, &release::host_target().unwrap(), &mirror).unwrap();
        release::pin(&action, &mirror, "file:///nowhere").unwrap();
        for (path, script) in CACHE {
            let action = CACHE_ACTION.replace("SCRIPT", script).replace("STORE", folder.as_str());
            write_file(&folder.join("cache").join(path).join("action.yml"), action).unwrap();
        }
        Runner { world, folder }
    }

    fn act(&self, workflow: &Utf8Path, event: &Event, more: &[&str]) -> Run {
        let (folder, payload) = (&self.folder, self.folder.join("event.json"));
        fs::write(&payload, event.payload.to_string()).unwrap();
        let action = fs::read_to_string(folder.join("action/action.yml")).unwrap();
        let cache = action.split_whitespace().find(|word| word.starts_with("actions/cache@"));
        let mut act = self.world.program(tools::workflow_tools().unwrap().join("act"));
        act.args([event.name, "--json", "--no-cache-server", "-P", "ubuntu-latest=-self-hosted"]);
        act.args(["--container-daemon-socket=-", "-W", workflow.as_str(), "-e", payload.as_str()]);
        act.arg(format!("--local-repository=akjamie/agentic-sdlc@v1={folder}/action"));
        act.arg(format!("--local-repository={}={folder}/cache", cache.unwrap()));
        act.arg(format!("--var=ASDLC_BINARY_URL=file://{folder}/mirror"));
        act.arg(format!("--secret=GITHUB_TOKEN={TOKEN}")).args(more);
        self.world.run_command(act.env("ACT_DISABLE_VERSION_CHECK", "1").env_remove("GH_TOKEN"))
    }

    /// The Action's outputs in the last job that ran.
    fn outputs(&self, workflow: &Utf8Path, event: &Event) -> BTreeMap<String, String> {
        let run = self.act(workflow, event, &[]);
        let records = run.success().stdout.lines().flat_map(serde_json::from_str::<Value>);
        let outputs = records.filter(|record| record["command"] == "set-output");
        outputs
            .filter_map(|it| Some((it["name"].as_str()?.into(), it["arg"].as_str()?.into())))
            .collect()
    }
}

fn script(world: &World, name: &str, lines: &str) -> Utf8PathBuf {
    let path = world.root().join(name);
    fs::write(&path, format!("#!/bin/bash\n{lines}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// One step, which gives the Action this input.
fn own_workflow(world: &World, input: &str) -> Utf8PathBuf {
    let workflow = "
on: workflow_dispatch
jobs:
  own:
    runs-on: ubuntu-latest
    steps:
      - uses: akjamie/agentic-sdlc@v1
        env: { GH_TOKEN: x, ANTHROPIC_API_KEY: inherited }
        with: { binary-url: '${{ vars.ASDLC_BINARY_URL }}', INPUT }
";
    let path = world.root().join("own.yml");
    fs::write(&path, workflow.replace("INPUT", input)).unwrap();
    path
}

#[test]
fn a_change_goes_from_dispatch_to_archive_in_the_browser() {
    without_network(|| {
        let world = on_github(&Sample::Python.script());
        world.run(&["init"]).success();
        world.commit("Add asdlc");
        world.git(&["push"]);
        let (github, runner) = (world.github(), Runner::new(&world, ASDLC.as_ref()));
        let after = |event: Event| {
            let outputs = runner.outputs(WORKFLOW.as_ref(), &event);
            let named = ["stage", "outcome", "pr"].map(|name| outputs.get(name).cloned());
            named.map(Option::unwrap_or_default).join(" ").trim().to_owned()
        };

        let words = "Retry \"$(touch $HOME/expanded)\" `touch $HOME/expanded` payments";
        let dispatch = github.dispatch_event("lead", json!({ "target": words, "id": CHANGE }));
        assert_eq!(after(dispatch), "spec needs-clarification 34");
        assert!(!world.home().join("expanded").exists());
        assert_eq!(after(github.comment_event(SPEC_PR, "linter[bot]", "/asdlc")), "");
        assert_eq!(after(github.comment_event(SPEC_PR, "stranger", "Q1: yes")), "nothing-to-do");
        let answer = github.comment_event(SPEC_PR, "lead", "No, and three in all.");
        assert_eq!(after(answer), "spec awaiting-merge 34");
        assert!(github.conversation().contains("reacted \"eyes\" to \"No, and three in all.\""));

        github.merge(SPEC_PR, "lead", MergeMethod::Squash);
        assert_eq!(after(github.pull_event(SPEC_PR, "lead", "closed")), "verify awaiting-merge 35");
        github.add_threads(IMPL_PR, Sample::Python.review());
        assert_eq!(after(github.thread_event(IMPL_PR)), "fix done 35");
        assert!(github.pull(IMPL_PR).threads.iter().all(|thread| thread.resolved_by.is_some()));
        github.push(
            &github.pull(IMPL_PR).head,
            "lead",
            "Explain",
            &[("README.md", "It retries.\n")],
        );
        let pushed = github.pull_event(IMPL_PR, "lead", "synchronize");
        assert_eq!(after(pushed), "verify awaiting-merge 35");

        github.merge(IMPL_PR, "lead", MergeMethod::Squash);
        assert_eq!(after(github.pull_event(IMPL_PR, "lead", "closed")), "awaiting-merge 37");
        let gates =
            runner.outputs(&project_root().join(GATES), &github.pull_event(37, "lead", "opened"));
        assert_eq!((&*gates["outcome"], &*gates["change"]), ("done", CHANGE));
        assert!(gates["evidence"].ends_with(".json"));
        github.merge(37, "lead", MergeMethod::Squash);
        assert!(
            world.read_origin("main", "openspec/specs/payment-retry/spec.md").contains("Scenario")
        );

        // So a required check lets each of the three be merged.
        for pull in github.pulls() {
            let status = github.statuses().into_iter().rfind(|status| status.sha == pull.head_oid);
            assert_eq!(status.unwrap().state, "success", "#{}", pull.number);
            let statuses =
                pull.comments.iter().filter(|it| it.body.starts_with("<!-- asdlc:status"));
            assert!(statuses.count() <= 1, "#{}", pull.number);
        }
    })
}

#[test]
fn the_binary_gets_its_inputs_as_text_and_a_swapped_one_never_runs() {
    without_network(|| {
        let world = on_github(&Sample::Python.script());
        let seen = world.root().join("seen");
        let notes = format!("[ $1 != event ] || {{ printf '%s\\n' \"$@\"; env; }} >{seen}");
        let spy = script(&world, "spy", &notes);
        let runner = Runner::new(&world, &spy);
        let workflow = own_workflow(
            &world,
            r#"target: '"; $(exit 9) *', signing-key: "a\nb", registries: '[{url = "$(u)"}]'"#,
        );
        let event = world.github().dispatch_event("lead", json!({}));
        let on_enterprise =
            || runner.act(&workflow, &event, &["--env=GITHUB_SERVER_URL=https://ghe.example.test"]);

        on_enterprise().success();
        let lines = fs::read_to_string(&seen).unwrap();
        let has = |start: &str| lines.lines().any(|line| line.starts_with(start));
        assert!(has("--target=\"; $(exit 9) *") && has("ANTHROPIC_API_KEY=inherited"), "{lines}");
        assert!(has("GH_HOST=ghe.example.test") && has(&format!("GH_ENTERPRISE_TOKEN={TOKEN}")));
        assert!(lines.contains("ASDLC_COMMIT_SIGNING_KEY=a\nb\n"));
        assert!(
            has("ASDLC_REGISTRIES=[{url = \"$(u)\"}]") && has("ASDLC_GITHUB_PUSH_WORKFLOWS=false")
        );
        assert!(!has("GH_TOKEN=") && !has("GITHUB_TOKEN="));

        fs::remove_file(&seen).unwrap();
        fs::write(&spy, fs::read_to_string(&spy).unwrap() + "# swapped\n").unwrap();
        release::pack(&spy, &release::host_target().unwrap(), &runner.folder.join("mirror"))
            .unwrap();
        assert!(
            on_enterprise().exits_with(1).stdout.contains("does not have the release's checksum")
        );
        assert!(!seen.exists());
    })
}

#[test]
fn images_are_saved_once_even_after_a_failure_and_loaded_in_the_next_job() {
    without_network(|| {
        let world = on_github(&Sample::Python.script());
        let calls = world.root().join("calls");
        let docker = format!(
            "case $1 in images) echo $4:1 ;; save) echo ${{@:4}} >$3; echo save >>{calls} ;; \
             load) echo load $(cat $4) >>{calls} ;; esac"
        );
        world.put_on_path("docker", &script(&world, "docker", &docker));
        let runner = Runner::new(&world, &script(&world, "failing", "[ $1 != event ]"));
        let workflow = own_workflow(&world, "cache: true");
        let event = world.github().dispatch_event("lead", json!({}));
        for _ in 0..2 {
            runner.act(&workflow, &event, &[]).exits_with(1);
        }
        let calls = fs::read_to_string(calls).unwrap();
        assert_eq!(calls, "save\nload asdlc-sandbox:1 asdlc-setup:1\n");
    })
}

#[test]
fn without_a_release_the_action_builds_its_own_sources_statically() {
    without_network(|| {
        let world = on_github(&Sample::Python.script());
        let runner = Runner::new(&world, &script(&world, "released", "[ $1 != event ]"));
        let action = runner.folder.join("action");
        fs::remove_dir_all(action.join(".release")).unwrap();
        // A small program stands in for asdlc, whose build takes minutes.
        let package = "name = \"asdlc\"\nversion = \"0.1.0\"\n";
        let main = r#"fn main() { println!("static: {}", cfg!(target_feature = "crt-static")) }"#;
        write_file(&action.join("Cargo.toml"), format!("[package]\n{package}")).unwrap();
        write_file(&action.join("Cargo.lock"), format!("version = 4\n[[package]]\n{package}"))
            .unwrap();
        write_file(&action.join("src/main.rs"), main).unwrap();
        let event = world.github().dispatch_event("lead", json!({}));
        let run = runner.act(&own_workflow(&world, "mode: decide"), &event, &[]);
        assert!(run.success().stdout.contains("static: true"), "{run}");
    })
}

#[test]
fn actionlint_shellcheck_and_zizmor_find_nothing() {
    let world = World::local(ASDLC, Sample::Rust);
    let source = |path: &str| fs::read_to_string(project_root().join(path)).unwrap();
    world.run(&["init"]).success();
    world
        .program("cp")
        .arg("-R")
        .args([".github", "action.yml"].map(|it| project_root().join(it)))
        .arg(".")
        .status()
        .unwrap();
    world.write(".github/workflows/gates.yml", source(GATES));
    let tools = tools::workflow_tools().unwrap();
    let lint = |name: &str, args: &[&str]| {
        world.run_command(world.program(tools.join(name)).args(args)).success();
    };
    lint("zizmor", &["--offline", "--strict-collection", "."]);

    // actionlint checks inputs and outputs only against an action in the same repository.
    for (name, workflow) in [("local", world.read(WORKFLOW)), ("local-gates", source(GATES))] {
        let local = workflow.replace("akjamie/agentic-sdlc@v1", "./");
        world.write(&format!(".github/workflows/{name}.yml"), local);
    }
    lint("actionlint", &["-shellcheck", tools.join("shellcheck").as_str()]);
    let action: Value = yaml_serde::from_str(&source("action.yml")).unwrap();
    for script in
        action["runs"]["steps"].as_array().unwrap().iter().filter_map(|it| it["run"].as_str())
    {
        assert!(!script.contains("${{"), "an expression would be expanded in:\n{script}");
        world.write("step.sh", format!("#!/bin/bash\nset -eo pipefail\n{script}"));
        lint("shellcheck", &["step.sh"]);
    }
}
