//! Where a spec's branch stands. Each commit that asdlc makes there records it in trailers, so the
//! pull request can always be rebuilt from the branch.

use std::collections::HashSet;

use super::{Label, Trailer, digest, trailer};
use crate::git::{Message, Oid};
use crate::openspec::clarifications::Question;
use crate::review::Comment;

const FIXED_SINCE_REVIEW: &str =
    "Fixes that people asked for came after that review. They pass lint.";

/// How far a commit of the spec has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecState {
    /// Written, and not yet reviewed.
    Drafted,
    Questions,
    Reviewed,
    /// Lint or the reviewer still objects, and the rounds are used up.
    Stuck,
}

/// What the spec stage has to do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SpecStep {
    /// The author has something new to take in.
    Write,
    /// Lint and a reviewer have not seen this commit.
    Check,
    /// The branch is as it should be. This is its state, and the reviewer's verdict.
    Publish(SpecState, String),
}

/// What git and the forge say about a spec's branch.
pub struct SpecFacts<'a> {
    pub has_branch: bool,
    /// Whether the request brings a ticket or a file that the branch lacks.
    pub has_new_intake: bool,
    pub amendment: Option<&'a str>,
    /// The branch's own commits, newest first.
    pub commits: Vec<(Oid, Message)>,
    pub questions: Vec<Question>,
    /// What writers have said on the pull request, oldest first.
    pub instructions: Vec<&'a Comment>,
}

/// What follows from the [`SpecFacts`].
pub struct SpecStanding<'a> {
    pub step: SpecStep,
    pub has_new_intake: bool,
    pub questions: Vec<Question>,
    /// The comments that are the author's to read. On a spec that waits for its merge, the fix
    /// stage takes new ones.
    pub comments: Vec<&'a Comment>,
    /// The keys of the comments and answers that the author has taken in.
    pub heard: HashSet<String>,
}

/// The newest commit that records a state.
struct Record<'a> {
    state: SpecState,
    message: &'a Message,
    /// The commits that came after it.
    later: &'a [(Oid, Message)],
}

impl SpecState {
    const ALL: [SpecState; 4] =
        [SpecState::Drafted, SpecState::Questions, SpecState::Reviewed, SpecState::Stuck];

    fn name(self) -> &'static str {
        match self {
            SpecState::Drafted => "drafted",
            SpecState::Questions => "questions",
            SpecState::Reviewed => "reviewed",
            SpecState::Stuck => "stuck",
        }
    }

    pub fn label(self) -> Option<Label> {
        match self {
            SpecState::Drafted => None,
            SpecState::Questions => Some(Label::NeedsClarification),
            SpecState::Reviewed => Some(Label::SpecReview),
            SpecState::Stuck => Some(Label::NeedsArbitration),
        }
    }

    /// `message` with the record of this state, and of all that the author has been told.
    pub fn record(
        self,
        message: Message,
        comments: &[&Comment],
        questions: &[Question],
        amendment: Option<&str>,
    ) -> Message {
        let message = Trailer::Spec.add_to(message, self.name());
        let message = trailer::with_heard(message, keys_of(comments, questions));
        match amendment {
            Some(why) => Trailer::Amended.add_to(message, digest(why)),
            None => message,
        }
    }
}

impl<'a> SpecStanding<'a> {
    pub fn of(facts: SpecFacts<'a>) -> SpecStanding<'a> {
        let SpecFacts { has_branch, has_new_intake, amendment, commits, questions, instructions } =
            facts;
        let record = Record::newest(&commits);
        let heard: HashSet<String> = match &record {
            Some(record) => trailer::heard_in(record.message).collect(),
            // What a person's own draft has settled is no answer to asdlc.
            None => questions.iter().filter(|it| !it.open).filter_map(answer_key).collect(),
        };
        let is_asking = has_open(&questions);
        let is_listening = is_asking || record.iter().any(|it| it.state != SpecState::Reviewed);
        let mut comments = instructions;
        comments.retain(|comment| is_listening || heard.contains(&comment.key()));

        let has_news =
            is_listening && keys_of(&comments, &questions).any(|key| !heard.contains(&key));
        let has_new_amendment = amendment.is_some_and(|why| !has_amendment(&commits, why));
        let step = if !has_branch || has_new_intake || has_news || has_new_amendment {
            SpecStep::Write
        } else if is_asking {
            SpecStep::Publish(SpecState::Questions, String::new())
        } else if let Some(verdict) = record.and_then(|record| record.standing_verdict()) {
            SpecStep::Publish(SpecState::Reviewed, verdict)
        } else {
            SpecStep::Check
        };
        SpecStanding { step, has_new_intake, questions, comments, heard }
    }

    /// The questions that a person has answered in the file since the author last wrote it.
    pub fn newly_typed(&self) -> impl Iterator<Item = &Question> {
        let is_new = |key: String| !self.heard.contains(&key);
        self.questions.iter().filter(move |question| answer_key(question).is_some_and(is_new))
    }
}

impl<'a> Record<'a> {
    fn newest(commits: &'a [(Oid, Message)]) -> Option<Record<'a>> {
        commits.iter().enumerate().find_map(|(index, (_, message))| {
            let name = Trailer::Spec.value_in(message)?;
            let state = SpecState::ALL.into_iter().find(|state| state.name() == name)?;
            Some(Record { state, message, later: &commits[..index] })
        })
    }

    /// The reviewer's approval, if nothing but requested fixes came after it.
    fn standing_verdict(&self) -> Option<String> {
        let only_fixes_followed = self.later.iter().all(|(_, message)| trailer::is_fix(message));
        if self.state != SpecState::Reviewed || !only_fixes_followed {
            return None;
        }
        if self.later.is_empty() {
            return Some(self.message.body.clone());
        }
        Some(format!("{}\n\n{FIXED_SINCE_REVIEW}", self.message.body))
    }
}

pub fn has_open(questions: &[Question]) -> bool {
    questions.iter().any(|question| question.open)
}

/// `answer`, with a link to the comment that gave it.
pub fn cited(answer: &str, source: &Comment) -> String {
    format!("{answer} ([{}]({}))", source.login(), source.url)
}

/// The numbers of the settled questions whose answers cite `comment`.
pub fn settled_by(questions: &[Question], comment: &Comment) -> Vec<u32> {
    let link = format!("]({})", comment.url);
    let cites_it = |it: &&Question| !it.open && it.answer.iter().any(|text| text.contains(&link));
    questions.iter().filter(cites_it).map(|question| question.number).collect()
}

fn has_amendment(commits: &[(Oid, Message)], why: &str) -> bool {
    let wanted = digest(why);
    commits.iter().any(|(_, message)| Trailer::Amended.value_in(message) == Some(&wanted))
}

/// The keys of all that was said to the author, in comments and in the file.
fn keys_of(comments: &[&Comment], questions: &[Question]) -> impl Iterator<Item = String> {
    let answers = questions.iter().filter_map(answer_key);
    comments.iter().map(|comment| comment.key()).chain(answers)
}

fn answer_key(question: &Question) -> Option<String> {
    let Question { number, open, answer, .. } = question;
    let said = answer.as_deref().or((!open).then_some(""))?;
    Some(format!("Q{number}.{}", &digest(&format!("{open} {said}"))[..6]))
}
