//! `archive`: a pull request that archives changes holds exactly what archiving them gives.

use anyhow::Result;
use jiff::civil::Date;

use crate::change::ChangeId;
use crate::evidence::{Subject, openspec_files};
use crate::finding::Finding;
use crate::gates::Verdict;
use crate::git::{Commit, Edit, Oid, Repo};
use crate::instructions::TeamRules;
use crate::openspec::archive::{self, Effect};
use crate::openspec::{SPECS_DIR, tasks};
use crate::support::paths::Portable;
use crate::support::text;

pub const ID: &str = "archive";

pub struct Archived {
    pub tree: Oid,
    pub changes: Vec<ChangeId>,
    /// Why the others were left as they are.
    pub refusals: Vec<Finding>,
}

/// Archives `changes` in the order in which they reached `base`, since one may modify what
/// another adds. Each has the date of that commit, unless `dated` gives another.
pub fn archive(
    repo: &Repo,
    base: &Commit,
    changes: Vec<ChangeId>,
    dated: impl Fn(&ChangeId) -> Option<Date>,
) -> Result<Archived> {
    let mut queue = Vec::new();
    for change in changes {
        let last =
            repo.last_changes(&base.id, &[change.dir()], 1)?.pop().unwrap_or(base.id.clone());
        let since = format!("{last}..{}", base.id);
        let age: u64 = repo.git(["rev-list", "--count", &since, "--"])?.line()?.parse()?;
        let date: Date = repo.git(["log", "-1", "--format=%cs", last.as_str()])?.line()?.parse()?;
        queue.push((std::cmp::Reverse(age), dated(&change).unwrap_or(date), change));
    }
    queue.sort_by_key(|(age, ..)| *age);

    let mut done = Archived { tree: base.tree.clone(), changes: Vec::new(), refusals: Vec::new() };
    for (_, date, change) in queue {
        let files = openspec_files(repo, &done.tree, &change)?;
        let list = repo.read_text(&done.tree, &change.file("tasks.md"))?;
        let tasks = tasks::parse(&list.unwrap_or_default());
        let plan = if !tasks::are_done(&tasks) {
            let message = format!("{change} is not implemented: it has an open task, or none");
            Err(vec![Finding::error(ID, message, "Merge its implementation first.")])
        } else {
            archive::plan(&files, &change, date, archive::Options::default())
        };
        let Ok(plan) = plan.map_err(|findings| done.refusals.extend(findings)) else { continue };
        let mut edits = vec![Edit::Remove(change.dir())];
        for (path, blob) in repo.files(&done.tree, &[&change.dir()])? {
            edits.push(Edit::Place(plan.target.slash(path.strip_prefix(change.dir())?), blob));
        }
        let specs = TeamRules::of(repo, &base.id)?.specs_folder()?;
        for spec in plan.specs {
            let path = specs.slash(spec.path.strip_prefix(SPECS_DIR)?);
            edits.extend(match spec.effect {
                Effect::Write(text) => Some(Edit::Write(path, text.into_bytes())),
                Effect::Delete => Some(Edit::Remove(path)),
                Effect::Nothing => None,
            });
        }
        done.tree = repo.edit(&done.tree, edits)?;
        done.changes.push(change);
    }
    Ok(done)
}

pub fn check(subject: &Subject, changes: &[ChangeId]) -> Result<Verdict> {
    let dated = |change: &ChangeId| {
        archive::find(&subject.files, change)?.file_name()?.get(..10)?.parse().ok()
    };
    let expected = archive(subject.repo, &subject.base, changes.to_vec(), dated)?;
    let names = Vec::from_iter(expected.changes.iter().map(ChangeId::as_str)).join(", then ");
    let remedy = format!("On a fresh branch, run `asdlc archive` for {names}, and nothing else.");
    let mut findings = expected.refusals;
    if findings.is_empty() {
        let differences = subject.repo.changes(&expected.tree, &subject.head.tree)?.into_iter();
        let message = "this file is not as archiving leaves it";
        findings
            .extend(differences.map(|it| Finding::error(ID, message, &remedy).in_file(it.path)));
    }
    let likeness = if findings.is_empty() { "identical to" } else { "differs from" };
    let summary = format!("{likeness} the archive of {}", text::count(changes.len(), "change"));
    Ok(Verdict::Checked { summary, findings })
}
