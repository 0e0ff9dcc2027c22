//! Where a spec branch stands. Each commit that asdlc makes there records it in trailers, so the
//! pull request can always be rebuilt from the branch.

use std::collections::HashSet;

use anyhow::Result;

use super::publish::Label;
use super::{Branch, Due, Job, Request, Stage, fix};
use crate::change::sha256_hex;
use crate::git::{Edit, Message, Oid};
use crate::openspec::clarifications::{self, Question};
use crate::review::Comment;

const STATE_TRAILER: &str = "Asdlc-Spec";
const HEARD_TRAILER: &str = "Asdlc-Heard";
const FIXED_SINCE_REVIEW: &str =
    "Fixes that people asked for came after that review. They pass lint.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Written, and not yet reviewed.
    Drafted,
    Questions,
    Reviewed,
    /// Lint or the reviewer still objects, and the rounds are used up.
    Stuck,
}

/// What the spec stage has to do next.
pub enum Step {
    /// The author has something new to take in.
    Write,
    /// Lint and a reviewer have not seen this commit.
    Check,
    /// The branch is as it should be. This is its state, and the account of it.
    Publish(State, String),
}

pub struct Standing<'a> {
    pub step: Step,
    /// The branch's tree with the request's intake in it.
    pub tree: Oid,
    pub questions: Vec<Question>,
    /// Those that are the author's to read. On a spec that waits for its merge, `fix` takes new ones.
    pub comments: Vec<&'a Comment>,
    /// The keys of the comments and answers that the author has taken in.
    pub heard: HashSet<String>,
}

impl State {
    const ALL: [State; 4] = [State::Drafted, State::Questions, State::Reviewed, State::Stuck];

    fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn label(self) -> Option<Label> {
        match self {
            State::Drafted => None,
            State::Questions => Some(Label::NeedsClarification),
            State::Reviewed => Some(Label::SpecReview),
            State::Stuck => Some(Label::NeedsArbitration),
        }
    }

    /// `message` with the record of this state, and of all that the author has been told.
    pub fn record(
        self,
        message: Message,
        comments: &[&Comment],
        questions: &[Question],
        request: &Request,
    ) -> Message {
        let message = message.with_trailer(STATE_TRAILER, self.word());
        let typed = questions.iter().filter_map(answer_key);
        let message = with_heard(message, comments.iter().map(|it| it.key()).chain(typed));
        match &request.amendment {
            Some(why) => message.with_trailer(AMENDED_TRAILER, digest(why)),
            None => message,
        }
    }
}

const AMENDED_TRAILER: &str = "Asdlc-Amended";

impl<'a> Standing<'a> {
    pub fn of(job: &Job, branch: &'a Branch, request: &Request) -> Result<Standing<'a>> {
        let start = branch.start(job);
        let intake = request.intake.files(&job.change);
        let tree = match intake.is_empty() {
            true => start.tree.clone(),
            false => job.repo.edit(
                &start.tree,
                intake.into_iter().map(|(path, bytes)| Edit::Write(path, bytes)),
            )?,
        };
        let commits = job.repo.commits_between(&job.base.tip.id, &start.id)?;
        let record = commits.iter().enumerate().find_map(|(at, (_, message))| {
            let word = message.trailer(STATE_TRAILER)?;
            Some((at, message, State::ALL.into_iter().find(|state| state.word() == word)?))
        });
        let questions = questions(job, &tree)?;
        let mut comments = branch.all_instructions(job)?;
        let is_open = questions.iter().any(|question| question.open);
        let heard: HashSet<String> = match record {
            Some((_, message, _)) => heard_in(message).collect(),
            // What a person's own draft has settled is no answer to asdlc.
            None => questions.iter().filter(|it| !it.open).filter_map(answer_key).collect(),
        };
        let is_listening = is_open || record.is_some_and(|(.., state)| state != State::Reviewed);
        comments.retain(|comment| is_listening || heard.contains(&comment.key()));
        let mut said =
            comments.iter().map(|it| it.key()).chain(questions.iter().filter_map(answer_key));
        let has_news = is_listening && said.any(|key| !heard.contains(&key));
        let is_taken = |why: &String| {
            commits.iter().any(|(_, it)| it.trailer(AMENDED_TRAILER) == Some(&digest(why)))
        };
        let step = match record {
            _ if branch.head.is_none() || tree != start.tree => Step::Write,
            _ if has_news || !request.amendment.iter().all(is_taken) => Step::Write,
            _ if is_open => Step::Publish(State::Questions, String::new()),
            Some((0, message, State::Reviewed)) => {
                Step::Publish(State::Reviewed, message.body.clone())
            }
            Some((at, message, State::Reviewed))
                if commits[..at].iter().all(|(_, it)| fix::is_fix(it)) =>
            {
                Step::Publish(State::Reviewed, format!("{}\n\n{FIXED_SINCE_REVIEW}", message.body))
            }
            _ => Step::Check,
        };
        Ok(Standing { step, tree, questions, comments, heard })
    }

    /// The questions that a person has answered in the file since the author last wrote it.
    pub fn newly_typed(&self) -> impl Iterator<Item = &Question> {
        self.questions
            .iter()
            .filter(|it| answer_key(it).is_some_and(|key| !self.heard.contains(&key)))
    }
}

pub fn due(job: &Job, branch: &Branch, request: &Request) -> Result<Due> {
    let is_shown = |state: State| {
        job.place.forge().is_none() || state.label().is_some_and(|it| branch.has_label(it))
    };
    Ok(match Standing::of(job, branch, request)?.step {
        Step::Publish(State::Questions, _) if is_shown(State::Questions) => Due::Answers,
        Step::Publish(State::Reviewed, _) if is_shown(State::Reviewed) => Due::Merge,
        // `asdlc pr` has checked this very commit.
        Step::Check
            if branch.has_label(Label::SpecReview)
                && branch.status_key(job)? == ready_key(job, branch) =>
        {
            Due::Merge
        }
        _ => Due::Stage(Stage::Spec),
    })
}

pub fn ready_key(job: &Job, branch: &Branch) -> String {
    format!("ready {}", branch.start(job).id)
}

pub fn questions(job: &Job, tree: &Oid) -> Result<Vec<Question>> {
    Ok(clarifications::parse(&job.text(tree, "clarifications.md")?))
}

/// `message` with the keys of what an author was told, so that no later run takes that for news.
pub fn with_heard(message: Message, keys: impl Iterator<Item = String>) -> Message {
    match Vec::from_iter(keys).join(" ") {
        none if none.is_empty() => message,
        keys => message.with_trailer(HEARD_TRAILER, keys),
    }
}

pub fn heard_in(message: &Message) -> impl Iterator<Item = String> {
    message.trailer(HEARD_TRAILER).unwrap_or_default().split_whitespace().map(String::from)
}

fn answer_key(Question { number, open, answer, .. }: &Question) -> Option<String> {
    let said = answer.as_deref().or((!open).then_some(""))?;
    Some(format!("Q{number}.{}", &digest(&format!("{open} {said}"))[..6]))
}

fn digest(text: &str) -> String {
    sha256_hex(text.as_bytes())[..12].to_owned()
}
