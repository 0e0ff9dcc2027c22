//! The spec stage: an author drafts, lint and a fresh reviewer check, and people are asked.

use anyhow::Result;
use camino::Utf8Path;

use super::answers::Answers;
use super::spec_state::{self, Standing, State, Step};
use super::{Branch, Branches, Due, Ending, Job, Outcome, Request, explore, one_pr, wording};
use crate::adoption;
use crate::agent::{Prompt, Review, Role, Session};
use crate::approval::Approval;
use crate::change::Track;
use crate::config::Mode;
use crate::finding::Finding;
use crate::git::{Commit, Edit, Message, Oid};
use crate::openspec::clarifications::Question;
use crate::openspec::{self, OPEN_QUESTION_RULE, templates};
use crate::review::Marker;
use crate::sandbox::Sandbox;
use crate::support::{console, error};

const METADATA_FILE: &str = ".openspec.yaml";

pub fn run(job: &Job, branches: &mut Branches, request: &Request) -> Result<Ending> {
    let Branches { spec: branch, implementation: work } = branches;
    if branch.head.is_none() && request.amendment.is_none() && job.approval != Approval::Missing {
        job.approved_spec()?;
        return Ok(Ending::new(Outcome::NothingToDo, wording::already_approved(job)));
    }
    check_has_request(job, branch, request)?;
    branch.check_workable(job)?;
    let standing = Standing::of(job, branch, request)?;
    if let Step::Publish(state, account) = standing.step {
        return publish(job, branch, state, &account);
    }

    // A spec is of no use without the branch that implements it, and may even go to that one.
    work.check_name(job)?;
    if job.settings.mode == Mode::Auto && branch.head.is_none() && work.head.is_none() {
        job.place.origin.check_movable(&work.name)?;
    }

    let mut drafting = Drafting::new(job, branch, request, standing)?;
    let finished = drafting.finish();
    let (state, account) = match &finished {
        Ok((state, account)) => (*state, account.as_str()),
        // The draft is paid for. The next run only has it reviewed.
        Err(_) if drafting.is_worth_keeping => (State::Drafted, ""),
        Err(_) => return Err(finished.expect_err("it is an error")),
    };
    let author = drafting.author.take();
    let commit = drafting.commit(state, account)?;
    std::thread::scope(|scope| {
        // The container's removal takes about as long as all that is left.
        scope.spawn(|| drop(author));
        job.check_commit(Track::Spec, &commit)?;
        if state == State::Reviewed && one_pr::suits(job, [branch, work], &commit)? {
            return one_pr::start(job, work, commit);
        }
        branch.push(job, commit)?;
        let (state, account) = finished?;
        publish(job, branch, state, &account)
    })
}

/// The implementation's branch can outlive a spec that was reverted. No author may invent another.
fn check_has_request(job: &Job, branch: &Branch, request: &Request) -> Result<()> {
    if branch.head.is_some() || job.approval != Approval::Missing || !request.intake.is_empty() {
        return Ok(());
    }
    let Job { change, base, .. } = job;
    let anew = format!("To write a new one, run `asdlc run \"<what you want>\" --id {change}`.");
    Err(match job.repo.last_changes(&base.tip.id, &change.locked_paths(), 1)?.pop() {
        Some(commit) => error::usage(
            format!("commit {} took the spec of {change} off {}", commit.short(), base.branch),
            format!("To have it back, revert that commit. {anew}"),
        ),
        None => error::usage(
            format!("{change} has no spec on {}, and no request to write one from", base.branch),
            format!("If the spec is on another branch, name that with --base. {anew}"),
        ),
    })
}

pub fn publish(job: &Job, branch: &mut Branch, state: State, account: &str) -> Result<Ending> {
    let tree = branch.start(job).tree.clone();
    let files = job.files(&tree)?;
    let questions = spec_state::questions(job, &tree)?;
    let title = openspec::title(&files, &job.change);
    let notes = branch.notes(job, &tree)?;
    let description = wording::spec_description(job, &files, &questions, state, account, &notes);
    branch.describe(job, &title, &description)?;

    let open: Vec<&Question> = questions.iter().filter(|question| question.open).collect();
    let (outcome, report) = match state {
        State::Questions => {
            ask(job, branch, &open)?;
            (
                Outcome::NeedsClarification,
                wording::questions(&open) + "\n\n" + &Due::Answers.ending(job, branch).report,
            )
        }
        State::Reviewed => {
            let key = spec_state::ready_key(job, branch);
            branch.show_status(job, Some(&key), &wording::spec_ready(account))?;
            (
                Outcome::AwaitingMerge,
                format!("{account}\n{notes}\n{}", Due::Merge.ending(job, branch).report),
            )
        }
        State::Stuck | State::Drafted => {
            let report = wording::stuck(job, account);
            branch.show_status(job, None, &report)?;
            (Outcome::Failed, report)
        }
    };
    // Last, because a later run takes the label to mean that all of the above was said.
    branch.set_label(job, state.label())?;
    Ok(Ending::new(outcome, report))
}

