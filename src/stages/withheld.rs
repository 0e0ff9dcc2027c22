//! Edits of GitHub's workflows, which most tokens may not push.
//!
//! The branch gets the rest, and those edits as a patch in the change's folder. No stage runs
//! while that file is there, so the gates next see what a person has made of it.

use anyhow::Result;
use camino::Utf8PathBuf;

use super::{Branch, Ending, Job, Label, Outcome, wording};
use crate::change::{Track, sha256_hex};
use crate::git::{Commit, Edit, FileChange, Oid, Repo};
use crate::review::Marker;

const WORKFLOWS: &str = ".github/workflows";

/// The error that ends a stage whose branch has the patch.
#[derive(Debug)]
pub struct Waiting;

impl std::fmt::Display for Waiting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("edits of workflows wait for a person")
    }
}

impl std::error::Error for Waiting {}

impl Branch {
    /// The patch that waits on this branch.
    pub fn patch(&self, job: &Job) -> Result<Option<String>> {
        let head = self.head.as_ref().filter(|_| self.track == Track::Impl);
        head.map_or(Ok(None), |head| job.repo.read_text(&head.tree, &job.change.withheld_patch()))
    }
}

/// A patch that was left for a person.
pub struct Patch {
    content: Vec<u8>,
    pub paths: Vec<Utf8PathBuf>,
}

impl Patch {
    /// Whether `tree` has all its edits, which is so if they can be taken back there.
    pub fn is_applied(&self, repo: &Repo, tree: &Oid) -> Result<bool> {
        let folder = tempfile::tempdir()?;
        let index = folder.path().join("index");
        repo.git(["read-tree", tree.as_str()])?.env("GIT_INDEX_FILE", &index).bytes()?;
        let check =
            repo.git(["apply", "--cached", "--reverse", "--check", "--whitespace=nowarn"])?;
        Ok(check.env("GIT_INDEX_FILE", &index).stdin(&self.content).output()?.succeeded())
    }
}

/// The patches that the commits after `start`, up to `head`, have left.
pub fn patches_since(job: &Job, start: &Oid, head: &Oid) -> Result<Vec<Patch>> {
    let repo = job.repo;
    let path = job.change.withheld_patch();
    let mut patches = Vec::new();
    for commit in repo.own_changes(start, head, std::slice::from_ref(&path))? {
        let Some(content) = repo.read(&commit, &path)? else { continue };
        let numstat = repo.git(["apply", "--numstat", "-z", "--whitespace=nowarn"])?;
        let listing = numstat.stdin(&content).output()?.answer().unwrap_or_default();
        let paths = listing.split('\0').filter_map(|entry| entry.splitn(3, '\t').nth(2));
        patches.push(Patch { paths: paths.map(Into::into).collect(), content });
    }
    Ok(patches)
}

/// Whether a push of workflows is sure to be refused, or not wanted.
pub fn is_needed(job: &Job) -> bool {
    let is_refused = || {
        job.place.origin.has_login() && job.place.forge().is_some_and(|it| !it.may_push_workflows())
    };
    job.settings.github.push_workflows.map_or_else(is_refused, |may| !may)
}

/// `commit` with the patch in place of its edits of workflows. `None` if asdlc has made none.
pub fn split(job: &Job, branch: &Branch, commit: &Commit) -> Result<Option<Commit>> {
    let repo = job.repo;
    let base = &job.base.tip.tree;
    let of_workflows = |from: &Oid, to: &Oid| -> Result<Vec<FileChange>> {
        let mut changes = repo.changes(from, to)?;
        changes.retain(|change| change.path.starts_with(WORKFLOWS));
        Ok(changes)
    };
    // GitHub takes a file that another branch has already, as after a merge of the base.
    let refused = |from: &Oid, to: &Oid| -> Result<Vec<FileChange>> {
        let mut changes = of_workflows(from, to)?;
        if !changes.is_empty() {
            let unlike_base = of_workflows(base, to)?;
            changes.retain(|change| unlike_base.iter().any(|it| it.path == change.path));
        }
        Ok(changes)
    };
    if branch.track != Track::Impl || refused(&branch.start(job).tree, &commit.tree)?.is_empty() {
        return Ok(None);
    }
    let stripped = job.remake(branch, commit, |old, parent| {
        let rest =
            repo.edit(&old.tree, refused(parent, &old.tree)?.iter().map(FileChange::undo))?;
        if old != commit {
            return Ok(rest);
        }
        let args = ["diff-tree", "-p", "--binary", rest.as_str(), old.tree.as_str()];
        repo.edit(&rest, [Edit::Write(job.change.withheld_patch(), repo.git(args)?.bytes()?)])
    })?;
    stripped.iter().try_for_each(|it| job.check_commit(branch.track, it))?;
    Ok(stripped)
}

/// Shows the patch on the pull request, which is a draft until a person has dealt with it.
pub fn offer(job: &Job, branch: &mut Branch) -> Result<Ending> {
    let head = branch.start(job).clone();
    let patch = branch.patch(job)?.unwrap_or_default();
    if branch.pull.is_none() {
        branch.describe_work(job, &head.tree, None)?;
    }
    let words = wording::offer_patch(job, branch, &patch);
    if !is_offered(job, branch, &patch)? {
        if let Some(forge) = job.place.forge() {
            forge.set_status(&head.id, false, &Waiting.to_string())?;
        }
        branch.say_once(job, &marker(&patch), &words)?;
        branch.set_label(job, Some(Label::NeedsClarification))?;
    }
    Ok(Ending::new(Outcome::NeedsClarification, words))
}

pub fn is_offered(job: &Job, branch: &Branch, patch: &str) -> Result<bool> {
    let marker = marker(patch);
    Ok(job.place.forge().is_none()
        || branch.has_label(Label::NeedsClarification)
            && branch.said(job, &marker.kind)?.iter().any(|(said, _)| *said == marker))
}

fn marker(patch: &str) -> Marker {
    Marker::new("patch", &sha256_hex(patch.as_bytes())[..12])
}
