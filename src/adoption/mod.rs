//! The edits of a project's own files that have to come with `openspec/`: they keep the folder out
//! of the build, and its files in git.
//!
//! Each follows from the project's files alone. So the gates can compute it again from the base,
//! and two branches that both carry it merge without a conflict.

mod cargo;
pub mod ignore;
mod setuptools;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use similar::{DiffTag, TextDiff};

use crate::git::{Blob, Edit, FileChange, Mode, Oid, Repo};
use crate::support::paths::Portable;

const FOLDER: &str = "openspec";
const BUILD_FILES: [&str; 4] =
    [cargo::MANIFEST, setuptools::PYPROJECT, setuptools::SETUP_CFG, setuptools::SETUP_PY];
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A new text for one file at the repository's root.
#[derive(Debug)]
pub struct Fix {
    pub path: &'static str,
    pub content: String,
    /// What would happen without it, as a clause.
    pub reason: &'static str,
}

/// The build files at a repository's root.
struct Root<'a> {
    files: BTreeMap<Utf8PathBuf, String>,
    /// Lists every file, which few projects need. A submodule, or a link to a folder, ends in `/`.
    list: &'a dyn Fn() -> Result<Vec<String>>,
}

/// What `tree` needs so that it builds the same with `openspec/` as without.
pub fn build_fixes(repo: &Repo, tree: &Oid) -> Result<Vec<Fix>> {
    let found = repo.files(tree, &BUILD_FILES.map(Utf8Path::new))?;
    // A link's target is some other file, which is not ours to edit.
    if found.iter().any(|(_, blob)| !blob.is_file()) {
        return Ok(Vec::new());
    }
    Root::new(repo.contents(found)?, &|| list_tree(repo, tree)).fixes()
}

/// As [`build_fixes`], with the build files as the work tree has them.
pub fn build_fixes_in_work_tree(repo: &Repo) -> Result<Vec<Fix>> {
    if BUILD_FILES.iter().any(|name| repo.dir().slash(name).is_symlink()) {
        return Ok(Vec::new());
    }
    let read = |name: &&str| Some((name.into(), std::fs::read(repo.dir().slash(name)).ok()?));
    // A folder that git does not track is in nobody else's build.
    let list = || match repo.resolve("HEAD")? {
        Some(head) => list_tree(repo, &head),
        None => {
            let args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
            Ok(repo.git(args)?.line()?.split_terminator('\0').map(String::from).collect())
        }
    };
    Root::new(BUILD_FILES.iter().filter_map(read).collect(), &list).fixes()
}

/// The fixes that a branch at `tree` has to bring to `base_tip`, and lacks. `fork` is where it left
/// the base. A file that the branch edits in a way of its own is left to it.
pub fn missing_from(repo: &Repo, tree: &Oid, fork: &Oid, base_tip: &Oid) -> Result<Vec<Fix>> {
    let needed = build_fixes(repo, base_tip)?;
    let mut missing = Vec::new();
    if needed.is_empty() {
        return Ok(missing);
    }
    for fix in build_fixes(repo, fork)? {
        let is_needed = needed.iter().any(|it| it.path == fix.path);
        if is_needed && blob(repo, tree, fix.path)? == blob(repo, fork, fix.path)? {
            missing.push(fix);
        }
    }
    Ok(missing)
}

/// `tree` with `fixes` in it.
pub fn apply(repo: &Repo, tree: &Oid, fixes: Vec<Fix>) -> Result<Oid> {
    if fixes.is_empty() {
        return Ok(tree.clone());
    }
    let mut edits = Vec::new();
    for fix in fixes {
        let mode = blob(repo, tree, fix.path)?.map_or(Mode::File, |blob| blob.mode);
        edits.push(Edit::WriteAs(fix.path.into(), mode, fix.content.into_bytes()));
    }
    repo.edit(tree, edits)
}

/// Those of `changes` that are exactly a fix of `base`, the tree that they lead away from.
pub fn fixes_among(repo: &Repo, base: &Oid, changes: &[FileChange]) -> Result<Vec<Fix>> {
    let mut found = Vec::new();
    for FileChange { path, old, new } in changes {
        let is_build_file = BUILD_FILES.contains(&path.as_str());
        if !is_build_file && path != ignore::FILE {
            continue;
        }
        let old_mode = old.as_ref().map_or(Mode::File, |blob| blob.mode);
        let Some(new) = new.as_ref().filter(|blob| blob.is_file() && blob.mode == old_mode) else {
            continue;
        };
        let expected = if is_build_file {
            build_fixes(repo, base)?.into_iter().find(|fix| path == fix.path)
        } else {
            ignore::fix(repo.read(base, path)?.unwrap_or_default())
        };
        let content = repo.read_all([&new.id])?.pop().flatten();
        found.extend(expected.filter(|fix| content.as_deref() == Some(fix.content.as_bytes())));
    }
    Ok(found)
}

/// `changes` without [`fixes_among`] them: what the author of a branch has done.
pub fn without_fixes(repo: &Repo, base: &Oid, changes: &[FileChange]) -> Result<Vec<FileChange>> {
    let fixes = fixes_among(repo, base, changes)?;
    let is_own = |change: &&FileChange| !fixes.iter().any(|fix| change.path == fix.path);
    Ok(changes.iter().filter(is_own).cloned().collect())
}

