//! Applies the policy's templates: which branches are a change's, and what its commits are called.

use anyhow::Result;

use super::{Base, Job, Workplace};
use crate::change::{ChangeId, Track};
use crate::config::{About, Naming, POLICY_PATH, Settings};
use crate::forge::{PullRequest, PullState};
use crate::git::{Commit, Heads, Message, Oid, Origin, Repo};
use crate::{intake, review};

impl Workplace {
    pub fn naming(&self, base: &Base) -> Result<Naming> {
        Naming::of_policy(self.repo.read(&base.tip.tree, POLICY_PATH.as_ref())?.as_deref())
    }

    /// Whether the policy had the default branch names when the base was last fetched. It only
    /// tells whether the forge is worth asking before the base is fetched again.
    pub(super) fn had_default_branches(&self, base: Option<&str>) -> Result<bool> {
        // Until the remote has told its kind of ids, no reader may start in a new mirror.
        if self.repo.is_empty_mirror() {
            return Ok(false);
        }
        for name in base.map_or(vec!["HEAD", "main", "master"], |base| vec![base]) {
            let tip = format!("refs/remotes/{}/{name}", self.origin.name());
            if let [Some(_), policy] =
                &self.repo.read_all([&tip, &format!("{tip}:{POLICY_PATH}")])?[..]
            {
                return Ok(
                    !Naming::of_policy(policy.as_deref()).is_ok_and(|it| it.has_own_branches())
                );
            }
        }
        Ok(false)
    }

    /// The change that `pull` belongs to. A default name tells without the policy.
    pub fn change_of(&self, pull: &PullRequest) -> Result<Option<(ChangeId, Track)>> {
        if let Some(found) = ChangeId::of_plain_branch(&pull.head) {
            return Ok(Some(found));
        }
        let heads = self.origin.heads()?;
        let base = Some(pull.base.as_str()).filter(|it| heads.branches.contains_key(*it));
        let base = self.base(&heads, base, &[])?;
        let Some((change, track)) = self.naming(&base)?.change_of(&pull.head) else {
            return Ok(None);
        };
        let is_its_own = pull.head == change.branch(track)
            || holds(&self.repo, &self.origin.fetch_commit(&pull.head_commit)?.id, &change)?;
        Ok(is_its_own.then_some((change, track)))
    }
}

/// People's own branches fit a template such as `feature/{id}` too. A change's has its folder.
pub fn holds(repo: &Repo, tip: &Oid, change: &ChangeId) -> Result<bool> {
    Ok(repo.read(tip, &change.dir())?.is_some())
}

/// The name that the branch has already, and the branches that only look like it.
pub(super) fn find(
    job: &Job,
    track: Track,
    heads: &Heads,
    pulls: &[PullRequest],
) -> Result<(Option<String>, Vec<String>)> {
    let naming = &job.settings.naming;
    let default = job.change.branch(track);
    if !naming.has_own_branches() {
        return Ok((Some(default), Vec::new()));
    }
    let is_own = |(name, tip): &(&str, &Oid)| -> Result<bool> {
        if *name == job.base.branch || heads.default_branch.as_deref() == Some(name) {
            return Ok(false);
        }
        Ok(*name == default
            || holds(job.repo, &job.place.origin.fetch_commit(tip)?.id, &job.change)?
            || job.repo.is_ancestor(tip, &job.base.tip.id)?)
    };
    let mut own = Vec::new();
    let mut foreign = Vec::new();
    for branch in existing(naming, heads, &job.change, track) {
        if is_own(&branch)? { &mut own } else { &mut foreign }.push(branch.0.to_owned());
    }
    // Someone may be writing it here, and have pushed nothing yet.
    if own.is_empty() {
        let local = Origin::itself(job.repo).heads()?;
        for branch in existing(naming, &local, &job.change, track) {
            let is_free = !heads.branches.contains_key(branch.0);
            own.extend((is_free && is_own(&branch)?).then(|| branch.0.to_owned()));
        }
    }
    let is_open =
        |name: &String| pulls.iter().any(|it| it.head == *name && it.state == PullState::Open);
    Ok((own.into_iter().max_by_key(|name| (is_open(name), *name != default)), foreign))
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
    (heads, base): (&Heads, &Base),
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

/// A sealed commit, with `message` as the policy wants it.
pub fn commit(
    repo: &Repo,
    settings: &Settings,
    about: About,
    tree: &Oid,
    parents: &[&Oid],
    message: Message,
) -> Result<Commit> {
    let naming = &settings.naming;
    // Agents' words are in it, and a forge acts on those too.
    let message = Message {
        subject: review::headline(&message.subject, |summary| naming.subject(about, summary)),
        body: review::plain(&message.body),
        trailers: [naming.trailers(about), message.trailers].concat(),
    };
    repo.commit(&settings.commit, tree, parents, &message.sealed(tree))
}
