//! Finds the template that the repository's forge would put in a new pull request.

use anyhow::Result;

use crate::config::{Naming, POLICY_PATH};
use crate::forge::Forge;
use crate::git::{Oid, Repo};
use crate::review::description::Frame;
use crate::state::Base;
use crate::support::error;

/// What surrounds asdlc's part of `description`, which is empty for a new pull request. `None` if
/// a person has made all of it their own.
pub fn frame(
    repo: &Repo,
    forge: &dyn Forge,
    naming: &Naming,
    base: &Base,
    head: &str,
    description: &str,
) -> Result<Option<Frame>> {
    if !Frame::may_replace(description) {
        return Ok(Frame::within(description));
    }
    let template = match chosen(repo, naming, base)?.or(forge.own_template()?) {
        Some(template) => template,
        None => find(repo, &base.tip.tree, forge.template_paths())?.unwrap_or_default(),
    };
    Ok(Some(Frame::of_template(&forge.expand_template(&template, head, &base.branch))))
}

/// The template that the policy names.
pub fn chosen(repo: &Repo, naming: &Naming, base: &Base) -> Result<Option<String>> {
    let Some(path) = &naming.pull_template else { return Ok(None) };
    let file = repo.files(&base.tip.tree, &[path]).unwrap_or_default();
    if !file.iter().any(|(name, blob)| name == path && blob.is_file()) {
        return Err(error::usage(
            format!("`naming.pull_template` names {path}, which is no file on {}", base.branch),
            format!("Give its path from the repository's root in {POLICY_PATH}."),
        ));
    }
    repo.read_text(&base.tip.tree, path)
}

/// The first of `paths` that is a file, in any letter case and with any ending that forges read.
fn find(repo: &Repo, root: &Oid, paths: &[&str]) -> Result<Option<String>> {
    let top = entries(repo, root.as_str())?;
    'paths: for path in paths {
        let (folders, stem) = path.rsplit_once('/').unwrap_or(("", path));
        let mut listed = top.clone();
        for folder in folders.split_terminator('/') {
            let is_it = |it: &&Entry| it.mode == "040000" && it.name == folder;
            let Some(found) = listed.iter().find(is_it) else { continue 'paths };
            listed = entries(repo, &found.id)?;
        }
        for ending in [".md", ".txt", ""] {
            let is_it =
                |it: &&Entry| it.mode.starts_with("100") && it.name == format!("{stem}{ending}");
            if let Some(file) = listed.iter().find(is_it) {
                let bytes = repo.read_all([&file.id])?.pop().flatten().unwrap_or_default();
                return Ok(Some(crate::support::text::decode(&bytes).into_owned()));
            }
        }
    }
    Ok(None)
}

#[derive(Clone)]
struct Entry {
    mode: String,
    id: String,
    /// In lower case.
    name: String,
}

/// The entries of one folder alone, since `docs/` can be huge.
fn entries(repo: &Repo, tree: &str) -> Result<Vec<Entry>> {
    let listing = repo.git(["ls-tree", "-z", "--full-tree", tree])?.bytes()?;
    let entry = |line: &str| {
        let (fields, name) = line.split_once('\t')?;
        let [mode, _, id] = Vec::from_iter(fields.split(' '))[..] else { return None };
        Some(Entry { mode: mode.into(), id: id.into(), name: name.to_lowercase() })
    };
    Ok(String::from_utf8_lossy(&listing).split_terminator('\0').filter_map(entry).collect())
}
