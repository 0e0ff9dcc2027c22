//! The one pull request that archives every finished change of a base branch.
//!
//! It is computed afresh from that branch each time, so it never conflicts with an earlier one.

use anyhow::Result;

use super::gates_only;
use crate::change::{ChangeId, Track};
use crate::config::{About, Layers, Settings};
use crate::finding::Finding;
use crate::forge::{Forge, PullRequest, PullState};
use crate::git::{Commit, Heads, Message, Oid, clashing_branch};
use crate::openspec;
use crate::purpose::Archived;
use crate::review::fenced;
use crate::sandbox::Isolation;
use crate::stages::signing::{Route, Signing};
use crate::stages::{Base, Job, Workplace, names, pull_template};
use crate::support::error;

/// The second serves where git cannot hold the first, as beside a branch `asdlc`.
const BRANCH_PREFIXES: [&str; 2] = ["asdlc/archive/", "asdlc-archive/"];
const TITLE: &str = "Archive the finished changes";

pub struct Update {
    pub branch: String,
    /// `None` if there is nothing to archive.
    pub pull: Option<PullRequest>,
    /// Why a finished change was left out.
    pub refusals: Vec<Finding>,
    pub report: String,
}

pub fn owns(branch: &str) -> bool {
    BRANCH_PREFIXES.iter().any(|prefix| branch.starts_with(prefix))
}

/// The name that the branch has already, or else the first that is free.
fn branch_for(heads: &Heads, base: &Base) -> String {
    let names = BRANCH_PREFIXES.map(|prefix| format!("{prefix}{}", base.branch));
    let existing = names.iter().find(|name| heads.branches.contains_key(*name));
    let free = names.iter().find(|name| clashing_branch(&heads.branches, name).is_none());
    existing.or(free).unwrap_or(&names[0]).clone()
}

pub fn update(
    place: &Workplace,
    forge: &dyn Forge,
    user: &Layers,
    base: Option<&str>,
) -> Result<Update> {
    let heads = place.origin.heads()?;
    let base = place.base(&heads, base, &[])?;
    let branch = branch_for(&heads, &base);
    let finished = finished_changes(place, user, &base)?;
    let archived = crate::purpose::archive(&place.repo, &base.tip, finished, |_| None)?;
    let report = describe(&archived);
    if archived.changes.is_empty() {
        return Ok(Update { branch, pull: None, refusals: archived.refusals, report });
    }

    if let Some(other) = clashing_branch(&heads.branches, &branch) {
        return Err(error::usage(
            format!("there is a branch `{other}`, and git cannot hold `{branch}` beside it"),
            format!("Rename `{other}`. `[naming]` does not name the archive's branch."),
        ));
    }
    let pulls = forge.overview_of(std::slice::from_ref(&branch), Some(&base.branch))?.pulls;
    let open = pulls.into_iter().find(|pull| pull.state == PullState::Open);
    let settings = place.settings(user, &base)?;
    let signing = Signing::default();
    let route = Route { place, committer: &settings.commit, base: &base, branch: &branch };
    signing.check_key(route)?;
    let old = heads.branches.get(&branch).map(|tip| place.origin.fetch_commit(tip)).transpose()?;
    let head = match old {
        Some(old) if old.tree == archived.tree && open.is_some() => old,
        old => replace(place, &settings, &base, (&branch, old), &archived)?,
    };
    signing.check_result(route, &head)?;
    let naming = &settings.naming;
    let described = open.as_ref().map_or("", |pull| &pull.body);
    let frame = pull_template::frame((place, forge), naming, (&base, &branch), described)?;
    let pull = match (open, frame.map(|frame| frame.around(&report))) {
        (Some(pull), Some(body)) if !body.is(&pull.body) => {
            forge.describe_pull(&pull, &body).map(|()| pull)?
        }
        (Some(pull), _) => pull,
        (None, body) => {
            let title = naming.title(Track::Impl, About::default(), TITLE);
            let body = body.expect("an empty description is nobody's");
            forge.open_pull(&branch, &base.branch, &title, &body)?
        }
    };
    if pull.is_draft {
        forge.set_draft(&pull, false)?;
    }
    gates_only::vouch(place, forge, user, &base.branch, &head.id);
    Ok(Update { branch, pull: Some(pull), refusals: archived.refusals, report })
}

fn finished_changes(place: &Workplace, user: &Layers, base: &Base) -> Result<Vec<ChangeId>> {
    let names = place.repo.files(&base.tip.tree, &["openspec".as_ref()])?;
    let names = openspec::Memory::from_iter(names.into_iter().map(|(path, _)| (path, Vec::new())));
    let mut changes = openspec::active_changes(&names);
    // Only a change with tasks is worth a question to the forge.
    changes.retain(|change| openspec::Source::read(&names, &change.file("tasks.md")).is_ok());
    let mut finished = Vec::new();
    for change in changes {
        let job = Job::new(place, user, Isolation::None, change, base.clone(), None, None)?;
        if job.is_implemented()? {
            finished.push(job.change);
        }
    }
    Ok(finished)
}

/// Pushes one commit on top of the base, unless that would drop a person's work.
fn replace(
    place: &Workplace,
    settings: &Settings,
    base: &Base,
    (branch, old): (&str, Option<Commit>),
    archived: &Archived,
) -> Result<Commit> {
    let repo = &place.repo;
    if let Some(old) = &old
        && !is_disposable(place, base, old)?
    {
        return Err(error::usage(
            format!("{branch} has a person's commit, which a new archive would drop"),
            "Merge or close its pull request, and delete the branch.",
        ));
    }
    let ids = Vec::from_iter(archived.changes.iter().map(ChangeId::as_str)).join(", ");
    let message = Message::new(format!("Archive {ids}"));
    let tree = &archived.tree;
    let commit = names::commit(repo, settings, About::default(), tree, &[&base.tip.id], message)?;
    place.origin.push(branch, &commit.id, old.as_ref().map(|old| &old.id))?;
    Ok(commit)
}

/// Whether all of `tip`'s own commits are asdlc's, or clean merges such as "Update branch" makes.
fn is_disposable(place: &Workplace, base: &Base, tip: &Commit) -> Result<bool> {
    let repo = &place.repo;
    let is_clean_merge = |Commit { id, tree }: &Commit| -> Result<bool> {
        let parent =
            |number: u8| -> Result<Option<Oid>> { repo.resolve(&format!("{id}^{number}")) };
        let Some((ours, theirs)) = parent(1)?.zip(parent(2)?) else { return Ok(false) };
        Ok(repo.merge(&ours, &theirs)?.tree == *tree)
    };
    for (id, _) in repo.commits_between(&base.tip.id, &tip.id)? {
        let commit = repo.find_commit(&id)?;
        if !repo.is_sealed(&commit)? && !is_clean_merge(&commit)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn describe(Archived { changes, refusals, .. }: &Archived) -> String {
    let mut page = match changes.is_empty() {
        true => "No finished change can be archived.\n".to_owned(),
        false => "Folds these changes into the living specs, as `asdlc archive` does:\n\n".into(),
    };
    page.extend(changes.iter().map(|change| format!("- `{change}`\n")));
    if !refusals.is_empty() {
        let reasons = Vec::from_iter(refusals.iter().map(Finding::to_string)).join("\n");
        page += &format!("\nThese faults keep a finished change out:\n\n{}\n", fenced(&reasons));
    }
    page
}
