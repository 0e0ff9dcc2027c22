//! One change's row in `asdlc status`: its stage, its state in words, and the next command.

use std::fmt;

use camino::Utf8PathBuf;
use serde::Serialize;

use super::{ChangeState, Due, Stage};
use crate::change::{ChangeId, Track};
use crate::git::Oid;
use crate::openspec::tasks::{self, Task};
use crate::review::Verb;
use crate::stored::cost::Costs;

/// What this machine adds to a [`ChangeState`].
#[derive(Default)]
pub struct LocalFacts {
    pub current_branch: Option<String>,
    pub has_remote: bool,
    pub has_forge: bool,
    /// Whether the change's base is not the one that was asked about.
    pub has_other_base: bool,
    /// Whether git has any trace of the change, outside the work tree.
    pub is_known: bool,
    /// Whether the work tree has the change's folder.
    pub is_in_work_tree: bool,
    /// Whether the work tree has the change in its archive, and nowhere else.
    pub is_archived_in_work_tree: bool,
    /// Whether the archive PR's branch has archived the change.
    pub is_on_archive_branch: bool,
    /// Whether the local branch has work that `asdlc run` cannot see or may not move.
    pub has_local_work: bool,
    /// Read only for a spec that is being written in the work tree.
    pub has_lint_errors: bool,
    /// The newest task list that this machine has.
    pub tasks: Vec<Task>,
    /// How a person merges the open pull request from a terminal.
    pub merge_command: Option<String>,
    /// The step of a run that is going on, here or elsewhere.
    pub live_step: Option<String>,
    /// What the last command on the pull request was, if it halts the change.
    pub halted_by: Option<Verb>,
    /// Whether a branch waits to take the spec off the base.
    pub is_abandoned: bool,
    pub cost: Costs,
    pub detached: Option<DetachedRun>,
}

/// A run in the background that is going on, or ended lately.
#[derive(Serialize)]
pub struct DetachedRun {
    pub is_running: bool,
    pub pid: Option<u32>,
    /// `None` while it runs, and if it was killed.
    pub outcome: Option<String>,
    pub last_line: String,
    pub log: Utf8PathBuf,
}

#[derive(Serialize)]
pub struct Row {
    pub id: ChangeId,
    pub stage: &'static str,
    /// The state in words.
    pub state: &'static str,
    pub branch: String,
    /// The base, only if it is not the one that was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    pub pr: Option<u64>,
    pub pr_url: Option<String>,
    pub spec_sha: Option<Oid>,
    pub tasks_done: usize,
    pub tasks: usize,
    /// The step of a run that is going on.
    pub step: Option<String>,
    pub cost: Costs,
    pub next: Option<String>,
    pub detached: Option<DetachedRun>,
}

/// The part of a row that depends on what is due.
struct Position {
    stage: &'static str,
    state: &'static str,
    next: Option<String>,
}

impl Row {
    /// `None` for a change that is archived, or whose spec was taken off the base branch.
    pub fn of(state: &ChangeState, local: LocalFacts) -> Option<Row> {
        let position = position(state, &local)?;
        let branch = state.branch_of(None);
        Some(Row {
            id: state.names.change.clone(),
            stage: position.stage,
            state: position.state,
            branch: branch.name.clone(),
            base: local.has_other_base.then(|| state.names.base.to_owned()),
            pr: branch.pull_number(),
            pr_url: branch.pull_url(),
            spec_sha: state.approval.spec_sha().cloned(),
            tasks_done: local.tasks.iter().filter(|task| task.done).count(),
            tasks: local.tasks.len(),
            step: local.live_step,
            cost: local.cost,
            next: position.next,
            detached: local.detached,
        })
    }
}