impl Fix {
    /// `edited` is `original` as [`plain`] gives it, with the edit. Every other line keeps its bytes.
    fn new(path: &'static str, original: &str, edited: &str, reason: &'static str) -> Fix {
        let body = original.trim_start_matches(BYTE_ORDER_MARK);
        let line_end = if body.contains("\r\n") { "\r\n" } else { "\n" };
        let old_lines = Vec::from_iter(body.split_inclusive('\n'));
        let new_lines = Vec::from_iter(edited.split_inclusive('\n'));
        let unedited = plain(original);
        let plain_lines = Vec::from_iter(unedited.split_inclusive('\n'));

        let mut content = original[..original.len() - body.len()].to_owned();
        for step in TextDiff::from_slices(&plain_lines, &new_lines).ops() {
            if step.tag() == DiffTag::Equal {
                content += &old_lines[step.old_range()].concat();
            } else {
                content += &new_lines[step.new_range()].concat().replace('\n', line_end);
            }
        }
        Fix { path, content, reason }
    }

    pub fn write(&self, root: &Utf8Path) -> Result<()> {
        std::fs::write(root.slash(self.path), &self.content)
            .with_context(|| format!("cannot write {}", self.path))
    }
}

impl<'a> Root<'a> {
    fn new(files: Vec<(Utf8PathBuf, Vec<u8>)>, list: &'a dyn Fn() -> Result<Vec<String>>) -> Self {
        // The build tools read only UTF-8, except that Python reads what `setup.py` declares.
        let decode = |(path, bytes): (_, Vec<u8>)| (path, String::from_utf8_lossy(&bytes).into());
        Root { files: files.into_iter().map(decode).collect(), list }
    }

    fn fixes(&self) -> Result<Vec<Fix>> {
        let mut fixes = Vec::from_iter(cargo::fix(self).into_iter().chain(setuptools::fix(self)?));
        // Writing such a file back would destroy the bytes that could not be decoded.
        fixes.retain(|fix| !fix.content.contains(char::REPLACEMENT_CHARACTER));
        Ok(fixes)
    }

    /// As [`plain`] gives it. A file that is missing is empty.
    fn text(&self, name: &str) -> String {
        plain(self.original(name))
    }

    fn original(&self, name: &str) -> &str {
        self.files.get(Utf8Path::new(name)).map_or("", String::as_str)
    }

    fn edited(&self, name: &'static str, text: &str, reason: &'static str) -> Fix {
        Fix::new(name, self.original(name), text, reason)
    }
}

/// With `\n` for line ends, and no byte order mark.
fn plain(text: &str) -> String {
    text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n")
}

fn blob(repo: &Repo, tree: &Oid, name: &str) -> Result<Option<Blob>> {
    Ok(repo.files(tree, &[name.as_ref()])?.pop().map(|(_, blob)| blob))
}

fn list_tree(repo: &Repo, tree: &Oid) -> Result<Vec<String>> {
    let files = repo.files(tree, &[])?;
    let mut paths = Vec::new();
    for (path, blob) in &files {
        let is_folder = match blob.mode {
            Mode::Submodule => true,
            Mode::Symlink if path.parent() == Some("".as_ref()) => {
                let target = repo.read_text(tree, path)?.unwrap_or_default();
                let target = Utf8Path::new(target.trim_start_matches("./"));
                files.iter().any(|(other, _)| other.starts_with(target) && other != target)
            }
            _ => false,
        };
        paths.push(if is_folder { format!("{path}/") } else { path.to_string() });
    }
    Ok(paths)
}

/// Whether one of the shell `patterns` matches all of `name`.
fn matches(patterns: &[String], name: &str) -> bool {
    let globs = patterns.iter().filter_map(|pattern| globset::Glob::new(pattern).ok());
    globs.into_iter().any(|glob| glob.compile_matcher().is_match(name))
}

/// The strings of a TOML array. What is missing has none.
fn strings(item: Option<&toml_edit::Item>) -> Vec<String> {
    let values = item.and_then(toml_edit::Item::as_array).into_iter().flatten();
    values.filter_map(|value| Some(value.as_str()?.to_owned())).collect()
}

/// Adds `values` to the array `key` of the table at `path`, and makes whatever is missing.
/// `None` if something else is in the way.
fn extend_array(
    document: &mut toml_edit::DocumentMut,
    path: &[&str],
    key: &str,
    values: &[String],
) -> Option<()> {
    let mut table = document.as_table_mut() as &mut dyn toml_edit::TableLike;
    for name in path {
        if !table.contains_key(name) {
            let mut inner = toml_edit::Table::new();
            inner.set_implicit(true);
            table.insert(name, inner.into());
        }
        table = table.get_mut(name)?.as_table_like_mut()?;
    }
    if !table.contains_key(key) {
        table.insert(key, toml_edit::value(toml_edit::Array::new()));
    }
    let array = table.get_mut(key)?.as_array_mut()?;
    let before_last = array.iter().last().and_then(|it| it.decor().prefix()?.as_str());
    let indent = before_last.and_then(|it| Some(it.rsplit_once('\n')?.1.to_owned()));
    for value in values {
        match &indent {
            Some(indent) => {
                let value = toml_edit::Value::from(value).decorated(format!("\n{indent}"), "");
                array.push_formatted(value);
            }
            None => array.push(value),
        }
    }
    Some(())
}
