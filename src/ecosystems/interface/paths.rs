//! Paths as manifests, imports and error messages write them.

use camino::{Utf8Path, Utf8PathBuf};

use crate::support::patterns::Patterns;

/// Where `relative` leads from `folder`. `None` if that is outside the repository.
pub fn path_from(folder: &Utf8Path, relative: &str) -> Option<Utf8PathBuf> {
    let mut parts: Vec<&str> = folder.iter().collect();
    for part in relative.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/").into())
}

/// Compiles asdlc's own patterns, which may be joined from several lists.
pub fn patterns<'a>(list: impl IntoIterator<Item = &'a str>) -> Patterns {
    Patterns::of(&Vec::from_iter(list))
}
