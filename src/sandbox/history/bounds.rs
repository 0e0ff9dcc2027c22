//! Where history is cut.
//!
//! Commits are listed newest first, and none before its children. So any start of that list holds
//! every path from the tip to each of its commits.

use std::collections::HashSet;

use anyhow::Result;

use crate::git::{Node, Object, ObjectKind, Oid, Origin, Repo};

/// The most commits that come with their files.
pub const MAX_COMMITS: usize = 10_000;
/// The most commits in all. Those past the other bounds come only to reach a tag.
pub const MAX_COMMITS_TO_A_TAG: usize = 50_000;
/// The largest old version of a file. A note stands in for a larger one.
pub const MAX_FILE_BYTES: u64 = 2 << 20;
/// The most content, which all has to be scanned.
const MAX_BYTES: u64 = 128 << 20;
/// The most content as git stores it, which is about what has to be sent.
const MAX_STORED_BYTES: u64 = 32 << 20;
/// The most commits whose files are fetched for a partial clone, which knows no sizes beforehand.
const MAX_FETCHED_COMMITS: usize = 500;
/// One fetch brings the trees that are missing, and one more the blobs that those name.
const FETCHES: usize = 2;

/// The newest commits that fit the bounds.
pub struct Selection {
    /// The trees and blobs of each commit.
    pub by_commit: Vec<Vec<Object>>,
    /// Whether a fetch failed, so that another try could give more.
    pub is_cut_short: bool,
}

/// Selects the first of `commits`, and as many more as fit. The trees `except` are left out.
pub fn select(
    repo: &Repo,
    origin: &Origin,
    commits: &[Node],
    except: &[&Oid],
) -> Result<Selection> {
    let first = |count: usize| repo.objects_of(&commits[..count.min(commits.len())], except);
    let mut listing = first(MAX_COMMITS)?;
    if !listing.missing.is_empty() {
        listing = first(MAX_FETCHED_COMMITS)?;
    }
    for _ in 0..FETCHES {
        if listing.missing.is_empty() || origin.fetch_promised(&listing.missing).is_err() {
            break;
        }
        listing = first(MAX_FETCHED_COMMITS)?;
    }
    let is_cut_short = !listing.missing.is_empty();
    let mut by_commit = listing.by_commit;
    by_commit.truncate(if is_cut_short { 1 } else { count_that_fit(&by_commit) });
    Ok(Selection { by_commit, is_cut_short })
}

/// Whether `object` is a file too large to be sent.
pub fn is_oversized(object: &Object) -> bool {
    object.kind == ObjectKind::Blob && object.size > MAX_FILE_BYTES
}

/// How many of these commits stay within the bounds on bytes. The first always counts.
fn count_that_fit(by_commit: &[Vec<Object>]) -> usize {
    let mut bytes = 0;
    let mut stored_bytes = 0;
    for (index, objects) in by_commit.iter().enumerate() {
        for object in objects.iter().filter(|object| !is_oversized(object)) {
            bytes += object.size;
            stored_bytes += object.stored_size;
        }
        if bytes > MAX_BYTES || stored_bytes > MAX_STORED_BYTES {
            return index.max(1);
        }
    }
    by_commit.len()
}

/// How many commits of `graph` it takes to hold the one at `tagged`, and all that are not its
/// ancestors. `git describe` counts those.
pub fn count_to_describe(graph: &[Node], tagged: usize) -> usize {
    let mut ancestors: HashSet<&Oid> = graph[tagged].parents.iter().collect();
    let mut count = tagged + 1;
    for (index, commit) in graph.iter().enumerate().skip(tagged + 1) {
        if ancestors.remove(&commit.id) {
            ancestors.extend(&commit.parents);
        } else {
            count = index + 1;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: usize) -> Oid {
        format!("{number:040}").parse().unwrap()
    }

    #[test]
    fn either_bound_on_bytes_cuts_and_an_oversized_file_counts_for_nothing() {
        let fitting = |size: u64, stored_size: u64, files: usize| {
            let kind = ObjectKind::Blob;
            let blob = Object { id: id(0), kind, size, stored_size, path: String::new() };
            count_that_fit(&vec![vec![blob; files]; 200])
        };
        assert_eq!(fitting(1 << 20, 100, 1), 128);
        assert_eq!(fitting(1 << 20, 1 << 20, 1), 32);
        assert_eq!(fitting(1 << 30, 1 << 30, 1), 200);
        assert_eq!(fitting(1 << 20, 100, 500), 1);
    }

    #[test]
    fn a_tag_needs_the_side_branch_that_is_older_than_it() {
        // 0 merges 3, which left the main line at 4, before the tag on 1.
        let parents: [&[usize]; 6] = [&[1, 3], &[2], &[4], &[4], &[5], &[]];
        let node = |(number, parents): (usize, &&[usize])| Node {
            id: id(number),
            tree: id(0),
            parents: parents.iter().copied().map(id).collect(),
        };
        let graph: Vec<Node> = parents.iter().enumerate().map(node).collect();
        assert_eq!(count_to_describe(&graph, 1), 4);
        assert_eq!(count_to_describe(&graph, 0), 1);
        assert_eq!(count_to_describe(&graph, 4), 5);
    }
}
