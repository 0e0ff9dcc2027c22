//! What is open on a pull request. Finding out asks no model, and changes nothing.

use std::collections::HashSet;

use anyhow::Result;

use super::ledger::{Handling, Ledger, Reply};
use crate::change::{Track, sha256_hex};
use crate::review::{Check, Comment, Content, Thread};
use crate::stages::spec_state::{self, Standing, Step};
use crate::stages::{Branch, Job, Request, answers};

/// How often asdlc answers in one thread, and how many rounds in a row bots alone may ask for.
pub const MAX_ROUNDS: u32 = 3;

pub struct Agenda {
    pub ledger: Ledger,
    pub items: Vec<Item>,
    /// A round has pushed or replied, and has no summary yet.
    pub is_unfinished: bool,
    pub needs_a_person: bool,
}

pub struct Item {
    /// Names what was asked. The ledger records it once that is handled.
    pub key: String,
    pub source: Source,
}

pub enum Source {
    Thread(Box<Open>),
    /// A review's body, or a comment outside any thread.
    Remark(Comment),
    Check(Check),
    /// The base branch has commits that this one lacks.
    Base,
}

/// A thread in which asdlc has not answered the last word.
pub struct Open {
    /// With only the comments that count, and asdlc's own.
    pub thread: Thread,
    pub last: Comment,
    /// asdlc's replies since a person last restarted the thread.
    pub rounds: u32,
    /// It is about the spec's questions, and the spec's author has read it.
    pub is_heard: bool,
    /// The questions whose answers name it as their source.
    pub settles: Vec<u32>,
}

impl Agenda {
    pub fn read(job: &Job, branch: &Branch) -> Result<Agenda> {
        let ledger = Ledger::read(job, branch)?;
        let head = &branch.start(job).id;
        let heard = ledger.heard();
        let is_asking = awaits_answers(job, branch)?;
        let mut is_unfinished = ledger.open_commits().next().is_some();
        let mut items = Vec::new();
        let mut needs_a_person = false;
        let summarised = ledger.summarised();
        for thread in &branch.conversation.threads {
            let replies = Reply::all_in(job, branch, thread)?;
            if let Some((last, _)) = replies.last() {
                is_unfinished |= ledger.is_open(last.round);
                needs_a_person |= !thread.is_resolved && last.handling.needs_a_person();
            }
            let is_about_questions = thread.path == job.change.file(answers::FILE)
                || thread.is_general() && branch.track == Track::Spec;
            // On GitLab, a reply makes a thread of a comment that an earlier round has handled.
            let is_new = |open: &Open| !summarised.contains(open.last.key().as_str());
            if let Some(mut open) = Open::of(job, branch, thread, &replies)?.filter(is_new) {
                let key = open.last.key();
                open.is_heard = is_about_questions && heard.contains(&key);
                if open.is_heard {
                    let questions = spec_state::questions(job, &branch.start(job).tree)?;
                    open.settles = answers::settled_by(&questions, &open.last);
                }
                // Without a reply of this stage's, the spec stage goes on reading the thread.
                let waits = is_asking && is_about_questions && open.settles.is_empty();
                if !waits {
                    items.push(Item { key, source: Source::Thread(Box::new(open)) });
                }
            }
        }

        let mut loose = unthreaded(job, branch, &heard, is_asking)?;
        let last = ledger.summaries.iter().filter(|summary| summary.head == *head);
        let stuck: Vec<&String> = last.flat_map(|summary| &summary.stuck).collect();
        needs_a_person |= loose.iter().any(|item| stuck.contains(&&item.key));
        loose.retain(|item| !summarised.contains(item.key.as_str()));
        items.extend(loose);
        Ok(Agenda { ledger, items, is_unfinished, needs_a_person })
    }

    pub fn has_a_persons_word(&self) -> bool {
        self.items.iter().filter_map(Item::comment).any(|comment| !comment.is_by_bot())
    }
}

impl Item {
    /// What an agent calls it.
    pub fn id(&self) -> &str {
        self.thread().map_or(&self.key, |thread| &thread.id)
    }

    pub fn thread(&self) -> Option<&Thread> {
        if let Source::Thread(open) = &self.source { Some(&open.thread) } else { None }
    }

