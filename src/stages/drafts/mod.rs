//! Drafts: an agent's edits, kept under `refs/asdlc/drafts/` from the end of each call, however it
//! ends, until a commit holds them.
//!
//! A later run gives them to the agent of the same step, replayed on the files of that day. They
//! only save work: what that agent leaves is checked as ever.

mod replay;
mod step;
mod store;

use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use camino::Utf8Path;

use self::replay::Edits;
use self::step::{Kind, Step};
use self::store::{Content, Stored};
use super::backup::{self, Backup};
use super::{Branch, Job, Stage, spec};
use crate::agent::{Prompt, Session};
use crate::change::{Track, sha256_hex};
use crate::git::{Commit, FileChange, Oid};
use crate::sandbox::Sandbox;
use crate::{console, text};

const INTERRUPTED: &str = "An earlier try at this step reached no commit. The workspace holds its \
    edits: check them against this job, undo what does not belong, and finish the step.";
const LEFT_OUT: &str = "These edits of an earlier try no longer fit, so the workspace lacks them. \
    Make again what is still needed.";
const MAX_LEFT_OUT: usize = 40_000;

#[derive(Default)]
pub struct Drafts {
    state: Mutex<State>,
    backup: Backup,
}

#[derive(Default)]
struct State {
    /// The stage that is running, and its branch.
    running: Option<(Stage, Track)>,
    /// Those of earlier runs that no step has taken up. `None` until they are read.
    earlier: Option<Vec<Stored>>,
    /// Those of this run, the latest last.
    own: Vec<Own>,
}

/// A draft of this run.
struct Own {
    stored: Stored,
    step: Step,
    edits: Edits,
    /// The commit that was checked out.
    head: Oid,
    /// The tree that the step's last call was asked to work on.
    given: Oid,
    /// Whether that call ended well, so that the stage has seen its edits.
    is_finished: bool,
}

/// What a step starts from.
struct Start {
    tree: Oid,
    /// The drafts that went into `tree`.
    taken: Vec<Stored>,
    /// A diff of their edits that did not.
    left_out: String,
}

/// Which drafts can be of no more use.
#[derive(Clone, Copy)]
pub enum Finished {
    Stage(Stage),
    /// The branch only waits for its merge.
    Branch,
    Change,
}

impl Job<'_> {
    pub(super) fn backup(&self) -> &Backup {
        &self.drafts.backup
    }
}

impl Drafts {
    /// Says which stage the next calls of [`Drafts::work`] belong to.
    pub fn enter(&self, stage: Stage, track: Track) {
        self.lock().running = Some((stage, track));
    }

    /// Lets the agent work on `tree`. Gives the tree that it left, and its answer.
    pub fn work(
        &self,
        job: &Job,
        (sandbox, session): (&mut Sandbox, &mut Session),
        prompt: &Prompt,
        (head, tree): (&Commit, &Oid),
    ) -> Result<(Oid, Option<String>)> {
        let agents = job.agents()?;
        let (stage, track) = self.lock().running.expect("agents work within a stage");
        let step = Step::new(track, stage, prompt);
        let mut start = self.lock().start(job, &step, prompt, tree)?;
        if let Err(cause) = sandbox.checkout(head, &start.tree) {
            if start.tree == *tree || sandbox.checkout(head, tree).is_err() {
                return Err(cause);
            }
            for draft in &start.taken {
                set_aside(job, draft, &format!("a draft cannot be checked out ({cause:#})"))?;
            }
            start.tree = tree.clone();
        }
        let prompt = (prompt.clone())
            .with("interrupted", if start.tree == *tree { "" } else { INTERRUPTED })
            .with("earlier-edits", &start.left_out);

        let answer = agents.work(sandbox, session, &prompt);
        let kept = sandbox.snapshot().and_then(|left| {
            let edits = Edits { from: tree.clone(), to: left.clone() };
            self.lock().keep(job, step, head, edits, answer.is_ok(), &start.taken)?;
            Ok(left)
        });
        if let (Err(_), Err(also)) = (&answer, &kept) {
            console::progress(format_args!("warning: the agent's last edits are lost: {also:#}"));
        }
        let answer = answer?;
        Ok((kept?, answer))
    }

