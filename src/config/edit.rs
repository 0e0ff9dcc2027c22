//! Changes one setting in a file of settings, and keeps the rest as it was written.

use std::io::Write;

use anyhow::{Context, Result};
use camino::Utf8Path;
use serde::Serialize;
use toml_edit::{DocumentMut, Item, TableLike};

use super::layer::{is_section, read_if_present};
use super::{Key, Layer};
use crate::support::error;
use crate::support::paths::Portable;

pub fn set(path: &Utf8Path, key: &Key, typed: &str) -> Result<()> {
    let value = key.parse(typed)?;
    if value.is_null() {
        return unset(path, key.name).map(drop);
    }
    let value = value.serialize(toml_edit::ser::ValueSerializer::new())?;
    rewrite(path, |document| set_in(document, path, key.name, Item::Value(value)).map(|()| true))
        .map(drop)
}

/// Gives the setting `name` a value in `document`, which is the file at `path`.
pub fn set_in(
    document: &mut DocumentMut,
    path: &Utf8Path,
    name: &str,
    mut new: Item,
) -> Result<()> {
    if let Some((section, _)) = name.split_once('.')
        && !document.contains_key(section)
    {
        let mut table = toml_edit::Table::new();
        keep_last_comments_above(document, &mut table);
        document.insert(section, Item::Table(table));
    }
    if let Some(first) = new.as_array_of_tables_mut().and_then(|tables| tables.get_mut(0)) {
        remove_from(document, name);
        keep_last_comments_above(document, first);
    }
    let (table, last) = table_of(document, name).ok_or_else(|| {
        error::usage(format!("{path} has no table for `{name}`"), "Edit the file by hand.")
    })?;
    let item = table.entry(last).or_insert(Item::None);
    if let Some((old, new)) = item.as_value().zip(new.as_value_mut()) {
        *new.decor_mut() = old.decor().clone();
    }
    *item = new;
    Ok(())
}

/// Comments at the end of the file stay above `table`, which is about to be added.
fn keep_last_comments_above(document: &mut DocumentMut, table: &mut toml_edit::Table) {
    let comments = document.trailing().as_str().unwrap_or_default().trim_end();
    if !comments.is_empty() {
        table.decor_mut().set_prefix(format!("{comments}\n\n"));
        document.set_trailing("");
    }
}

/// Says whether the setting was there. Any name is taken, so that a misspelt key can be removed.
pub fn unset(path: &Utf8Path, name: &str) -> Result<bool> {
    if is_section(name) {
        return Err(error::usage(
            format!("`{name}` is a whole section"),
            "Name one setting. `asdlc config list` shows them.",
        ));
    }
    rewrite(path, |document| Ok(remove_from(document, name)))
}

/// Removes the setting `name`, and keeps the comments above it. Says whether it was there.
pub fn remove_from(document: &mut DocumentMut, name: &str) -> bool {
    let Some((table, name)) = table_of(document, name) else { return false };
    let prefix = table.key(name).and_then(|key| key.leaf_decor().prefix()?.as_str());
    let tables = table.get(name).and_then(Item::as_array_of_tables).into_iter().flatten();
    let above_tables = tables.filter_map(|table| table.decor().prefix()?.as_str());
    let prefix = Some(String::from_iter(prefix.into_iter().chain(above_tables)));
    let comments = prefix.filter(|text| text.contains('#'));
    let later = table.iter().skip_while(|(key, _)| *key != name).nth(1);
    // A table's heading has no room for comments in its key.
    let next = later.filter(|(_, item)| item.is_value()).map(|(key, _)| key.to_owned());
    let removed = table.remove(name).is_some();
    // The comments above a key belong to it in the syntax tree, but often speak of the rest.
    match (comments, next.and_then(|next| table.key_mut(&next))) {
        (None, _) => {}
        (Some(comments), Some(mut next)) => {
            let own = next.leaf_decor().prefix().and_then(|text| text.as_str()).unwrap_or("");
            let both = format!("{comments}{own}");
            next.leaf_decor_mut().set_prefix(both);
        }
        (Some(comments), None) => {
            let own = document.trailing().as_str().unwrap_or("").to_owned();
            document.set_trailing(format!("{comments}{own}"));
        }
    }
    removed
}

fn table_of<'d, 'n>(
    document: &'d mut DocumentMut,
    name: &'n str,
) -> Option<(&'d mut dyn TableLike, &'n str)> {
    match name.split_once('.') {
        Some((section, name)) => Some((document.get_mut(section)?.as_table_like_mut()?, name)),
        None => Some((document.as_table_mut(), name)),
    }
}

fn rewrite(path: &Utf8Path, edit: impl FnOnce(&mut DocumentMut) -> Result<bool>) -> Result<bool> {
    // Dotfile managers link the config; the link has to survive the rename.
    let path = &path.canonical().unwrap_or_else(|_| path.to_owned());
    let dir = path.parent().expect("the config file is inside a folder");
    std::fs::create_dir_all(dir).with_context(|| format!("cannot create {dir}"))?;
    let _one_writer = crate::support::os::lock_folder(dir.as_ref())?;

    let content = read_if_present(path)?;
    let Ok(mut document) = content.parse::<DocumentMut>() else {
        return Err(Layer::parse(&content, path.clone()).err().context("the file is not TOML")?);
    };
    if !edit(&mut document)? {
        return Ok(false);
    }
    let mut edited = document.to_string();
    if content.contains("\r\n") {
        edited = edited.lines().flat_map(|line| [line, "\r\n"]).collect();
    }
    // A temporary file starts with mode 0600.
    let mut file =
        tempfile::NamedTempFile::new_in(dir).with_context(|| format!("cannot write in {dir}"))?;
    file.write_all(edited.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).with_context(|| format!("cannot write {path}"))?;
    Ok(true)
}
