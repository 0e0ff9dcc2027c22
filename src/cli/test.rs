//! `asdlc test`

use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;
use xshell::{Shell, cmd};

use super::project::Project;
use super::{Format, json, policy};
use crate::config::{Layer, Layers, Test};
use crate::openspec;
use crate::projects::{Launch, Listing, Projects, Scope};
use crate::runners::{Finished, Outcome, Selection, Status, TestRun};
use crate::sandbox::guest::matching_files;
use crate::stages::Workplace;
use crate::support::error::{self, Exit};
use crate::support::process::Process;
use crate::support::{console, text};

#[derive(clap::Args)]
pub struct Args {
    /// The change [default: the current branch's, else the only active one]
    id: Option<String>,
    /// Take the test command from this branch [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

/// A scenario, or a task that has tests and no scenario.
#[derive(Serialize)]
struct Row {
    name: String,
    ok: bool,
    tests: Vec<Tested>,
}

#[derive(Serialize)]
struct Tested {
    name: String,
    outcome: Outcome,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let repo = Workplace::checkout()?;
    let project = Project::of(&repo);
    let id = project.change(args.id.as_deref())?;
    let tasks = project.tasks(&id);
    let names: Vec<String> = tasks.iter().flat_map(|task| task.tests.clone()).collect();
    if names.is_empty() {
        let message = format!("{} names no test", id.file("tasks.md"));
        return Err(error::refused(
            message,
            "Nest `- Scenario: <name>` and `- Test: <name>` under each task.",
        ));
    }
    let committed = policy::committed(&repo, args.base.as_deref())?;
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
        let run = run_in_place(&launch, &project.root, &settings.test)?;
        parts.push((launch.folder, run.into()));
    }
    let run = TestRun::joined(parts, &project.root);

    let row = |name: String, names: Vec<String>| {
        let tests: Vec<Tested> =
            names.into_iter().map(|name| Tested { outcome: run.outcome_of(&name), name }).collect();
        Row {
            name,
            ok: !tests.is_empty() && tests.iter().all(|it| it.outcome == Outcome::Passed),
            tests,
        }
    };
    let scenarios = openspec::scenarios(&project.files(), &id);
    let planned = openspec::planned(&scenarios, &tasks).into_iter();
    let mut rows: Vec<Row> = planned.map(|it| row(it.scenario.name, it.tests)).collect();
    let others = tasks
        .iter()
        .filter(|task| !task.tests.is_empty() && !scenarios.iter().any(|it| task.covers(it)));
    rows.extend(others.map(|task| row(format!("Task {}", task.number), task.tests.clone())));

    let ok = rows.iter().all(|row| row.ok);
    if format == Format::Json {
        json::print(json!({ "ok": ok, "change": id, "scenarios": rows }));
        return Ok(Exit::unless_refused(ok));
    }
    if !ok {
        console::progress(&run.output);
    }
    for Row { name, ok, tests } in &rows {
        console::data(format_args!("{}  {name}", if *ok { "pass" } else { "FAIL" }));
        tests
            .iter()
            .for_each(|it| console::data(format_args!("        {} {}", it.name, it.outcome)));
        if tests.is_empty() {
            console::data("        no task names a test for it");
        }
    }
    Ok(Exit::unless_refused(ok))
}

/// In the work tree, with its unsaved edits and its build cache. So it is never evidence.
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
        // An older report is the user's file: it is neither read nor removed. File times are coarse.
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
