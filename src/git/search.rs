//! Looks at many files without holding their content.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use super::{Oid, Repo};
use crate::text;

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
        let mut found = grep.stdin(request.as_bytes()).output()?;
        found.code = found.code.map(|code| if code == 1 { 0 } else { code });
        let (listing, prefix) = (found.checked()?, format!("{tree}:"));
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
