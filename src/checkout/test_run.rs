//! Runs the tests that a change's tasks name, in the work tree.

use std::time::Duration;

use anyhow::Result;
use asdlc_guest::matching_files;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use xshell::{Shell, cmd};

use super::{WorkTree, policy};
use crate::change::ChangeId;
use crate::config::{Layer, Layers, Test};
use crate::observe::Workplace;
use crate::openspec;
use crate::projects::{Launch, Listing, Projects, Scope};
use crate::runners::{Finished, Outcome, Selection, Status, TestRun};
use crate::state::files;
use crate::support::process::Process;
use crate::support::{error, text};

pub struct Results {
    pub change: ChangeId,
    pub rows: Vec<Row>,
    /// What the runners printed.
    pub output: String,
}

/// A scenario, or a task that has tests and no scenario.
#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub ok: bool,
    pub tests: Vec<Tested>,
}

#[derive(Serialize)]
pub struct Tested {
    pub name: String,
    pub outcome: Outcome,
}

pub fn run(id: Option<&str>, base: Option<&str>) -> Result<Results> {
    let repo = Workplace::checkout()?;
    let work_tree = WorkTree::of(&repo);
    let id = work_tree.change(id)?;
    let tasks = work_tree.tasks(&id);
    let names: Vec<String> = tasks.iter().flat_map(|task| task.tests.clone()).collect();
    if names.is_empty() {
        let message = format!("{} names no test", id.file(files::TASKS));
        return Err(error::refused(
            message,
            "Nest `- Scenario: <name>` and `- Test: <name>` under each task.",
        ));
    }
    let committed = policy::committed(&repo, base)?;
    let policy = committed.as_ref().and_then(|it| it.content.as_deref());
    let settings = Layers::of_user(Layer::default())?.with_policy(policy)?.settings();
    let listing = || Listing::of_work_tree(&repo);
    let mut scope = Scope::new(Projects::new(&settings, listing()?)?);
    scope.add_holders(&names);
    if names.iter().any(|name| scope.may_miss(name)) {
        scope.widen("it may hold a named test");
    }
    let mut parts = Vec::new();
    for launch in scope.launches(&Selection::Named(names), listing)? {
        let run = run_in_place(&launch, &work_tree.root, &settings.test)?;
        parts.push((launch.folder, run.into()));
    }
    let run = TestRun::joined(parts, &work_tree.root);

    let row = |name: String, names: Vec<String>| {
        let tests: Vec<Tested> =
            names.into_iter().map(|name| Tested { outcome: run.outcome_of(&name), name }).collect();
        Row {
            name,
            ok: !tests.is_empty() && tests.iter().all(|it| it.outcome == Outcome::Passed),
            tests,
        }
    };
    let scenarios = openspec::scenarios(&work_tree.files(), &id);
    let planned = openspec::planned(&scenarios, &tasks).into_iter();
    let mut rows: Vec<Row> = planned.map(|it| row(it.scenario.name, it.tests)).collect();
    let others = tasks
        .iter()
        .filter(|task| !task.tests.is_empty() && !scenarios.iter().any(|it| task.covers(it)));
    rows.extend(others.map(|task| row(format!("Task {}", task.number), task.tests.clone())));

    Ok(Results { change: id, rows, output: run.output.clone() })
}

/// Runs tests with the work tree's uncommitted edits and its build cache, so never as evidence.
fn run_in_place(launch: &Launch, root: &Utf8Path, settings: &Test) -> Result<TestRun> {
    let scratch = tempfile::tempdir()?;
    let sh = Shell::new()?;
    let merged = r#"exec "$@" 2>&1"#;
    sh.change_dir(root);
    let mut said = String::new();
    for invocation in launch.invocations(&Utf8PathBuf::try_from(scratch.path().to_owned())?) {
        let argv = &invocation.argv;
        let started = std::time::SystemTime::now();
        let env = settings.env.0.iter().cloned().chain(invocation.env);
        let ran = Process::new(cmd!(sh, "sh -c {merged} sh {argv...}").envs(env))
            .deadline(settings.timeout.into())
            .output()?;
        // An older report is the user's file: it is neither read nor removed. File times are
        // coarse.
        let is_fresh = |path: &_| {
            std::fs::metadata(path)
                .and_then(|it| it.modified())
                .is_ok_and(|at| at + Duration::from_millis(20) >= started)
        };
        let mut reports = Vec::new();
        for path in matching_files(root, &invocation.reports)?.into_iter().filter(is_fresh) {
            reports.push(text::decode(&std::fs::read(path)?).into_owned());
        }
        let output = &text::decode(&ran.stdout);
        let run = launch.parse(Finished {
            code: ran.code,
            timed_out: false,
            output,
            reports: &reports,
            workspace: root,
        });
        if run.status != Status::CouldNotStart {
            return Ok(run);
        }
        said = run.output;
    }
    Err(error::usage(
        format!("`{}` could not start: {said}", launch.runner),
        "Install it, or activate the environment that has it.",
    ))
}
