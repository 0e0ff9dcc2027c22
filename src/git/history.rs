//! Questions about ancestry.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::{Commit, Message, Oid, Repo};
use crate::support::error;

/// A commit, with the parents that this repository has.
pub struct Node {
    pub id: Oid,
    pub tree: Oid,
    pub parents: Vec<Oid>,
}

impl Repo {
    /// The newest `limit` commits of `tip` that none of `known` has. Each comes before its parents.
    pub fn graph(&self, tip: &Oid, known: &[&Oid], limit: usize) -> Result<Vec<Node>> {
        let mut request = format!("{tip}\n");
        request.extend(known.iter().map(|id| format!("^{id}\n")));
        let limit = format!("--max-count={limit}");
        let format = ["--no-commit-header", "--format=%H %T %P"];
        let args = ["rev-list", "--date-order", &limit, "--stdin"].into_iter().chain(format);
        let listing = self.git(args)?.stdin(request.as_bytes()).line()?;
        let mut graph = Vec::new();
        for line in listing.lines() {
            let mut ids = line.split_whitespace().map(str::parse);
            let id = ids.next().context("git listed a commit without its id")??;
            let tree = ids.next().context("git listed a commit without its tree")??;
            graph.push(Node { id, tree, parents: ids.collect::<Result<_>>()? });
        }
        Ok(graph)
    }

    /// The commits that `tip` has and `known` lacks, and that changed one of `paths`. Newest first,
    /// and without merges.
    pub fn edits_of(&self, paths: &[Utf8PathBuf], known: &Oid, tip: &Oid) -> Result<Vec<Oid>> {
        let range = format!("{known}..{tip}");
        let args = ["rev-list", "--no-merges", &range, "--"];
        let listing = self.git(args.into_iter().chain(paths.iter().map(|p| p.as_str())))?.line()?;
        listing.lines().map(str::parse).collect()
    }

    /// A commit's id, author, date and whole message, for a reader.
    pub fn caption(&self, commit: &Oid) -> Result<String> {
        let format = "--format=commit %H, by %an on %as%n%n%B";
        self.git(["log", "-1", "--encoding=UTF-8", format, commit.as_str(), "--"])?.line()
    }

    /// A unified diff of what `commit`, which is no merge, did to `paths`.
    pub fn patch_of(&self, commit: &Oid, paths: &[Utf8PathBuf]) -> Result<String> {
        let args = ["diff-tree", "-p", "--root", "--no-commit-id", commit.as_str(), "--"];
        self.git(args.into_iter().chain(paths.iter().map(|path| path.as_str())))?.line()
    }

    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Commit> {
        let found = self.cached_output(["merge-base", one.as_str(), other.as_str()]).ok();
        let id = found
            .map(|id| crate::support::text::decode(&id).trim_end().to_owned())
            .ok_or_else(|| {
                error::usage(
                    format!("commits {} and {} share no history", one.short(), other.short()),
                    "Check --base. In a shallow clone, run `git fetch --unshallow`.",
                )
            })?;
        self.find_commit(&id.try_into()?)
    }

    pub fn is_ancestor(&self, ancestor: &Oid, of: &Oid) -> Result<bool> {
        let args = ["merge-base", "--is-ancestor", ancestor.as_str(), of.as_str()];
        Ok(self.git(args)?.output()?.succeeded())
    }

    /// The newest first-parent commits that changed one of `paths`, at most `limit` of them.
    pub fn last_changes(&self, tip: &Oid, paths: &[Utf8PathBuf], limit: u32) -> Result<Vec<Oid>> {
        let limit = format!("--max-count={limit}");
        let args = ["rev-list", "--first-parent", &limit, tip.as_str(), "--"];
        let listing = self.git(args.into_iter().chain(paths.iter().map(|p| p.as_str())))?.line()?;
        listing.lines().map(str::parse).collect()
    }

    /// The first-parent commits of `head` that `base` lacks and that changed one of `paths`, or
    /// anything if there are none. Oldest first.
    pub fn own_changes(&self, base: &Oid, head: &Oid, paths: &[Utf8PathBuf]) -> Result<Vec<Oid>> {
        let range = format!("{base}..{head}");
        let args = ["rev-list", "--first-parent", "--reverse", &range, "--"];
        let listing = self.git(args.into_iter().chain(paths.iter().map(|p| p.as_str())))?.line()?;
        listing.lines().map(str::parse).collect()
    }

    /// The commits that `head` has and `base` lacks, newest first.
    pub fn commits_between(&self, base: &Oid, head: &Oid) -> Result<Vec<(Oid, Message)>> {
        let range = format!("{base}..{head}");
        let args =
            ["log", "-z", "--topo-order", "--encoding=UTF-8", "--format=%H %B", &range, "--"];
        let log = self.git(args)?.line()?;
        (log.split('\0').filter_map(|entry| entry.split_once(' ')))
            .map(|(id, message)| Ok((id.parse()?, Message::parse(message))))
            .collect()
    }
}
