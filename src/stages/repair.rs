//! The author's edits after its own stage: repairs, requested fixes and merge conflicts.

use anyhow::Result;
use camino::Utf8Path;

use super::job::Edited;
use super::{Job, answers, one_pr, spec, spec_state, wording};
use crate::agent::{Prompt, Role, Session};
use crate::change::Track;
use crate::git::{Commit, Message, Oid};
use crate::sandbox::Sandbox;
use crate::support::{console, error};

/// An author whose sandbox starts only if there is something to fix.
pub struct Author {
    track: Track,
    sandbox: Option<Sandbox>,
    session: Session,
}

impl Author {
    pub fn of(track: Track) -> Author {
        Author { track, sandbox: None, session: Session::default() }
    }

    pub fn edit(&mut self, job: &Job, prompt: &Prompt, head: &Commit, tree: &Oid) -> Result<Oid> {
        Ok(self.work(job, prompt, head, tree)?.tree)
    }

    pub fn work(
        &mut self,
        job: &Job,
        prompt: &Prompt,
        head: &Commit,
        tree: &Oid,
    ) -> Result<Edited> {
        job.agents()?;
        let sandbox = match (&mut self.sandbox, self.track) {
            (Some(sandbox), _) => sandbox,
            (none, Track::Spec) => none.insert(job.launcher.start(head, None)?),
            (none, Track::Impl) => {
                none.insert(job.launcher.start_and_set_up(&job.base.tip, Some(&job.lock()?))?)
            }
        };
        let author = (sandbox, &mut self.session);
        if self.track == Track::Impl {
            return job.edit(author, prompt, (head, tree), |path| is_unlocked(job, path));
        }
        // Only the spec stage settles a question, since it records who answered.
        let is_asking = spec_state::questions(job, &head.tree)?.iter().any(|it| it.open);
        job.edit(author, prompt, (head, tree), |path| {
            spec::is_authors(job, path) && !(is_asking && path == job.change.file(answers::FILE))
        })
    }
}

/// `head` with the base branch merged in. Conflicts go to the agent in `sandbox`.
pub fn merge_base_branch(job: &Job, sandbox: &mut Sandbox, head: &Commit) -> Result<Commit> {
    let mut session = Session::default();
    let merged = try_merge(job, Track::Impl, head, merge_message(job), |prompt, tree| {
        let author = (&mut *sandbox, &mut session);
        Ok(job.edit(author, prompt, (head, tree), |path| is_unlocked(job, path))?.tree)
    })?;
    merged.map_err(|findings| {
        error::refused(
            format!("the agent could not merge {} into the branch:\n{findings}", job.base.branch),
            "Merge it yourself, push, and run the command again.",
        )
    })
}

pub fn merge_message(job: &Job) -> Message {
    Message::new(format!("Merge {}", job.base.branch))
}

/// The merge, or what is still wrong with it when the tries at `resolve` have run out.
pub fn try_merge(
    job: &Job,
    track: Track,
    head: &Commit,
    message: Message,
    mut resolve: impl FnMut(&Prompt, &Oid) -> Result<Oid>,
) -> Result<Result<Commit, String>> {
    let base = &job.base;
    let merge = job.repo.merge(&head.id, &job.base.tip.id)?;
    let merge =
        if track == Track::Impl { one_pr::prefer_approved_spec(job, merge)? } else { merge };
    let commit = |tree: &Oid| job.commit(tree, &[&head.id, &base.tip.id], message.clone());
    if merge.conflicts.is_empty() {
        return commit(&merge.tree).map(Ok);
    }
    let conflicts: Vec<&str> = merge.conflicts.iter().map(|path| path.as_str()).collect();
    let mut prompt = job.prompt(Role::Fix)?.with("conflicts", &conflicts.join("\n"));
    let mut tree = merge.tree.clone();
    for _ in 0..job.tries() {
        console::progress(format_args!("resolving conflicts with {}", base.branch));
        tree = resolve(&prompt, &tree)?;
        let merged = commit(&tree)?;
        match &job.objections(track, &merged)?[..] {
            [] => return Ok(Ok(merged)),
            objections => prompt.findings = wording::findings(objections),
        }
    }
    Ok(Err(prompt.findings))
}

pub fn is_unlocked(job: &Job, path: &Utf8Path) -> bool {
    !path.starts_with(job.change.dir())
        || ["tasks.md", "design.md"].iter().any(|name| path == job.change.file(name))
}
