//! Finds the changes that are meant for another base than the default one, such as a release
//! branch.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::change::{CHANGES_DIR, ChangeId};
use crate::config::Naming;
use crate::forge::PullState;
use crate::git::{Heads, Oid};
use crate::observe::{Observed, Workplace, branch_names};
use crate::openspec::{self, archive};
use crate::state::Base;

pub struct OtherBases<'a> {
    workplace: &'a Workplace,
    heads: &'a Heads,
    /// The branches that are no change's, as far as this repository has fetched them.
    tips: BTreeMap<String, Oid>,
    /// The changes that the default base has never heard of, and those of `tips` that hold them.
    holders: BTreeMap<ChangeId, Vec<String>>,
}

impl<'a> OtherBases<'a> {
    pub fn find(
        workplace: &'a Workplace,
        heads: &'a Heads,
        local: &Heads,
        base: &Base,
        naming: &Naming,
    ) -> Result<OtherBases<'a>> {
        let repo = &workplace.repo;
        let on_base = repo.files(&base.tip.tree, &[CHANGES_DIR.as_ref()])?;
        let on_base = openspec::Memory::from_iter(on_base.into_iter().map(|it| (it.0, Vec::new())));
        let on_base = archive::all_ids(&on_base);
        let is_elsewhere = |id: &ChangeId| !on_base.contains(id);

        let mut tips = local.branches.clone();
        tips.extend(repo.refs_in(&format!("refs/remotes/{}", workplace.origin.name()))?);
        // A branch that is gone from the remote may have been merged into any other.
        let gone = tips.keys().filter(|name| !heads.branches.contains_key(*name));
        let gone = gone.filter_map(|name| Some(naming.change_of(name)?.0)).filter(is_elsewhere);
        let mut holders = BTreeMap::from_iter(gone.map(|id| (id, Vec::new())));
        let must_search = !holders.is_empty() && workplace.forge().is_none();

        tips.retain(|name, _| {
            let is_other = *name != base.branch && ChangeId::of_plain_branch(name).is_none();
            is_other && heads.branches.contains_key(name)
        });
        let wanted = tips.keys().filter(|name| must_search || local.branches.contains_key(*name));
        let wanted = Vec::from_iter(wanted.cloned());
        let latest = wanted.iter().map(|name| (name.as_str(), &heads.branches[name]));
        let latest = Vec::from_iter(latest);
        workplace.origin.fetch(&latest, workplace.fetch)?;
        tips.extend(latest.into_iter().map(|(name, tip)| (name.to_owned(), tip.clone())));

        let mut held = BTreeMap::<ChangeId, Vec<&String>>::new();
        let listings = repo.subfolders(&Vec::from_iter(tips.values()), CHANGES_DIR)?;
        for (name, folders) in tips.keys().zip(listings) {
            for id in folders.iter().filter_map(|folder| ChangeId::existing(folder)) {
                held.entry(id).or_default().push(name);
            }
        }
        for (id, branches) in held.into_iter().filter(|(id, _)| is_elsewhere(id)) {
            let is_its_own = |name: &str| naming.change_of(name).is_some_and(|it| it.0 == id);
            let mut others = Vec::from_iter(branches.into_iter().filter(|name| !is_its_own(name)));
            // People's branches that left a release branch hold its changes too, under longer
            // names.
            others.sort_by_key(|name| name.len());
            holders.insert(id, others.into_iter().cloned().collect());
        }
        Ok(OtherBases { workplace, heads, tips, holders })
    }

    /// The changes that may have such a base, although no branch of theirs says so.
    pub fn candidates(&self) -> impl Iterator<Item = &ChangeId> {
        self.holders.keys()
    }

    /// The true base of a change whose spec is not on the default one, as which it was first read.
    pub fn of(&self, observed: &Observed) -> Result<Option<Base>> {
        let name = if self.workplace.forge().is_some() {
            self.by_forge(observed)?
        } else {
            self.by_git(observed)?
        };
        let is_other = |name: &String| {
            *name != observed.change.base.branch && self.heads.branches.contains_key(name)
        };
        name.filter(is_other)
            .map(|name| self.workplace.base(self.heads, Some(&name), &[]))
            .transpose()
    }

    fn by_forge(&self, observed: &Observed) -> Result<Option<String>> {
        let Observed { change, branches } = observed;
        if let Some(pull) = branches.spec.pull.as_ref().or(branches.implementation.pull.as_ref()) {
            return Ok(Some(pull.base.clone()));
        }
        let is_candidate = self.holders.contains_key(&change.id);
        let Some(forge) = self.workplace.forge().filter(|_| is_candidate) else { return Ok(None) };
        let naming = &change.settings.naming;
        let names =
            branch_names::to_ask_about(change.repo, naming, self.heads, &change.base, &change.id)?;
        let mut pulls = forge.overview_of(&names, None)?.pulls.into_iter();
        Ok(pulls.find(|pull| pull.state == PullState::Merged).map(|pull| pull.base))
    }

    fn by_git(&self, observed: &Observed) -> Result<Option<String>> {
        let change = &observed.change;
        for name in self.holders.get(&change.id).into_iter().flatten() {
            if self.was_merged_into(observed, &self.tips[name])? {
                return Ok(Some(name.clone()));
            }
        }
        // A branch that is still open was started from its base.
        let Some(head) = &observed.branch_of(None).head else { return Ok(None) };
        let Some(first) = first_commit(observed, &head.id)? else { return Ok(None) };
        let Some(start) = start_beside_base(observed, &first)? else { return Ok(None) };
        let args = ["for-each-ref", "--format=%(objectname)", "--contains", start.as_str()];
        let containing = change.repo.git(args)?.line()?;
        let containing = BTreeSet::from_iter(containing.lines());
        let is_base = |(name, tip): &(&String, &Oid)| {
            containing.contains(tip.as_str())
                && **name != observed.branch_of(None).name
                && **tip != head.id
        };
        Ok(self
            .tips
            .iter()
            .filter(is_base)
            .map(|(name, _)| name)
            .min_by_key(|it| it.len())
            .cloned())
    }

    /// Whether the spec was merged into the branch at `tip`. It was not if a person started that
    /// branch from the default base, to write the spec there.
    fn was_merged_into(&self, observed: &Observed, tip: &Oid) -> Result<bool> {
        let repo = observed.change.repo;
        let Some(first) = first_commit(observed, tip)? else { return Ok(false) };
        Ok(repo.resolve(&format!("{first}^2"))?.is_some()
            || repo.is_sealed(&repo.find_commit(&first)?)?
            || start_beside_base(observed, &first)?.is_some())
    }
}

/// The commit that brought the change to the branch at `tip`, unless the default base has it too.
fn first_commit(observed: &Observed, tip: &Oid) -> Result<Option<Oid>> {
    let change = &observed.change;
    Ok(change.repo.own_changes(&change.base.tip.id, tip, &[change.id.dir()])?.into_iter().next())
}

/// The parent of `commit`, unless the default base has it.
fn start_beside_base(observed: &Observed, commit: &Oid) -> Result<Option<Oid>> {
    let change = &observed.change;
    let Some(parent) = change.repo.resolve(&format!("{commit}^"))? else { return Ok(None) };
    Ok((!change.repo.is_ancestor(&parent, &change.base.tip.id)?).then_some(parent))
}
