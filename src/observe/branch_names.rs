//! Applies the policy's templates, to tell which branches are a change's.

use anyhow::Result;

use super::{Change, Workplace};
use crate::change::{ChangeId, Track};
use crate::config::{Naming, POLICY_PATH};
use crate::forge::{PullRequest, PullState};
use crate::git::{Heads, Oid, Origin, Repo};
use crate::intake;
use crate::state::Base;

/// The branches whose names fit one of a change's two templates.
pub(super) struct Matches {
    /// The name that the change's branch has already.
    pub own: Option<String>,
    /// People's own branches, which only look like it.
    pub lookalikes: Vec<String>,
}

/// Whether the policy had the default branch names when the base was last fetched. It only tells
/// whether the forge is worth asking before the base is fetched again.
pub(super) fn were_default(workplace: &Workplace, base: Option<&str>) -> Result<bool> {
    // Until the remote has told its kind of ids, no reader may start in a new mirror.
    if workplace.repo.is_empty_mirror() {
        return Ok(false);
    }
    for name in base.map_or(vec!["HEAD", "main", "master"], |base| vec![base]) {
        let tip = format!("refs/remotes/{}/{name}", workplace.origin.name());
        let found = workplace.repo.read_all([&tip, &format!("{tip}:{POLICY_PATH}")])?;
        if let [Some(_), policy] = &found[..] {
            return Ok(!Naming::of_policy(policy.as_deref()).is_ok_and(|it| it.has_own_branches()));
        }
    }
    Ok(false)
}

/// The change that `pull` belongs to. A default name tells without the policy.
pub fn change_of(workplace: &Workplace, pull: &PullRequest) -> Result<Option<(ChangeId, Track)>> {
    if let Some(found) = ChangeId::of_plain_branch(&pull.head) {
        return Ok(Some(found));
    }
    let heads = workplace.origin.heads()?;
    let base = Some(pull.base.as_str()).filter(|it| heads.branches.contains_key(*it));
    let base = workplace.base(&heads, base, &[])?;
    let Some((change, track)) = workplace.naming(&base)?.change_of(&pull.head) else {
        return Ok(None);
    };
    let is_its_own = pull.head == change.branch(track)
        || holds(&workplace.repo, &workplace.origin.fetch_commit(&pull.head_commit)?.id, &change)?;
    Ok(is_its_own.then_some((change, track)))
}

/// People's own branches fit a template such as `feature/{id}` too. A change's has its folder.
pub fn holds(repo: &Repo, tip: &Oid, change: &ChangeId) -> Result<bool> {
    Ok(repo.read(tip, &change.dir())?.is_some())
}

pub(super) fn find(change: &Change, track: Track, pulls: &[PullRequest]) -> Result<Matches> {
    let heads = &change.heads;
    let naming = &change.settings.naming;
    let default = change.id.branch(track);
    if !naming.has_own_branches() {
        return Ok(Matches { own: Some(default), lookalikes: Vec::new() });
    }
    let is_own = |name: &str, tip: &Oid| -> Result<bool> {
        if name == change.base.branch || heads.default_branch.as_deref() == Some(name) {
            return Ok(false);
        }
        Ok(name == default
            || holds(change.repo, &change.workplace.origin.fetch_commit(tip)?.id, &change.id)?
            || change.repo.is_ancestor(tip, &change.base.tip.id)?)
    };
    let mut own = Vec::new();
    let mut lookalikes = Vec::new();
    for (name, tip) in existing(naming, heads, &change.id, track) {
        if is_own(name, tip)? {
            own.push(name.to_owned());
        } else {
            lookalikes.push(name.to_owned());
        }
    }
    // Someone may be writing it here, and have pushed nothing yet.
    if own.is_empty() {
        let local = Origin::itself(change.repo).heads()?;
        for (name, tip) in existing(naming, &local, &change.id, track) {
            if !heads.branches.contains_key(name) && is_own(name, tip)? {
                own.push(name.to_owned());
            }
        }
    }
    let is_open =
        |name: &String| pulls.iter().any(|it| it.head == *name && it.state == PullState::Open);
    let own = own.into_iter().max_by_key(|name| (is_open(name), *name != default));
    Ok(Matches { own, lookalikes })
}

/// The branches among `heads` whose names are those of this branch of `change`.
fn existing<'h>(
    naming: &Naming,
    heads: &'h Heads,
    change: &ChangeId,
    track: Track,
) -> Vec<(&'h str, &'h Oid)> {
    let wanted = Some((change.clone(), track));
    // A name has the id, or the ticket that gave it. Reading each name in full would be slow.
    let folded = |name: &str| name.to_lowercase().replace('_', "-");
    let id = folded(change.as_str());
    let is_near = |name: &str| folded(name).contains(&id);
    let own =
        heads.branches.iter().filter(|(name, _)| is_near(name) && naming.change_of(name) == wanted);
    own.map(|(name, tip)| (name.as_str(), tip)).collect()
}

/// Every name under which the forge may know a pull request of `change`.
pub fn to_ask_about(
    repo: &Repo,
    naming: &Naming,
    heads: &Heads,
    base: &Base,
    change: &ChangeId,
) -> Result<Vec<String>> {
    if !naming.has_own_branches() {
        return Ok(Track::BOTH.map(|track| change.branch(track)).into());
    }
    let ticket = intake::ticket(repo, &base.tip.tree, change)?;
    let mut names = Vec::new();
    for track in Track::BOTH {
        let existing = existing(naming, heads, change, track).into_iter().map(|it| it.0.to_owned());
        for name in existing.chain(naming.branches(change, track, ticket.as_ref())) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    Ok(names)
}
