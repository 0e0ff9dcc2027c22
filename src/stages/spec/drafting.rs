//! Takes a draft through its author, lint and a fresh reviewer, until it is approved or stuck.

use anyhow::Result;
use camino::Utf8Path;

use super::answers::Answers;
use super::checks::{lint_errors, missing_build_fixes};
use super::{code_map, one_pr};
use crate::agent::{Prompt, Review, Role};
use crate::approval::Approval;
use crate::change::Track;
use crate::delivery::{Gating, commits};
use crate::finding::Finding;
use crate::git::{Commit, Edit, FileChange, Message, Oid};
use crate::observe::{Change, Request};
use crate::openspec::templates;
use crate::stages::author::{Author, Judge, SpecSandbox, only_allowed_edits, prompts};
use crate::state::spec::{self, SpecStanding, SpecState, SpecStep};
use crate::state::wording::quote;
use crate::state::{Branch, files};
use crate::support::{console, error};
use crate::{adoption, codemap};

pub struct Drafting<'a> {
    change: &'a Change<'a>,
    branch: &'a Branch,
    request: &'a Request,
    /// The branch as the stage found it.
    before: SpecStanding<'a>,
    answers: Answers<'a>,
    tree: Oid,
    prompt: Prompt,
    author: Author<'a>,
    /// The author's sandbox, once it has had to write.
    pub sandbox: Option<SpecSandbox>,
    /// Whether the draft is clean, and only its review was cut short.
    pub is_worth_keeping: bool,
    /// Whether the draft may skip its own pull request, if it turns out small.
    may_take_one_pr: bool,
    /// `tree` with the plan and the tests that the author has written for that case.
    ahead: Option<Oid>,
}

/// Where a draft has got to.
pub enum Drafted {
    /// It needs a pull request of its own. This is its state, and what the reviewer or lint last said.
    ForOwnPull(SpecState, String),
    /// It is clean and small, and is reviewed together with its code.
    ForOnePull,
}

impl<'a> Drafting<'a> {
    pub fn new(
        author: Author<'a>,
        branch: &'a Branch,
        request: &'a Request,
        before: SpecStanding<'a>,
        may_take_one_pr: bool,
    ) -> Result<Self> {
        let change = author.change;
        let mut tree = branch.start(&change.base).tree.clone();
        if before.has_new_intake {
            let intake = request.intake.files(&change.id).into_iter();
            tree = change.repo.edit(&tree, intake.map(|(path, bytes)| Edit::Write(path, bytes)))?;
        }
        if branch.head.is_none() && change.approval == Approval::Missing {
            let metadata = templates::metadata(&change.team_rules()?.openspec()?.schema);
            let path = change.id.file(files::METADATA);
            tree = change.repo.edit(&tree, [Edit::Write(path, metadata.into())])?;
        }
        let fixes = missing_build_fixes(change, branch.start(&change.base))?;
        for fix in &fixes {
            console::progress(format_args!("spec: editing {}, or {}", fix.path, fix.reason));
        }
        let tree = adoption::apply(change.repo, &tree, fixes)?;
        let answers = Answers::of(change, branch, &before)?;
        let tree = answers.record(change, tree)?;
        let prompt = (prompts::of_role_at(change, Role::Spec, &tree)?)
            .with("request", request.intake.title.as_deref().unwrap_or_default())
            .with("amendment", request.amendment.as_deref().unwrap_or_default())
            .with("answers", &answers.section(&before.comments));
        let prompt = if may_take_one_pr { prompt.for_one_pr() } else { prompt };
        Ok(Drafting {
            change,
            branch,
            request,
            before,
            answers,
            tree,
            prompt,
            author,
            sandbox: None,
            is_worth_keeping: false,
            may_take_one_pr,
            ahead: None,
        })
    }

    pub fn finish(&mut self) -> Result<Drafted> {
        let only_consents = self.answers.are_as_recommended
            && !self.before.has_new_intake
            && self.request.amendment.is_none();
        let mut must_write = matches!(self.before.step, SpecStep::Write) && !only_consents;
        let mut rounds = 0..self.change.settings.limits.repair_rounds;
        loop {
            let faults = self.write_until_clean(must_write)?;
            if !faults.is_empty() {
                return Ok(Drafted::ForOwnPull(SpecState::Stuck, quote::findings(&faults)));
            }
            if spec::has_open(&self.change.questions(&self.tree)?) {
                return Ok(Drafted::ForOwnPull(SpecState::Questions, String::new()));
            }
            if self.may_take_one_pr && one_pr::is_small(self.change, &self.tree)? {
                return Ok(Drafted::ForOnePull);
            }
            self.may_take_one_pr = false;
            self.is_worth_keeping = self.sandbox.is_some();
            let review = self.review()?;
            self.is_worth_keeping = false;
            if review.approves() {
                return Ok(Drafted::ForOwnPull(SpecState::Reviewed, review.to_string()));
            }
            let Some(round) = rounds.next() else {
                return Ok(Drafted::ForOwnPull(SpecState::Stuck, review.to_string()));
            };
            console::progress(format_args!("spec: repair round {} of {}", round + 1, rounds.end));
            self.prompt.findings = review.to_string();
            must_write = true;
        }
    }

