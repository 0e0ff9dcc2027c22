//! Drafts as refs. Each names a commit of what the agent left, whose first parent has the tree
//! that the step began with.

use anyhow::Result;

use super::replay::Edits;
use super::step::{Kind, Step};
use crate::finding::Finding;
use crate::git::{Commit, FileChange, Message, Oid};
use crate::stages::{Job, backup, withheld};
use crate::support::console;

/// The gate whose findings keep a whole draft on the host.
const SECRETS_GATE: &str = "secrets";
const WORKFLOWS: &str = ".github/workflows";

/// A ref in a change's folder of drafts.
#[derive(Clone)]
pub struct Stored {
    /// The ref's full name.
    pub name: String,
    pub id: Oid,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Draft(Step, Edits),
    /// Early releases kept a bare tree, named by a digest of the step and its starting tree.
    Tree,
    Unknown,
}

/// The change's drafts: this machine's, and then the others that `origin` has.
pub fn load(job: &Job) -> Result<Vec<Stored>> {
    let folder = backup::drafts_folder(job);
    let local = job.repo.refs_in(&folder)?;
    let mut remote = job.backup().refs_in(job, &folder);
    remote.retain(|copy| !local.contains(copy));

    let mut all = Vec::new();
    for (at, (name, id)) in local.iter().chain(&remote).enumerate() {
        let content = match read(job, id)? {
            Some(draft) => draft,
            None if at < local.len() && !name.contains('-') => Content::Tree,
            None => Content::Unknown,
        };
        all.push(Stored { name: format!("{folder}/{name}"), id: id.clone(), content });
    }
    Ok(all)
}

fn read(job: &Job, id: &Oid) -> Result<Option<Content>> {
    let Some(commit) = job.repo.stored_commit(id)? else { return Ok(None) };
    let (Some(step), Some(parent)) = (Step::of_message(&commit.message), commit.parents.first())
    else {
        return Ok(None);
    };
    let edits = Edits { from: job.repo.find_commit(parent)?.tree, to: commit.tree };
    Ok(Some(Content::Draft(step, edits)))
}

/// Keeps `edits`, which were made with `head` checked out, in place of the step's last draft.
pub fn save(job: &Job, step: &Step, head: &Commit, edits: Edits) -> Result<Stored> {
    let name = format!("{}/{}", backup::drafts_folder(job), step.name());
    let commit = commit(job, step, head, &edits)?;
    job.repo.set_ref(&name, &commit.id)?;
    if job.backup().is_on(job)
        && let Some(copy) = pushable(job, step, head, &edits, &commit)?
    {
        job.backup().put(job, &name, &copy.id);
    }
    Ok(Stored { name, id: commit.id, content: Content::Draft(step.clone(), edits) })
}

fn commit(job: &Job, step: &Step, head: &Commit, edits: &Edits) -> Result<Commit> {
    let mut start = head.clone();
    if edits.from != head.tree {
        // Without the base as a parent, the gates would take its changes for the agent's.
        let base = (step.kind == Kind::Conflicts).then_some(&job.base.tip.id);
        let parents = Vec::from_iter([&head.id].into_iter().chain(base));
        start = job.repo.draft_commit(&edits.from, &parents, &Message::new("Start of a draft"))?;
    }
    job.repo.draft_commit(&edits.to, &[&start.id], &step.message())
}

/// The draft as it may leave this machine: without the files that a before-push gate refuses,
/// since half-done work often has some. `None` if it holds a credential, or still does not pass.
fn pushable(
    job: &Job,
    step: &Step,
    head: &Commit,
    edits: &Edits,
    whole: &Commit,
) -> Result<Option<Commit>> {
    let mut objections = job.objections(step.track, whole)?;
    objections.extend(refused_workflows(job, edits)?);
    if objections.is_empty() {
        return Ok(Some(whole.clone()));
    }
    let warn = |what: &str, why: &Finding| {
        let place = why.path.as_ref().map(|path| format!("{path}: ")).unwrap_or_default();
        console::progress(format_args!(
            "warning: {what} on this machine, and will be lost with it: {place}{} [{}]",
            why.message, why.rule
        ));
    };
    let all_stays = format!("the {} step's draft stays", step.kind);
    if let Some(leak) = objections.iter().find(|it| it.rule == SECRETS_GATE) {
        warn(&format!("{all_stays}, for its credential,"), leak);
        return Ok(None);
    }

    let refused = Vec::from_iter(objections.iter().filter_map(|it| it.path.as_ref()));
    let without_refused = |tree: &Oid| {
        let mut changes = job.repo.changes(&head.tree, tree)?;
        changes.retain(|change| refused.iter().any(|path| change.path.starts_with(path)));
        job.repo.edit(tree, changes.iter().map(FileChange::undo))
    };
    let rest = Edits { from: without_refused(&edits.from)?, to: without_refused(&edits.to)? };
    let rest = commit(job, step, head, &rest)?;
    if let Some(objection) = job.objections(step.track, &rest)?.first() {
        warn(&all_stays, objection);
        return Ok(None);
    }
    objections.iter().take(5).for_each(|why| warn("a file of the draft stays", why));
    Ok(Some(rest))
}

/// GitHub refuses a whole push for one workflow that the token may not write, on any ref.
fn refused_workflows(job: &Job, edits: &Edits) -> Result<Vec<Finding>> {
    if !withheld::is_needed(job) {
        return Ok(Vec::new());
    }
    let paths = job.repo.changes(&edits.from, &edits.to)?.into_iter().map(|change| change.path);
    let finding = |path| Finding::error("token", "it may not push workflows", "").in_file(path);
    Ok(paths.filter(|path| path.starts_with(WORKFLOWS)).map(finding).collect())
}
