//! Code that many other files use.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::diff::Diff;
use super::{Level, Signal};
use crate::syntax::{self, Classifier, Definition, Kind, Language, Role};

/// From this many other production files on, a definition is widely used.
const WIDE: usize = 10;
/// A diff that edits more is L2 by its size already.
const MAX_LOOKED_UP: usize = super::rating::MAX_LOCAL_LINES;

/// For each name, the files that have it as a whole word.
pub type Mentions = BTreeMap<String, BTreeSet<Utf8PathBuf>>;

pub(super) struct Edited {
    path: Utf8PathBuf,
    definition: Definition,
    /// A user of the definition has each of these. Many things are called `run`, so the name
    /// alone proves little.
    clues: Vec<String>,
}

/// The functions and values that the base has, and whose code changes.
pub(super) fn edited(diff: &Diff) -> Vec<Edited> {
    let edited = diff.sides().into_iter().flat_map(|side| side.edited());
    let mut names = HashSet::<_>::from_iter(edited.map(Definition::full_name));
    let is_edited = |it: &&Definition| {
        matches!(it.role, Role::Function | Role::Value) && names.remove(&it.full_name())
    };
    let with_clues = |definition: &Definition| {
        let clues = syntax::clues_to_use(diff.path, definition);
        Edited { path: diff.path.to_owned(), definition: definition.clone(), clues }
    };
    diff.old.definitions.iter().filter(is_edited).map(with_clues).collect()
}

pub(super) fn signals(
    edited: &[Edited],
    classifier: &Classifier,
    look_up: impl FnOnce(&[&str]) -> Result<Mentions>,
) -> Result<Vec<Signal>> {
    let edited =
        Vec::from_iter(edited.iter().filter(|it| !it.clues.is_empty()).take(MAX_LOOKED_UP));
    let names = BTreeSet::from_iter(edited.iter().flat_map(|it| &it.clues).map(String::as_str));
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let mentions = look_up(&Vec::from_iter(names))?;
    let signal = |Edited { path, definition, clues }: &Edited| {
        let has_every_clue = |file: &Utf8Path| {
            clues.iter().all(|clue| mentions.get(clue).is_some_and(|files| files.contains(file)))
        };
        let is_user = |file: &&Utf8PathBuf| {
            *file != path
                && Language::of(file) == Language::of(path)
                && classifier.kind(file) == Kind::Production
                && has_every_clue(file)
        };
        let users = mentions.get(&clues[0])?.iter().filter(is_user).count();
        let reason = format!("changes `{}`, which {users} other files use", definition.full_name());
        let signal = Signal::new(Level::L2, "widely-used", reason);
        (users >= WIDE).then(|| signal.in_file(path).on_line(*definition.lines.start()))
    };
    Ok(edited.into_iter().filter_map(signal).collect())
}
