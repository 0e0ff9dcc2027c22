//! Where the base branch keeps its tests, and which files only look like tests or docs.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::folders::{Facts, Name, Role};
use super::names::{self, conventions_of, imports_of};
use super::tree::Tree;
use crate::ecosystems;
use crate::git::{Oid, Repo};
use crate::support::paths::Portable;
use crate::syntax::routines::{Purpose, Routine, routines};
use crate::syntax::{Kind, Language};

/// How many of a folder's files are read to see whether it holds tests.
const SAMPLE: usize = 10;
/// With more files named like `ab_test.py` among its code, that is how a repository names tests.
const MAX_ODD_NAMES: usize = 100;
/// A line that may import something with a suggestive name, for `git grep -E`.
const SUGGESTIVE_IMPORT: &str =
    "(from|import|require|mod)[ (].*(test|spec|e2e|fixtures|doc|examples|benches)";

#[derive(Default)]
pub struct Layout {
    /// The roles of the base's folders that have a suggestive name.
    roles: HashMap<Utf8PathBuf, Role>,
    /// The folders that hold a manifest.
    project_roots: HashSet<Utf8PathBuf>,
    /// The folders that hold a file that makes them a package.
    packages: HashSet<Utf8PathBuf>,
    /// Files that are product code in spite of their paths.
    product_files: HashSet<Utf8PathBuf>,
}

impl Layout {
    pub fn of_tree(repo: &Repo, id: &Oid) -> Result<Layout> {
        let tree = Tree::open(repo, id)?;
        let mut layout = Layout::default();
        for path in tree.files.keys() {
            if names::is_package_marker(path) {
                layout.packages.extend(path.parent().map(Utf8Path::to_owned));
            }
        }
        for path in tree.files.keys() {
            if names::is_manifest(path) && !layout.is_module(path) {
                layout.project_roots.extend(path.parent().map(Utf8Path::to_owned));
            }
        }
        let folders = layout.assign_roles(&tree)?;
        layout.find_oddly_named_code(&tree)?;
        layout.follow_imports(&tree, &folders)?;
        Ok(layout)
    }

    pub fn kind(&self, path: &Utf8Path) -> Kind {
        if self.product_files.contains(path) {
            return Kind::Production;
        }
        let by_folder = self.kind_by_folder(path);
        let is_support = by_folder.is_some() || names::is_support(path) && !self.is_module(path);
        // `docs/test.rst` is a document, and `docs/test_links.py` a test.
        let is_named_a_test = names::is_test(path)
            && product_root(path).is_none()
            && (!is_support || names::is_source(path) || names::is_snapshot(path));
        if by_folder == Some(Kind::Test) || is_named_a_test {
            Kind::Test
        } else if is_support {
            Kind::Support
        } else {
            Kind::Production
        }
    }

    /// Whether a manifest that is written as code is a module like any other, as it is in a package.
    fn is_module(&self, path: &Utf8Path) -> bool {
        names::is_manifest(path)
            && Language::of(path).is_some()
            && path.parent().is_some_and(|it| it != "" && self.packages.contains(it))
    }

    /// What the folders around `path` make of it. `None` if none of them decides.
    fn kind_by_folder(&self, path: &Utf8Path) -> Option<Kind> {
        let mut kind = None;
        for (folder, name) in suggestive_folders(path) {
            // Such a package is compiled the same whatever its folder is called.
            let is_plain_package = conventions_of(path).is_some_and(|it| it.folder_is_package)
                && match name {
                    Name::Reserved | Name::Examples => false,
                    Name::Test | Name::Tests => folder.parent() != Some("".as_ref()),
                    _ => true,
                };
            match self.role(folder, name) {
                _ if is_plain_package => {}
                Role::Tests => return Some(Kind::Test),
                Role::TestData if !names::is_source(path) => return Some(Kind::Test),
                Role::SupportWithCode if names::is_source(path) => {}
                Role::Support | Role::SupportWithCode => kind = Some(Kind::Support),
                Role::TestData | Role::Plain => {}
            }
        }
        kind
    }

    fn role(&self, folder: &Utf8Path, name: Name) -> Role {
        let of_new_folder = || self.surroundings(folder).role(name, folder);
        self.roles.get(folder).copied().unwrap_or_else(of_new_folder)
    }

    fn surroundings(&self, folder: &Utf8Path) -> Facts {
        let parent = folder.parent().unwrap_or(folder);
        Facts {
            is_at_project_root: parent == ""
                || self.project_roots.contains(parent) && !self.packages.contains(parent),
            is_package: self.packages.contains(folder),
            is_in_package: self.packages.contains(parent),
            ..Facts::default()
        }
    }

