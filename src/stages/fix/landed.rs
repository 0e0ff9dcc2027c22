//! Checks, right before the replies, that the branch still has each fix.
//!
//! A commit's trailer only says that a fix was made. Since then a later fix or a person may have
//! undone it, the commit may be gone, or its edits of workflows may have been declined.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::hunks::{self, Hunk};

use crate::delivery::workflow_patch;
use crate::forge::PullState;
use crate::git::{Commit, Oid, Repo};
use crate::observe::Change;
use crate::review::Suggestion;
use crate::state::{Branch, FixHistory, Item, Landing};

/// An edit that the branch lacks.
struct Loss {
    path: Utf8PathBuf,
    /// `None` for all of the file.
    hunk: Option<Hunk>,
}

/// The landing of each of `items` that has a fix in `history`, by its key.
pub fn check<'i>(
    change: &Change,
    branch: &Branch,
    history: &FixHistory,
    items: &'i [Item],
) -> Result<HashMap<&'i str, Landing>> {
    let mut by_commit = HashMap::<&Oid, Vec<&Item>>::new();
    for item in items {
        if let Some((commit, _)) = history.fix_of(&item.key) {
            by_commit.entry(commit).or_default().push(item);
        }
    }
    let mut landings = HashMap::new();
    if by_commit.is_empty() {
        return Ok(landings);
    }
    let tip = current_tip(change, branch)?;
    for (commit, fixed) in by_commit {
        let fix = change.repo.find_commit(commit)?;
        let found = if fix == tip && change.repo.is_sealed(&fix)? {
            vec![Landing::In(fix.id); fixed.len()]
        } else {
            of_commit(change, branch, &fix, &tip, &fixed)?
        };
        landings.extend(fixed.iter().map(|item| item.key.as_str()).zip(found));
    }
    Ok(landings)
}

/// The pull request's head, which people may have moved since this run pushed.
fn current_tip(change: &Change, branch: &Branch) -> Result<Commit> {
    let ours = branch.start(&change.base);
    let Some(pull) = branch.pull.as_ref().filter(|pull| pull.head_commit != ours.id) else {
        return Ok(ours.clone());
    };
    // A forge's API lags behind a push, and git does not.
    let origin = &change.workplace.origin;
    let pushed = origin.heads()?.branches.remove(&branch.name);
    let pushed = pushed.filter(|_| pull.state == PullState::Open);
    origin.fetch_commit(pushed.as_ref().unwrap_or(&pull.head_commit))
}

/// A landing for each of the `items` that the commit `fix` was made for.
fn of_commit(
    change: &Change,
    branch: &Branch,
    fix: &Commit,
    tip: &Commit,
    items: &[&Item],
) -> Result<Vec<Landing>> {
    let repo = change.repo;
    let is_on_branch = repo.is_ancestor(&fix.id, &tip.id)?;
    if items.iter().all(|item| item.is_base_moved()) {
        let landing = if is_on_branch { Landing::In(fix.id.clone()) } else { Landing::Rewritten };
        return Ok(vec![landing; items.len()]);
    }
    let parent = repo.resolve(&format!("{}^", fix.id))?.unwrap_or_else(|| fix.id.clone());
    let holder = if is_on_branch { &fix.id } else { &tip.id };
    let mut landings = vec![Landing::In(holder.clone()); items.len()];

    let mut edited = Vec::from_iter(repo.changes(&parent, &fix.id)?.into_iter().map(|it| it.path));
    edited.retain(|path| *path != change.id.workflows_patch());
    let places = items.iter().map(|item| Location::of(repo, item, &parent));
    let places: Vec<Location> = places.collect::<Result<_>>()?;

    for patch in workflow_patch::patches_since(change, &parent, &branch.start(&change.base).id)? {
        let is_applied = patch.is_applied(repo, &tip.tree)?;
        for path in &patch.paths {
            let loss = Loss { path: path.clone(), hunk: None };
            // A suggestion edits only the file that it is on.
            let is_suggestion = |at: usize| {
                items[at].comment().is_some_and(|it| Suggestion::within(&it.body).is_some())
            };
            for at in loss.owners(&places) {
                if is_suggestion(at) && !places[at].has(&loss) {
                    continue;
                }
                if !is_applied {
                    landings[at] = Landing::Declined(path.clone());
                } else if matches!(landings[at], Landing::In(_)) {
                    let applied = repo.last_changes(&tip.id, &patch.paths, 1)?.pop();
                    landings[at] = Landing::In(applied.unwrap_or_else(|| tip.id.clone()));
                }
            }
        }
        edited.extend(patch.paths);
    }

    // An amended commit keeps its trailers, whatever is left of its edits.
    if !repo.is_sealed(fix)? {
        for (landing, place) in landings.iter_mut().zip(&places) {
            if edited.is_empty() || place.path.is_some_and(|path| !edited.contains(path)) {
                *landing = Landing::Rewritten;
            }
        }
    }
    for loss in losses(change, &parent, fix, tip)? {
        for at in loss.owners(&places) {
            landings[at] =
                if is_on_branch { Landing::Changed(loss.path.clone()) } else { Landing::Rewritten };
        }
    }
    Ok(landings)
}

/// The edits from `parent` to `fix` that `tip` lacks.
fn losses(change: &Change, parent: &Oid, fix: &Commit, tip: &Commit) -> Result<Vec<Loss>> {
    let repo = change.repo;
    let later = repo.changes(&fix.tree, &tip.tree)?;
    let later: HashMap<_, _> = later.iter().map(|change| (&change.path, &change.new)).collect();
    let mut losses = Vec::new();
    for edit in repo.changes(parent, &fix.id)? {
        let path = &edit.path;
        let Some(&now) = later.get(path).filter(|_| *path != change.id.workflows_patch()) else {
            continue;
        };
        if *now == edit.old {
            losses.push(Loss { path: path.clone(), hunk: None });
            continue;
        }
        let text = |tree| hunks::text(repo, tree, path);
        let undone = hunks::undone(&text(parent)?, &text(&fix.tree)?, &text(&tip.tree)?);
        losses.extend(undone.into_iter().map(|hunk| Loss { path: path.clone(), hunk: Some(hunk) }));
    }
    Ok(losses)
}

/// Where an item was asked for, in the files as they were before its fix.
struct Location<'i> {
    path: Option<&'i Utf8PathBuf>,
    lines: Option<Range<usize>>,
}

impl<'i> Location<'i> {
    fn of(repo: &Repo, item: &'i Item, tree: &Oid) -> Result<Location<'i>> {
        let Some(thread) = item.thread().filter(|thread| !thread.is_general()) else {
            return Ok(Location { path: None, lines: None });
        };
        Ok(Location { path: Some(&thread.path), lines: hunks::lines_of(repo, thread, tree)? })
    }

    fn has(&self, loss: &Loss) -> bool {
        let known = self.lines.as_ref().zip(loss.hunk.as_ref());
        self.path == Some(&loss.path) && known.is_none_or(|(lines, hunk)| hunk.touches(lines))
    }
}

impl Loss {
    /// The positions of the `places` that it is at. If it is at none, it may be any item's.
    fn owners(&self, places: &[Location]) -> Vec<usize> {
        let at_it = Vec::from_iter((0..places.len()).filter(|at| places[*at].has(self)));
        if at_it.is_empty() { Vec::from_iter(0..places.len()) } else { at_it }
    }
}