    /// Deletes this run's drafts that `commit` holds, which is on its way to `branch`.
    pub fn settle(&self, job: &Job, branch: &Branch, commit: &Commit) -> Result<()> {
        let mut state = self.lock();
        for own in std::mem::take(&mut state.own) {
            // On the one-PR track, the spec goes to the implementation's branch.
            let is_for_branch = own.step.track == branch.track || own.step.kind == Kind::Spec;
            if is_for_branch && own.is_held_by(job, branch, commit)? {
                self.backup.delete(job, &own.stored.name)?;
            } else {
                state.own.push(own);
            }
        }
        Ok(())
    }

    /// Clears away the drafts of earlier runs that no step will ask for, now that so much of the
    /// work on `branch` is finished. Those that the branch lacks are named.
    pub fn clear(&self, job: &Job, branch: &Branch, finished: Finished) -> Result<()> {
        let is_over = |draft: &mut Stored| match (&draft.content, finished) {
            (Content::Tree | Content::Unknown, _) | (_, Finished::Change) => true,
            // Only a person can ask for it again.
            (Content::Draft(step, _), _) if step.kind == Kind::Amendment => false,
            (Content::Draft(step, _), Finished::Branch) => step.track == branch.track,
            (Content::Draft(step, _), Finished::Stage(stage)) => {
                step.track == branch.track && step.stage == stage
            }
        };
        let over: Vec<Stored> = self.lock().earlier(job)?.extract_if(.., is_over).collect();
        let now = &branch.start(job).tree;
        for draft in over {
            let is_held = match &draft.content {
                Content::Draft(_, edits) => {
                    let replayed = edits.replay(job.repo, now);
                    replayed.is_ok_and(|it| it.tree == *now && it.left_out.is_empty())
                }
                Content::Tree | Content::Unknown => draft.id == *now,
            };
            if !is_held {
                set_aside(job, &draft, "no step is left for an earlier run's draft")?;
            }
            self.backup.delete(job, &draft.name)?;
        }
        self.backup.send(job);
        Ok(())
    }

