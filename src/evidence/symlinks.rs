//! Where a tree's symbolic links lead.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::git::{Mode, Oid, Repo};
use crate::support::paths::Portable;
use crate::support::text;

/// As many as Linux follows.
const MAX_HOPS: usize = 40;

pub struct Symlinks(BTreeMap<Utf8PathBuf, Utf8PathBuf>);

impl Symlinks {
    pub fn of(repo: &Repo, tree: &Oid) -> Result<Symlinks> {
        let mut links = repo.files(tree, &[])?;
        links.retain(|(_, blob)| blob.mode == Mode::Symlink);
        let targets = repo.read_all(links.iter().map(|(_, blob)| &blob.id))?.into_iter();
        let targets =
            targets.map(|target| text::decode(&target.unwrap_or_default()).as_ref().into());
        Ok(Symlinks(links.into_iter().map(|(path, _)| path).zip(targets).collect()))
    }

    /// Each link, with the target as it is written.
    pub fn iter(&self) -> impl Iterator<Item = (&Utf8PathBuf, &Utf8PathBuf)> {
        self.0.iter()
    }

    pub fn target(&self, link: &Utf8Path) -> Option<&Utf8PathBuf> {
        self.0.get(link)
    }

    /// Each link that `path` goes through, then where it ends. `None` if it leaves the
    /// repository's files, or never ends.
    pub fn route(&self, path: &Utf8Path) -> Option<Vec<Utf8PathBuf>> {
        let mut route = Vec::new();
        let mut here = Utf8PathBuf::new();
        let mut ahead: Vec<Utf8Component> = path.components().rev().collect();
        while let Some(step) = ahead.pop() {
            match step {
                Utf8Component::CurDir => {}
                Utf8Component::ParentDir => here.pop().then_some(())?,
                Utf8Component::Normal(name) if !name.eq_ignore_ascii_case(".git") => {
                    here = here.slash(name)
                }
                _ => return None,
            }
            if let Some(target) = self.0.get(&here) {
                route.push(here.clone());
                here.pop();
                ahead.extend(target.components().rev());
            }
            if route.len() > MAX_HOPS {
                return None;
            }
        }
        route.push(here);
        Some(route)
    }
}