    /// Gives each folder with a suggestive name its role, and returns what is known of them.
    fn assign_roles<'t>(&mut self, tree: &'t Tree) -> Result<HashMap<&'t Utf8Path, Facts>> {
        let mut folders: HashMap<&Utf8Path, Facts> = HashMap::new();
        for path in tree.files.keys() {
            let mut is_in_inner_suite = false;
            for (folder, name) in suggestive_folders(path) {
                let new = || Facts { exists: true, ..self.surroundings(folder) };
                let facts = folders.entry(folder).or_insert_with(new);
                if names::is_source(path) && !is_in_inner_suite {
                    let stem = path.file_stem().unwrap_or_default();
                    let is_test = names::is_test(path) || stem.ends_with("Spec");
                    if is_test { &mut facts.tests } else { &mut facts.modules }.push(path.clone());
                    facts.is_project |= self.project_roots.contains(folder)
                        && path.starts_with(folder.slash("src"));
                }
                is_in_inner_suite |= matches!(name, Name::Reserved | Name::Tests | Name::Test);
            }
        }
        // Outer folders first: what lies inside a folder of tests needs no reading.
        let mut outermost_first: Vec<_> = folders.iter_mut().collect();
        outermost_first.sort_by_key(|(folder, _)| folder.as_str().len());
        for (folder, facts) in outermost_first {
            let Some(name) = Name::of(folder) else { continue };
            let is_in_tests = suggestive_folders(folder)
                .any(|(outer, _)| self.roles.get(outer) == Some(&Role::Tests));
            let role = facts.role(name, folder);
            if !is_in_tests && matches!(role, Role::Plain | Role::TestData) {
                facts.modules.sort();
                let sample = facts.modules.iter().filter(|it| Language::of(it).is_some());
                tree.read(sample.take(SAMPLE), |path, text| {
                    facts.has_test_code |= match name {
                        Name::Fixtures => {
                            conventions_of(path).is_some_and(|it| (it.defines_fixtures)(text))
                        }
                        _ => declares_tests(path, text),
                    };
                })?;
            }
            self.roles.insert(folder.to_path_buf(), facts.role(name, folder));
        }
        Ok(folders)
    }

    /// Finds modules such as `lib/ab_test.py`, which define functions and check nothing.
    fn find_oddly_named_code(&mut self, tree: &Tree) -> Result<()> {
        let is_package_module = |path: &Utf8Path| {
            let has_packages = ecosystems::of_source(path)
                .is_some_and(|it| !it.file_names().package_markers.is_empty());
            path.file_stem() == Some("test")
                && has_packages
                && path.parent().is_some_and(|it| self.packages.contains(it))
        };
        let is_odd = |path: &&Utf8PathBuf| {
            let stem = path.file_stem().unwrap_or_default();
            (stem.ends_with("_test") || stem.ends_with("-test") || is_package_module(path))
                && names::is_doubtful_test(path)
                && !is_declared_elsewhere(path)
                && self.kind_by_folder(path).is_none()
        };
        let odd: Vec<&Utf8PathBuf> = tree.files.keys().filter(is_odd).collect();
        if odd.len() > MAX_ODD_NAMES {
            return Ok(());
        }
        let mut found = Vec::new();
        tree.read(odd, |path, text| {
            let of_libraries = conventions_of(path).map_or(&[][..], |it| it.test_library_words);
            let mut checks = ["assert", "expect"].iter().chain(of_libraries);
            // A package's module `test` may well offer assertions to its users.
            let may_check = !is_package_module(path) && checks.any(|it| text.contains(it));
            let defined = routines(path, Kind::Test, text.as_bytes());
            if !may_check && !defined.is_empty() && !declares_tests(path, text) {
                found.push(path.to_owned());
            }
        })?;
        self.product_files.extend(found);
        Ok(())
    }

    /// What product code imports is product code, unless it declares tests.
    fn follow_imports(&mut self, tree: &Tree, folders: &HashMap<&Utf8Path, Facts>) -> Result<()> {
        let mut readers = self.first_importers(tree)?;
        let mut seen: HashSet<Utf8PathBuf> = HashSet::new();
        while !readers.is_empty() {
            let mut imported = Vec::new();
            let mut test_folders = Vec::new();
            tree.read(&readers, |reader, text| {
                let is_test = self.kind(reader) == Kind::Test;
                if is_test && !["doc", "examples", "benches"].iter().any(|it| text.contains(it)) {
                    return;
                }
                let Some(imports) = imports_of(reader) else { return };
                for import in (imports.read)(reader, text, &|it| self.packages.contains(it)) {
                    let path = import.path;
                    if !tree.files.contains_key(&path) {
                        continue;
                    }
                    if let Some(folder) = import.test_folder {
                        test_folders.push(folder);
                    } else if self.is_doubtful(&path)
                        // What tests import from `docs` or `examples` is the code that they test.
                        && (!is_test || is_in_support_folder(&path))
                        && seen.insert(path.clone())
                    {
                        imported.push(path);
                    }
                }
            })?;
            for folder in test_folders {
                self.roles.entry(folder).and_modify(|role| *role = Role::Tests);
            }
            readers.clear();
            tree.read(&imported, |path, text| {
                if !declares_tests(path, text) {
                    readers.push(path.to_owned());
                }
            })?;
            for path in &readers {
                self.add_product_file(path, folders);
            }
        }
        Ok(())
    }

    /// The files whose imports may show that a doubtful file is product code.
    fn first_importers(&self, tree: &Tree) -> Result<Vec<Utf8PathBuf>> {
        let doubtful: Vec<&Utf8PathBuf> = (tree.files.keys())
            .filter(|path| self.is_doubtful(path) || may_be_declared_for_tests(path))
            .collect();
        if doubtful.is_empty() {
            return Ok(Vec::new());
        }
        let has_code_in_support = doubtful.iter().any(|path| is_in_support_folder(path));
        let mut importers = tree.grep(SUGGESTIVE_IMPORT)?;
        importers.retain(|path| match self.kind(path) {
            Kind::Production => !names::is_for_development(path),
            Kind::Test => has_code_in_support,
            Kind::Support => false,
        });
        Ok(importers)
    }

    /// Whether the path alone makes `path` a test or support, and could be wrong in that.
    fn is_doubtful(&self, path: &Utf8Path) -> bool {
        if imports_of(path).is_none_or(|imports| (imports.is_settled_by_path)(path))
            || suggestive_folders(path).any(|(_, name)| name == Name::Reserved)
            || names::is_support(path)
        {
            return false;
        }
        let by_folder = self.kind_by_folder(path);
        if names::is_test(path) {
            by_folder != Some(Kind::Test) && names::is_doubtful_test(path)
        } else {
            by_folder.is_some()
        }
    }

    /// Takes `path` for product code. The folder around it is product code too, unless it holds
    /// tests or is where they belong.
    fn add_product_file(&mut self, path: &Utf8Path, folders: &HashMap<&Utf8Path, Facts>) {
        self.product_files.insert(path.to_owned());
        for (folder, name) in suggestive_folders(path) {
            let Some(facts) = folders.get(folder) else { continue };
            let role = match name {
                Name::Docs => Role::SupportWithCode,
                // Each example stands alone.
                Name::Examples => continue,
                Name::Test | Name::Tests if facts.is_at_project_root => continue,
                _ if facts.has_tests() => continue,
                _ => Role::Plain,
            };
            self.roles.insert(folder.to_owned(), role);
        }
    }
}

