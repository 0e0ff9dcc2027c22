//! Finds the change that a request with no id belongs to.

use anyhow::Result;

use crate::config::Layers;
use crate::intake::{Identity, Progress, Record};
use crate::observe::{Observed, Request};
use crate::state::refs;

/// Points `observed` at the request's own change, which is a new one if another request has this
/// id. Says whether the change is another now.
pub fn move_to_own_change(
    observed: &mut Observed,
    request: &Request,
    user: &Layers,
    base: Option<&str>,
) -> Result<bool> {
    let workplace = observed.change.workplace;
    let Some(mut identity) = request.intake.identity(workplace.address.as_ref()) else {
        return Ok(false);
    };
    identity.is_amendment = request.amendment.is_some();
    let mut records = records_at_hand(observed, &identity)?;
    if identity.find(&records) == Some(&observed.change.id) {
        return Ok(false);
    }
    if identity.may_be_elsewhere(&records) {
        let heads = workplace.origin.heads()?;
        let branches = heads.branches.iter().map(|(name, tip)| (name.as_str(), tip));
        let branches: Vec<_> = branches.filter(|(name, _)| identity.may_be_in(name)).collect();
        workplace.origin.fetch(&branches, workplace.fetch)?;
        for (_, tip) in branches {
            Record::extend(
                &mut records,
                identity.records_in(&workplace.repo, tip, Progress::Open)?,
            );
        }
    }
    let own = identity.choose(&records);
    if own == observed.change.id {
        return Ok(false);
    }
    *observed = Observed::of_change(workplace, user, own, base, None)?;
    Ok(true)
}

/// What the base, this change's branches and the work of stopped runs say. It needs no network.
fn records_at_hand(observed: &Observed, identity: &Identity) -> Result<Vec<Record>> {
    let repo = observed.change.repo;
    let mut records =
        identity.records_in(repo, &observed.change.base.tip.tree, Progress::Approved)?;
    let heads = [&observed.branches.spec.head, &observed.branches.implementation.head];
    let pushed = heads.into_iter().flatten().map(|head| head.tree.clone());
    let kept = repo.refs_in(refs::ROOT)?.into_iter();
    let kept = kept.filter(|(name, _)| identity.may_be_in(name)).map(|(_, target)| target);
    for tree in pushed.chain(kept) {
        Record::extend(&mut records, identity.records_in(repo, &tree, Progress::Open)?);
    }
    Ok(records)
}
