//! `asdlc apply`

use anyhow::Result;
use serde_json::json;

use super::project::Project;
use super::{Format, json};
use crate::config::{Layer, Layers};
use crate::git::{Oid, Origin, Repo};
use crate::openspec;
use crate::projects::Projects;
use crate::sandbox::Isolation;
use crate::stages::{Run, Workplace};
use crate::support::console;
use crate::support::error::{self, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The change [default: the current branch's, else the only active one]
    id: Option<String>,
    /// The branch that the change will be merged into [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let user = Layers::of_user(Layer::default())?;
    let place = Workplace::here()?;
    let project = Project::of(&place.repo);
    let id = project.intended_change(args.id.as_deref())?;
    let run =
        Run::of_change(&place, &user, Isolation::None, id.clone(), args.base.as_deref(), None)?;
    let job = &run.job;
    let branch = &run.branches.implementation;
    if !run.is_known() || job.is_archived() {
        project.change(Some(id.as_str()))?;
    }
    let spec_sha = job.approved_spec()?;
    if branch.head.is_none() && job.is_implemented()? {
        return Err(error::usage(
            format!("{id} is implemented and merged already"),
            format!("Run `asdlc archive {id}`."),
        ));
    }
    let local = Origin::itself(&place.repo).heads()?;
    branch.check_name_among(&local.branches, "this checkout")?;
    branch.check_name(job)?;
    switch(&place.repo, &branch.name, branch.head.as_ref().map(|head| &head.id), &job.base.tip.id)?;
    if !place
        .repo
        .git(["merge-base", "--is-ancestor", spec_sha.as_str(), "HEAD"])?
        .output()?
        .succeeded()
    {
        let name = &branch.name;
        let tip = job.base.tip.id.short();
        console::progress(format_args!(
            "warning: {name} lacks the commit that approved the spec; run `git merge {tip}`"
        ));
    }

    project.check_checked_out(&[id.dir()])?;
    project.keep_in_git(&[id.file("tasks.md")])?;
    let tasks = project.tasks(&id);
    let next = tasks.iter().find(|task| !task.done);
    if format == Format::Json {
        let done = tasks.iter().filter(|task| task.done).count();
        let tasks = json!({ "done": done, "total": tasks.len() });
        json::print(
            json!({ "ok": true, "change": id, "branch": branch.name, "spec_sha": spec_sha, "tasks": tasks, "next_task": next }),
        );
        return Ok(Exit::Done);
    }
    console::data(format_args!(
        "On {}. The spec was approved in {}.\n",
        branch.name,
        spec_sha.short()
    ));
    match next {
        Some(task) => console::data(format_args!(
            "Next task:\n{}\n\nWrite its tests, and see them fail with `asdlc test`. Make them pass, tick the task, and commit.",
            task.text
        )),
        None if tasks.is_empty() => {
            console::data(format_args!(
                "Write {} first, with a test for each scenario:\n\n- [ ] 1.1 What to do",
                id.file("tasks.md")
            ));
            for scenario in openspec::scenarios(&project.files(), &id) {
                console::data(format_args!("  - Scenario: {}\n  - Test: its name", scenario.name));
            }
            if let Ok(projects) = Projects::of(&place.repo, &job.settings, &job.base.tip.tree) {
                console::data(format_args!("\n{}", projects.naming_guide()));
            }
        }
        None => console::data(format_args!(
            "Every task is done. Run `asdlc verify {id}`, then `asdlc pr {id}`."
        )),
    }
    Ok(Exit::Done)
}

/// Switches to `name`, with all that was `pushed` to it. Git refuses whatever would lose an edit.
fn switch(repo: &Repo, name: &str, pushed: Option<&Oid>, base: &Oid) -> Result<()> {
    let git = |args: &[&str]| {
        let output = repo.git(args)?.output()?;
        if output.succeeded() {
            return Ok(());
        }
        Err(error::usage(
            format!("cannot switch to {name}: {}", output.stderr),
            "Commit or stash your edits first.",
        ))
    };
    let Some(local) = repo.resolve(&format!("refs/heads/{name}"))? else {
        return git(&["switch", "--quiet", "--create", name, pushed.unwrap_or(base).as_str()]);
    };
    git(&["switch", "--quiet", name])?;
    match pushed {
        Some(pushed) if repo.is_ancestor(&local, pushed)? => {
            git(&["merge", "--quiet", "--ff-only", pushed.as_str()])?
        }
        Some(pushed) if !repo.is_ancestor(pushed, &local)? => console::progress(format_args!(
            "warning: your {name} and origin's have diverged; run `git merge {}`",
            pushed.short()
        )),
        _ => {}
    }
    Ok(())
}