/// Each question is asked once. While some wait, the status comment says which.
fn ask(job: &Job, branch: &mut Branch, open: &[&Question]) -> Result<()> {
    const KIND: &str = "questions";
    branch.clear_trouble(job)?;
    let said = branch.said(job, KIND)?;
    let numbers: Vec<String> = open.iter().map(|question| question.number.to_string()).collect();
    let was_asked = |number: &String| {
        said.iter().any(|(marker, _)| marker.key.split(',').any(|it| it == number))
    };
    let is_unchanged = said.last().is_some_and(|(marker, _)| marker.key == numbers.join(","));
    let has_status = !branch.status_text(job)?.is_empty();
    if !numbers.iter().all(was_asked) {
        branch.say_once(job, &Marker::new(KIND, numbers.join(",")), &wording::ask(open))?;
    } else if !is_unchanged {
        return branch.show_status(job, None, &wording::still_open(open));
    }
    if has_status { branch.show_status(job, None, &wording::still_open(open)) } else { Ok(()) }
}

struct Drafting<'a> {
    job: &'a Job<'a>,
    branch: &'a Branch,
    request: &'a Request,
    /// As the stage found it.
    before: Standing<'a>,
    answers: Answers<'a>,
    tree: Oid,
    prompt: Prompt,
    author: Option<Sandbox>,
    session: Session,
    is_worth_keeping: bool,
}

impl<'a> Drafting<'a> {
    fn new(
        job: &'a Job,
        branch: &'a Branch,
        request: &'a Request,
        before: Standing<'a>,
    ) -> Result<Self> {
        let mut tree = before.tree.clone();
        if branch.head.is_none() && job.approval == Approval::Missing {
            tree = job.repo.edit(
                &tree,
                [Edit::Write(job.change.file(METADATA_FILE), templates::metadata().into())],
            )?;
        }
        let fixes = missing_build_fixes(job, branch.start(job))?;
        for fix in &fixes {
            console::progress(format_args!("spec: editing {}, or {}", fix.path, fix.reason));
        }
        let tree = adoption::apply(job.repo, &tree, fixes)?;
        let answers = Answers::of(job, branch, &before)?;
        let tree = answers.record(job, tree)?;
        let prompt = (job.prompt(Role::Spec)?)
            .with("request", request.intake.title.as_deref().unwrap_or_default())
            .with("amendment", request.amendment.as_deref().unwrap_or_default())
            .with("answers", &answers.section(&before.comments));
        Ok(Drafting {
            job,
            branch,
            request,
            before,
            answers,
            tree,
            prompt,
            author: None,
            session: Session::default(),
            is_worth_keeping: false,
        })
    }

    /// The state that the draft reaches, and the account of it.
    fn finish(&mut self) -> Result<(State, String)> {
        let mut must_write = matches!(self.before.step, Step::Write);
        let mut rounds = 0..self.job.settings.limits.repair_rounds;
        loop {
            let faults = self.write_until_clean(must_write)?;
            if !faults.is_empty() {
                return Ok((State::Stuck, wording::findings(&faults)));
            }
            if spec_state::questions(self.job, &self.tree)?.iter().any(|question| question.open) {
                return Ok((State::Questions, String::new()));
            }
            self.is_worth_keeping = self.author.is_some();
            let review = self.review()?;
            self.is_worth_keeping = false;
            if review.approves() {
                return Ok((State::Reviewed, review.to_string()));
            }
            let Some(round) = rounds.next() else { return Ok((State::Stuck, review.to_string())) };
            console::progress(format_args!("spec: repair round {} of {}", round + 1, rounds.end));
            self.prompt.findings = review.to_string();
            must_write = true;
        }
    }

