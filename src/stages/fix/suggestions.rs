//! Applies reviewers' suggestions to a tree, with no model.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::git::{Blob, Edit, Mode, Oid, Repo};
use crate::review::{Account, Placed, Suggestion, apply_suggestions};
use crate::state::OpenThread;

/// A suggestion, with the file as its author saw it.
pub struct Suggested {
    pub path: Utf8PathBuf,
    pub by: Account,
    suggestion: Suggestion,
    saw: String,
    lines: RangeInclusive<usize>,
}

impl Suggested {
    /// The suggestion that is the thread's last word, if it is one.
    pub fn of(repo: &Repo, open: &OpenThread) -> Result<Option<Suggested>> {
        let OpenThread { thread, last, .. } = open;
        let Some(suggestion) = Suggestion::within(&last.body) else { return Ok(None) };
        let Some(by) = last.author.clone() else { return Ok(None) };
        // After a rebase, the commit that it was written on may be gone.
        for anchor in &thread.anchors {
            if let Some(saw) = exact_text(repo, &anchor.commit, &thread.path)? {
                let path = thread.path.clone();
                let lines = anchor.lines.clone();
                return Ok(Some(Suggested { path, by, suggestion, saw, lines }));
            }
        }
        Ok(None)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// A program can apply it: its lines stand, and no other suggestion wants them.
    Applies,
    ChangesNothing,
    NeedsAnAgent,
}

pub fn which_fit(repo: &Repo, tree: &Oid, all: &[&Suggested]) -> Result<Vec<Fit>> {
    let mut fits = vec![Fit::NeedsAnAgent; all.len()];
    for file in by_file(repo, tree, all)? {
        for (at, placed) in &file.placed {
            if file.placed.iter().any(|(_, other)| placed.clashes_with(other)) {
                continue;
            }
            let is_same = apply_suggestions(&file.text, vec![placed]) == file.text;
            fits[*at] = if is_same { Fit::ChangesNothing } else { Fit::Applies };
        }
    }
    Ok(fits)
}

/// `tree` with suggestions that fit each other. `None` if one of them does not fit `tree`.
pub fn apply(repo: &Repo, tree: &Oid, all: &[&Suggested]) -> Result<Option<Oid>> {
    let files = by_file(repo, tree, all)?;
    if files.iter().map(|file| file.placed.len()).sum::<usize>() < all.len() {
        return Ok(None);
    }
    let write = |file: &File| {
        let placed = file.placed.iter().map(|(_, placed)| placed).collect();
        Edit::Write(file.path.to_owned(), apply_suggestions(&file.text, placed).into())
    };
    let written = repo.edit(tree, files.iter().map(write))?;
    // A file is written as an ordinary one, and a script must stay executable.
    let keep_mode = repo.changes(tree, &written)?.into_iter().filter_map(|change| {
        let mode = change.old?.mode;
        Some(Edit::Place(change.path, Blob { mode, ..change.new? }))
    });
    repo.edit(&written, keep_mode).map(Some)
}

struct File<'a> {
    path: &'a Utf8Path,
    text: String,
    /// Each with its position among all suggestions.
    placed: Vec<(usize, Placed)>,
}

fn by_file<'a>(repo: &Repo, tree: &Oid, all: &[&'a Suggested]) -> Result<Vec<File<'a>>> {
    let mut groups = BTreeMap::<&Utf8Path, Vec<usize>>::new();
    for (at, suggested) in all.iter().enumerate() {
        groups.entry(&suggested.path).or_default().push(at);
    }
    let mut files = Vec::new();
    for (path, group) in groups {
        let is_link = repo.files(tree, &[path])?.iter().any(|(_, blob)| blob.mode == Mode::Symlink);
        let Some(text) = exact_text(repo, tree, path)?.filter(|_| !is_link) else { continue };
        let place = |at: usize| {
            let Suggested { suggestion, saw, lines, .. } = all[at];
            Some((at, suggestion.clone().place(saw, lines, &text)?))
        };
        files.push(File { path, placed: group.into_iter().filter_map(place).collect(), text });
    }
    Ok(files)
}

/// A file in another encoding would not come back byte for byte, so it is left to the agent.
fn exact_text(repo: &Repo, tree: &Oid, path: &Utf8Path) -> Result<Option<String>> {
    let text = repo.read(tree, path)?.and_then(|bytes| String::from_utf8(bytes).ok());
    Ok(text.filter(|text| !text.contains('\0')))
}
