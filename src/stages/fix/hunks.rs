//! The runs of lines that an edit changed, and whether they are where a thread is.

use std::ops::Range;

use anyhow::Result;
use camino::Utf8Path;
use similar::{Algorithm, DiffTag};

use crate::git::{Oid, Repo};
use crate::review::{Thread, follow_lines};

/// Lines count from 0. An insertion has no `old` lines, and a deletion no `new` ones.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Hunk {
    /// Whether it changes one of `lines`, or inserts right beside them.
    pub fn touches(&self, lines: &Range<usize>) -> bool {
        if self.old.is_empty() || lines.is_empty() {
            return self.old.start <= lines.end && lines.start <= self.old.end;
        }
        self.old.start < lines.end && lines.start < self.old.end
    }
}

pub fn between(before: &str, after: &str) -> Vec<Hunk> {
    let before = Vec::from_iter(before.lines());
    let after = Vec::from_iter(after.lines());
    let runs = similar::capture_diff_slices(Algorithm::Patience, &before, &after);
    let changed = runs.iter().filter(|run| run.tag() != DiffTag::Equal);
    changed.map(|run| Hunk { old: run.old_range(), new: run.new_range() }).collect()
}

/// A file that is missing is empty.
pub fn text(repo: &Repo, tree: &Oid, path: &Utf8Path) -> Result<String> {
    Ok(repo.read_text(tree, path)?.unwrap_or_default())
}

/// The lines that `thread` is on, in its file as `tree` has it. `None` if they have changed, or
/// the thread is on the whole file.
pub fn lines_of(repo: &Repo, thread: &Thread, tree: &Oid) -> Result<Option<Range<usize>>> {
    let now = text(repo, tree, &thread.path)?;
    for anchor in &thread.anchors {
        let saw = text(repo, &anchor.commit, &thread.path)?;
        let lines = anchor.lines.start().saturating_sub(1)..*anchor.lines.end();
        if let Some(found) = follow_lines(&saw, lines, &now) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The hunks from `before` to `fixed` that `now` no longer has.
pub fn undone(before: &str, fixed: &str, now: &str) -> Vec<Hunk> {
    let later = between(fixed, now);
    let before_lines = Vec::from_iter(before.lines());
    let now_lines = Vec::from_iter(now.lines());
    let undoes = |later: &Hunk, fix: &Hunk| {
        if !later.touches(&fix.new) {
            return false;
        }
        if !fix.new.is_empty() {
            return !later.old.is_empty();
        }
        let deleted = &before_lines[fix.old.clone()];
        now_lines[later.new.clone()].iter().any(|line| deleted.contains(line))
    };
    let mut hunks = between(before, fixed);
    hunks.retain(|fix| later.iter().any(|later| undoes(later, fix)));
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_is_undone_only_by_an_edit_of_its_own_lines() {
        // The fix replaces the second line and deletes the fourth.
        let lines = |letters: &str| String::from_iter(letters.chars().flat_map(|it| [it, '\n']));
        for (now, expected) in [
            ("aBce", &[][..]),
            ("xAB+c+ez", &[]),
            ("abce", &[1]),
            ("aXce", &[1]),
            ("ace", &[1]),
            ("aBcde", &[3]),
            ("abcde", &[1, 3]),
        ] {
            let found = undone(&lines("abcde"), &lines("aBce"), &lines(now));
            assert_eq!(Vec::from_iter(found.iter().map(|it| it.old.start)), expected, "{now}");
        }
    }
}