    /// Gives the faults that are left when the tries run out.
    fn write_until_clean(&mut self, must_write: bool) -> Result<Vec<Finding>> {
        let mut faults = if must_write { Vec::new() } else { self.faults()? };
        for attempt in 0..self.job.tries() {
            if !faults.is_empty() {
                self.prompt.findings = wording::findings(&faults);
            } else if attempt > 0 || !must_write {
                break;
            }
            self.write()?;
            faults = self.faults()?;
        }
        if self.job.text(&self.tree, "proposal.md")?.trim().is_empty() {
            return Err(error::outside(
                format!("the spec agent wrote no {}", self.job.change.file("proposal.md")),
                "Check that the agent can edit files, then run the command again.",
            ));
        }
        Ok(faults)
    }

    fn write(&mut self) -> Result<()> {
        let job = self.job;
        let head = self.branch.start(self.job);
        job.agents()?;
        console::progress(format_args!("spec: writing {}", job.change.dir()));
        let sandbox = match &mut self.author {
            Some(sandbox) => sandbox,
            // Answers and repairs keep the map that the branch has.
            none if self.branch.head.is_some() && self.before.tree == head.tree => {
                none.insert(job.launcher.start_empty(head)?)
            }
            none => {
                let start = || job.launcher.start_empty(head);
                none.insert(explore::during(job, &mut self.tree, self.request, start)?)
            }
        };
        let edited =
            job.edit((sandbox, &mut self.session), &self.prompt, (head, &self.tree), |path| {
                is_authors(job, path)
            })?;
        self.tree = self.answers.record(job, edited.tree)?;
        Ok(())
    }

    fn faults(&self) -> Result<Vec<Finding>> {
        let mut faults = lint_errors(self.job, &self.tree)?;
        let now = spec_state::questions(self.job, &self.tree)?;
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
            faults.push(finding.in_file(self.job.change.file("clarifications.md")));
        }
        if self.request.amendment.is_some() && self.job.has_approved_spec(&self.tree)? {
            let message = "the amendment changes neither proposal.md nor specs/";
            faults.push(Finding::error("amendment", message, "Make the change that it asks for."));
        }
        faults.extend(self.job.objections(Track::Spec, &self.draft()?)?);
        Ok(faults)
    }

    fn review(&self) -> Result<Review> {
        console::progress("spec: reviewing");
        let mut sandbox = self.job.reading_room(Track::Spec, &self.draft()?)?;
        let amendment = self.request.amendment.as_deref().unwrap_or_default();
        let prompt = self.job.prompt(Role::SpecReview)?.with("amendment", amendment);
        self.job.agents()?.ask(&mut sandbox, prompt, Review::validate)
    }

    fn draft(&self) -> Result<Commit> {
        self.job.repo.scratch_commit(&self.tree, &self.branch.parents(self.job))
    }

    fn commit(&self, state: State, account: &str) -> Result<Commit> {
        let job = self.job;
        let start = self.branch.start(self.job);
        let verb = match &self.branch.head {
            _ if self.request.amendment.is_some() => "Amend",
            None => "Draft",
            Some(_) if self.tree == start.tree => "Check",
            Some(_) => "Revise",
        };
        let why = self.request.amendment.iter().map(|why| format!("Amended because: {why}\n\n"));
        let message = Message::new(format!("{verb} the spec of {}", job.change))
            .with_body(why.collect::<String>() + account);
        let questions = spec_state::questions(job, &self.tree)?;
        let message = state.record(message, &self.before.comments, &questions, self.request);
        job.commit(&self.tree, &self.branch.parents(job), message)
    }
}

/// The edits that the branch at `head` lacks, without which its `openspec/` would break the build.
pub fn missing_build_fixes(job: &Job, head: &Commit) -> Result<Vec<adoption::Fix>> {
    let tip = &job.base.tip;
    let fork = if head == tip { tip.clone() } else { job.repo.merge_base(&tip.id, &head.id)? };
    adoption::missing_from(job.repo, &head.tree, &fork.tree, &tip.tree)
}

/// Whether the spec's author may edit `path`.
pub fn is_authors(job: &Job, path: &Utf8Path) -> bool {
    let names = ["proposal.md", "design.md", "clarifications.md", "specs", METADATA_FILE];
    names.iter().any(|name| path.starts_with(job.change.file(name)))
}

/// Open questions are for people, not errors for the author.
pub fn lint_errors(job: &Job, tree: &Oid) -> Result<Vec<Finding>> {
    let mut findings = openspec::lint(&job.files(tree)?, &job.change);
    findings.retain(|finding| finding.is_error() && finding.rule != OPEN_QUESTION_RULE);
    Ok(findings)
}
