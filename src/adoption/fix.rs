//! One edit of a project's own file, which keeps the bytes of all other lines.

use anyhow::{Context, Result};
use camino::Utf8Path;
use similar::{DiffTag, TextDiff};

use crate::support::paths::Portable;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A new text for one file at the repository's root.
#[derive(Debug)]
pub struct Fix {
    pub path: &'static str,
    pub content: String,
    /// What would happen without it, as a clause.
    pub reason: &'static str,
}

impl Fix {
    /// `edited` is `original` as [`plain`] gives it, with the edit.
    pub(super) fn new(
        path: &'static str,
        original: &str,
        edited: &str,
        reason: &'static str,
    ) -> Fix {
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

/// The text with `\n` for line ends, and no byte order mark.
pub(super) fn plain(text: &str) -> String {
    text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n")
}
