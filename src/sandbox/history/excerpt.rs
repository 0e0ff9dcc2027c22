//! Collects objects for a sandbox, and withholds those that may not go there.
//!
//! An object that is withheld gets a stand-in, which git shows in its place through a ref under
//! `refs/replace/`. So every commit keeps its id, and `git log -p` and `git blame` go on past it.

use std::collections::HashSet;
use std::num::NonZero;
use std::thread;

use anyhow::{Context, Result};
use asdlc_guest::protocol::HistoryView;

use super::bounds::{self, MAX_FILE_BYTES};
use crate::git::{Edit, Node, Object, ObjectKind, Oid, Repo, Tag};
use crate::secret::{self, Secret};
use crate::support::text;

/// The most content that one thread holds while it scans.
const BATCH_BYTES: u64 = 4 << 20;
const COMMITS_PER_BATCH: usize = 2_000;
/// The one file of a commit that comes without its own.
const NOTE_PATH: &str = "FILES-LEFT-OUT";
const NOTE: &str = "asdlc left out the files of commits as old as this one.\n";

/// A part of a repository's history, on its way into a pack.
pub struct Excerpt<'a> {
    repo: &'a Repo,
    secrets: Vec<Secret>,
    /// The objects to pack, each with a path that helps git to find deltas.
    objects: Vec<(Oid, String)>,
    pub view: HistoryView,
}

/// What a sandbox has of a commit's parent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parent {
    Whole,
    WithoutFiles,
    Absent,
}

impl<'a> Excerpt<'a> {
    pub fn new(repo: &'a Repo) -> Excerpt<'a> {
        Excerpt {
            repo,
            secrets: secret::of_host(),
            objects: Vec::new(),
            view: HistoryView::default(),
        }
    }

    /// Adds the trees and the blobs among `objects`.
    pub fn add_files<'o>(&mut self, objects: impl Iterator<Item = &'o Object>) -> Result<()> {
        let mut to_scan = Vec::new();
        for object in objects {
            match object.kind {
                ObjectKind::Blob if bounds::is_oversized(object) => {
                    let limit = MAX_FILE_BYTES >> 20;
                    let note = format!("asdlc left out {}: it is over {limit} MiB.\n", object.id);
                    self.add_stand_in(&object.id, ObjectKind::Blob, &note)?;
                }
                ObjectKind::Blob => to_scan.push(object),
                ObjectKind::Tree => self.objects.push((object.id.clone(), object.path.clone())),
                ObjectKind::Commit | ObjectKind::Tag => {}
            }
        }
        for (blob, stand_in) in to_scan.iter().zip(self.scan_in_parallel(&to_scan)?) {
            match stand_in {
                Some(stand_in) => self.replace(&blob.id, stand_in),
                None => self.objects.push((blob.id.clone(), blob.path.clone())),
            }
        }
        Ok(())
    }

    /// Adds commits, and cuts each one off from the parents that the sandbox will lack.
    pub fn add_commits(&mut self, commits: &[Node], parent: impl Fn(&Oid) -> Parent) -> Result<()> {
        for batch in commits.chunks(COMMITS_PER_BATCH) {
            let contents = self.repo.read_all(batch.iter().map(|commit| &commit.id))?;
            for (commit, content) in batch.iter().zip(contents) {
                let content =
                    content.with_context(|| format!("git has no commit {}", commit.id))?;
                self.add_commit(&commit.id, &String::from_utf8_lossy(&content), &parent)?;
            }
        }
        Ok(())
    }

    /// Has a note stand in for each of these trees.
    pub fn leave_out_trees(&mut self, trees: &HashSet<&Oid>) -> Result<()> {
        if trees.is_empty() {
            return Ok(());
        }
        let empty = self.repo.store_object(ObjectKind::Tree, &[])?;
        let note_tree = self.repo.edit(&empty, [Edit::Write(NOTE_PATH.into(), NOTE.into())])?;
        let note = self.repo.store_object(ObjectKind::Blob, NOTE.as_bytes())?;
        for tree in trees {
            self.view.stand_ins.insert(tree.to_string(), note_tree.to_string());
        }
        self.objects.extend([(note_tree, String::new()), (note, String::new())]);
        Ok(())
    }

    /// Adds a tag that has no tag object, or whose object could not be had.
    pub fn add_lightweight_tag(&mut self, tag: &Tag) {
        self.view.tags.insert(tag.name.clone(), tag.target.to_string());
    }

