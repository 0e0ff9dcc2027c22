//! Finds requirements that several active changes add or alter. Whichever is archived last would
//! overwrite the other, or be refused.

use std::collections::HashMap;

use camino::Utf8PathBuf;

use super::parallel::in_parallel;
use crate::change::ChangeId;
use crate::finding::Finding;
use crate::openspec::delta::Operation;
use crate::openspec::folder::{ChangeFolder, DeltaFile, active_changes};
use crate::openspec::rules;
use crate::openspec::source::{File, FileSource};

/// Keeps a message short, however many changes meet in one requirement.
const MAX_NAMED: usize = 3;
/// After each round, the search ends if further rivals could not change any message.
const CHANGES_PER_ROUND: usize = 256;

/// A change's intent to add or alter one requirement.
pub struct Claim {
    change: ChangeId,
    capability: String,
    requirement: String,
    is_added: bool,
    line: usize,
}

impl Claim {
    /// A change that alters what another adds builds on that one, and is no rival.
    fn subject(&self) -> Subject<'_> {
        (&self.capability, &self.requirement, self.is_added)
    }
}

pub fn claims(folder: &ChangeFolder) -> Vec<Claim> {
    folder.deltas.iter().flat_map(|spec| claims_in(&folder.id, spec)).collect()
}

fn claims_in(change: &ChangeId, spec: &DeltaFile) -> impl Iterator<Item = Claim> {
    spec.delta.entries().map(|(operation, name, line)| Claim {
        is_added: operation == Operation::Added,
        change: change.clone(),
        capability: spec.capability.clone(),
        requirement: name.to_owned(),
        line,
    })
}

/// Opens only those deltas of other changes that could overlap with this one.
pub fn with_other_changes(source: &impl FileSource, folder: &ChangeFolder) -> Vec<Finding> {
    let own = claims(folder);
    if own.is_empty() {
        return Vec::new();
    }
    let rival_claims = |other: &ChangeId| {
        let mut found = Vec::new();
        for shared in own.chunk_by(|a, b| a.capability == b.capability) {
            let capability = &shared[0].capability;
            if let Ok(Some(file)) = File::read(source, delta_path(other, capability))
                && shared.iter().any(|claim| file.text.contains(&claim.requirement))
            {
                found.extend(claims_in(other, &DeltaFile::parse(capability.clone(), file)));
            }
        }
        found.retain(|rival| own.iter().any(|claim| claim.subject() == rival.subject()));
        found
    };
    let others = Vec::from_iter(active_changes(source).into_iter().filter(|id| *id != folder.id));
    let mut rivals = Vec::new();
    for round in others.chunks(CHANGES_PER_ROUND) {
        rivals.extend(in_parallel(round, rival_claims).into_iter().flatten());
        let found = claimants(rivals.iter());
        let has_enough =
            |it: &Claim| found.get(&it.subject()).is_some_and(|all| all.len() > MAX_NAMED);
        if own.iter().all(has_enough) {
            break;
        }
    }
    warnings(&own, &claimants(own.iter().chain(&rivals)))
}

/// The warnings for each change, given each change's claims.
pub fn among(claims: &[Vec<Claim>]) -> impl Iterator<Item = Vec<Finding>> {
    let claimants = claimants(claims.iter().flatten());
    claims.iter().map(move |own| warnings(own, &claimants))
}

/// A capability, a requirement, and whether it is added.
type Subject<'a> = (&'a str, &'a str, bool);
type Claimants<'a> = HashMap<Subject<'a>, Vec<&'a ChangeId>>;

fn claimants<'a>(claims: impl Iterator<Item = &'a Claim>) -> Claimants<'a> {
    let mut claimants = Claimants::new();
    for claim in claims {
        let changes = claimants.entry(claim.subject()).or_default();
        if changes.last() != Some(&&claim.change) {
            changes.push(&claim.change);
        }
    }
    claimants
}

fn warnings(own: &[Claim], claimants: &Claimants) -> Vec<Finding> {
    let warning = |claim: &Claim| {
        let Claim { change, capability, requirement, is_added, line } = claim;
        let all = claimants.get(&claim.subject()).filter(|all| all.len() > 1)?;
        let others = all.iter().filter(|other| **other != change).take(MAX_NAMED);
        let named = Vec::from_iter(others.map(|other| other.as_str()));
        let verb = if *is_added { "added" } else { "altered" };
        let mut message = format!("\"{requirement}\" is also {verb} by {}", named.join(", "));
        if all.len() - 1 > named.len() {
            message += " and more";
        }
        Some(rules::OVERLAPPING_CHANGE.at(delta_path(change, capability), *line, message))
    };
    own.iter().filter_map(warning).collect()
}

fn delta_path(change: &ChangeId, capability: &str) -> Utf8PathBuf {
    change.file(&format!("specs/{capability}/spec.md"))
}
