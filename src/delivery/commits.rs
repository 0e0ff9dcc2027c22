//! Makes the commits that go to a branch, with messages as the policy wants them.

use anyhow::Result;

use crate::config::{About, Settings};
use crate::git::{Commit, Message, Oid, Repo};
use crate::observe::Change;
use crate::review;
use crate::state::Branch;
use crate::stored::trailer;

/// A sealed commit of `change`.
pub fn make(change: &Change, tree: &Oid, parents: &[&Oid], message: Message) -> Result<Commit> {
    make_about(change.repo, &change.settings, change.about(), tree, parents, message)
}

/// [`Repo::rewrite`], for the commits that pushing `commit` would add to `branch`.
pub(super) fn rewrite(
    change: &Change,
    branch: &Branch,
    commit: &Commit,
    tree_of: impl Fn(&Commit, &Oid) -> Result<Oid>,
) -> Result<Option<Commit>> {
    let mut known = branch.parents(&change.base);
    known.push(&change.base.tip.id);
    change.repo.rewrite(&change.settings.commit, commit, &known, tree_of)
}

pub(super) fn make_about(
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
    repo.commit(&settings.commit, tree, parents, &trailer::sealed(message, tree))
}
