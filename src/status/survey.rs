//! Reads many changes with one listing of the branches, and a few changes at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::bases::OtherBases;
use crate::approval::Approval;
use crate::change::{CHANGES_DIR, ChangeId, Track};
use crate::checkout::WorkTree;
use crate::config::{Layer, Layers, Naming};
use crate::delivery::archive_pull;
use crate::git::{Heads, Oid, Origin};
use crate::observe::{Change, Discussion, Observed, Request, Workplace, branch_names, costs};
use crate::openspec;
use crate::run::LockFiles;
use crate::run::detached::Runs;
use crate::state::status::{LocalFacts, Row};
use crate::state::{Base, Due};

/// Changes that are looked up at once. Forges limit concurrent requests.
const AT_ONCE: usize = 8;

struct Survey<'a> {
    workplace: &'a Workplace,
    work_tree: WorkTree,
    user: Layers,
    heads: &'a Arc<Heads>,
    local: Heads,
    current: Option<String>,
    base: Base,
    naming: Naming,
    /// `None` if --base has named the only base of interest.
    other_bases: Option<OtherBases<'a>>,
}

/// A row for the `given` change, or else for each that is active.
pub fn rows(given: Option<&str>, named_base: Option<&str>) -> Result<Vec<Row>> {
    let user = Layers::of_user(Layer::default())?;
    let workplace = Workplace::here()?;
    let heads = Arc::new(workplace.origin.heads()?);
    let local = Origin::itself(&workplace.repo).heads()?;
    let fitting = |naming: &Naming| {
        let names = heads.branches.keys().map(String::as_str);
        Vec::from_iter(names.filter(|name| naming.change_of(name).is_some()))
    };
    let mut base = workplace.base(&heads, named_base, &fitting(&Naming::default()))?;
    let naming = workplace.naming(&base)?;
    if naming.has_own_branches() {
        base = workplace.base(&heads, named_base, &fitting(&naming))?;
    }
    let work_tree = WorkTree::of(&workplace.repo);
    let current = workplace.repo.current_branch()?;
    let search = || OtherBases::find(&workplace, &heads, &local, &base, &naming);
    let other_bases = named_base.is_none().then(search).transpose()?;
    let survey = Survey {
        workplace: &workplace,
        work_tree,
        user,
        heads: &heads,
        local,
        current,
        base,
        naming,
        other_bases,
    };

    let known = survey.changes()?;
    let mut ids = known.clone();
    ids.extend(survey.other_bases.iter().flat_map(OtherBases::candidates).cloned());
    let mut ids = Vec::from_iter(ids);
    if let Some(given) = given {
        let id = survey.work_tree.intended_change(Some(given))?;
        ids = vec![if ids.contains(&id) { id } else { survey.work_tree.change(Some(given))? }];
    }
    let mut rows = Vec::new();
    for batch in ids.chunks(AT_ONCE) {
        let found: Result<Vec<Option<Row>>> = std::thread::scope(|scope| {
            let threads: Vec<_> =
                batch.iter().map(|id| scope.spawn(|| survey.row(id, known.contains(id)))).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("reading does not panic"))
                .collect()
        });
        rows.extend(found?.into_iter().flatten());
    }

    Ok(rows)
}