    /// Adds annotated tags, whose objects the repository should have.
    pub fn add_annotated_tags(&mut self, tags: &[&Tag]) -> Result<()> {
        let contents = self.repo.read_all(tags.iter().map(|tag| &tag.object))?;
        for (tag, content) in tags.iter().zip(contents) {
            let content = content.unwrap_or_default();
            let content = String::from_utf8_lossy(&content);
            // A tag of a tag would need the inner one too.
            if !content.starts_with(&format!("object {}\n", tag.target)) {
                self.add_lightweight_tag(tag);
                continue;
            }
            let redacted = secret::redact(&content, &self.secrets);
            let object = if redacted == content {
                tag.object.clone()
            } else {
                self.repo.store_object(ObjectKind::Tag, redacted.as_bytes())?
            };
            self.view.tags.insert(tag.name.clone(), object.to_string());
            self.objects.push((object, String::new()));
        }
        Ok(())
    }

    pub fn pack(&self) -> Result<Vec<u8>> {
        self.repo.pack_exactly(&self.objects)
    }

    fn add_commit(
        &mut self,
        id: &Oid,
        content: &str,
        parent: impl Fn(&Oid) -> Parent,
    ) -> Result<()> {
        let (headers, message) = content.split_at(content.find("\n\n").unwrap_or(content.len()));
        let parent_in = |line: &str| Some(parent(&line.strip_prefix("parent ")?.parse().ok()?));
        let parents: Vec<Parent> = headers.split('\n').filter_map(parent_in).collect();
        let is_boundary = !parents.is_empty() && parents.iter().all(|it| *it == Parent::Absent);
        if is_boundary {
            self.view.shallow.insert(id.to_string());
        }
        // `git blame` gives this commit every older line, and marks only a shallow one as such.
        let takes_older_lines = parent(id) == Parent::Whole
            && parents.contains(&Parent::WithoutFiles)
            && !parents.contains(&Parent::Whole);

        let mut lines = Vec::new();
        for line in headers.split('\n') {
            if takes_older_lines && line.starts_with("author ") {
                lines.push(line.replacen(" <", " or earlier <", 1));
            } else if is_boundary || parent_in(line) != Some(Parent::Absent) {
                // To call a merge shallow would cut off its other parent too, so it loses a line.
                lines.push(line.to_owned());
            }
        }
        let shown = secret::redact(&(lines.join("\n") + message), &self.secrets);
        if shown == content {
            self.objects.push((id.clone(), String::new()));
            return Ok(());
        }
        self.add_stand_in(id, ObjectKind::Commit, &shown)
    }

    fn add_stand_in(&mut self, original: &Oid, kind: ObjectKind, content: &str) -> Result<()> {
        let stand_in = self.repo.store_object(kind, content.as_bytes())?;
        self.replace(original, stand_in);
        Ok(())
    }

    fn replace(&mut self, original: &Oid, stand_in: Oid) {
        self.view.stand_ins.insert(original.to_string(), stand_in.to_string());
        self.objects.push((stand_in, String::new()));
    }

    /// Gives what [`Excerpt::scan`] gives, with a share of the blobs for each core.
    fn scan_in_parallel(&self, blobs: &[&Object]) -> Result<Vec<Option<Oid>>> {
        const MIN_SHARE: usize = 200;
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let share = blobs.len().div_ceil(cores).max(MIN_SHARE);
        thread::scope(|scope| {
            let shares = blobs.chunks(share);
            let threads: Vec<_> = shares.map(|blobs| scope.spawn(|| self.scan(blobs))).collect();
            let mut stand_ins = Vec::new();
            for thread in threads {
                stand_ins.extend(thread.join().expect("scanning does not panic")?);
            }
            Ok(stand_ins)
        })
    }

    /// Gives a redacted copy of each blob that holds a credential, and `None` for each other.
    fn scan(&self, blobs: &[&Object]) -> Result<Vec<Option<Oid>>> {
        let mut stand_ins = Vec::new();
        while stand_ins.len() < blobs.len() {
            let mut batch = Vec::new();
            let mut bytes = 0;
            for blob in &blobs[stand_ins.len()..] {
                batch.push(&blob.id);
                bytes += blob.size;
                if bytes >= BATCH_BYTES {
                    break;
                }
            }
            for content in self.repo.read_all(batch)? {
                stand_ins.push(self.redacted_copy(&content.context("git lacks an old file")?)?);
            }
        }
        Ok(stand_ins)
    }

    fn redacted_copy(&self, content: &[u8]) -> Result<Option<Oid>> {
        let content = text::decode(content);
        if secret::find(&content, &self.secrets).is_empty() {
            return Ok(None);
        }
        let redacted = secret::redact(&content, &self.secrets);
        self.repo.store_object(ObjectKind::Blob, redacted.as_bytes()).map(Some)
    }
}
