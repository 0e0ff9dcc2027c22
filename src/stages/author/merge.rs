//! Merges the base branch into a change's branch. Conflicts go to the agent.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::prompts;
use crate::agent::{Prompt, Role};
use crate::approval::Approval;
use crate::change::Track;
use crate::delivery::{Gating, commits};
use crate::git::{Commit, FileChange, Merge, Message, Oid};
use crate::observe::Change;
use crate::secret;
use crate::state::files;
use crate::state::wording::quote;
use crate::support::{console, text};

/// The bounds on what the agent is told of the base's commits.
const MAX_COMMITS: usize = 15;
const MAX_CAPTION_BYTES: usize = 1_500;
const MAX_PATCH_BYTES: usize = 4_000;
/// The most conflicts whose history is looked up. Windows limits the length of a command.
const MAX_PATHS: usize = 100;

pub enum Merged {
    Done(Commit),
    /// The tries have run out, and this is still wrong.
    Failed(String),
}

pub fn message(change: &Change) -> Message {
    Message::new(format!("Merge {}", change.base.branch))
}

/// `head` with the base branch merged in. `resolve` has the agent edit a tree with conflicts.
pub fn base_into(
    change: &Change,
    track: Track,
    head: &Commit,
    message: Message,
    mut resolve: impl FnMut(&Prompt, &Oid) -> Result<Oid>,
) -> Result<Merged> {
    let base = &change.base;
    let merge = change.repo.merge(&head.id, &change.base.tip.id)?;
    let merge = if track == Track::Impl { prefer_approved_spec(change, merge)? } else { merge };
    let commit =
        |tree: &Oid| commits::make(change, tree, &[&head.id, &base.tip.id], message.clone());
    if merge.conflicts.is_empty() {
        return commit(&merge.tree).map(Merged::Done);
    }
    let conflicts: Vec<&str> = merge.conflicts.iter().map(|path| path.as_str()).collect();
    let mut prompt = prompts::of_role(change, Role::Fix)?
        .with("conflicts", &conflicts.join("\n"))
        .with("base-changes", &base_changes(change, head, &merge.conflicts)?);
    let mut tree = merge.tree.clone();
    for _ in 0..change.tries() {
        console::progress(format_args!("resolving conflicts with {}", base.branch));
        tree = resolve(&prompt, &tree)?;
        let merged = commit(&tree)?;
        match Gating::before_push(change, track, &merged)? {
            Gating::Passed(_) => return Ok(Merged::Done(merged)),
            Gating::Refused(faults) => prompt.findings = quote::findings(&faults),
        }
    }
    Ok(Merged::Failed(prompt.findings))
}

/// What the base did to `conflicts` since `head` left it, and why: its commits, oldest first.
fn base_changes(change: &Change, head: &Commit, conflicts: &[Utf8PathBuf]) -> Result<String> {
    let repo = change.repo;
    let paths = &conflicts[..conflicts.len().min(MAX_PATHS)];
    let newest_first = repo.edits_of(paths, &head.id, &change.base.tip.id)?;
    let mut parts = Vec::new();
    if newest_first.len() > MAX_COMMITS {
        let left_out = text::count(newest_first.len() - MAX_COMMITS, "earlier commit");
        parts.push(format!("[{left_out} left out]"));
    }
    // A commit may add a credential that a later one removes.
    let known = secret::of_host();
    for commit in newest_first.iter().take(MAX_COMMITS).rev() {
        let caption = secret::redact(&repo.caption(commit)?, &known);
        parts.push(text::head(&caption, MAX_CAPTION_BYTES).into_owned());
        let patch = secret::redact(&repo.patch_of(commit, paths)?, &known);
        parts.push(text::head(&patch, MAX_PATCH_BYTES).into_owned());
    }
    Ok(parts.join("\n\n"))
}

/// Settles conflicts in the spec. One that left the one-PR track and was squashed has no history in
/// common with the branch's copy, so git sees some. The approved one wins.
fn prefer_approved_spec(change: &Change, mut merge: Merge) -> Result<Merge> {
    let is_locked = |path: &Utf8Path| !files::is_unlocked(&change.id, path);
    if matches!(change.approval, Approval::Own(_))
        || !merge.conflicts.iter().any(|it| is_locked(it))
    {
        return Ok(merge);
    }
    let differences = change.repo.changes(&merge.tree, &change.base.tip.tree)?;
    let approved = differences.iter().filter(|it| is_locked(&it.path)).map(FileChange::apply);
    merge.tree = change.repo.edit(&merge.tree, approved)?;
    merge.conflicts.retain(|path| !is_locked(path));
    Ok(merge)
}
