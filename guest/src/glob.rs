//! Finds regular files by glob.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::Utf8Path;
use globset::{GlobBuilder, GlobMatcher};

/// The files that match one of `globs`. Relative globs start at `dir`. Links are not followed.
pub fn matching_files(dir: &Utf8Path, globs: &[String]) -> Result<BTreeSet<PathBuf>> {
    let mut found = BTreeSet::new();
    for glob in globs {
        let parts: Vec<&str> = glob.split('/').collect();
        let fixed = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{'])).count();
        let start = dir.join(parts[..fixed].join("/"));
        let rest = parts[fixed..].join("/");
        let matcher = GlobBuilder::new(&rest).literal_separator(true).build()?.compile_matcher();
        walk(start.as_std_path(), start.as_std_path(), &matcher, &mut found);
    }
    Ok(found)
}

fn walk(start: &Path, path: &Path, matcher: &GlobMatcher, found: &mut BTreeSet<PathBuf>) {
    let Ok(metadata) = path.symlink_metadata() else { return };
    if metadata.is_dir() {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            walk(start, &entry.path(), matcher, found);
        }
    } else if metadata.is_file()
        && path.strip_prefix(start).is_ok_and(|rest| matcher.is_match(rest))
    {
        found.insert(path.to_owned());
    }
}
