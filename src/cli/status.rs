//! `asdlc status`

mod bases;

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use self::bases::OtherBases;
use super::project::Project;
use super::{Format, json};
use crate::approval::Approval;
use crate::change::{CHANGES_DIR, ChangeId, Track};
use crate::config::{Layer, Layers, Naming};
use crate::detached::{Detached, Runs};
use crate::git::{Heads, Oid, Origin};
use crate::openspec;
use crate::openspec::tasks::Task;
use crate::sandbox::Isolation;
use crate::stages::{Base, Due, Request, Run, Stage, Workplace, names};
use crate::support::console;
use crate::support::error::Exit;

/// Changes that are looked up at once. Forges limit concurrent requests.
const AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Show only this change
    id: Option<String>,
    /// The branch that changes are merged into [default: the repository's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

#[derive(Serialize)]
struct Row {
    id: ChangeId,
    stage: &'static str,
    /// In words.
    state: &'static str,
    branch: String,
    /// Only if it is not the one that was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<String>,
    pr: Option<u64>,
    pr_url: Option<String>,
    spec_sha: Option<Oid>,
    tasks_done: usize,
    tasks: usize,
    next: Option<String>,
    detached: Option<Detached>,
}

struct Survey<'a> {
    place: &'a Workplace,
    project: Project,
    user: Layers,
    heads: &'a Heads,
    local: Heads,
    current: Option<String>,
    base: Base,
    naming: Naming,
    /// `None` if --base has named the only base of interest.
    other_bases: Option<OtherBases<'a>>,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let user = Layers::of_user(Layer::default())?;
    let place = Workplace::here()?;
    let heads = place.origin.heads()?;
    let local = Origin::itself(&place.repo).heads()?;
    let fitting = |naming: &Naming| {
        let names = heads.branches.keys().map(String::as_str);
        Vec::from_iter(names.filter(|name| naming.change_of(name).is_some()))
    };
    let mut base = place.base(&heads, args.base.as_deref(), &fitting(&Naming::default()))?;
    let naming = place.naming(&base)?;
    if naming.has_own_branches() {
        base = place.base(&heads, args.base.as_deref(), &fitting(&naming))?;
    }
    let project = Project::of(&place.repo);
    let current = place.repo.current_branch()?;
    let search = || OtherBases::find(&place, &heads, &local, &base, &naming);
    let other_bases = args.base.is_none().then(search).transpose()?;
    let survey = Survey {
        place: &place,
        project,
        user,
        heads: &heads,
        local,
        current,
        base,
        naming,
        other_bases,
    };

    let known = survey.changes()?;
    let mut ids = known.clone();
    ids.extend(survey.other_bases.iter().flat_map(OtherBases::candidates).cloned());
    let mut ids = Vec::from_iter(ids);
    if let Some(given) = args.id.as_deref() {
        let id = survey.project.intended_change(Some(given))?;
        ids = vec![if ids.contains(&id) { id } else { survey.project.change(Some(given))? }];
    }
    let mut rows = Vec::new();
    for batch in ids.chunks(AT_ONCE) {
        let found: Result<Vec<Option<Row>>> = std::thread::scope(|scope| {
            let threads: Vec<_> =
                batch.iter().map(|id| scope.spawn(|| survey.row(id, known.contains(id)))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("reading does not panic"))
                .collect()
        });
        rows.extend(found?.into_iter().flatten());
    }

    match format {
        Format::Json => json::print(json!({ "ok": true, "changes": rows })),
        Format::Text if rows.is_empty() => {
            console::data("No change is active. Start one with `asdlc new` or `asdlc run`.")
        }
        Format::Text => {
            console::data(rows.iter().map(Row::to_string).collect::<Vec<_>>().join("\n\n"))
        }
    }
    Ok(Exit::Done)
}

