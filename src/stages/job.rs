//! What stays the same during a run: the change, its base, its settings and the means to work.

use std::sync::{Mutex, OnceLock};

use anyhow::Result;
use camino::Utf8Path;

use super::drafts::Drafts;
use super::signing::{Route, Signing};
use super::{Base, Branch, Workplace, names, wording};
use crate::agent::{self, Agents, Prompt, Role, Session, Usage};
use crate::approval::Approval;
use crate::change::{ChangeId, Ticket, Track};
use crate::config::{About, Layers, Mode, Settings};
use crate::evidence::Subject;
use crate::finding::Finding;
use crate::forge::Overview;
use crate::gates;
use crate::git::{Commit, FileChange, Message, Oid, Repo};
use crate::openspec::tasks::{self, Task};
use crate::openspec::{Memory, archive};
use crate::sandbox::{Isolation, Launcher, Sandbox, SpecLock};
use crate::support::{console, error, text};

const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTIONS: usize = 40_000;

pub struct Job<'a> {
    pub place: &'a Workplace,
    pub repo: &'a Repo,
    pub change: ChangeId,
    pub ticket: Option<Ticket>,
    pub base: Base,
    pub settings: Settings,
    pub approval: Approval,
    pub launcher: Launcher,
    /// Whether anyone can read what is pushed, as far as the forge says.
    pub is_public: bool,
    /// The track of the pull request that the run was pointed at.
    pub named_track: Option<Track>,
    /// The gates' last report in this run.
    pub evidence: Mutex<Option<gates::Report>>,
    pub drafts: Drafts,
    pub signing: Signing,
    may_push: bool,
    agents: OnceLock<Agents>,
    is_archived: bool,
}

/// What an agent left behind.
pub struct Edited {
    pub tree: Oid,
    pub answer: Option<String>,
    /// Whether it also edited a file of the change's folder that it may not, which was undone.
    pub overstepped: bool,
}