    pub fn comment(&self) -> Option<&Comment> {
        match &self.source {
            Source::Thread(open) => Some(&open.last),
            Source::Remark(comment) => Some(comment),
            Source::Check(_) | Source::Base => None,
        }
    }
}

impl Open {
    pub fn of(
        job: &Job,
        branch: &Branch,
        thread: &Thread,
        replies: &[(Reply, &Comment)],
    ) -> Result<Option<Open>> {
        // A person may object in a thread that asdlc resolved, without reopening it.
        let resolved_by_us = matches!(replies, [(_, ours)]
            if thread.resolved_by.is_none() || thread.resolved_by == ours.author);
        if thread.is_resolved && !resolved_by_us {
            return Ok(None);
        }
        let mut shown = Vec::new();
        let mut last = None;
        let mut rounds = 0;
        let mut state = None;
        for comment in &thread.comments {
            if let Some((reply, _)) = replies.iter().find(|(_, it)| it.id == comment.id) {
                rounds = rounds + 1;
                state = Some(reply.handling);
            } else if !branch.counts(job, comment)? {
                continue;
            } else if comment.is_command()
                && !comment.is_by_bot()
                && state.is_some_and(Handling::needs_a_person)
            {
                rounds = 0;
                state = None;
                last = Some(comment);
            } else if state != Some(Handling::Escalated)
                && asks_for_something(comment, !thread.is_general())
                && !(thread.is_resolved && comment.is_by_bot())
            {
                last = Some(comment);
            }
            shown.push(comment.clone());
        }
        let is_answered = |comment: &Comment| {
            let key = comment.key();
            let is_older =
                |ours: &Comment| thread.is_resolved && comment.created_at < ours.created_at;
            replies.iter().any(|(reply, ours)| reply.to == key || is_older(ours))
        };
        Ok(last.filter(|last| !is_answered(last)).map(|last| Open {
            thread: Thread { comments: shown, ..thread.clone() },
            last: last.clone(),
            rounds,
            is_heard: false,
            settles: Vec::new(),
        }))
    }
}

/// Thanks and bare quotes do not. Bare code does only on a file, where it may show what is wanted.
fn asks_for_something(comment: &Comment, is_on_a_file: bool) -> bool {
    match comment.content() {
        Content::Nothing => false,
        Content::Code => is_on_a_file,
        Content::Words => !comment.is_courtesy(),
    }
}

/// All that could ask for something outside the threads, handled or not.
fn unthreaded(
    job: &Job,
    branch: &Branch,
    heard: &HashSet<String>,
    is_asking: bool,
) -> Result<Vec<Item>> {
    let conversation = &branch.conversation;
    let head = &branch.start(job).id;
    let mut items = Vec::new();
    for comment in conversation.reviews.iter().chain(&conversation.comments).filter(|_| !is_asking)
    {
        let key = comment.key();
        if asks_for_something(comment, false)
            && !heard.contains(&key)
            && branch.counts(job, comment)?
        {
            items.push(Item { key, source: Source::Remark(comment.clone()) });
        }
    }
    // asdlc's own status and job report on its work, and are none for it.
    let is_foreign = |check: &Check| !check.name.to_lowercase().starts_with("asdlc");
    for check in conversation.failed_checks.iter().filter(|it| it.commit == *head && is_foreign(it))
    {
        let named = format!("{head} {} {}", check.name, check.url.as_deref().unwrap_or(""));
        let key = format!("check-{}", &sha256_hex(named.as_bytes())[..10]);
        items.push(Item { key, source: Source::Check(check.clone()) });
    }
    if !job.repo.is_ancestor(&job.base.tip.id, head)? {
        items.push(Item { key: format!("base-{}", job.base.tip.id.short()), source: Source::Base });
    }
    Ok(items)
}

/// While the spec waits for answers, comments are the spec stage's to read.
fn awaits_answers(job: &Job, branch: &Branch) -> Result<bool> {
    if branch.track == Track::Impl {
        return Ok(false);
    }
    let standing = Standing::of(job, branch, &Request::default())?;
    Ok(matches!(standing.step, Step::Write) || standing.questions.iter().any(|it| it.open))
}
