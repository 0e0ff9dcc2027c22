//! Lists one folder in many commits, without a process for each.

use anyhow::Result;

use super::{Oid, Repo};

impl Repo {
    /// For each of `commits`, the names of the folders directly within `folder`.
    pub fn subfolders(&self, commits: &[&Oid], folder: &str) -> Result<Vec<Vec<String>>> {
        let trees = self.read_all(commits.iter().map(|commit| format!("{commit}:{folder}")))?;
        let lists = commits
            .iter()
            .zip(trees)
            .map(|(commit, tree)| folders_in(&tree.unwrap_or_default(), commit.as_str().len() / 2));
        Ok(lists.collect())
    }
}

/// Each entry of a tree object is `<mode> <name>\0`, then an id of `id_bytes` bytes.
fn folders_in(mut tree: &[u8], id_bytes: usize) -> Vec<String> {
    let mut names = Vec::new();
    while let Some(end) = memchr::memchr(0, tree) {
        let name = tree[..end].strip_prefix(b"40000 ");
        names.extend(name.map(|name| String::from_utf8_lossy(name).into_owned()));
        tree = tree.get(end + 1 + id_bytes..).unwrap_or_default();
    }
    names
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn only_folders_are_listed_whatever_their_ids_hold(
            entries in prop::collection::vec(("[a-c é]{1,5}", any::<bool>(), prop::array::uniform20(0u8..3)), 0..6),
        ) {
            let mut tree = Vec::new();
            for (name, is_folder, id) in &entries {
                let mode = if *is_folder { "40000" } else { "100644" };
                tree.extend(format!("{mode} {name}\0").bytes().chain(*id));
            }
            let folders = entries.into_iter().filter(|entry| entry.1).map(|entry| entry.0);
            prop_assert_eq!(folders_in(&tree, 20), Vec::from_iter(folders));
        }
    }
}
