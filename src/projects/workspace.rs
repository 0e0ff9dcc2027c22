//! The members of npm, Yarn, pnpm and Cargo workspaces, and Maven's modules.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use globset::{GlobBuilder, GlobMatcher};

use super::Listing;
use super::manifest::{Manifest, Tool};
use crate::config::InnerPath;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub folder: Utf8PathBuf,
    pub tool: Tool,
    /// The workspace's folder.
    pub root: Utf8PathBuf,
    pub name: String,
}

pub fn members(listing: &Listing) -> BTreeSet<Member> {
    let mut all = BTreeSet::new();
    let mut workspaces: Vec<&Manifest> =
        listing.manifests.values().filter(|it| !it.members.is_empty()).collect();
    workspaces.sort_by_key(|workspace| &workspace.folder);
    let mut modules = BTreeSet::new();
    for workspace in workspaces {
        let mut left = vec![workspace];
        // Maven's modules nest, and the outermost build drives them all.
        while let Some(manifest) = left.pop() {
            let is_maven = manifest.tool == Tool::Maven;
            if is_maven && !modules.insert(&manifest.folder) {
                continue;
            }
            let is_a_package = match manifest.tool {
                Tool::Cargo => manifest.name.is_some(),
                _ => !std::ptr::eq(manifest, workspace) && manifest.members.is_empty(),
            };
            all.extend(is_a_package.then(|| Member {
                folder: manifest.folder.clone(),
                tool: manifest.tool,
                root: workspace.folder.clone(),
                name: manifest.name.clone().unwrap_or_default(),
            }));
            if is_maven || std::ptr::eq(manifest, workspace) {
                left.extend(listed_by(manifest, listing));
            }
        }
    }
    all
}

fn listed_by<'a>(workspace: &Manifest, listing: &'a Listing) -> Vec<&'a Manifest> {
    let matcher = |pattern: &str| {
        let path =
            InnerPath::reached(globset::escape(workspace.folder.as_str()).as_ref(), pattern)?;
        let glob = GlobBuilder::new(path.0.as_str()).literal_separator(true).build().ok()?;
        Some(glob.compile_matcher())
    };
    let patterns = workspace.members.iter();
    let listed: Vec<GlobMatcher> = patterns.clone().filter_map(|it| matcher(it)).collect();
    let taken_out: Vec<GlobMatcher> =
        patterns.filter_map(|it| matcher(it.strip_prefix('!')?)).collect();
    let is_member = |path: &Utf8Path, it: &Manifest| {
        it.tool == workspace.tool
            && it.folder != workspace.folder
            && (it.tool != Tool::Npm || path.ends_with("package.json"))
            && listed.iter().any(|glob| glob.is_match(&it.folder))
            && !taken_out.iter().any(|glob| glob.is_match(&it.folder) || glob.is_match(path))
    };
    let manifests = listing.manifests.iter();
    manifests.filter(|(path, it)| is_member(path, it)).map(|(_, it)| it).collect()
}
