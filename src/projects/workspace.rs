//! The members of a repository's workspaces.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};

use super::Listing;
use super::manifests::ManifestFile;
use crate::ecosystems::{BuildTool, ManifestRole, Workspaces, path_from};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub folder: Utf8PathBuf,
    pub tool: &'static BuildTool,
    /// The workspace's folder.
    pub root: Utf8PathBuf,
    pub name: String,
}

pub fn members(listing: &Listing) -> BTreeSet<Member> {
    let mut all = BTreeSet::new();
    let mut workspaces: Vec<&ManifestFile> =
        listing.manifests.values().filter(|it| !it.content.members.is_empty()).collect();
    // The outermost of nested builds comes first, and takes in the others.
    workspaces.sort_by_key(|workspace| &workspace.folder);
    let mut nested = BTreeSet::new();
    for workspace in workspaces {
        let nests = matches!(workspace.tool.workspaces, Workspaces::OneBuild { nests: true });
        let mut pending = vec![workspace];
        while let Some(manifest) = pending.pop() {
            if nests && !nested.insert(&manifest.folder) {
                continue;
            }
            if manifest.content.role == ManifestRole::Package {
                all.insert(Member {
                    folder: manifest.folder.clone(),
                    tool: manifest.tool,
                    root: workspace.folder.clone(),
                    name: manifest.content.name.clone().unwrap_or_default(),
                });
            }
            if nests || std::ptr::eq(manifest, workspace) {
                pending.extend(listed_by(manifest, listing));
            }
        }
    }
    all
}

fn listed_by<'a>(workspace: &ManifestFile, listing: &'a Listing) -> Vec<&'a ManifestFile> {
    let matcher = |pattern: &str| {
        let path = path_from(globset::escape(workspace.folder.as_str()).as_ref(), pattern)?;
        let glob = GlobBuilder::new(path.as_str()).literal_separator(true).build().ok()?;
        Some(glob.compile_matcher())
    };
    let patterns = workspace.content.members.iter();
    let listed: Vec<GlobMatcher> = patterns.clone().filter_map(|it| matcher(it)).collect();
    let taken_out: Vec<GlobMatcher> =
        patterns.filter_map(|it| matcher(it.strip_prefix('!')?)).collect();
    let is_member = |path: &Utf8Path, it: &ManifestFile| {
        it.tool == workspace.tool
            && it.folder != workspace.folder
            && listed.iter().any(|glob| glob.is_match(&it.folder))
            && !taken_out.iter().any(|glob| glob.is_match(&it.folder) || glob.is_match(path))
    };
    let manifests = listing.manifests.iter();
    manifests.filter(|(path, it)| is_member(path, it)).map(|(_, it)| it).collect()
}