impl Survey<'_> {
    /// Those in the work tree, on the base branch, or with a branch here or at origin.
    fn changes(&self) -> Result<BTreeSet<ChangeId>> {
        let mut ids = BTreeSet::from_iter(openspec::active_changes(&self.project.files()));
        let on_base = self.place.repo.files(&self.base.tip.tree, &[CHANGES_DIR.as_ref()])?;
        ids.extend(on_base.iter().filter_map(|(path, _)| ChangeId::of_path(path)));
        for (name, tip) in self.heads.branches.iter().chain(&self.local.branches) {
            if let Some((id, track)) = self.naming.change_of(name)
                && (*name == id.branch(track) || names::holds(&self.place.repo, tip, &id)?)
            {
                ids.insert(id);
            }
        }
        ids.extend(Runs::of(self.place)?.changes());
        Ok(ids)
    }

    /// Reads a change against its own base. One that is not `is_known` counts only if it has another.
    fn read(&self, id: &ChangeId, is_known: bool) -> Result<Option<Run<'_>>> {
        let against = |base: &Base| {
            Run::among(self.place, &self.user, Isolation::None, id.clone(), base, self.heads)
        };
        let run = against(&self.base)?;
        let is_on_base = !matches!(run.job.approval, Approval::Missing | Approval::Own(_))
            || run.job.is_archived();
        let other = match &self.other_bases {
            Some(bases) if !is_on_base => bases.of(&run)?,
            _ => None,
        };
        let run = match &other {
            Some(base) => against(base)?,
            None => run,
        };
        Ok((is_known || other.is_some() && run.is_known()).then_some(run))
    }

    /// `None` for a change that is archived.
    fn row(&self, id: &ChangeId, is_known: bool) -> Result<Option<Row>> {
        let Some(run) = self.read(id, is_known)? else { return Ok(None) };
        let job = &run.job;
        let branch = run.branch();
        let due = run.due(&Request::default())?;
        let here = self.work_in_hand(&run)?;
        let is_current = self.current.as_ref() == Some(&branch.name);
        let tasks: Vec<Task> = match &here {
            Some(_) if is_current => self.project.tasks(id),
            Some(tip) => job.tasks(tip)?,
            None => job.tasks(&branch.start(job).tree)?,
        };
        let is_done = openspec::tasks::are_done(&tasks);
        let is_archived_here = openspec::archive::find(&self.project.files(), id).is_some()
            && !self.project.is_active(id);
        let base = Some(job.base.branch.clone()).filter(|name| *name != self.base.branch);
        let base_flag = base.as_ref().map(|name| format!(" --base {name}")).unwrap_or_default();
        let asdlc = |command: &str| match command {
            "lint" | "archive" => Some(format!("asdlc {command} {id}")),
            _ => Some(format!("asdlc {command} {id}{base_flag}")),
        };
        let switch = if is_current || here.is_none() {
            String::new()
        } else {
            format!("git switch {} && ", branch.name)
        };
        let merge = match branch.on_forge(job) {
            Some((forge, pull)) => forge.merge_command(pull.number),
            None if self.place.origin.is_remote() => format!(
                "git switch {} && git merge {}/{} && git push",
                job.base.branch,
                self.place.origin.name(),
                branch.name
            ),
            None => format!("git switch {} && git merge {}", job.base.branch, branch.name),
        };
        let on_spec = branch.track == Track::Spec;

        let detached = Runs::of(self.place)?.find(id);

        let (stage, state, next) = match due {
            Due::Archived => return Ok(None),
            Due::Archive if is_archived_here => return Ok(None),
            Due::Archive if base.is_some() && self.current != base => {
                let switch = format!("git switch {} && ", job.base.branch);
                ("archive", "merged", asdlc("archive").map(|it| switch + &it))
            }
            Due::Archive => ("archive", "merged", asdlc("archive")),
            _ if detached.as_ref().is_some_and(|it| it.is_running) => (
                if on_spec {
                    "spec"
                } else if is_done {
                    "verify"
                } else {
                    "apply"
                },
                "running in the background",
                None,
            ),
            _ if detached.is_some() && !run.is_known() && !self.project.is_active(id) => {
                ("spec", "stopped before it pushed anything", None)
            }
            _ if on_spec && (here.is_some() || !run.is_known()) => {
                let has_errors = switch.is_empty()
                    && openspec::lint(&self.project.files(), id).iter().any(|it| it.is_error());
                (
                    "spec",
                    "being written here",
                    asdlc(if has_errors { "lint" } else { "pr" }).map(|it| switch + &it),
                )
            }
            _ if !on_spec && job.approved_spec().is_err() => (
                "spec",
                "on the base branch without a person's review",
                Some(format!("asdlc run {id} --stage spec --amend \"why\"{base_flag}")),
            ),
            _ if here.is_some() && is_done => {
                ("verify", "implemented here", asdlc("pr").map(|it| switch + &it))
            }
            _ if here.is_some() => ("apply", "being implemented here", asdlc("apply")),
            Due::Answers => {
                (if on_spec { "spec" } else { "apply" }, "waiting for answers", asdlc("run"))
            }
            Due::Patch => ("apply", "waiting for a person to push edits of workflows", None),
            Due::Merge => (
                if on_spec { "spec" } else { "verify" },
                "waiting for review and merge",
                Some(merge),
            ),
            Due::Stage(Stage::Spec) if branch.head.is_none() => (
                "spec",
                "not on the base branch, although its implementation has a branch",
                Some(format!("asdlc run \"<what you want>\" --id {id}{base_flag}")),
            ),
            Due::Stage(Stage::Spec) => ("spec", "due", asdlc("run")),
            Due::Stage(Stage::Apply) if branch.head.is_none() => {
                ("apply", "approved; `asdlc run` hands it to an agent", asdlc("apply"))
            }
            Due::Stage(Stage::Apply) => ("apply", "due", asdlc("run")),
            Due::Stage(Stage::Verify) => ("verify", "due", asdlc("run")),
            Due::Stage(Stage::Fix) => ("fix", "review comments are open", asdlc("run")),
        };
        let (pr, pr_url) = branch.pull.as_ref().map(|pull| (pull.number, pull.url.clone())).unzip();
        Ok(Some(Row {
            id: id.clone(),
            stage,
            state,
            branch: branch.name.clone(),
            base,
            pr,
            pr_url,
            spec_sha: job.approval.spec_sha().cloned(),
            tasks_done: tasks.iter().filter(|task| task.done).count(),
            tasks: tasks.len(),
            next,
            detached,
        }))
    }

    /// The local branch's commit, if it has work that `asdlc run` cannot see or may not move.
    fn work_in_hand(&self, run: &Run) -> Result<Option<Oid>> {
        let branch = run.branch();
        let Some(tip) = self.local.branches.get(&branch.name) else { return Ok(None) };
        let is_fresh_or_own = branch.head.is_none() || !self.place.origin.is_remote();
        let is_in_hand = (is_fresh_or_own && self.current.as_ref() == Some(&branch.name))
            || !self.place.repo.is_ancestor(tip, &branch.start(&run.job).id)?;
        Ok(is_in_hand.then(|| tip.clone()))
    }
}

impl std::fmt::Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}\n  stage    {}: {}", self.id, self.stage, self.state)?;
        let tasks = (self.tasks > 0).then(|| format!("{} of {} done", self.tasks_done, self.tasks));
        let spec_sha = self.spec_sha.as_ref().map(Oid::to_string);
        let (run, log) =
            self.detached.as_ref().map(|it| (it.to_string(), it.log.to_string())).unzip();
        for (label, value) in [
            ("base", &self.base),
            ("PR", &self.pr_url),
            ("specSha", &spec_sha),
            ("tasks", &tasks),
            ("run", &run),
            ("log", &log),
            ("next", &self.next),
        ] {
            value.iter().try_for_each(|value| write!(f, "\n  {label:<8} {value}"))?;
        }
        Ok(())
    }
}