impl Survey<'_> {
    /// The changes in the work tree, on the base branch, or with a branch here or at origin.
    fn changes(&self) -> Result<BTreeSet<ChangeId>> {
        let mut ids = BTreeSet::from_iter(openspec::active_changes(&self.work_tree.files()));
        let on_base = self.workplace.repo.files(&self.base.tip.tree, &[CHANGES_DIR.as_ref()])?;
        ids.extend(on_base.iter().filter_map(|(path, _)| ChangeId::of_path(path)));
        for (name, tip) in self.heads.branches.iter().chain(&self.local.branches) {
            if let Some((id, track)) = self.naming.change_of(name)
                && (*name == id.branch(track)
                    || branch_names::holds(&self.workplace.repo, tip, &id)?)
            {
                ids.insert(id);
            }
        }
        ids.extend(Runs::of(self.workplace)?.changes());
        Ok(ids)
    }

    /// Reads a change against its own base. Unless it `is_known`, it counts only if it has another.
    fn read(&self, id: &ChangeId, is_known: bool) -> Result<Option<Observed<'_>>> {
        let against =
            |base: &Base| Observed::among(self.workplace, &self.user, id.clone(), base, self.heads);
        let observed = against(&self.base)?;
        let is_on_base = !matches!(observed.change.approval, Approval::Missing | Approval::Own(_))
            || observed.change.is_archived;
        let other = match &self.other_bases {
            Some(bases) if !is_on_base => bases.of(&observed)?,
            _ => None,
        };
        let observed = match &other {
            Some(base) => against(base)?,
            None => observed,
        };
        Ok((is_known || other.is_some() && observed.is_known()).then_some(observed))
    }

    /// `None` for a change that is over.
    fn row(&self, id: &ChangeId, is_known: bool) -> Result<Option<Row>> {
        let Some(observed) = self.read(id, is_known)? else { return Ok(None) };
        let change = &observed.change;
        let branch = observed.branch_of(None);
        let state = observed.state(&Request::default())?;
        let local_work = self.local_work(&observed)?;
        let is_current = self.current.as_ref() == Some(&branch.name);
        let tasks = match &local_work {
            Some(_) if is_current => self.work_tree.tasks(id),
            Some(tip) => change.tasks(tip)?,
            None => change.tasks(&branch.start(&change.base).tree)?,
        };
        let files = self.work_tree.files();
        let is_in_work_tree = self.work_tree.is_active(id);
        let is_written_here = branch.track == Track::Spec
            && if local_work.is_some() { is_current } else { !observed.is_known() };
        let discussion = Discussion::on(change, branch);
        let local = LocalFacts {
            current_branch: self.current.clone(),
            has_remote: self.workplace.origin.is_remote(),
            has_forge: change.forge().is_some(),
            has_other_base: change.base.branch != self.base.branch,
            is_known: observed.is_known(),
            is_in_work_tree,
            is_archived_in_work_tree: !is_in_work_tree
                && openspec::archive::find(&files, id).is_some(),
            is_on_archive_branch: matches!(Due::of(&state), Due::Archive)
                && self.is_on_archive_branch(change)?,
            has_local_work: local_work.is_some(),
            has_lint_errors: is_written_here
                && openspec::lint(&files, id).iter().any(|it| it.is_error()),
            tasks,
            merge_command: change
                .pull_of(branch)
                .map(|(forge, pull)| forge.merge_command(pull.number)),
            live_step: LockFiles::of(change)?
                .live_step()
                .or(discussion.live_run()?.map(|run| run.step)),
            halted_by: discussion.halt()?.map(|command| command.verb()),
            is_abandoned: change.is_abandoned(),
            cost: costs::of(change)?,
            detached: Runs::of(self.workplace)?.find(id),
        };
        Ok(Row::of(&state, local))
    }

    fn is_on_archive_branch(&self, change: &Change) -> Result<bool> {
        let name = archive_pull::branch_for(self.heads, &change.base);
        let Some(tip) = self.heads.branches.get(&name) else { return Ok(false) };
        self.workplace.origin.fetch(&[(&name, tip)], self.workplace.fetch)?;
        Ok(openspec::archive::find(&change.files(tip)?, &change.id).is_some())
    }

    /// The local branch's commit, if it has work that `asdlc run` cannot see or may not move.
    fn local_work(&self, observed: &Observed) -> Result<Option<Oid>> {
        let branch = observed.branch_of(None);
        let Some(tip) = self.local.branches.get(&branch.name) else { return Ok(None) };
        let is_fresh_or_own = branch.head.is_none() || !self.workplace.origin.is_remote();
        let has_work = (is_fresh_or_own && self.current.as_ref() == Some(&branch.name))
            || !self.workplace.repo.is_ancestor(tip, &branch.start(&observed.change.base).id)?;
        Ok(has_work.then(|| tip.clone()))
    }
}