/// The folders around `path` whose names suggest something, the innermost first.
fn suggestive_folders(path: &Utf8Path) -> impl Iterator<Item = (&Utf8Path, Name)> {
    let start = product_root(path).unwrap_or(path);
    start.ancestors().skip(1).filter_map(|folder| Some((folder, Name::of(folder)?)))
}

/// The folder around `path` below which all is product code, whatever it is called.
fn product_root(path: &Utf8Path) -> Option<&Utf8Path> {
    ecosystems::ALL.iter().find_map(|it| (it.conventions().product_root)(path))
}

fn is_in_support_folder(path: &Utf8Path) -> bool {
    suggestive_folders(path).any(|(_, name)| matches!(name, Name::Docs | Name::Examples))
}

/// Whether another file declares this module, and says there if it is only for tests.
fn is_declared_elsewhere(path: &Utf8Path) -> bool {
    imports_of(path).is_some_and(|imports| imports.declares_every_module)
}

/// Whether the file is product code by its path, as in `src/fixtures/`, while its declaration may
/// say otherwise.
fn may_be_declared_for_tests(path: &Utf8Path) -> bool {
    is_declared_elsewhere(path)
        && suggestive_folders(path).any(|(_, name)| matches!(name, Name::Fixtures | Name::EndToEnd))
}

/// Whether a file is made of tests. Inline tests do not make it so.
fn declares_tests(path: &Utf8Path, text: &str) -> bool {
    let is_test = |routine: &Routine| routine.purpose == Purpose::Test;
    let says_itself = conventions_of(path).and_then(|it| (it.is_test_module)(text));
    says_itself.unwrap_or_else(|| routines(path, Kind::Test, text.as_bytes()).iter().any(is_test))
}
