//! The Python sample on GitHub at set points of its change's life, and agents for its reviews.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::github::{GitHub, Thread};
use xtask::story::{IMPL_BRANCH, IMPL_PR, QUICK_PYTEST_POLICY, SPEC_PR};
use xtask::world::{Run, Sample, Snapshot, World};

use crate::{ASDLC, CODE, START};

const ARBITRATION: &str = "asdlc:needs-human-arbitration";
const REVIEW_POLICY: &str = "[review]\nbots = [\"linter\"]\n";

/// The Python sample on GitHub, at some point of its change's life.
pub struct Scene(World);

impl Scene {
    /// Before the change. `overrides` come before the sample's own replies.
    pub fn new(overrides: &str) -> Scene {
        static FRESH: LazyLock<Snapshot> = LazyLock::new(|| {
            let world = World::on_github(ASDLC, Sample::Python);
            world.write(".asdlc/policy.toml", [QUICK_PYTEST_POLICY, REVIEW_POLICY].concat());
            world.write_quick_pytest();
            world.commit("Run the tests quickly");
            world.git(&["push"]);
            world.snapshot()
        });
        Scene::at(&FRESH, overrides)
    }

    /// The spec's pull request asks Q1 and Q2.
    pub fn asked(overrides: &str) -> Scene {
        static ASKED: LazyLock<Snapshot> = LazyLock::new(|| {
            let scene = Scene::new("");
            scene.asdlc(START).success();
            scene.snapshot()
        });
        Scene::at(&ASKED, overrides)
    }

    /// The spec's pull request waits for its merge.
    pub fn specified(overrides: &str) -> Scene {
        let mut scene = Scene::asked("");
        scene.github().comment(SPEC_PR, "lead", "Go with the recommendations");
        scene.asdlc(START).success();
        scene.play(overrides);
        scene
    }

    /// The implementation's pull request waits for its merge.
    pub fn implemented(overrides: &str) -> Scene {
        static READY: LazyLock<Snapshot> = LazyLock::new(|| {
            let scene = Scene::new("");
            scene.merge_spec(Sample::Python);
            assert_eq!(scene.outcome(&["add-payment-retry"]), "awaiting-merge");
            scene.snapshot()
        });
        Scene::at(&READY, overrides)
    }

    fn at(snapshot: &Snapshot, overrides: &str) -> Scene {
        let mut scene = Scene(World::on_github(ASDLC, Sample::Python));
        scene.restore(snapshot);
        scene.log_prompts();
        scene.play(overrides);
        scene
    }

    pub fn play(&mut self, overrides: &str) {
        self.0.use_command_agent(&Sample::Python.script().overridden_by(overrides));
        self.prompts();
        self.github().conversation();
    }

    pub fn asdlc_command(&self, args: &[&str]) -> std::process::Command {
        self.command(&[&["run", "--no-container", "--json"], args].concat())
    }

    pub fn asdlc(&self, args: &[&str]) -> Run {
        self.run_command(&mut self.asdlc_command(args))
    }

    #[track_caller]
    pub fn outcome(&self, args: &[&str]) -> Value {
        self.asdlc(args).success().json()["outcome"].take()
    }

    /// Running again asks no model, and writes nothing.
    #[track_caller]
    pub fn assert_at_rest(&self, number: u64) {
        let writes = self.github().writes().len();
        for args in [&["--stage", "fix"][..], &[]] {
            let run = self.asdlc(&[&[number.to_string().as_str()], args].concat());
            assert_eq!(run.success().json()["usage"]["agent_calls"], 0, "{run}");
        }
        let later = &self.github().writes()[writes..];
        assert!(later.is_empty(), "{later:#?}");
    }

    pub fn remark(&self, line: u32, body: &str) -> String {
        self.github().open_thread(IMPL_PR, "reviewer", CODE, line, body)
    }

    pub fn suggest(&self, line: u32, text: &str) -> String {
        self.remark(line, &format!("```suggestion\n{text}\n```"))
    }

    pub fn code(&self) -> String {
        self.read_origin(IMPL_BRANCH, CODE)
    }

    #[track_caller]
    pub fn thread(&self, id: &str) -> Thread {
        let mut threads = self.github().pulls().into_iter().flat_map(|pull| pull.threads);
        threads.find(|thread| thread.id == id).unwrap()
    }

    /// Whether it is resolved, and its last comment.
    pub fn state(&self, thread: &str) -> (bool, String) {
        let mut thread = self.thread(thread);
        (thread.resolved_by.is_some(), thread.comments.pop().unwrap().body)
    }

    pub fn summaries(&self, number: u64) -> Vec<String> {
        let bodies = self.github().pull(number).comments.into_iter().map(|comment| comment.body);
        bodies.filter(|body| body.starts_with("<!-- asdlc:summary")).collect()
    }

    pub fn needs_arbitration(&self) -> bool {
        self.github().pull(IMPL_PR).labels.iter().any(|label| label == ARBITRATION)
    }
}

impl Deref for Scene {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl DerefMut for Scene {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.0
    }
}

/// A triage agent's reply, from each item's id, tier and words.
pub fn triage(verdicts: &[(&str, &str, &str)]) -> String {
    let mut threads = Vec::new();
    for (id, tier, reply) in verdicts {
        threads.push(match *tier {
            "bug" => json!({ "id": id, "tier": "fix", "reply": reply, "bug": true }),
            _ => json!({ "id": id, "tier": tier, "reply": reply }),
        });
    }
    let answer = json!({ "threads": threads });
    format!("[[reply]]\nrole = 'triage'\nanswer = '''{answer}'''\n")
}

/// A fixer that runs `command` if its prompt holds `when`.
pub fn fixer(when: &str, command: &str) -> String {
    format!("[[reply]]\nrole = 'fix'\nwhen = '''{when}'''\nrun = '''{command} '''\n")
}

/// How often gh was started, which is once for each request to the API.
pub fn gh_calls(github: &GitHub) -> Vec<String> {
    let targets = github.requests().into_iter().map(|request| request.target);
    targets.filter(|target| !target.contains(".git/")).collect()
}
