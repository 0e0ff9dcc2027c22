//! The apply stage: the approved spec is locked, planned, and implemented one task at a time.

mod preflight;

use anyhow::Result;

use super::publish::Label;
use super::tdd::{Cycle, Finish};
use super::{Branch, Due, Ending, Job, Outcome, Stage, plan, repair, wording};
use crate::agent::Session;
use crate::change::Track;
use crate::evidence::Lab;
use crate::git::{Commit, Message};
use crate::openspec;
use crate::projects::Projects;
use crate::review::{Comment, Marker};

const QUESTION: &str = "question";

/// `None` if every task is done, for the spec as it is now.
pub fn due(job: &Job, branch: &Branch) -> Result<Option<Due>> {
    let Some(head) = &branch.head else { return Ok(Some(Due::Stage(Stage::Apply))) };
    let tasks = job.tasks(&head.tree)?;
    Ok(if lacks_spec(job, head)? {
        Some(Due::Stage(Stage::Apply))
    } else if openspec::tasks::are_done(&tasks) {
        None
    } else if awaits_answer(job, branch, head)? {
        Some(Due::Answers)
    } else {
        Some(Due::Stage(Stage::Apply))
    })
}

pub fn run(job: &Job, branch: &mut Branch) -> Result<Ending> {
    job.approved_spec()?;
    if branch.head.is_none() && job.is_implemented()? {
        return Ok(Due::Archive.ending(job, branch));
    }
    branch.check_workable(job)?;
    match due(job, branch)? {
        None => {
            // The last run may have ended between its last push and saying so.
            if branch.status_key(job)?.is_empty() && !branch.has_label(Label::NeedsArbitration) {
                let tasks = job.tasks(&branch.start(job).tree)?;
                branch.show_status(job, None, &wording::progress(&tasks))?;
            }
            return Ok(Ending::new(Outcome::NothingToDo, wording::applied(job, branch)));
        }
        Some(Due::Answers) => return Ok(Due::Answers.ending(job, branch)),
        Some(_) => {}
    }
    let start = branch.start(job).clone();
    let must_merge = !job.repo.is_ancestor(job.approved_spec()?, &start.id)?;
    preflight::check_spec(job, if must_merge { &job.base.tip.tree } else { &start.tree })?;
    job.agents()?;
    let projects = Projects::of(job.repo, &job.settings, &job.base.tip.tree)?;
    let mut lab =
        Lab::start(&job.launcher, &job.settings, projects, &job.base.tip, Some(&job.lock()?))?;
    if !must_merge {
        lab.fork = job.repo.merge_base(&job.base.tip.id, &start.id)?.tree;
    }
    preflight::check_runner(job, &mut lab)?;
    preflight::check_baseline(job, &mut lab, &start.tree)?;
    prepare(job, branch, &mut lab, must_merge)?;
    // In a monorepo, the plan may be the first to say which projects the change is about.
    preflight::check_baseline(job, &mut lab, &branch.start(job).tree)?;

    let is_suite_slow = &mut false;
    loop {
        lab.head = branch.start(job).clone();
        let tasks = job.tasks(&lab.head.tree)?;
        branch.describe_work(job, &lab.head.tree, None)?;
        branch.set_label(job, None)?;
        branch.show_status(job, Some(""), &wording::progress(&tasks))?;
        let mut open = tasks.iter().filter(|task| !task.done);
        let Some(task) = open.next() else {
            return Ok(Ending::new(Outcome::Done, wording::applied(job, branch)));
        };

        let later_tests = open.flat_map(|task| task.tests.clone()).collect();
        let session = Session::default();
        let mut cycle =
            Cycle { job, branch, lab: &mut lab, task, later_tests, session, is_suite_slow };
        let finish = cycle.run();
        if finish.is_err()
            && job.is_halted()
            && let Some(commit) = cycle.unfinished()?
        {
            branch.push(job, commit)?;
        }
        match finish? {
            Finish::Done(commit) => branch.push(job, commit)?,
            Finish::Question(question) => {
                let asked = branch.said(job, QUESTION)?.len();
                let words = wording::task_question(job, task, &question);
                branch.say_once(
                    job,
                    &Marker::new(QUESTION, format!("{} {asked}", lab.head.id)),
                    &words,
                )?;
                branch.set_label(job, Some(Label::NeedsClarification))?;
                return Ok(Ending::new(Outcome::NeedsClarification, words));
            }
            Finish::GaveUp { account, unfinished } => {
                unfinished.map_or(Ok(()), |commit| branch.push(job, commit))?;
                let report = wording::stuck(job, &wording::task_failed(task, &account));
                branch.show_status(
                    job,
                    None,
                    &format!("{}\n\n{report}", wording::progress(&tasks)),
                )?;
                branch.set_label(job, Some(Label::NeedsArbitration))?;
                return Ok(Ending::new(Outcome::Failed, report));
            }
        }
    }
}