impl<'a> Job<'a> {
    pub fn new(
        place: &'a Workplace,
        user: &Layers,
        isolation: Isolation,
        change: ChangeId,
        base: Base,
        overview: Option<&Overview>,
        named_track: Option<Track>,
    ) -> Result<Job<'a>> {
        let repo = &place.repo;
        let settings = place.settings(user, &base)?;
        let approval = Approval::find(repo, &base.tip.id, &change, place.forge())?;
        let is_archived = approval == Approval::Missing
            && archive::find(
                &crate::evidence::openspec_files(repo, &base.tip.tree, &change)?,
                &change,
            )
            .is_some();
        Ok(Job {
            launcher: Launcher::new(repo, isolation, &settings).for_agents(
                agent::programs(&settings),
                &place.origin,
                &base.tip,
            ),
            is_public: overview.is_some_and(|it| !it.is_private),
            may_push: overview.is_none_or(|it| it.may_push),
            agents: OnceLock::new(),
            evidence: Mutex::default(),
            drafts: Drafts::default(),
            signing: Signing::default(),
            ticket: None,
            place,
            repo,
            change,
            base,
            settings,
            approval,
            named_track,
            is_archived,
        })
    }

    pub fn is_archived(&self) -> bool {
        self.is_archived
    }

    /// Whether the base branch got a finished task list after it got the spec.
    pub fn is_implemented(&self) -> Result<bool> {
        let (Some(spec_sha), tip) = (self.approval.spec_sha(), &self.base.tip) else {
            return Ok(false);
        };
        if !tasks::are_done(&self.tasks(&tip.tree)?) {
            return Ok(false);
        }
        let ticked = self.repo.last_changes(&tip.id, &[self.change.file("tasks.md")], 1)?;
        if ticked[0] == *spec_sha && self.settings.mode == Mode::Auto {
            // One pull request brought both, if it also brought more than the change's folder.
            let Some(before) = self.repo.resolve(&format!("{spec_sha}^"))? else {
                return Ok(false);
            };
            let folder = self.change.dir();
            return Ok(self
                .repo
                .changes(&before, spec_sha)?
                .iter()
                .any(|it| !it.path.starts_with(&folder)));
        }
        Ok(ticked[0] != *spec_sha && self.repo.is_ancestor(spec_sha, &ticked[0])?)
    }

    /// The base branch when it last got a task list. An amendment may have come since.
    pub fn last_implemented(&self) -> Result<Option<Commit>> {
        let ticked =
            self.repo.last_changes(&self.base.tip.id, &[self.change.file("tasks.md")], 1)?;
        ticked.first().map(|id| self.repo.find_commit(id)).transpose()
    }

    pub fn check_may_push(&self) -> Result<()> {
        if self.may_push { Ok(()) } else { Err(self.place.cannot_push()) }
    }

    pub fn agents(&self) -> Result<&Agents> {
        if let Some(agents) = self.agents.get() {
            return Ok(agents);
        }
        let agents = Agents::new(&self.settings)?;
        Ok(self.agents.get_or_init(|| agents))
    }

    pub fn is_halted(&self) -> bool {
        self.agents.get().is_some_and(Agents::is_halted)
    }

    pub fn usage(&self) -> Usage {
        self.agents.get().map(Agents::usage).unwrap_or_default()
    }

    /// Refuses a spec that is not approved.
    pub fn approved_spec(&self) -> Result<&Oid> {
        match (self.approval.objection(&self.change), self.approval.spec_sha()) {
            (None, Some(spec_sha)) => Ok(spec_sha),
            (objection, _) => {
                let Finding { message, remedy, .. } =
                    objection.expect("a missing spec is objected to");
                Err(error::refused(message, remedy))
            }
        }
    }

    /// Whether `tree` has the base branch's spec, in every byte.
    pub fn has_approved_spec(&self, tree: &Oid) -> Result<bool> {
        let [proposal, specs] = self.change.locked_paths();
        let spec_of = |tree| self.repo.files(tree, &[&proposal, &specs]);
        self.approval.spec_sha().map_or(Ok(false), |sha| Ok(spec_of(sha)? == spec_of(tree)?))
    }

    pub fn lock(&self) -> Result<SpecLock> {
        SpecLock::new(self.repo, &self.change, self.approved_spec()?)
    }

    /// A sandbox for an agent that only reads: no code of the branch has run in it.
    pub fn reading_room(&self, track: Track, commit: &Commit) -> Result<Sandbox> {
        self.agents()?;
        let lock = (track == Track::Impl).then(|| self.lock()).transpose()?;
        self.launcher.start(commit, lock.as_ref())
    }

    /// A role's prompt, with the base branch's instructions for agents.
    pub fn prompt(&self, role: Role) -> Result<Prompt> {
        let files = self.repo.files(&self.base.tip.tree, &INSTRUCTION_FILES.map(Utf8Path::new))?;
        let mut texts: Vec<_> =
            self.repo.contents(files)?.into_iter().map(|(_, bytes)| bytes).collect();
        texts.dedup();
        let texts: Vec<_> = texts.iter().map(|bytes| text::decode(bytes)).collect();
        let instructions = texts.join("\n\n");
        Ok(Prompt::new(role, &self.change)
            .with("project-instructions", &text::head(&instructions, MAX_INSTRUCTIONS)))
    }

    /// Lets the agent edit `tree`, and keeps only its edits to the paths that are `allowed`.
    pub fn edit(
        &self,
        (sandbox, session): (&mut Sandbox, &mut Session),
        prompt: &Prompt,
        (head, tree): (&Commit, &Oid),
        allowed: impl Fn(&Utf8Path) -> bool,
    ) -> Result<Edited> {
        let (mut left, mut answer) =
            self.drafts.work(self, (sandbox, session), prompt, (head, tree))?;
        // The files are still in the sandbox, so the agent can save them.
        let omissions = list_omissions(sandbox, &allowed);
        omissions.iter().for_each(report_omission);
        if !omissions.is_empty() {
            let listed = omissions.join("\n");
            let mut prompt = prompt.clone();
            prompt.findings = format!(
                "These files cannot be committed, so neither the tests nor the pull request will \
                 have them. If one is only scratch, leave it.\n{listed}"
            );
            let again = self.drafts.work(self, (sandbox, session), &prompt, (head, &left))?;
            left = again.0;
            answer = again.1.or(answer);
            let still = list_omissions(sandbox, &allowed);
            still.iter().filter(|line| !omissions.contains(line)).for_each(report_omission);
        }
        let kept = self.allowed_edits(left.clone(), tree, allowed)?;
        let undone = if kept == left { Vec::new() } else { self.repo.changes(&kept, &left)? };
        let overstepped = undone.iter().any(|change| change.path.starts_with(self.change.dir()));
        Ok(Edited { tree: kept, answer, overstepped })
    }

    /// The files that an agent `left`, which began as `tree`, with only the edits that are `allowed`.
    pub fn allowed_edits(
        &self,
        left: Oid,
        tree: &Oid,
        allowed: impl Fn(&Utf8Path) -> bool,
    ) -> Result<Oid> {
        let mut stray = self.repo.changes(tree, &left)?;
        stray.retain(|change| !allowed(&change.path));
        if stray.is_empty() {
            return Ok(left);
        }
        let paths: Vec<&str> = stray.iter().take(5).map(|change| change.path.as_str()).collect();
        console::progress(format_args!(
            "dropped edits that this role may not make: {}",
            paths.join(", ")
        ));
        self.repo.edit(&left, stray.iter().map(FileChange::undo))
    }

    pub fn commit(&self, tree: &Oid, parents: &[&Oid], message: Message) -> Result<Commit> {
        names::commit(self.repo, &self.settings, self.about(), tree, parents, message)
    }

    /// [`Repo::remake`], for the commits that pushing `commit` would add to `branch`.
    pub fn remake(
        &self,
        branch: &Branch,
        commit: &Commit,
        tree_of: impl Fn(&Commit, &Oid) -> Result<Oid>,
    ) -> Result<Option<Commit>> {
        let known = [branch.parents(self), vec![&self.base.tip.id]].concat();
        self.repo.remake(&self.settings.commit, (commit, &known), tree_of)
    }

    pub fn about(&self) -> About<'_> {
        About { change: Some(&self.change), ticket: self.ticket.as_ref() }
    }

    pub fn route<'r>(&'r self, branch: &'r str) -> Route<'r> {
        Route { place: self.place, committer: &self.settings.commit, base: &self.base, branch }
    }

    pub fn subject(&self, track: Track, head: &Commit) -> Result<Subject<'_>> {
        Subject::new(
            self.repo,
            &self.settings,
            (&self.change, track),
            &self.approval,
            &self.base.tip.id,
            head,
        )
    }

    /// Why `commit` may not be pushed.
    pub fn objections(&self, track: Track, commit: &Commit) -> Result<Vec<Finding>> {
        // Until there is a spec to implement, either branch may hold only the spec.
        let track = if self.approval == Approval::Missing { Track::Spec } else { track };
        gates::before_push(&self.subject(track, commit)?)
    }

    /// Fails if there are [`Job::objections`].
    pub fn check_commit(&self, track: Track, commit: &Commit) -> Result<()> {
        match &self.objections(track, commit)?[..] {
            [] => Ok(()),
            objections => Err(wording::not_pushed(objections)),
        }
    }

    pub fn files(&self, tree: &Oid) -> Result<Memory> {
        crate::evidence::openspec_files(self.repo, tree, &self.change)
    }

    /// A file of the change's folder. One that is missing is empty.
    pub fn text(&self, tree: &Oid, name: &str) -> Result<String> {
        Ok(self.repo.read_text(tree, &self.change.file(name))?.unwrap_or_default())
    }

    pub fn tasks(&self, tree: &Oid) -> Result<Vec<Task>> {
        Ok(tasks::parse(&self.text(tree, "tasks.md")?))
    }

    pub fn tries(&self) -> u32 {
        self.settings.limits.tries.get()
    }
}

fn report_omission(line: impl std::fmt::Display) {
    console::progress(format_args!("cannot commit {line}"));
}

/// A line for each file that the last snapshot could not take.
fn list_omissions(sandbox: &Sandbox, allowed: impl Fn(&Utf8Path) -> bool) -> Vec<String> {
    const MAX_LISTED: usize = 20;
    let omissions = Vec::from_iter(sandbox.omissions().iter().filter(|it| allowed(&it.path)));
    let mut lines = Vec::from_iter(omissions.iter().take(MAX_LISTED).map(ToString::to_string));
    if omissions.len() > MAX_LISTED {
        lines.push(format!("{} more files", omissions.len() - MAX_LISTED));
    }
    lines
}
