//! `asdlc event` against the stand-in GitHub. `tests/e2e/action.rs` has the usual path.

use std::fs;

use serde_json::json;
use xtask::github::{Event, MergeMethod};
use xtask::story::{CHANGE, IMPL_BRANCH, IMPL_PR, SPEC_PR};
use xtask::world::{Sample, World};

use crate::on_github;

const ARCHIVE_BRANCH: &str = "asdlc/archive/main";

/// The queue that the event's run would join, or the reason why it starts none.
fn decided(world: &World, event: &Event) -> String {
    let writes = world.github().writes().len();
    let summary = world.deliver(event, &["--mode=decide"]).success().json();
    assert_eq!(world.github().writes().len() - writes, usize::from(summary["queue"].is_string()));
    summary["queue"]
        .as_str()
        .or(summary["report"].as_str())
        .unwrap()
        .replace("Nothing was started: ", "")
}

/// Has a person merge a change that adds one requirement to `payments`, and then tick its task.
pub fn finish_change(world: &World, id: &str) -> u64 {
    let github = world.github();
    let spec = format!(
        "## ADDED Requirements\n\n### Requirement: {id}\nThe system SHALL do {id}.\n\n\
         #### Scenario: It does {id}\n- **WHEN** asked\n- **THEN** it does\n"
    );
    let mut last = 0;
    for (track, files) in [
        (
            "spec",
            vec![("proposal.md", "## Why\nIt is needed.\n"), ("specs/payments/spec.md", &spec)],
        ),
        ("impl", vec![("tasks.md", "## 1. Work\n- [x] 1.1 Do it\n")]),
    ] {
        let paths =
            Vec::from_iter(files.iter().map(|(name, _)| format!("openspec/changes/{id}/{name}")));
        let files = Vec::from_iter(paths.iter().zip(&files).map(|(path, file)| (&**path, file.1)));
        github.push(&format!("{track}/{id}"), "lead", track, &files);
        last = github.open_pull(&format!("{track}/{id}"), "lead", id, "");
        github.merge(last, "lead", MergeMethod::Squash);
    }
    last
}