/// Leaves the branch with the approved spec and a sound plan. Both arrive in one push, so that a
/// killed run cannot leave a new spec under an old plan.
fn prepare(job: &Job, branch: &mut Branch, lab: &mut Lab, must_merge: bool) -> Result<()> {
    let start = branch.start(job).clone();
    let amended_since = (branch.head.is_some() && lacks_spec(job, &start)?).then_some(&start);
    let mut head = if must_merge {
        repair::merge_base_branch(job, lab.admit_agent(), &start)?
    } else {
        start.clone()
    };

    let mut tree = head.tree.clone();
    // A task list that came with the spec may be sound, and need no model.
    let came_ticked = branch.head.is_none() && job.tasks(&tree)?.iter().all(|task| task.done);
    if amended_since.is_some() || came_ticked || !plan::faults(job, &tree)?.is_empty() {
        let planned_for = match amended_since {
            None if came_ticked => job.last_implemented()?,
            other => other.cloned(),
        };
        tree = plan::make(job, lab, &head, tree, planned_for.as_ref())?;
    }
    if tree != head.tree || branch.head.is_none() {
        let parents = if must_merge { vec![&head.id] } else { branch.parents(job) };
        head =
            job.commit(&tree, &parents, Message::new(format!("Plan the tasks of {}", job.change)))?;
    }
    if head == start {
        return Ok(());
    }
    job.check_commit(Track::Impl, &head)?;
    branch.push(job, head)
}

/// Whether the spec was amended after `head` took it in. A branch that has the amendment and
/// still differs has tampered with it, which is for the gates to say.
fn lacks_spec(job: &Job, head: &Commit) -> Result<bool> {
    let Some(spec_sha) = job.approval.spec_sha() else { return Ok(false) };
    Ok(!job.repo.is_ancestor(spec_sha, &head.id)? && !job.has_approved_spec(&head.tree)?)
}

/// Whether the author asked a question at this commit, and no writer has spoken since.
fn awaits_answer(job: &Job, branch: &Branch, head: &Commit) -> Result<bool> {
    Ok(branch.has_label(Label::NeedsClarification)
        && answers(job, branch, head)?.is_some_and(|said| said.is_empty()))
}

/// The comments that answer it make no sense alone. Empty if the author has asked none.
pub fn last_question(job: &Job, branch: &Branch) -> Result<String> {
    Ok(branch.said(job, QUESTION)?.pop().map(|(_, comment)| comment.words()).unwrap_or_default())
}

/// What writers have said since the author's question, if it asked one at this commit.
pub fn answers<'b>(
    job: &Job,
    branch: &'b Branch,
    head: &Commit,
) -> Result<Option<Vec<&'b Comment>>> {
    let asked = branch.said(job, QUESTION)?.pop();
    let Some((_, question)) = asked.filter(|(marker, _)| marker.key.starts_with(head.id.as_str()))
    else {
        return Ok(None);
    };
    let later = branch.conversation.comments.iter().skip_while(|comment| comment.id != question.id);
    branch.instructions(job, later).map(Some)
}
