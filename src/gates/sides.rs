//! Splits a diff into its tests and its production code, and reads a tree's OpenSpec files.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::change::{CHANGES_DIR, ChangeId};
use crate::git::{Blob, Edit, FileChange, Oid, Repo};
use crate::openspec::Memory;
use crate::paths::Portable;
use crate::syntax::{self, Kind};

/// A Rust file with inline tests can be on both sides. Docs and manifests are on neither.
pub struct Sides {
    pub tests: Vec<Utf8PathBuf>,
    pub production: Vec<Utf8PathBuf>,
    /// Turn the old tree into one with its own production code and the new tests.
    overlay: Vec<Edit>,
}

impl Sides {
    pub fn of(repo: &Repo, changes: &[FileChange]) -> Result<Sides> {
        let needs_content = |change: &&FileChange| syntax::may_hold_inline_tests(&change.path);
        let blobs = changes.iter().filter(needs_content).flat_map(|it| [&it.old, &it.new]);
        let ids = blobs.flatten().filter(|blob| blob.is_file()).map(|blob| &blob.id);
        let mut contents = repo.read_all(ids)?.into_iter();

        let mut sides = Sides { tests: Vec::new(), production: Vec::new(), overlay: Vec::new() };
        for change in changes {
            let mut content = |blob: &Option<Blob>| {
                blob.as_ref().filter(|it| it.is_file() && needs_content(&change))?;
                contents.next().flatten()
            };
            let (path, old, new) = (&change.path, content(&change.old), content(&change.new));
            let (old, new) = (old.as_deref(), new.as_deref());
            let in_tests = syntax::tests_differ(path, old, new);
            let in_production = syntax::production_differs(path, old, new);
            sides.tests.extend(in_tests.then(|| path.clone()));
            sides.production.extend(in_production.then(|| path.clone()));
            if syntax::kind_of(path) != Kind::Production || !in_production {
                sides.overlay.push(change.apply());
            } else if in_tests && let Some(mixed) = syntax::lay_tests_over(path, old, new) {
                sides.overlay.push(Edit::Write(path.clone(), mixed));
            }
        }
        Ok(sides)
    }

    /// `old`'s production code under the new tests.
    pub fn tests_over(self, repo: &Repo, old: &Oid) -> Result<Oid> {
        repo.edit(old, self.overlay)
    }
}

/// What lint needs of a tree. Of intake and of the archive, only the names are read.
pub fn openspec_files(repo: &Repo, tree: &Oid, change: &ChangeId) -> Result<Memory> {
    let is_read = |path: &Utf8Path| {
        let is_text = matches!(
            path.extension().map(str::to_lowercase).as_deref(),
            Some("md" | "yaml" | "yml")
        );
        let archive = Utf8Path::new(CHANGES_DIR).slash("archive");
        is_text && !path.starts_with(archive) && !path.starts_with(change.file("intake"))
    };
    let listed = repo.files(tree, &["openspec".as_ref()])?;
    let (read, named): (Vec<_>, Vec<_>) = listed.into_iter().partition(|(path, _)| is_read(path));
    let named = named.into_iter().map(|(path, _)| (path, Vec::new()));
    Ok(repo.contents(read)?.into_iter().chain(named).collect())
}
