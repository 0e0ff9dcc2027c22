//! Changes one setting in the user's config file, and keeps the rest as it was written.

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
    let mut value = value.serialize(toml_edit::ser::ValueSerializer::new())?;
    rewrite(path, |document| {
        if let Some((section, _)) = key.name.split_once('.')
            && !document.contains_key(section)
        {
            add_section(document, section);
        }
        let (table, name) = table_of(document, key.name).ok_or_else(|| {
            error::usage(
                format!("{path} has no table for `{}`", key.name),
                "Edit the file by hand.",
            )
        })?;
        let item = table.entry(name).or_insert(Item::None);
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = Item::Value(value);
        Ok(true)
    })
    .map(drop)
}

/// Comments at the end of the file stay above the new section.
fn add_section(document: &mut DocumentMut, name: &str) {
    let mut table = toml_edit::Table::new();
    let comments = document.trailing().as_str().unwrap_or_default().trim_end();
    if !comments.is_empty() {
        table.decor_mut().set_prefix(format!("{comments}\n\n"));
        document.set_trailing("");
    }
    document.insert(name, Item::Table(table));
}

/// Says whether the setting was there. Any name is taken, so that a misspelt key can be removed.
pub fn unset(path: &Utf8Path, name: &str) -> Result<bool> {
    if is_section(name) {
        return Err(error::usage(
            format!("`{name}` is a whole section"),
            "Name one setting. `asdlc config list` shows them.",
        ));
    }
    rewrite(path, |document| {
        let Some((table, name)) = table_of(document, name) else { return Ok(false) };
        let prefix = table.key(name).and_then(|key| key.leaf_decor().prefix()?.as_str());
        let comments = prefix.filter(|text| text.contains('#')).map(str::to_owned);
        let next = table.iter().map(|(key, _)| key.to_owned()).skip_while(|key| key != name).nth(1);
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
        Ok(removed)
    })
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
