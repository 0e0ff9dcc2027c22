//! The paths of a tree or a work tree, and the text of its manifests.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::manifest::Manifest;
use crate::git::{Blob, Oid, Repo};
use crate::runners::detect::{LOAD_TESTS, is_python_setting, may_escape_pytest};
use crate::support::paths::Portable;
use crate::support::text;

/// How many Python files with names that pytest ignores are read, to see if they hold tests.
const MAX_TELLING_TESTS: usize = 200;

pub struct Listing {
    /// Sorted, so that a folder's files lie together.
    paths: Vec<Utf8PathBuf>,
    pub(super) manifests: BTreeMap<Utf8PathBuf, Manifest>,
    /// Of the manifests, and of the other files that tell how tests run.
    texts: HashMap<String, String>,
}

impl Listing {
    pub fn of_tree(repo: &Repo, tree: &Oid) -> Result<Listing> {
        Listing::of_files(repo, repo.files(tree, &[])?, BTreeSet::new())
    }

    /// With the Python tests that show whether pytest would find them all.
    pub(super) fn of_base(repo: &Repo, tree: &Oid) -> Result<Listing> {
        let files = repo.files(tree, &[])?;
        let tests = telling_tests(repo, Some(tree), files.iter().map(|(path, _)| path))?;
        Listing::of_files(repo, files, tests)
    }

    fn of_files(
        repo: &Repo,
        mut files: Vec<(Utf8PathBuf, Blob)>,
        tests: BTreeSet<Utf8PathBuf>,
    ) -> Result<Listing> {
        let paths = files.iter().map(|(path, _)| path.clone()).collect();
        files.retain(|(path, _)| is_read(path) || tests.contains(path));
        Ok(Listing::new(paths, repo.contents(files)?))
    }

    /// With what is not committed yet.
    pub fn of_work_tree(repo: &Repo) -> Result<Listing> {
        let listed =
            repo.git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?.line()?;
        let paths: Vec<Utf8PathBuf> = listed.split_terminator('\0').map(Into::into).collect();
        let tests = telling_tests(repo, None, paths.iter())?;
        // Git still lists a file that was deleted.
        let read =
            |path: &Utf8PathBuf| Some((path.clone(), std::fs::read(repo.dir().slash(path)).ok()?));
        let wanted = paths.iter().filter(|path| is_read(path) || tests.contains(*path));
        let contents = wanted.filter_map(read).collect();
        Ok(Listing::new(paths, contents))
    }

    pub(super) fn new(
        mut paths: Vec<Utf8PathBuf>,
        contents: Vec<(Utf8PathBuf, Vec<u8>)>,
    ) -> Listing {
        paths.sort();
        let mut listing = Listing { paths, manifests: BTreeMap::new(), texts: HashMap::new() };
        for (path, content) in contents {
            let text = text::decode(&content).into_owned();
            listing.manifests.extend(Manifest::read(&path, &text).map(|it| (path.clone(), it)));
            listing.texts.insert(path.into_string(), text);
        }
        listing
    }

    /// `None` for a file that says nothing of how tests run.
    pub(super) fn text(&self, path: &Utf8Path) -> Option<&str> {
        self.texts.get(path.as_str()).map(String::as_str)
    }

    /// The files in `folder` itself. Whole folders below it are stepped over.
    pub(super) fn directly_in(&self, folder: &Utf8Path) -> impl Iterator<Item = &Utf8PathBuf> {
        let mut found = Vec::new();
        let mut rest = self.under(folder);
        while let Some(first) = rest.first() {
            let entry = first.ancestors().find(|it| it.parent() == Some(folder)).unwrap_or(first);
            found.extend((entry == first).then_some(first));
            rest = &rest[rest.partition_point(|path| path.starts_with(entry))..];
        }
        found.into_iter()
    }

    /// The files at or below `folder`, as paths from the repository's root.
    pub fn under(&self, folder: &Utf8Path) -> &[Utf8PathBuf] {
        let rest = &self.paths[self.paths.partition_point(|path| path.as_path() < folder)..];
        &rest[..rest.partition_point(|path| path.starts_with(folder))]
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

fn is_read(path: &Utf8Path) -> bool {
    Manifest::is_one(path) || is_python_setting(path)
}

/// The Python tests that pytest may not run as unittest does. No `tree` means the work tree.
fn telling_tests<'p>(
    repo: &Repo,
    tree: Option<&Oid>,
    paths: impl Iterator<Item = &'p Utf8PathBuf>,
) -> Result<BTreeSet<Utf8PathBuf>> {
    let python: Vec<&Utf8PathBuf> = paths.filter(|it| it.as_str().ends_with(".py")).collect();
    if python.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut unusual: Vec<&Utf8PathBuf> =
        python.into_iter().filter(|path| may_escape_pytest(path)).collect();
    unusual.sort_by_key(|path| !path.file_name().is_some_and(|name| name.contains("test")));
    let hooked = repo.files_matching(tree, LOAD_TESTS, &["*test*.py"])?;
    Ok(unusual.into_iter().take(MAX_TELLING_TESTS).cloned().chain(hooked).collect())
}
