//! Delivers a commit that a person or an IDE's agent made. It meets the same checks, and no agent.

use anyhow::Result;

use super::spec_state::{self, State};
use super::{Branch, Ending, Job, Outcome, Run, Stage, spec, verify, wording};
use crate::approval::Approval;
use crate::change::Track;
use crate::git::Commit;
use crate::support::{error, text};
use crate::{adoption, gates, intake};

const NO_REVIEWER: &str = "A person submitted this with `asdlc pr`. No reviewer agent has read it.";

impl Run<'_> {
    /// Checks `head`, pushes exactly that commit, and opens or updates the pull request that is due.
    pub fn submit(&mut self, head: &Commit) -> Result<Ending> {
        self.adopt_ticket(intake::ticket(self.job.repo, &head.tree, &self.job.change)?);
        let job = &self.job;
        let own = job.repo.current_branch()?.and_then(|name| job.settings.naming.change_of(&name));
        let track = match own.filter(|(change, _)| *change == job.change) {
            Some((_, track)) => track,
            None if job.approval.spec_sha().is_some() => Track::Impl,
            None => Track::Spec,
        };
        self.stage = Some(if track == Track::Spec { Stage::Spec } else { Stage::Verify });
        let branch = self.branches.on_mut(track);
        check_deliverable(job, branch, head)?;
        check_nothing_is_ignored(job)?;
        if job.approval == Approval::Missing || track == Track::Spec {
            check_build_is_kept(job, head)?;
        }
        match track {
            Track::Spec => submit_spec(job, branch, head),
            Track::Impl => submit_implementation(job, branch, head),
        }
    }
}

fn check_deliverable(job: &Job, branch: &Branch, head: &Commit) -> Result<()> {
    if job.repo.is_ancestor(&head.id, &job.base.tip.id)? {
        let message = format!("HEAD has no commit that {} lacks", job.base.branch);
        return Err(error::usage(message, format!("Commit your work on {}.", branch.name)));
    }
    match &branch.head {
        Some(pushed) if pushed == head => job.check_may_push(),
        Some(pushed) if !job.repo.is_ancestor(&pushed.id, &head.id)? => Err(error::usage(
            format!("{} has commits that HEAD lacks", branch.name),
            format!(
                "Run `git merge {}`. If you rebased on purpose, push with `git push --force-with-lease` first.",
                pushed.id.short()
            ),
        )),
        _ => branch.check_pushable(job),
    }
}

/// `git status` does not show such files, so their author cannot know that the commit lacks them.
fn check_nothing_is_ignored(job: &Job) -> Result<()> {
    let hidden = adoption::ignore::hidden_specs(job.repo, &[job.change.dir()])?;
    let Some(first) = hidden.first() else { return Ok(()) };
    let quoted = Vec::from_iter(hidden.iter().map(|path| text::shell_quoted(path.as_str())));
    Err(error::refused(
        format!("nothing was pushed: git ignores {first}, so the commit lacks it"),
        format!("Run `git add --force {}`, commit, and run the command again.", quoted.join(" ")),
    ))
}

fn check_build_is_kept(job: &Job, head: &Commit) -> Result<()> {
    let fixes = spec::missing_build_fixes(job, head)?;
    let Some(reason) = fixes.first().map(|fix| fix.reason) else { return Ok(()) };
    let paths = Vec::from_iter(fixes.iter().map(|fix| fix.path)).join(" ");
    // The gates take this very edit, to the byte, so it is handed over as a tree.
    let fixed = adoption::apply(job.repo, &head.tree, fixes)?;
    Err(error::refused(
        format!("nothing was pushed: once this is merged, {reason}"),
        format!(
            "Take the edit that prevents it with `git checkout {} -- {paths}`, commit, and run the command again.",
            fixed.short()
        ),
    ))
}

fn submit_spec(job: &Job, branch: &mut Branch, head: &Commit) -> Result<Ending> {
    let faults = [spec::lint_errors(job, &head.tree)?, job.objections(Track::Spec, head)?].concat();
    if !faults.is_empty() {
        return Err(wording::not_pushed(&faults));
    }
    push(job, branch, head)?;
    let is_open = spec_state::questions(job, &head.tree)?.iter().any(|question| question.open);
    spec::publish(
        job,
        branch,
        if is_open { State::Questions } else { State::Reviewed },
        NO_REVIEWER,
    )
}

fn submit_implementation(job: &Job, branch: &mut Branch, head: &Commit) -> Result<Ending> {
    job.approved_spec()?;
    let report =
        gates::verify(&job.subject(Track::Impl, head)?, &mut verify::start_lab(job, head)?)?;
    if !report.ok {
        return Ok(Ending::new(
            Outcome::Failed,
            format!("{}\n\nNothing was pushed.", report.terminal()),
        ));
    }
    push(job, branch, head)?;
    verify::show_evidence(job, branch, &report, NO_REVIEWER, true)?;
    verify::mark_ready(job, branch, &report, 0, &report.terminal())
}

fn push(job: &Job, branch: &mut Branch, head: &Commit) -> Result<()> {
    if branch.head.as_ref() == Some(head) { Ok(()) } else { branch.push(job, head.clone()) }
}
