//! The paths of a tree or a work tree, and the text of its manifests.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::Manifest;
use crate::git::{Oid, Repo};
use crate::paths::Portable;
use crate::text;

pub struct Listing {
    /// Sorted, so that a folder's files lie together.
    paths: Vec<Utf8PathBuf>,
    pub(super) manifests: BTreeMap<Utf8PathBuf, Manifest>,
}

impl Listing {
    pub fn of_tree(repo: &Repo, tree: &Oid) -> Result<Listing> {
        let mut files = repo.files(tree, &[])?;
        let paths = files.iter().map(|(path, _)| path.clone()).collect();
        files.retain(|(path, _)| Manifest::is_one(path));
        Ok(Listing::new(paths, repo.contents(files)?))
    }

    /// With what is not committed yet.
    pub fn of_work_tree(repo: &Repo) -> Result<Listing> {
        let listed =
            repo.git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?.line()?;
        let paths: Vec<Utf8PathBuf> = listed.split_terminator('\0').map(Into::into).collect();
        // Git still lists a file that was deleted.
        let read =
            |path: &Utf8PathBuf| Some((path.clone(), std::fs::read(repo.dir().slash(path)).ok()?));
        let manifests = paths.iter().filter(|path| Manifest::is_one(path)).filter_map(read);
        let manifests = manifests.collect();
        Ok(Listing::new(paths, manifests))
    }

    pub(super) fn new(
        mut paths: Vec<Utf8PathBuf>,
        manifests: Vec<(Utf8PathBuf, Vec<u8>)>,
    ) -> Listing {
        paths.sort();
        let read = |(path, content): (Utf8PathBuf, Vec<u8>)| {
            let manifest = Manifest::read(&path, &text::decode(&content))?;
            Some((path, manifest))
        };
        Listing { paths, manifests: manifests.into_iter().filter_map(read).collect() }
    }

    /// The files at or below `folder`, as paths from the repository's root.
    pub fn under(&self, folder: &Utf8Path) -> &[Utf8PathBuf] {
        let rest = &self.paths[self.paths.partition_point(|path| path.as_path() < folder)..];
        &rest[..rest.partition_point(|path| path.starts_with(folder))]
    }

    /// The files below `folder`, as paths from there.
    pub(super) fn within<'a>(&'a self, folder: &Utf8Path) -> Vec<&'a Utf8Path> {
        self.under(folder).iter().filter_map(|path| path.strip_prefix(folder).ok()).collect()
    }

    /// The first file in `folder` whose name starts so.
    pub(super) fn starting(&self, folder: &Utf8Path, start: &str) -> Option<&Utf8Path> {
        let wanted = folder.slash(start);
        let next = self.paths.get(self.paths.partition_point(|path| *path < wanted))?;
        next.strip_prefix(folder).ok().filter(|name| name.as_str().starts_with(start))
    }

    /// Whether it takes a profile for Maven to build the module in `folder`.
    pub(super) fn is_optional(&self, folder: &Utf8Path) -> bool {
        self.manifests.values().flat_map(|it| &it.optional).any(|it| folder.starts_with(it))
    }

    /// Empty if there is none.
    pub(super) fn package_json(&self, folder: &Utf8Path) -> &str {
        self.manifests.get(&folder.slash("package.json")).map_or("", |manifest| &manifest.text)
    }
}
