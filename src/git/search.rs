//! Looks at many files without holding their content.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::{Oid, Repo};
use crate::support::process::Process;
use crate::support::text;

impl Repo {
    /// The size of each blob, in bytes.
    pub fn sizes<'a>(&self, blobs: impl IntoIterator<Item = &'a Oid>) -> Result<Vec<usize>> {
        let request: String = blobs.into_iter().map(|id| format!("{id}\n")).collect();
        if request.is_empty() {
            return Ok(Vec::new());
        }
        let args = ["cat-file", "--buffer", "--batch-check=%(objectsize)"];
        let reply = self.git(args)?.stdin(request.as_bytes()).line()?;
        let size = |line: &str| line.parse().ok().with_context(|| format!("git reports {line}"));
        reply.lines().map(size).collect()
    }

    /// The bytes that the files of `tree` take in whole pages.
    pub fn checkout_size(&self, tree: &Oid) -> Result<u64> {
        let sizes = self.git(["ls-tree", "-r", "--format=%(objectsize)", tree.as_str()])?.line()?;
        let sizes = sizes.lines().filter_map(|size| size.parse::<u64>().ok());
        Ok(sizes.map(|size| size.next_multiple_of(4096)).sum())
    }

    /// The text files that fit one of `globs` and have a line that matches `pattern`, an extended
    /// regular expression. Without a `tree`, the work tree is searched.
    pub fn files_matching(
        &self,
        tree: Option<&Oid>,
        pattern: &str,
        globs: &[&str],
    ) -> Result<Vec<Utf8PathBuf>> {
        let search = ["grep", "-lzIE", "--no-color", "--no-recurse-submodules", "-e", pattern];
        let place = [tree.map_or("--untracked", Oid::as_str), "--"];
        let grep = self.git(search.iter().chain(&place).chain(globs))?;
        let listing = matches_of(grep.env("GIT_LITERAL_PATHSPECS", "0"))?;
        let prefix = tree.map(|tree| format!("{tree}:")).unwrap_or_default();
        let listing = String::from_utf8_lossy(&listing);
        let paths = listing.split_terminator('\0').filter_map(|it| it.strip_prefix(&prefix));
        Ok(paths.map(Into::into).collect())
    }

    /// For each of `words`, the text files of `tree` that have it as a whole word.
    pub fn mentions(
        &self,
        tree: &Oid,
        words: &[&str],
    ) -> Result<BTreeMap<String, BTreeSet<Utf8PathBuf>>> {
        // The user's settings could add columns or colour.
        let plain = ["--no-line-number", "--no-column", "--no-color", "--no-recurse-submodules"];
        let search = ["-I", "-z", "-o", "-w", "-F", "-f", "-", tree.as_str()];
        let request = words.join("\n");
        let grep = self.git(["grep"].into_iter().chain(plain).chain(search))?;
        let listing = matches_of(grep.stdin(request.as_bytes()))?;
        let prefix = format!("{tree}:");
        let mut mentions = BTreeMap::<String, BTreeSet<_>>::new();
        for line in text::decode(&listing).lines() {
            if let Some((path, word)) =
                line.strip_prefix(&prefix).and_then(|it| it.split_once('\0'))
            {
                mentions.entry(word.to_owned()).or_default().insert(path.into());
            }
        }
        Ok(mentions)
    }
}

/// What `git grep` prints. It exits with 1 when nothing matches.
fn matches_of(grep: Process) -> Result<Vec<u8>> {
    let output = grep.output()?;
    if output.code == Some(1) { Ok(output.stdout) } else { output.checked() }
}