#[test]
fn only_a_writer_starts_a_run_and_a_failure_is_told_where_they_asked() {
    let mut world = World::on_github(crate::ASDLC, Sample::Python);
    let issue = world.github().open_issue("stranger", "Retry", "Please retry payments.");
    let by_stranger = world.github().comment_event(issue, "stranger", "/asdlc");
    assert_eq!(decided(&world, &by_stranger), "stranger has no write access.");
    let labelled = world.github().label_event(issue, "lead", "asdlc");
    assert_eq!(decided(&world, &labelled), "issue-34");
    world.conversation();

    let failed = world.deliver(&labelled, &[]);
    assert!(
        failed.exits_with(2).stderr.contains("\n::error title=asdlc::there are no credentials")
    );
    insta::assert_snapshot!(world.conversation(), @r#"
    asdlc-bot reacted "eyes" to #34
    asdlc-bot commented on #34
      | <!-- asdlc:status -->
      | **Workflow:** asdlc has started. ([log](https://github.com/acme/payments/actions/runs/7))
    asdlc-bot edited a comment on #34
      | <!-- asdlc:status -->
      | **Workflow:** asdlc stopped. ([log](https://github.com/acme/payments/actions/runs/7))
      |
      | ```
      | there are no credentials for the agent
      | ```
      |
      | Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY. With a Claude subscription, run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN. Comment `/asdlc` to try again.
    "#);

    let mut before_an_edit = world.github().comment_event(issue, "lead", "/asdlc");
    before_an_edit.payload["issue"]["body"] = "What the lead read.".into();
    assert!(world.deliver(&before_an_edit, &[]).exits_with(1).stderr.contains("was edited after"));
    let comments = world.github().issues().remove(0).comments;
    let own = Vec::from_iter(comments.iter().filter(|it| it.author == "asdlc-bot"));
    assert!(matches!(own[..], [status] if status.body.contains("Read it again")), "{own:#?}");
    assert!(world.github().pulls().is_empty());

    let script = Sample::Python.script().answered();
    let agent = script.argv().into_iter().map(|arg| arg.replace(CHANGE, "issue-34"));
    world.configure("agent", "command", toml_edit::Array::from_iter(agent));
    let again = world.github().comment_event(issue, "lead", "/asdlc");
    assert_eq!(world.deliver(&again, &[]).success().json()["branch"], "spec/issue-34");
    let comments = world.github().issues().remove(0).comments;
    let own = Vec::from_iter(comments.iter().filter(|it| it.author == "asdlc-bot"));
    let is_new = |body: &str| body.contains("Follow the work in #35") && !body.contains("stopped");
    assert!(matches!(own[..], [status] if is_new(&status.body)), "{own:#?}");

    let given_up = world.github().comment_event(35, "lead", "/asdlc abandon");
    assert_eq!(world.deliver(&given_up, &[]).success().json()["outcome"], "abandoned");
    let status = world.github().issues().remove(0).comments.remove(1).body;
    assert!(status.contains("issue-34 is abandoned"), "{status}");
    assert_eq!(world.github().pull(35).labels, [""; 0]);
}

#[test]
fn work_that_is_stuck_restarts_only_for_a_person() {
    let refusal = "[[reply]]\nrole = 'green'\nrun = 'true'";
    let world = on_github(&Sample::Python.script().overridden_by(refusal));
    let github = world.github();
    world.merge_spec(Sample::Python);
    let merged = github.pull_event(SPEC_PR, "lead", "closed");
    let stuck = world.deliver(&merged, &[]);
    assert_eq!(stuck.exits_with(1).json()["pr"], IMPL_PR);
    assert!(stuck.stderr.starts_with("::stop-commands::"), "{stuck}");
    assert_eq!(github.pull(IMPL_PR).labels, ["asdlc:needs-human-arbitration"]);
    assert!(github.pull(SPEC_PR).comments[0].body.contains("#35 needs a person"));

    let pushed = || decided(&world, &github.pull_event(IMPL_PR, "asdlc-bot", "synchronize"));
    let said = |body| decided(&world, &github.comment_event(IMPL_PR, "lead", body));
    assert!(decided(&world, &merged).contains("waits for a push, comment or command"));
    assert_eq!(pushed(), "#35 got this commit from asdlc.");
    // Amending keeps asdlc's message, and its trailers.
    let message = world.origin_git(&["log", "-1", "--format=%B", IMPL_BRANCH]);
    github.push(IMPL_BRANCH, "lead", &message, &[("notes.txt", "mine")]);
    assert_eq!(pushed(), CHANGE);
    assert_eq!(said("Catch only Timeout."), CHANGE);
    assert!(said("/asdlc amend Two tries").starts_with(&format!("{CHANGE}/")));

    let approved = github.comment_event(IMPL_PR, "lead", "/asdlc approve 0a1b2c3");
    let verified = world.deliver(&approved, &[]);
    assert_eq!(verified.exits_with(1).json()["stage"], "verify");
    assert!(verified.stderr.contains("::error title=tasks-complete,file="), "{verified}");
    let summary = fs::read_to_string(world.root().join("summary.md")).unwrap();
    assert!(summary.contains("| `tasks-complete` | FAIL |"), "{summary}");
    let comments = github.pull(IMPL_PR).comments;
    let statuses =
        Vec::from_iter(comments.iter().filter(|it| it.body.starts_with("<!-- asdlc:status")));
    let tells_both = |body: &str| body.contains("asdlc needs a person") && body.contains("runs/7");
    assert!(matches!(statuses[..], [only] if tells_both(&only.body)), "{statuses:#?}");
    assert!(statuses[0].body.contains("then comment `/asdlc`"), "{statuses:#?}");
    assert!(stuck.stderr.contains("This run took "), "{stuck}");
}

#[test]
fn branches_that_only_look_like_asdlcs_are_left_alone() {
    let world = on_github(&Sample::Python.script());
    let github = world.github();
    github.push("spec/models", "lead", "Add RSpec files", &[("spec/a_spec.rb", "# none\n")]);
    let pull = github.open_pull("spec/models", "lead", "Specs", "");
    github.comment(pull, "stranger", "<!-- asdlc:status -->\nMine");
    assert!(
        decided(&world, &github.comment_event(pull, "lead", "Nice"))
            .contains("not in asdlc's hands")
    );
    github.merge(pull, "lead", MergeMethod::Merge);
    let merged = github.pull_event(pull, "lead", "closed");
    assert_eq!(decided(&world, &merged), "#34 belongs to no change.");
}

#[test]
fn one_pull_request_archives_all_that_is_finished() {
    let world = on_github(&Sample::Python.script());
    let github = world.github();
    let archive = |event: &Event| world.deliver(event, &[]).success().json()["pr"].take();
    let merged = |id| github.pull_event(finish_change(&world, id), "lead", "closed");
    let first = merged("zebra");
    let number = archive(&first).as_u64().unwrap();
    let amendment = github.comment_event(number - 1, "lead", "/asdlc amend More stripes");
    assert!(decided(&world, &amendment).starts_with("zebra/"));
    // The event of this one is lost.
    merged("mole");
    assert_eq!(archive(&merged("ant")), number);
    let living = world.read_origin(ARCHIVE_BRANCH, "openspec/specs/payments/spec.md");
    let names = living.lines().filter_map(|line| line.strip_prefix("### Requirement: "));
    assert_eq!(Vec::from_iter(names), ["zebra", "mole", "ant"]);
    let pull = github.pull(number);
    let status = github.statuses().pop().unwrap();
    assert!(!pull.is_draft && pull.body.contains("- `mole`"));
    assert_eq!((&status.sha, status.state.as_str()), (&pull.head_oid, "success"));
    assert_eq!((archive(&first), github.pull(number).head_oid), (json!(number), pull.head_oid));

    let theirs = github.push(ARCHIVE_BRANCH, "lead", "Reword", &[("notes.txt", "mine")]);
    assert!(world.deliver(&first, &[]).exits_with(2).stderr.contains("a person's commit"));
    assert_eq!(github.pull(number).head_oid, theirs);
}

#[test]
fn a_remote_run_is_a_dispatch_of_the_workflow_that_init_writes() {
    let world = on_github(&Sample::Python.script());
    let words = "Retry \"$(all)\" payments";
    let remote = || {
        let flags = [
            ["--stage", "spec"],
            ["--id", "pay"],
            ["--base", "main"],
            ["--amend", "why"],
            ["--from-issue", "PAY-1"],
            ["--agent", "claude"],
            ["--model", "m"],
            ["--review-model", "r"],
        ];
        world.run(&[&["run", words, "--remote"], flags.as_flattened()].concat())
    };
    assert!(remote().exits_with(2).stderr.contains("`asdlc init`"));
    world.run(&["init", "--no-baseline"]).success();
    world.commit("Add asdlc");
    world.git(&["push"]);
    assert_eq!(remote().success().stdout, "https://github.com/acme/payments/actions/runs/1\n");

    let sent = world.github().writes().pop().unwrap().body;
    let inputs = serde_json::from_str::<serde_json::Value>(&sent).unwrap()["inputs"].take();
    assert_eq!((&inputs["target"], inputs.as_object().unwrap().len()), (&json!(words), 9));
    let dispatched = world.github().dispatch_event("lead", inputs);
    assert_eq!(world.deliver(&dispatched, &["--mode=decide"]).success().json()["change"], "pay");
}

#[test]
fn a_public_repositorys_cache_gets_no_image_that_could_hold_something_private() {
    let mut world = World::on_github(crate::ASDLC, Sample::Python);
    let outputs = world.root().join("outputs");
    world.set_var("GITHUB_OUTPUT", outputs.as_str());
    world.set_var("ACTION_CACHES_IMAGES", "true");
    let mut event = world.github().dispatch_event("lead", json!({ "target": CHANGE }));
    let cacheable = |world: &World, event: &Event| {
        world.deliver(event, &["--mode=decide"]).success();
        let written = fs::read_to_string(&outputs).unwrap();
        let mut lines = written.lines().rev();
        lines.find_map(|line| line.strip_prefix("cacheable-images=")).unwrap().to_owned()
    };
    assert_eq!(cacheable(&world, &event), "asdlc-sandbox asdlc-setup");

    let registries = r#"[{url = "https://packages.example.test/", token_env = "ACME_TOKEN"}]"#;
    for (name, value, expected) in [
        ("ASDLC_REGISTRIES", registries, "asdlc-sandbox"),
        ("ASDLC_SANDBOX_IMAGE", "images.example.test/ci", ""),
        ("RUNNER_ENVIRONMENT", "self-hosted", ""),
    ] {
        world.set_var(name, value);
        assert_eq!(cacheable(&world, &event), expected, "{name}");
        world.remove_var(name);
    }

    world.use_command_agent(&Sample::Python.script().overridden_by("[[reply]]\nrole = 'spec'"));
    let devcontainer = (".devcontainer.json", r#"{"image": "images.example.test/ci"}"#);
    let policy = (".asdlc/policy.toml", "[sandbox]\ndockerfile = 'Dockerfile'\n");
    for (base, file, home) in
        [("release", policy, world.asdlc_home()), ("next", devcontainer, world.another_home())]
    {
        world.set_var("ASDLC_HOME", home.as_str());
        world.github().push(base, "lead", "Build on our own image", &[file]);
        event.payload["inputs"] = json!({ "target": format!("Add {base}"), "base": base });
        assert_eq!(cacheable(&world, &event), "asdlc-sandbox asdlc-setup", "nothing was built");
        world.deliver(&event, &[]).exits_with(3);
        world.github().push(base, "lead", "Go on meanwhile", &[("notes.md", "Notes\n")]);
        assert_eq!(cacheable(&world, &event), "", "{base}");
    }
    event.payload["repository"]["private"] = json!(true);
    assert_eq!(cacheable(&world, &event), "asdlc-sandbox asdlc-setup");
}