    /// Has the author write until no fault is left. Returns those that are, if the tries run out.
    fn write_until_clean(&mut self, must_write: bool) -> Result<Vec<Finding>> {
        let mut faults = if must_write { Vec::new() } else { self.faults()? };
        for attempt in 0..self.change.tries() {
            if !faults.is_empty() {
                self.prompt.findings = quote::findings(&faults);
            } else if attempt > 0 || !must_write {
                break;
            }
            self.write()?;
            faults = self.faults()?;
        }
        if self.change.text(&self.tree, files::PROPOSAL)?.trim().is_empty() {
            return Err(error::outside(
                format!("the spec agent wrote no {}", self.change.id.file(files::PROPOSAL)),
                "Check that the agent can edit files, then run the command again.",
            ));
        }
        Ok(faults)
    }

    fn write(&mut self) -> Result<()> {
        let change = self.change;
        let head = self.branch.start(&self.change.base);
        let runtime = self.author.runtime;
        runtime.agents()?;
        console::progress(format_args!("spec: writing {}", change.id.dir()));
        let sandbox = match &mut self.sandbox {
            Some(sandbox) => sandbox,
            none => {
                let start = || runtime.start_for_spec(change, head);
                none.insert(code_map::add_during(change, &mut self.tree, self.request, start)?)
            }
        };
        let prompt = sandbox.explain_in(&self.prompt, self.may_take_one_pr);
        let is_ahead = |path: &Utf8Path| self.may_take_one_pr && change.is_ahead_of_spec(path);
        let is_allowed = |path: &Utf8Path| change.is_part_of_spec(path) || is_ahead(path);
        let given = self.ahead.as_ref().filter(|_| self.may_take_one_pr).unwrap_or(&self.tree);
        let edited = self.author.edit(&mut sandbox.sandbox, &prompt, head, given, is_allowed)?;
        let all = self.answers.record(change, edited.tree)?;
        let mut later = change.repo.changes(&self.tree, &all)?;
        later.retain(|edit| is_ahead(&edit.path));
        self.ahead = (!later.is_empty()).then(|| all.clone());
        self.tree = match self.ahead {
            Some(_) => change.repo.edit(&all, later.iter().map(FileChange::undo))?,
            None => all,
        };
        Ok(())
    }

    /// Hands the plan and the tests that came with the spec on to apply, if `spec` goes there.
    pub fn leave_work_ahead(&self, spec: Option<&Commit>) -> Result<()> {
        let Some(ahead) = &self.ahead else { return Ok(()) };
        let repo = self.change.repo;
        let has_plan = !self.change.tasks(ahead)?.is_empty();
        let Some(spec) = spec.filter(|_| has_plan) else {
            return only_allowed_edits(repo, ahead.clone(), &self.tree, |_| false).map(drop);
        };
        let edits = repo.changes(&self.tree, ahead)?;
        let with_edits = repo.edit(&spec.tree, edits.iter().map(FileChange::apply))?;
        self.author.leave_for(Role::Plan, spec, &spec.tree, &with_edits)
    }

    fn faults(&self) -> Result<Vec<Finding>> {
        let mut faults = lint_errors(self.change, &self.tree)?;
        let now = self.change.questions(&self.tree)?;
        for asked in &self.before.questions {
            let fault = match now.iter().find(|it| it.number == asked.number) {
                None => "is gone",
                Some(it) if !it.open && self.answers.is_unanswered(it.number) => {
                    "is settled, although nobody answered it"
                }
                Some(_) => continue,
            };
            let finding = Finding::error(
                "questions",
                format!("Q{} {fault}", asked.number),
                "Put it back as it was.",
            );
            faults.push(finding.in_file(self.change.id.file(files::CLARIFICATIONS)));
        }
        if self.request.amendment.is_some() && self.change.has_approved_spec(&self.tree)? {
            let message = "the amendment changes neither proposal.md nor specs/";
            faults.push(Finding::error("amendment", message, "Make the change that it asks for."));
        }
        faults.extend(Gating::before_push(self.change, Track::Spec, &self.draft()?)?.faults());
        Ok(faults)
    }

    fn review(&self) -> Result<Review> {
        console::progress("spec: reviewing");
        let mut judge =
            Judge::start(self.author.runtime, self.change, Track::Spec, &self.draft()?)?;
        let amendment = self.request.amendment.as_deref().unwrap_or_default();
        let prompt = prompts::of_role_at(self.change, Role::SpecReview, &self.tree)?
            .with("amendment", amendment);
        judge.ask(prompt, Review::validate)
    }

    fn draft(&self) -> Result<Commit> {
        self.change.repo.scratch_commit(&self.tree, &self.branch.parents(&self.change.base))
    }

    pub fn commit(&self, drafted: &Drafted) -> Result<Commit> {
        let change = self.change;
        let mut needless = vec![change.id.file(codemap::FILE_NAME)];
        let (state, verdict) = match drafted {
            Drafted::ForOwnPull(state, verdict) => (*state, verdict.as_str()),
            Drafted::ForOnePull => {
                needless.extend(one_pr::files_that_say_nothing(change, &self.tree)?);
                (SpecState::Drafted, "")
            }
        };
        let tree = change.repo.edit(&self.tree, needless.into_iter().map(Edit::Remove))?;
        let start = self.branch.start(&self.change.base);
        let verb = match &self.branch.head {
            _ if self.request.amendment.is_some() => "Amend",
            None => "Draft",
            Some(_) if tree == start.tree => "Check",
            Some(_) => "Revise",
        };
        let why = self.request.amendment.iter().map(|why| format!("Amended because: {why}\n\n"));
        let message = Message::new(format!("{verb} the spec of {}", change.id))
            .with_body(why.collect::<String>() + verdict);
        let questions = change.questions(&self.tree)?;
        let message = state.record(
            message,
            &self.before.comments,
            &questions,
            self.request.amendment.as_deref(),
        );
        commits::make(change, &tree, &self.branch.parents(&change.base), message)
    }
}