    /// Says what this run leaves for the next.
    pub fn announce(&self, job: &Job) {
        for Own { step, stored, .. } in self.lock().own.drain(..) {
            let folder = text::shell_quoted(job.repo.dir().as_str());
            console::progress(format_args!(
                "kept the {} step's edits for the next run; `git -C {folder} update-ref -d {}` drops them",
                step.kind, stored.name
            ));
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn earlier(&mut self, job: &Job) -> Result<&mut Vec<Stored>> {
        Ok(match &mut self.earlier {
            Some(earlier) => earlier,
            none => none.insert(store::load(job)?),
        })
    }

    /// `tree` with the edits of every draft for `step`.
    fn start(&mut self, job: &Job, step: &Step, prompt: &Prompt, tree: &Oid) -> Result<Start> {
        let digest = sha256_hex(format!("{}{tree}", prompt.header()).as_bytes());
        let bare_name = format!("{}/{}", backup::drafts_folder(job), &digest[..16]);
        let is_for_step = |draft: &mut Stored| match &draft.content {
            Content::Draft(its_step, _) => its_step.overlaps(step),
            Content::Tree => draft.name == bare_name,
            Content::Unknown => false,
        };
        let mut waiting: Vec<Stored> = self.earlier(job)?.extract_if(.., is_for_step).collect();
        // A wrong test sends a task back to red without its code, which green then gets again.
        if step.kind == Kind::Green && self.own.last().is_some_and(|last| last.step != *step) {
            waiting
                .extend(self.own.iter().filter(|it| it.step == *step).map(|it| it.stored.clone()));
        }

        let edits_of = |draft: &Stored| match &draft.content {
            Content::Draft(_, edits) => edits.clone(),
            Content::Tree | Content::Unknown => Edits { from: tree.clone(), to: draft.id.clone() },
        };
        let mut start = Start { tree: tree.clone(), taken: Vec::new(), left_out: String::new() };
        while !waiting.is_empty() {
            // One draft may have been built on another.
            let next = waiting.iter().position(|draft| edits_of(draft).from == start.tree);
            let draft = waiting.remove(next.unwrap_or(0));
            console::progress(format_args!(
                "{}: going on from the edits that were kept",
                step.kind
            ));
            start.add(job, &draft, &edits_of(&draft))?;
            start.taken.push(draft);
        }
        if step.track == Track::Impl && start.tree != *tree {
            let locked = job.change.locked_paths();
            let mut changes = job.repo.changes(tree, &start.tree)?;
            changes.retain(|change| locked.iter().any(|path| change.path.starts_with(path)));
            start.tree = job.repo.edit(&start.tree, changes.iter().map(FileChange::undo))?;
        }
        Ok(start)
    }

    /// Stores the `edits` of one call as the step's draft, which replaces those that it began with.
    fn keep(
        &mut self,
        job: &Job,
        step: Step,
        head: &Commit,
        mut edits: Edits,
        is_finished: bool,
        taken: &[Stored],
    ) -> Result<()> {
        let given = edits.from.clone();
        let mut replaced = Vec::from_iter(taken.iter().map(|draft| draft.name.clone()));
        for own in self.own.extract_if(.., |own| own.step.overlaps(&step)) {
            // A step's tries build on each other, and its draft has them all.
            if own.step == step && own.head == head.id {
                edits.from = own.edits.from;
            }
            replaced.push(own.stored.name);
        }
        if edits.from != edits.to {
            let stored = store::save(job, &step, head, edits.clone())?;
            replaced.retain(|name| *name != stored.name);
            self.own.push(Own { stored, step, edits, head: head.id.clone(), given, is_finished });
        }
        replaced.iter().try_for_each(|name| job.backup().delete(job, name))?;
        job.backup().send(job);
        Ok(())
    }
}

impl Start {
    fn add(&mut self, job: &Job, draft: &Stored, edits: &Edits) -> Result<()> {
        let replayed = edits.replay(job.repo, &self.tree)?;
        self.tree = replayed.tree;
        if replayed.left_out.is_empty() {
            return Ok(());
        }
        let paths = Vec::from_iter(replayed.left_out.iter().take(5).map(|path| path.as_str()));
        set_aside(job, draft, &format!("a draft's edits of {} no longer fit", paths.join(", ")))?;
        let diff = job.repo.patch_within(&edits.from, &edits.to, &replayed.left_out)?;
        self.left_out += &format!("{LEFT_OUT}\n{}\n", text::head(&diff, MAX_LEFT_OUT));
        Ok(())
    }
}

impl Own {
    fn is_held_by(&self, job: &Job, branch: &Branch, commit: &Commit) -> Result<bool> {
        // Other steps are followed by a push only if all that passed of their work is in it. A
        // round of fixes is pushed without those that failed.
        let may_be_left_out = matches!(self.step.kind, Kind::Fix | Kind::Conflicts);
        if self.is_finished && !may_be_left_out && commit.tree != self.given {
            return Ok(true);
        }
        let is_never_taken = |path: &Utf8Path| match self.step.track {
            Track::Spec => !spec::is_authors(job, path),
            Track::Impl => path.starts_with(job.change.dir()),
        };
        for id in job.repo.own_changes(&branch.start(job).id, &commit.id, &[])?.iter().rev() {
            let differences = job.repo.changes(id, &self.edits.to)?;
            if differences.iter().all(|change| is_never_taken(&change.path)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn set_aside(job: &Job, draft: &Stored, why: &str) -> Result<()> {
    let place = job.backup().set_aside(job, &draft.name, &draft.id)?;
    console::progress(format_args!("{why}; it stays at {place}"));
    Ok(())
}
