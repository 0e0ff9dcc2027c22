//! The Python sample on one kind of host, and what people do to its change there.

use std::ops::Deref;

use camino::Utf8Path;

use crate::{
    faults::OrFail,
    fixtures::write_file,
    github::{MergeMethod, Pull, PullState},
    script::Script,
    story::{FOLDER, SPEC_BRANCH, SPEC_PR},
    world::{Host, Run, Sample, World},
};

/// The change that is small enough for one pull request.
pub const ONE_PR_CHANGE: &str = "cut-long-labels";

/// The value of `agent.command`. The script is a file of its own, so that a test can change the
/// agent and leave the recorded settings as they are.
pub(super) const AGENT_COMMAND: &str = r#"["sh", "-c", "exec sh \"$HOME/agent.sh\""]"#;

/// A [`World`] whose people act the same way on every [`Host`]. No run uses a container.
pub struct Project {
    world: World,
    pub host: Host,
}

impl Project {
    /// The sample before asdlc has touched it.
    #[track_caller]
    pub(super) fn new(asdlc: &Utf8Path, host: Host) -> Self {
        let mut world = World::on(host, asdlc, Sample::Python);
        world.log_prompts();
        let project = Self { world, host };
        project.use_agent(&Sample::Python.script());
        project
    }

    pub fn has_forge(&self) -> bool {
        self.host != Host::PlainGit
    }

    #[track_caller]
    pub fn use_agent(&self, script: &Script) {
        let program = script.argv().pop().expect("the program is the last argument");
        write_file(&self.home().join("agent.sh"), program).or_fail();
    }

    /// `asdlc run`, not yet started.
    pub fn run_change_command(&self, args: &[&str]) -> std::process::Command {
        self.command(&[&["run", "--no-container", "--json"], args].concat())
    }

    /// `asdlc run`.
    #[track_caller]
    pub fn run_change(&self, args: &[&str]) -> Run {
        self.run_command(&mut self.run_change_command(args))
    }

    /// Has a person answer the spec's open questions.
    #[track_caller]
    pub fn answer_questions(&self) {
        if self.has_forge() {
            self.forge().comment(SPEC_PR, "lead", "Go with the recommendations");
            return;
        }
        let path = format!("{FOLDER}/clarifications.md");
        let answered = self
            .read_origin(SPEC_BRANCH, &path)
            .replace("  - Recommended:", "  - Answer: As recommended.\n  - Recommended:");
        self.git(&["fetch", "origin", SPEC_BRANCH]);
        self.git(&["switch", "--detach", "FETCH_HEAD"]);
        self.write(&path, answered);
        self.commit("Answer the questions");
        self.git(&["push", "origin", &format!("HEAD:{SPEC_BRANCH}")]);
        self.git(&["switch", "main"]);
    }

    /// Has a person squash `branch` into the origin's `main`.
    #[track_caller]
    pub fn merge(&self, branch: &str) {
        if self.has_forge() {
            self.forge().merge(self.open_pull(branch).number, "lead", MergeMethod::Squash);
            return;
        }
        self.git(&["fetch", "origin", branch]);
        self.git(&["merge", "--squash", "FETCH_HEAD"]);
        self.commit(&format!("Merge {branch}"));
        self.push_main();
    }

    #[track_caller]
    pub fn open_pull(&self, branch: &str) -> Pull {
        let mut pulls = self.forge().pulls().into_iter();
        let found = pulls.find(|pull| pull.head == branch && pull.state == PullState::Open);
        found.unwrap_or_else(|| panic!("no pull request from {branch} is open"))
    }

    /// Tells asdlc, as GitHub Actions would, that the pull request `number` was merged.
    #[track_caller]
    pub fn deliver_merge(&self, number: u64) -> Run {
        self.deliver(&self.github().pull_event(number, "lead", "closed"), &[])
    }
}

impl Deref for Project {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}
