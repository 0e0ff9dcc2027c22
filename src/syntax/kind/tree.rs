//! Reads and searches the files of one tree.

use std::collections::HashMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::git::{Oid, Repo};
use crate::text;

/// How many files are in memory at a time.
const BATCH: usize = 256;

pub struct Tree<'a> {
    repo: &'a Repo,
    id: &'a Oid,
    /// The blob of each regular file.
    pub files: HashMap<Utf8PathBuf, Oid>,
}

impl<'a> Tree<'a> {
    pub fn open(repo: &'a Repo, id: &'a Oid) -> Result<Tree<'a>> {
        let files = repo.files(id, &[])?.into_iter().filter(|(_, blob)| blob.is_file());
        Ok(Tree { repo, id, files: files.map(|(path, blob)| (path, blob.id)).collect() })
    }

    pub fn read<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p Utf8PathBuf>,
        mut visit: impl FnMut(&Utf8Path, &str),
    ) -> Result<()> {
        let files: Vec<_> =
            paths.into_iter().filter_map(|path| self.files.get_key_value(path)).collect();
        for batch in files.chunks(BATCH) {
            let contents = self.repo.read_all(batch.iter().map(|(_, blob)| blob))?;
            for ((path, _), content) in batch.iter().zip(contents) {
                visit(path, &text::decode(&content.unwrap_or_default()));
            }
        }
        Ok(())
    }

    /// The Python, JavaScript and Rust files that have a line like `pattern`.
    pub fn grep(&self, pattern: &str) -> Result<Vec<Utf8PathBuf>> {
        let sources = ["*.py", "*.rs", "*.[jt]s", "*.[jt]sx", "*.[cm][jt]s"];
        files_matching(self.repo, Some(self.id), pattern, &sources)
    }
}

/// The text files that fit one of `globs` and have a line that matches `pattern`, an extended
/// regular expression. Without a `tree`, the work tree is searched.
pub fn files_matching(
    repo: &Repo,
    tree: Option<&Oid>,
    pattern: &str,
    globs: &[&str],
) -> Result<Vec<Utf8PathBuf>> {
    let search = ["grep", "-lzIE", "--no-color", "--no-recurse-submodules", "-e", pattern];
    let place = [tree.map_or("--untracked", Oid::as_str), "--"];
    let grep = repo.git(search.iter().chain(&place).chain(globs))?;
    let mut found = grep.env("GIT_LITERAL_PATHSPECS", "0").output()?;
    // Git exits with 1 when nothing matches.
    found.code = found.code.map(|code| if code == 1 { 0 } else { code });
    let prefix = tree.map(|tree| format!("{tree}:")).unwrap_or_default();
    let listing = found.checked()?;
    let listing = String::from_utf8_lossy(&listing);
    let paths = listing.split_terminator('\0').filter_map(|it| it.strip_prefix(&prefix));
    Ok(paths.map(Into::into).collect())
}
