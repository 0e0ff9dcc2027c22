//! Rates what git holds: reads a diff or a proposal, and hands it to `risk`.

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::change::ChangeId;
use crate::config::Settings;
use crate::ecosystems;
use crate::git::{Blob, FileChange, Oid, Repo};
use crate::risk::{self, Content, File, Rating};
use crate::syntax::Classifier;

const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_DIFF_BYTES: usize = 64 << 20;

/// `changes` lead away from the tree `base`.
pub fn diff(
    repo: &Repo,
    base: &Oid,
    changes: &[FileChange],
    settings: &Settings,
) -> Result<Rating> {
    // What keeps `openspec/` out of the build changes nothing that is built.
    let changes = &crate::adoption::without_fixes(repo, base, changes)?;
    let blobs = changes.iter().flat_map(|change| [&change.old, &change.new]).flatten();
    let ids = Vec::from_iter(blobs.filter(|blob| blob.is_file()).map(|blob| &blob.id));
    let mut total = 0;
    let fits = Vec::from_iter(repo.sizes(ids.iter().copied())?.into_iter().map(|size| {
        total += if size <= MAX_FILE_BYTES { size } else { 0 };
        size <= MAX_FILE_BYTES && total <= MAX_DIFF_BYTES
    }));
    let wanted = ids.iter().zip(&fits).filter(|(_, fits)| **fits).map(|(id, _)| id);
    let mut read = repo.read_all(wanted)?.into_iter();
    let mut fits = fits.into_iter();

    let mut content = |blob: &Option<Blob>| -> Result<Content> {
        Ok(match blob {
            None => Content::Absent,
            Some(blob) if !blob.is_file() => Content::Link,
            Some(_) if fits.next() == Some(false) => Content::TooLarge,
            Some(blob) => {
                let bytes = read.next().flatten();
                Content::Bytes(bytes.with_context(|| format!("git lacks the blob {}", blob.id))?)
            }
        })
    };
    let listing = repo.listing(base)?;
    let read_base = |path: &Utf8Path| {
        listing.get(path)?;
        repo.read_text(base, path).ok().flatten()
    };
    let mut files = Vec::new();
    for FileChange { path, old, new } in changes {
        let is_only_in_a_program =
            ecosystems::ALL.iter().any(|it| it.is_only_in_a_program(path, &read_base));
        files.push(File {
            path: path.clone(),
            old: content(old)?,
            new: content(new)?,
            is_only_in_a_program,
        });
    }
    let classifier = Classifier::of(repo, settings, base)?;
    risk::rate(&files, &settings.risk, &classifier, |names| repo.mentions(base, names))
}

/// The proposal in `tree`, for a change to the tree `base`. Without one, there is no signal.
pub fn proposal(
    repo: &Repo,
    base: &Oid,
    tree: &Oid,
    change: &ChangeId,
    settings: &Settings,
) -> Result<Rating> {
    let path = change.file("proposal.md");
    Ok(match repo.read_text(tree, &path)? {
        Some(text) => risk::rate_proposal(
            &path,
            &text,
            &settings.risk,
            &Classifier::of(repo, settings, base)?,
        ),
        None => Rating::of(Vec::new()),
    })
}