fn position(state: &ChangeState, local: &LocalFacts) -> Option<Position> {
    let id = state.names.change;
    let base = state.names.base;
    let branch = state.branch_of(None);
    let on_spec = branch.track == Track::Spec;
    let is_done = tasks::are_done(&local.tasks);

    let base_flag = if local.has_other_base { format!(" --base {base}") } else { String::new() };
    let run = format!("asdlc run {id}{base_flag}");
    let apply = format!("asdlc apply {id}{base_flag}");
    let is_checked_out = |name: &str| local.current_branch.as_deref() == Some(name);
    let mut submit = format!("asdlc pr {id}{base_flag}");
    if local.has_local_work && !is_checked_out(&branch.name) {
        submit = format!("git switch {} && {submit}", branch.name);
    }
    let with_next = |stage, state, next: String| Position { stage, state, next: Some(next) };
    let waiting = |stage, state| Position { stage, state, next: None };

    let stage = match branch.track {
        Track::Spec => "spec",
        Track::Impl if is_done => "verify",
        Track::Impl => "apply",
    };
    let restart = format!("asdlc run {id} --restart{base_flag}");

    Some(match Due::of(state) {
        Due::Archived => return None,
        Due::Archive if local.is_archived_in_work_tree => return None,
        Due::Archive if local.is_on_archive_branch => {
            waiting("archive", "waiting for the merge of the archive PR")
        }
        Due::Archive if local.has_forge => with_next("archive", "merged", run),
        Due::Archive if local.has_other_base && !is_checked_out(base) => {
            with_next("archive", "merged", format!("git switch {base} && asdlc archive {id}"))
        }
        Due::Archive => with_next("archive", "merged", format!("asdlc archive {id}")),
        _ if local.detached.iter().any(|run| run.is_running) => {
            waiting(stage, "running in the background")
        }
        _ if local.live_step.is_some() => waiting(stage, "running"),
        _ if local.is_abandoned => {
            waiting(stage, "abandoned; a branch waits to take its spec off the base")
        }
        _ if local.halted_by == Some(Verb::Abandon) => with_next(stage, "to be abandoned", run),
        // GitLab's schedule runs each plain `asdlc run ID` that it finds here.
        _ if local.halted_by.is_some() => {
            with_next(stage, "stopped", format!("comment `/asdlc`, or run `{run}`"))
        }
        _ if branch.closed_pull.is_some()
            || branch.was_closed && branch.head.is_none() && !local.has_local_work =>
        {
            with_next(stage, "its pull request was closed", restart)
        }
        _ if local.detached.is_some() && !local.is_known && !local.is_in_work_tree => {
            waiting("spec", "stopped before it pushed anything")
        }
        // Only a merged branch is left of it.
        _ if !local.is_known && !local.is_in_work_tree && !local.has_local_work => return None,
        _ if on_spec && (local.has_local_work || !local.is_known) => {
            let next = if local.has_lint_errors { format!("asdlc lint {id}") } else { submit };
            with_next("spec", "being written here", next)
        }
        _ if !on_spec && state.approval.objection(id).is_some() => with_next(
            "spec",
            "on the base branch without a person's review",
            format!("asdlc run {id} --stage spec --amend \"why\"{base_flag}"),
        ),
        _ if local.has_local_work && is_done => with_next("verify", "implemented here", submit),
        _ if local.has_local_work => with_next("apply", "being implemented here", apply),
        Due::Answers => {
            with_next(if on_spec { "spec" } else { "apply" }, "waiting for answers", run)
        }
        Due::SignOff => with_next("verify", "waiting for a writer's approval", run),
        Due::Patch => waiting("apply", "waiting for a person to push edits of workflows"),
        Due::Merge => with_next(
            if on_spec { "spec" } else { "verify" },
            "waiting for review and merge",
            merge_command(state, local),
        ),
        Due::Stage(Stage::Spec) if branch.head.is_none() => with_next(
            "spec",
            "not on the base branch, although its implementation has a branch",
            format!("asdlc run \"<what you want>\" --id {id}{base_flag}"),
        ),
        Due::Stage(Stage::Spec) => with_next("spec", "due", run),
        Due::Stage(Stage::Apply) if branch.head.is_none() => {
            with_next("apply", "approved; `asdlc run` hands it to an agent", apply)
        }
        Due::Stage(Stage::Apply) => with_next("apply", "due", run),
        Due::Stage(Stage::Verify) => with_next("verify", "due", run),
        Due::Stage(Stage::Fix) => with_next("fix", "review comments are open", run),
    })
}

fn merge_command(state: &ChangeState, local: &LocalFacts) -> String {
    let base = state.names.base;
    let remote = state.names.remote;
    let branch = &state.branch_of(None).name;
    match &local.merge_command {
        Some(command) => command.clone(),
        None if local.has_remote => {
            format!("git switch {base} && git merge {remote}/{branch} && git push")
        }
        None => format!("git switch {base} && git merge {branch}"),
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  stage    {}: {}", self.id, self.stage, self.state)?;
        let tasks = (self.tasks > 0).then(|| format!("{} of {} done", self.tasks_done, self.tasks));
        let lines = [
            ("base", self.base.clone()),
            ("PR", self.pr_url.clone()),
            ("specSha", self.spec_sha.as_ref().map(Oid::to_string)),
            ("tasks", tasks),
            ("step", self.step.clone()),
            ("cost", (!self.cost.stages.is_empty()).then(|| self.cost.total.to_string())),
            ("run", self.detached.as_ref().map(DetachedRun::to_string)),
            ("log", self.detached.as_ref().map(|run| run.log.to_string())),
            ("next", self.next.clone()),
        ];
        for (label, value) in lines {
            if let Some(value) = value {
                write!(f, "\n  {label:<8} {value}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for DetachedRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.pid, &self.outcome) {
            (Some(pid), _) => write!(f, "process {pid}: {}", self.last_line),
            (None, Some(outcome)) => write!(f, "ended as {outcome}: {}", self.last_line),
            (None, None) => write!(f, "was killed after: {}", self.last_line),
        }
    }
}
