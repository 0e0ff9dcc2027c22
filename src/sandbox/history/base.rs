//! Makes the history of a base branch: the commits that fit, the way to its nearest tag, and tags.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use asdlc_guest::protocol::HistoryView;
use serde::{Deserialize, Serialize};

use super::bounds::{self, MAX_COMMITS_TO_A_TAG};
use super::excerpt::{Excerpt, Parent};
use crate::change::sha256_hex;
use crate::git::{Commit, Node, Oid, Origin, Repo, Tag};
use crate::support::console;

/// What a pack of the base branch's history holds.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The pack's name in a sandbox, which changes with its content.
    pub name: String,
    pub pack_bytes: usize,
    pub index_bytes: usize,
    /// The newest commit.
    pub tip: Oid,
    /// The tip's tree. The pack holds nothing of it, since a checkout brings nearly all of that.
    pub tip_tree: Oid,
    pub commits: HashSet<Oid>,
    pub view: HistoryView,
    /// The commits whose tags name a version, newest first.
    pub releases: Vec<Release>,
}

/// A commit, and those of its tags that name a version.
#[derive(Serialize, Deserialize)]
pub struct Release {
    pub commit: Oid,
    pub tags: Vec<String>,
}

/// A history that has just been made.
pub struct Built {
    pub manifest: Manifest,
    /// The pack, and then its index.
    pub content: Vec<u8>,
    /// Whether every fetch succeeded. If not, the next run should try again.
    pub is_complete: bool,
}

/// Makes the history that leads to `tip`, with those of `all_tags` that lie in it.
pub fn build(repo: &Repo, origin: &Origin, tip: &Commit, all_tags: &[Tag]) -> Result<Built> {
    let graph = repo.graph(&tip.id, &[], MAX_COMMITS_TO_A_TAG)?;
    let selection = bounds::select(repo, origin, &graph, &[&tip.tree])?;
    if selection.is_cut_short {
        console::progress("warning: cannot fetch the old files of this partial clone");
    }
    let positions: HashMap<&Oid, usize> = graph.iter().map(|commit| &commit.id).zip(0..).collect();
    let whole_count = selection.by_commit.len();
    let count = whole_count.max(count_to_nearest_tags(&graph, &positions, all_tags));
    let graph = &graph[..count];

    let mut excerpt = Excerpt::new(repo);
    excerpt.add_files(selection.by_commit.iter().flatten())?;
    excerpt.add_commits(graph, |id| match positions.get(id) {
        Some(position) if *position < whole_count => Parent::Whole,
        Some(position) if *position < count => Parent::WithoutFiles,
        _ => Parent::Absent,
    })?;
    let mut left_out: HashSet<&Oid> = graph[whole_count..].iter().map(|it| &it.tree).collect();
    left_out.remove(&tip.tree);
    for object in selection.by_commit.iter().flatten() {
        left_out.remove(&object.id);
    }
    excerpt.leave_out_trees(&left_out)?;

    let is_included = |tag: &&Tag| positions.get(&tag.target).is_some_and(|at| *at < count);
    let mut tags: Vec<&Tag> = all_tags.iter().filter(is_included).collect();
    tags.sort_by_key(|tag| positions[&tag.target]);
    let has_all_tags = add_tags(&mut excerpt, origin, &tags)?;

    let mut content = excerpt.pack()?;
    let index = repo.index_of_pack(&content)?;
    let manifest = Manifest {
        // The index ends with a digest of the pack.
        name: sha256_hex(&index),
        pack_bytes: content.len(),
        index_bytes: index.len(),
        tip: tip.id.clone(),
        tip_tree: tip.tree.clone(),
        commits: graph.iter().map(|commit| commit.id.clone()).collect(),
        view: excerpt.view,
        releases: releases_among(&tags),
    };
    content.extend(index);
    Ok(Built { manifest, content, is_complete: has_all_tags && !selection.is_cut_short })
}

/// How many commits `git describe` needs: as it is, with `--tags`, and when it looks for a version.
fn count_to_nearest_tags(graph: &[Node], positions: &HashMap<&Oid, usize>, tags: &[Tag]) -> usize {
    let kinds: [fn(&Tag) -> bool; 3] = [Tag::is_annotated, |_| true, names_a_version];
    let mut count = 0;
    for is_of_kind in kinds {
        let of_kind = tags.iter().filter(|tag| is_of_kind(tag));
        if let Some(nearest) = of_kind.filter_map(|tag| positions.get(&tag.target)).min() {
            count = count.max(bounds::count_to_describe(graph, *nearest));
        }
    }
    count
}

/// Adds `tags`, and says whether their objects could be fetched.
fn add_tags(excerpt: &mut Excerpt, origin: &Origin, tags: &[&Tag]) -> Result<bool> {
    // An annotated one replaces this below, if its object is there.
    for tag in tags {
        excerpt.add_lightweight_tag(tag);
    }
    let annotated: Vec<&Tag> = tags.iter().copied().filter(|tag| tag.is_annotated()).collect();
    if let Err(cause) = origin.fetch_tags(&annotated) {
        console::progress(format_args!("warning: the sandbox's tags lack their messages: {cause}"));
        return Ok(false);
    }
    excerpt.add_annotated_tags(&annotated)?;
    Ok(true)
}

/// Groups the tags that name a version by their commit. `tags` must be in the commits' order.
fn releases_among(tags: &[&Tag]) -> Vec<Release> {
    let versions: Vec<&Tag> = tags.iter().copied().filter(|tag| names_a_version(tag)).collect();
    let of_one_commit = versions.chunk_by(|one, other| one.target == other.target);
    let release = |tags: &[&Tag]| Release {
        commit: tags[0].target.clone(),
        tags: tags.iter().map(|tag| tag.name.clone()).collect(),
    };
    of_one_commit.map(release).collect()
}

/// Whether the name has a version such as `1.2` in it, or is one such as `v3`. A tag for each build
/// or deployment has none.
fn names_a_version(tag: &Tag) -> bool {
    let is_dotted = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b'.', b'0'..=b'9']);
    let is_major = tag.name.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    is_major || tag.name.as_bytes().windows(3).any(is_dotted)
}
