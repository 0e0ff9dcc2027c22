//! Gives each sandbox of a run the history that it lacks.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use asdlc_guest::protocol::{HistoryView, Reply, Request};

use super::base;
use super::bounds::{self, MAX_COMMITS};
use super::cache::{Cache, Entry};
use super::excerpt::{Excerpt, Parent};
use crate::git::{Commit, Node, Oid, Origin, Repo, Tag};
use crate::sandbox::connection::Connection;

/// The most commits that the base may have gained since its history was cached. Each sandbox has
/// those scanned anew.
const MAX_UNCACHED_COMMITS: usize = 50;
/// The most releases to look through for the one that an older commit follows.
const MAX_RELEASES: usize = 50;

/// The history of one base branch, and of the branches that leave it.
pub struct History {
    repo: Repo,
    origin: Origin,
    base: Commit,
    /// The base's own part, once it has been asked for.
    entry: Mutex<Option<Arc<Entry>>>,
}

/// What one sandbox has beyond the base's own part.
#[derive(Default)]
pub struct Sent {
    commits: HashSet<Oid>,
    /// The newest commit of each supplement.
    tips: Vec<Oid>,
    /// Whether it has the tree that the base's own part leaves out.
    has_tip_tree: bool,
}

impl History {
    /// `origin` has the tags, and what a partial clone lacks.
    pub fn new(repo: &Repo, origin: &Origin, base: &Commit) -> History {
        History {
            repo: repo.clone(),
            origin: origin.clone(),
            base: base.clone(),
            entry: Mutex::default(),
        }
    }

    /// Reads or makes the base's own part now, for a caller who has to wait for something else.
    pub fn prepare(&self) -> Result<()> {
        self.entry().map(drop)
    }

    /// The tags of the last release that `commit` has. A setup may take a version from them.
    pub fn last_release(&self, commit: &Commit) -> Result<Vec<String>> {
        for release in self.entry()?.manifest.releases.iter().take(MAX_RELEASES) {
            if *commit == self.base || self.repo.is_ancestor(&release.commit, &commit.id)? {
                return Ok(release.tags.clone());
            }
        }
        Ok(Vec::new())
    }

    /// Sends a new guest the base's own part, unless its cached setup has that.
    pub fn send_base(&self, guest: &Connection) -> Result<()> {
        let entry = self.entry()?;
        let name = entry.manifest.name.clone();
        let (reply, _) = guest.call(&Request::FindHistory { name: name.clone() }, &[])?;
        if let Reply::NotFound = reply {
            let request = Request::StoreHistory { name, pack_bytes: entry.manifest.pack_bytes };
            guest.call(&request, &entry.content()?)?;
        }
        extend_view(guest, &entry.manifest.view)
    }

    /// Sends what is still missing for a checkout of `head`, which will bring that commit's tree.
    pub fn send_rest(&self, guest: &Connection, sent: &mut Sent, head: &Commit) -> Result<()> {
        let entry = self.entry()?;
        let cached = &entry.manifest;
        let mut excerpt = Excerpt::new(&self.repo);
        let mut is_needed = false;
        if !sent.has_tip_tree && head.tree != cached.tip_tree {
            let tip =
                Node { id: cached.tip.clone(), tree: cached.tip_tree.clone(), parents: Vec::new() };
            let selection = bounds::select(&self.repo, &self.origin, &[tip], &[&head.tree])?;
            excerpt.add_files(selection.by_commit.iter().flatten())?;
            is_needed = true;
        }
        sent.has_tip_tree = true;

        // The base's newest commits are there for a merge, even if `head` does not have them yet.
        for tip in [head, &self.base] {
            if cached.commits.contains(&tip.id) || sent.commits.contains(&tip.id) {
                continue;
            }
            let mut commits = self.commits_after(tip, &cached.tip, sent)?;
            let except = [&head.tree, &cached.tip_tree];
            let selection = bounds::select(&self.repo, &self.origin, &commits, &except)?;
            commits.truncate(selection.by_commit.len());
            sent.commits.extend(commits.iter().map(|commit| commit.id.clone()));
            sent.tips.push(tip.id.clone());

            excerpt.add_files(selection.by_commit.iter().flatten())?;
            excerpt.add_commits(&commits, |id| {
                let is_there = cached.commits.contains(id) || sent.commits.contains(id);
                if is_there { Parent::Whole } else { Parent::Absent }
            })?;
            is_needed = true;
        }
        if is_needed {
            guest.call(&Request::AddHistory { head: head.id.to_string() }, &excerpt.pack()?)?;
            extend_view(guest, &excerpt.view)?;
        }
        Ok(())
    }

    /// The commits of `tip` that come after all that was sent, or `tip` alone if it is older than
    /// the place where that was cut.
    fn commits_after(&self, tip: &Commit, cached_tip: &Oid, sent: &Sent) -> Result<Vec<Node>> {
        let known: Vec<&Oid> = sent.tips.iter().chain([cached_tip]).collect();
        let commits = self.repo.graph(&tip.id, &known, MAX_COMMITS)?;
        if commits.is_empty() { self.repo.graph(&tip.id, &[], 1) } else { Ok(commits) }
    }

    fn entry(&self) -> Result<Arc<Entry>> {
        let mut entry = self.entry.lock().unwrap();
        if let Some(entry) = &*entry {
            return Ok(entry.clone());
        }
        let tags = self.origin.tags()?;
        let cache = Cache::new(&self.repo, &tags);
        let recent = || {
            let tip = cache.tips().into_iter().find(|tip| self.is_recent(tip, &tags))?;
            cache.get(&tip)
        };
        let found = match cache.get(&self.base.id).or_else(recent) {
            Some(found) => found,
            None => cache.put(base::build(&self.repo, &self.origin, &self.base, &tags)?),
        };
        Ok(entry.insert(Arc::new(found)).clone())
    }

    /// Whether the base is `tip` and a few more commits, none of them tagged. After a rewrite of
    /// history, git may not even have `tip`.
    fn is_recent(&self, tip: &Oid, tags: &[Tag]) -> bool {
        if !self.repo.is_ancestor(tip, &self.base.id).unwrap_or(false) {
            return false;
        }
        let Ok(gained) = self.repo.graph(&self.base.id, &[tip], MAX_UNCACHED_COMMITS + 1) else {
            return false;
        };
        let is_tagged = |commit: &Node| tags.iter().any(|tag| tag.target == commit.id);
        gained.len() <= MAX_UNCACHED_COMMITS && !gained.iter().any(is_tagged)
    }
}

fn extend_view(guest: &Connection, view: &HistoryView) -> Result<()> {
    guest.call(&Request::ShowHistory, &serde_json::to_vec(view)?).map(drop)
}
