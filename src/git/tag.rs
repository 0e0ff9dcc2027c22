//! Tags, as a remote lists them.

use anyhow::Result;

use super::Oid;

/// A tag, whose objects this repository need not have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    /// The name below `refs/tags/`.
    pub name: String,
    /// The tag object if it is annotated, or else the same as `target`.
    pub object: Oid,
    /// The commit, or other object, that it leads to in the end.
    pub target: Oid,
}

impl Tag {
    pub fn is_annotated(&self) -> bool {
        self.object != self.target
    }

    /// Reads the tags in the output of `git ls-remote`.
    pub(super) fn all_in(listing: &str) -> Result<Vec<Tag>> {
        let mut tags: Vec<Tag> = Vec::new();
        for (id, name) in listing.lines().filter_map(|line| line.split_once("\trefs/tags/")) {
            // A tag can be a symbolic ref, which has a line of its own.
            if id.starts_with("ref: ") {
                continue;
            }
            let id: Oid = id.parse()?;
            match (name.strip_suffix("^{}"), tags.last_mut()) {
                (Some(name), Some(last)) if last.name == name => last.target = id,
                (Some(_), _) => {}
                (None, _) => tags.push(Tag { name: name.into(), object: id.clone(), target: id }),
            }
        }
        Ok(tags)
    }
}
