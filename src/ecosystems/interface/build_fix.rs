//! The edit of a build file that keeps `openspec/` out of the build.

use std::collections::BTreeMap;

use anyhow::Result;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::Words;

/// The folder that no build may take in.
pub const OPENSPEC_FOLDER: &str = "openspec";

pub struct BuildFixer {
    /// The names of the files at the repository's root that it reads, and may edit.
    pub files: Words,
    /// The edit that the project needs, if any. It has to follow from `BuildFiles` alone, so that
    /// the gates can compute it again.
    pub fix: fn(&BuildFiles) -> Result<Option<BuildFix>>,
}

/// The build files at a repository's root.
pub struct BuildFiles<'a> {
    /// Each file's text, with `\n` for line ends and no byte order mark.
    pub texts: BTreeMap<&'a str, String>,
    /// Lists every file, which few projects need. A submodule, or a link to a folder, ends in `/`.
    pub list: &'a dyn Fn() -> Result<Vec<String>>,
}

/// A new text for one of the [`BuildFixer::files`].
pub struct BuildFix {
    pub path: &'static str,
    pub text: String,
    /// What would happen without it, as a clause.
    pub reason: &'static str,
}

impl BuildFiles<'_> {
    /// The text of a file. Empty for one that is missing.
    pub fn text(&self, name: &str) -> &str {
        self.texts.get(name).map_or("", String::as_str)
    }
}

/// The strings of a TOML array. What is missing has none.
pub fn toml_strings(item: Option<&Item>) -> Vec<String> {
    let values = item.and_then(Item::as_array).into_iter().flatten();
    values.filter_map(|value| Some(value.as_str()?.to_owned())).collect()
}

/// Adds `values` to the array `key` of the table at `path`, and makes whatever is missing.
/// `None` if something else is in the way.
pub fn extend_toml_array(
    document: &mut DocumentMut,
    path: &[&str],
    key: &str,
    values: &[String],
) -> Option<()> {
    let mut table = document.as_table_mut() as &mut dyn TableLike;
    for name in path {
        if !table.contains_key(name) {
            let mut inner = Table::new();
            inner.set_implicit(true);
            table.insert(name, inner.into());
        }
        table = table.get_mut(name)?.as_table_like_mut()?;
    }
    if !table.contains_key(key) {
        table.insert(key, toml_edit::value(Array::new()));
    }
    let array = table.get_mut(key)?.as_array_mut()?;
    let before_last = array.iter().last().and_then(|it| it.decor().prefix()?.as_str());
    let indent = before_last.and_then(|it| Some(it.rsplit_once('\n')?.1.to_owned()));
    for value in values {
        match &indent {
            Some(indent) => {
                array.push_formatted(Value::from(value).decorated(format!("\n{indent}"), ""));
            }
            None => array.push(value),
        }
    }
    Some(())
}
