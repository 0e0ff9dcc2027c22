//! What a run was asked to work on.

use anyhow::Result;

use super::Run;
use crate::change::ChangeId;
use crate::config::{Layers, Naming};
use crate::forge::Address;
use crate::intake::{Identity, Intake, Progress, Record};
use crate::support::error;

pub enum Target {
    Words(String),
    Change(ChangeId),
    Pull { number: u64, repository: Option<Address> },
}

/// What a person brings to the spec stage.
#[derive(Default)]
pub struct Request {
    pub intake: Intake,
    pub amendment: Option<String>,
}

impl Target {
    /// As [`Target::parse`], but a branch may also have the name that a policy gives it.
    pub fn parse_with(typed: &str, naming: impl FnOnce() -> Naming) -> Result<Target> {
        let parsed = Target::parse(typed);
        if !typed.contains('/') || matches!(parsed, Ok(Target::Words(_) | Target::Pull { .. })) {
            return parsed;
        }
        naming().change_of(typed.trim()).map_or(parsed, |(change, _)| Ok(Target::Change(change)))
    }

    pub fn parse(typed: &str) -> Result<Target> {
        let typed = typed.trim();
        if let Ok(number) = typed.strip_prefix(['#', '!']).unwrap_or(typed).parse() {
            return Ok(Target::Pull { number, repository: None });
        }
        // Some languages put no spaces between their words.
        if typed.contains(char::is_whitespace) || !typed.is_ascii() {
            return Ok(Target::Words(typed.to_owned()));
        }
        if let Some((repository, number)) = Address::of_pull_url(typed) {
            return Ok(Target::Pull { number, repository: Some(repository) });
        }
        let change =
            ChangeId::of_branch(typed).map(|(change, _)| change).or(ChangeId::existing(typed));
        change.map(Target::Change).ok_or_else(|| {
            error::usage(
                format!("`{typed}` is not a requirement, a change or a pull request"),
                "Pass a file with --from-file, and a ticket with --from-issue.",
            )
        })
    }
}

impl Run<'_> {
    /// For a request that names no id: makes this the run of the request's own change, which is a
    /// new one if another request has this id. Says whether the change is another now.
    pub fn move_to_own_change(
        &mut self,
        request: &Request,
        user: &Layers,
        base: Option<&str>,
    ) -> Result<bool> {
        let place = self.job.place;
        let Some(mut identity) = request.intake.identity(place.address.as_ref()) else {
            return Ok(false);
        };
        identity.is_amendment = request.amendment.is_some();
        let mut records = self.records_at_hand(&identity)?;
        if identity.find(&records) == Some(&self.job.change) {
            return Ok(false);
        }
        if identity.may_be_elsewhere(&records) {
            let heads = place.origin.heads()?;
            let branches = heads.branches.iter().map(|(name, tip)| (name.as_str(), tip));
            let branches: Vec<_> = branches.filter(|(name, _)| identity.may_be_in(name)).collect();
            place.origin.fetch(&branches, place.fetch)?;
            for (_, tip) in branches {
                Record::extend(
                    &mut records,
                    identity.records_in(&place.repo, tip, Progress::Open)?,
                );
            }
        }
        let own = identity.choose(&records);
        if own == self.job.change {
            return Ok(false);
        }
        *self = Run::of_change(place, user, self.job.launcher.isolation, own, base, None)?;
        Ok(true)
    }

    /// What the base, this change's branches and the work of stopped runs say. It needs no network.
    fn records_at_hand(&self, identity: &Identity) -> Result<Vec<Record>> {
        let repo = self.job.repo;
        let mut records = identity.records_in(repo, &self.job.base.tip.tree, Progress::Approved)?;
        let heads = [&self.branches.spec.head, &self.branches.implementation.head];
        let pushed = heads.into_iter().flatten().map(|head| head.tree.clone());
        let kept = repo.refs_in("refs/asdlc")?.into_iter();
        let kept = kept.filter(|(name, _)| identity.may_be_in(name)).map(|(_, target)| target);
        for tree in pushed.chain(kept) {
            Record::extend(&mut records, identity.records_in(repo, &tree, Progress::Open)?);
        }
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_start_like_a_branch_are_a_requirement() {
        let policy = b"naming.spec_branch = 'spec/{ticket}-{id}'";
        let parse = |typed| Target::parse_with(typed, || Naming::of_policy(Some(policy)).unwrap());
        assert!(matches!(parse("spec/helpers should load lazily"), Ok(Target::Words(_))));
        assert!(
            matches!(parse("spec/PAY-1-retry"), Ok(Target::Change(id)) if id.as_str() == "retry")
        );
    }
}
