//! Questions about ancestry.

use anyhow::Result;
use camino::Utf8PathBuf;

use super::{Commit, Message, Oid, Repo};
use crate::support::error;

impl Repo {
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
