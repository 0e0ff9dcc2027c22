//! Checkpoints as refs. Each names a commit of what the agent left, whose first parent has the tree
//! that the step began with.

use anyhow::Result;
use camino::Utf8Path;

use super::replay::Edits;
use super::step::{Step, StepKind};
use crate::delivery::saved_work_refs::{KeptRef, KeptRefs};
use crate::delivery::workflow_patch::{self, WORKFLOWS};
use crate::delivery::{GatedCommit, Gating};
use crate::finding::Finding;
use crate::gates::secrets;
use crate::git::{Commit, FileChange, Message, Oid};
use crate::observe::Change;
use crate::state::refs;
use crate::support::console;

/// A ref in a change's folder of checkpoints.
#[derive(Clone)]
pub struct Stored {
    /// The ref's full name.
    pub name: String,
    pub id: Oid,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Step(Step, Edits),
    /// Early releases kept a bare tree, named by a digest of the step and its starting tree.
    Tree,
    Unknown,
}

/// The change's checkpoints: this machine's, and then the others that `origin` has.
pub fn load(change: &Change, kept: &KeptRefs) -> Result<Vec<Stored>> {
    let mut all = Vec::new();
    for KeptRef { name, leaf, id, is_local } in kept.list(&refs::checkpoints_folder(&change.id))? {
        let content = match read(change, &id)? {
            Some(content) => content,
            None if is_local && !leaf.contains('-') => Content::Tree,
            None => Content::Unknown,
        };
        all.push(Stored { name, id, content });
    }
    Ok(all)
}

fn read(change: &Change, id: &Oid) -> Result<Option<Content>> {
    let Some(commit) = change.repo.stored_commit(id)? else { return Ok(None) };
    let Some(step) = Step::of_message(&commit.message) else { return Ok(None) };
    let Some(parent) = commit.parents.first() else { return Ok(None) };
    let edits = Edits { from: change.repo.find_commit(parent)?.tree, to: commit.tree };
    Ok(Some(Content::Step(step, edits)))
}

/// Keeps `edits`, which were made with `head` checked out, in place of the step's last checkpoint.
pub fn save(
    change: &Change,
    kept: &KeptRefs,
    step: &Step,
    head: &Commit,
    edits: Edits,
) -> Result<Stored> {
    let name = format!("{}/{}", refs::checkpoints_folder(&change.id), step.name());
    let commit = commit(change, step, head, &edits)?;
    change.repo.set_ref(&name, &commit.id)?;
    if kept.is_backed_up
        && let Some(copy) = pushable(change, step, head, &edits, &commit)?
    {
        kept.back_up(&name, &copy);
    }
    Ok(Stored { name, id: commit.id, content: Content::Step(step.clone(), edits) })
}

fn commit(change: &Change, step: &Step, head: &Commit, edits: &Edits) -> Result<Commit> {
    let mut start = head.clone();
    if edits.from != head.tree {
        // Without the base as a parent, the gates would take its changes for the agent's.
        let base = (step.kind == StepKind::Conflicts).then_some(&change.base.tip.id);
        let parents = Vec::from_iter([&head.id].into_iter().chain(base));
        start =
            change.repo.draft_commit(&edits.from, &parents, &Message::new("Start of a draft"))?;
    }
    change.repo.draft_commit(&edits.to, &[&start.id], &step.message())
}

/// The checkpoint as it may leave this machine: without the files that a before-push gate refuses,
/// since half-done work often has some. `None` if it holds a credential, or still does not pass.
fn pushable(
    change: &Change,
    step: &Step,
    head: &Commit,
    edits: &Edits,
    whole: &Commit,
) -> Result<Option<GatedCommit>> {
    let gating = Gating::before_push(change, step.track, whole)?;
    let mut objections = gating.clone().faults();
    objections.extend(refused_workflows(change, edits)?);
    if objections.is_empty() {
        return Ok(gating.passed());
    }

    let warn = |what: &str, why: &Finding| {
        let place = why.path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default();
        console::progress(format_args!(
            "warning: {what} on this machine alone, unless it is committed: {place}{} [{}]",
            why.message, why.rule
        ));
    };
    let all_stays = format!("the {} step's draft stays", step.kind);
    if let Some(leak) = objections.iter().find(|it| it.rule == secrets::ID) {
        warn(&format!("{all_stays}, for its credential,"), leak);
        return Ok(None);
    }

    let refused = Vec::from_iter(objections.iter().filter_map(|it| it.path.as_ref()));
    let without_refused = |tree: &Oid| {
        let mut changes = change.repo.changes(&head.tree, tree)?;
        changes.retain(|edit| refused.iter().any(|path| edit.path.starts_with(path)));
        change.repo.edit(tree, changes.iter().map(FileChange::undo))
    };
    let rest = Edits { from: without_refused(&edits.from)?, to: without_refused(&edits.to)? };
    let rest = commit(change, step, head, &rest)?;
    let rest = match Gating::before_push(change, step.track, &rest)? {
        Gating::Passed(rest) => rest,
        Gating::Refused(objections) => {
            warn(&all_stays, &objections[0]);
            return Ok(None);
        }
    };
    // The tests that a spec's author writes ahead cannot leave before the spec, and follow it at once.
    let is_ahead = |path: &Utf8Path| change.has_no_spec_yet() && change.is_ahead_of_spec(path);
    objections.retain(|it| !it.path.as_deref().is_some_and(is_ahead));
    objections.iter().take(5).for_each(|why| warn("a file of the draft stays", why));
    Ok(Some(rest))
}

/// The workflows that cannot leave. GitHub refuses a whole push for one workflow that the token may
/// not write, on any ref.
fn refused_workflows(change: &Change, edits: &Edits) -> Result<Vec<Finding>> {
    if !workflow_patch::is_needed(change) {
        return Ok(Vec::new());
    }
    let paths = change.repo.changes(&edits.from, &edits.to)?.into_iter().map(|change| change.path);
    let finding = |path| Finding::error("token", "it may not push workflows", "").in_file(path);
    Ok(paths.filter(|path| path.starts_with(WORKFLOWS)).map(finding).collect())
}
