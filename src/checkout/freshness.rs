//! Archiving files what the work tree holds, so the checkout must not be behind in those files.

use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::WorkTree;
use crate::change::ChangeId;
use crate::git::{Fetch, Heads, Oid, Origin, Repo};
use crate::observe::Workplace;
use crate::openspec;
use crate::openspec::{SPECS_DIR, archive};
use crate::support::paths::Portable;
use crate::support::{console, error};

/// How long to wait for the remote. Without a network, archiving goes on with what was last
/// fetched.
const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

/// A branch that the archive may be meant for.
struct Latest {
    /// As git names it here.
    name: String,
    tip: Oid,
}

/// Fails if the base has edits that HEAD lacks, of the change or of the living specs that it
/// alters.
pub fn check(work_tree: &WorkTree, change: &ChangeId, options: archive::Options) -> Result<()> {
    let Some(repo) = work_tree.repo() else { return Ok(()) };
    let Some(head) = repo.resolve("HEAD")? else { return Ok(()) };
    let folder = work_tree.in_repo(&change.dir());
    let mut paths = vec![folder.clone()];
    if !options.skip_specs {
        for capability in openspec::capabilities(&work_tree.files(), change) {
            let spec = Utf8Path::new(SPECS_DIR).slash(capability).slash("spec.md");
            paths.push(work_tree.in_repo(&spec));
        }
    }
    for Latest { name, tip } in latest(work_tree, repo, &head, &folder)? {
        if let Some(path) = first_stale(repo, &head, &tip, &paths)? {
            return Err(error::refused(
                format!("{change} was not archived: this checkout is behind {name} in {path}"),
                format!("Run `git merge {}`, then run the command again.", tip.short()),
            ));
        }
    }
    Ok(())
}

/// The current branch and the default one, as the remote has them.
fn latest(work_tree: &WorkTree, repo: &Repo, head: &Oid, folder: &Utf8Path) -> Result<Vec<Latest>> {
    let current = repo.current_branch()?;
    let remote = repo.remote().ok().flatten();
    let heads = match &remote {
        None => Origin::itself(repo).heads()?,
        Some(remote) => fetch(repo, current.as_deref()).or_else(|_| {
            let name = &remote.name;
            console::progress(format_args!("{name} cannot be read, so its last fetch counts."));
            Heads::as_last_fetched(repo, name)
        })?,
    };
    let prefix = remote.map(|it| format!("{}/", it.name)).unwrap_or_default();
    let find = |name: &String| {
        Some(Latest { name: format!("{prefix}{name}"), tip: heads.base_tip(name)?.clone() })
    };
    let mut found = Vec::from_iter(current.as_ref().and_then(find));
    let Some(default) = heads.default_branch.as_ref().and_then(find) else { return Ok(found) };

    // A release branch that got the change for itself owes nothing to the default branch.
    let is_shared = match repo.merge_base(head, &default.tip) {
        Ok(fork) => repo.read(&fork.id, folder)?.is_some(),
        Err(_) => false,
    };
    let is_own_line = !found.is_empty()
        && current.is_some_and(|name| work_tree.naming().change_of(&name).is_none())
        && repo.read(head, folder)?.is_some();
    if is_shared || !is_own_line && repo.read(&default.tip, folder)?.is_some() {
        found.push(default);
    }
    Ok(found)
}

fn fetch(repo: &Repo, current: Option<&str>) -> Result<Heads> {
    // Git may have a login of its own where the forge has none.
    let origin = match Workplace::of_checkout(repo.clone()) {
        Ok(workplace) => workplace.origin,
        Err(_) => Origin::of(repo, repo.remote()?, None)?,
    };
    let heads = origin.clone().with_timeout(LISTING_TIMEOUT).heads()?;
    let names = current.into_iter().chain(heads.default_branch.as_deref());
    let wanted = Vec::from_iter(names.filter_map(|name| Some((name, heads.base_tip(name)?))));
    origin.fetch(&wanted, Fetch::Tracking)?;
    Ok(heads)
}

/// A file at or below `paths` that `tip` has edited since the two parted, and that `head` has
/// otherwise. After a squash, both have made the same edits.
fn first_stale(
    repo: &Repo,
    head: &Oid,
    tip: &Oid,
    paths: &[Utf8PathBuf],
) -> Result<Option<Utf8PathBuf>> {
    let edited_since = |commit: &Oid| -> Result<Vec<Utf8PathBuf>> {
        let edited = repo.changes(commit, tip)?.into_iter().map(|change| change.path);
        Ok(edited.filter(|path| paths.iter().any(|it| path.starts_with(it))).collect())
    };
    let mut differing = edited_since(head)?;
    // A shallow clone may not know where they parted.
    if let Ok(fork) = repo.merge_base(head, tip) {
        let theirs = edited_since(&fork.id)?;
        differing.retain(|path| theirs.contains(path));
    }
    Ok(differing.into_iter().next())
}
