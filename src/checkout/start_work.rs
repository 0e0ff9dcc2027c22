//! Switches the checkout to the branch on which a person implements an approved change.

use anyhow::Result;

use super::WorkTree;
use crate::change::ChangeId;
use crate::config::{Layer, Layers};
use crate::delivery::preflight;
use crate::git::{Oid, Origin, Repo};
use crate::instructions::{self, TeamRules};
use crate::observe::{Observed, Workplace};
use crate::openspec::tasks::Task;
use crate::openspec::{self, Scenario, Work};
use crate::state::files;
use crate::support::{console, error};

/// Where the work stands, after the switch.
pub struct Started {
    pub change: ChangeId,
    pub branch: String,
    pub spec_sha: Oid,
    pub tasks: Vec<Task>,
    /// The scenarios that a plan must cover. Read only if there are no tasks.
    pub scenarios: Vec<Scenario>,
    /// How tests are named in a plan. Read only if there are no tasks.
    pub naming_guide: Option<String>,
    /// What the team asks of the work that is left.
    pub guidance: String,
}

pub fn run(id: Option<&str>, base: Option<&str>) -> Result<Started> {
    let user = Layers::of_user(Layer::default())?;
    let workplace = Workplace::here()?;
    let work_tree = WorkTree::of(&workplace.repo);
    let id = work_tree.intended_change(id)?;
    let observed = Observed::of_change(&workplace, &user, id.clone(), base, None)?;
    let change = &observed.change;
    let branch = &observed.branches.implementation;
    if !observed.is_known() || change.is_archived {
        work_tree.change(Some(id.as_str()))?;
    }
    let spec_sha = change.approved_spec()?;
    if branch.head.is_none() && change.is_implemented()? {
        return Err(error::usage(
            format!("{id} is implemented and merged already"),
            change.how_to_archive(),
        ));
    }
    let team = TeamRules::of(change.repo, &change.base.tip.id)?;
    let config = team.openspec()?;
    let local = Origin::itself(&workplace.repo).heads()?;
    preflight::check_name_among(branch, &local.branches, "this checkout")?;
    preflight::check_name(change, branch)?;
    switch(
        &workplace.repo,
        &branch.name,
        branch.head.as_ref().map(|head| &head.id),
        &change.base.tip.id,
    )?;
    if !workplace
        .repo
        .git(["merge-base", "--is-ancestor", spec_sha.as_str(), "HEAD"])?
        .output()?
        .succeeded()
    {
        let name = &branch.name;
        let tip = change.base.tip.id.short();
        console::progress(format_args!(
            "warning: {name} lacks the commit that approved the spec; run `git merge {tip}`"
        ));
    }

    work_tree.check_checked_out(&[id.dir()])?;
    work_tree.keep_in_git(&[id.file(files::TASKS)])?;
    let tasks = work_tree.tasks(&id);
    let mut scenarios = Vec::new();
    let mut naming_guide = None;
    if tasks.is_empty() {
        scenarios = openspec::scenarios(&work_tree.files(), &id);
        naming_guide = change.projects().ok().map(|projects| projects.naming_guide());
    }
    let work: &[Work] = if tasks.is_empty() { &[Work::Tasks, Work::Code] } else { &[Work::Code] };
    let guidance =
        instructions::for_a_person(config, &change.text(spec_sha, files::METADATA)?, work);
    Ok(Started {
        guidance,
        change: id,
        branch: branch.name.clone(),
        spec_sha: spec_sha.clone(),
        tasks,
        scenarios,
        naming_guide,
    })
}

/// Switches to `name`, with all that was `pushed` to it. Git refuses whatever would lose an edit.
fn switch(repo: &Repo, name: &str, pushed: Option<&Oid>, base: &Oid) -> Result<()> {
    let git = |args: &[&str]| {
        let output = repo.git(args)?.output()?;
        if output.succeeded() {
            return Ok(());
        }
        Err(error::usage(
            format!("cannot switch to {name}: {}", output.stderr),
            "Commit or stash your edits first.",
        ))
    };
    let Some(local) = repo.resolve(&format!("refs/heads/{name}"))? else {
        return git(&["switch", "--quiet", "--create", name, pushed.unwrap_or(base).as_str()]);
    };
    git(&["switch", "--quiet", name])?;
    match pushed {
        Some(pushed) if repo.is_ancestor(&local, pushed)? => {
            git(&["merge", "--quiet", "--ff-only", pushed.as_str()])?
        }
        Some(pushed) if !repo.is_ancestor(pushed, &local)? => console::progress(format_args!(
            "warning: your {name} and origin's have diverged; run `git merge {}`",
            pushed.short()
        )),
        _ => {}
    }
    Ok(())
}
