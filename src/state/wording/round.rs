//! What a round of fixes says: its commit messages, its replies and its summary.

use super::quote;
use crate::change::{ChangeId, Track};
use crate::gates::Report;
use crate::git::{FileChange, Message, Oid};
use crate::review::{Check, Thread, fenced};
use crate::state::{
    Handling, Item, ItemKind, Landing, MAX_ROUNDS, Reply, SummaryEntry, files, trailer,
};
use crate::steering;
use crate::support::text::{self, one_line};

pub const NOTHING_OPEN: &str = "No review thread is open.";
pub const WAITS: &str = "Nothing is new. What asdlc could not settle still waits for a person.";
pub const OVERTAKEN: &str = "All that was open has been dealt with meanwhile.";
pub const ONLY_READ: &str = "The spec's author has read this, and no answer in `clarifications.md` \
    rests on it. Reply here if you want an answer or a change.";
pub const SAME_LINES: &str = "These lines already read as suggested, so nothing was changed.";
pub const LOCKED: &str = "This file belongs to the approved spec, which is locked.";
pub const NO_LONGER_FITS: &str = "Another change of this round has touched the same lines.";
pub const NOTHING_CHANGED: &str = "No file changed, so nothing that was asked for is fixed.";
pub const NO_EDIT: &str = "No edit was shown to be for this request. Edits of files that the \
    agent may not change, such as an approved spec, are dropped and do not count.";
pub const NO_FAILING_TEST: &str =
    "A bug was reported, and no new or changed test fails on the code as it was.";
pub const FIXED_SINCE_REVIEW: &str = "This commit holds fixes that people asked for. The gates \
    ran on it; the reviewer agent did not.";

pub const NOTHING_ASKED: &str = "Nothing is open here for asdlc: no failing check, and no thread of \
    someone with write access. Say what you want after `/asdlc fix`.";
pub const OFFERED: &str = "asdlc may not push to this branch, so it offers the fix as suggestions.";
pub const SUGGESTION_STANDS: &str =
    "asdlc may not push to this branch. Its author can commit this suggestion as it stands.";
const LEFT_UNDONE: &str = "Left undone: ";

const MAX_LISTED_THREADS: usize = 100;

/// The end of a commit's subject, which says where it changes something.
pub fn in_files(changes: &[FileChange]) -> String {
    let mut names = Vec::from_iter(changes.iter().filter_map(|change| change.path.file_name()));
    names.dedup();
    match names[..] {
        [] => String::new(),
        [one] => format!(" in {one}"),
        [one, other] => format!(" in {one} and {other}"),
        [one, ..] => format!(" in {one} and {} more files", names.len() - 1),
    }
}

/// The note on an item whose fix lacks a part, for this reason.
pub fn partial_note(reason: &str) -> String {
    format!("{LEFT_UNDONE}{reason}")
}

/// The message of a commit that fixes these items with these `changes`, each item with its note. A note
/// ends with its item's key, by which [`fixed`] finds it again. `subject` is the agent's own.
pub fn fix_message(
    subject: Option<&str>,
    notes: &[(&Item, &str)],
    changes: &[FileChange],
) -> Message {
    let is_review = notes.iter().any(|(item, _)| item.comment().is_some());
    let kind = if is_review { "Address review comments" } else { "Fix what the checks found" };
    let subject = subject.map_or_else(|| format!("{kind}{}", in_files(changes)), str::to_owned);
    let lines = notes.iter().map(|(item, note)| format!("- {} ({})\n", one_line(note), item.key));
    Message::new(subject).with_body(lines.collect::<String>())
}

/// What to say of an item for which `commit` was made, with this `message`.
pub fn fixed(item: &Item, commit: &Oid, message: &Message, landing: &Landing) -> String {
    let fault = match landing {
        Landing::In(holder) => {
            let end = format!(" ({})", item.key);
            let mut lines = message.body.lines();
            let note = lines.find_map(|line| line.strip_prefix("- ")?.strip_suffix(&end));
            if trailer::fixes_partly(message, &item.key) {
                return format!("Partly done in {holder}. {}", note.unwrap_or_default());
            }
            let note = note.filter(|_| item.comment().is_some()).unwrap_or_default();
            return format!("Done in {holder}. {note}");
        }
        Landing::Changed(path) => format!("a later commit changed or undid its edit of `{path}`"),
        Landing::Declined(path) => {
            format!("its edit of `{path}` went into a patch, which was not applied as it stood")
        }
        Landing::Rewritten => "the branch was rewritten without it".to_owned(),
    };
    format!("A fix was made in {commit}, but {fault}. {}", how_to_retry(item))
}

pub fn recorded(questions: &[u32]) -> String {
    let names: Vec<String> = questions.iter().map(|number| format!("Q{number}")).collect();
    format!("This is recorded as the answer to {} in `clarifications.md`.", names.join(" and "))
}

pub fn left_alone(reason: &str) -> String {
    format!("The agent left it as it is: {}", one_line(reason))
}

pub fn cannot_be_checked(faults: &str) -> String {
    format!(
        "The tests do not run on the base branch, so no fix could be checked. `asdlc init` finds out how they do.\n\n{faults}"
    )
}

/// What the gates say of a plain pull request with asdlc's fixes in it.
pub fn after_the_fixes(report: &Report) -> String {
    format!("With these fixes, {}.\n\n{}", report.headline(), report.concerns())
        .trim_end()
        .to_owned()
}

/// The whole of a fix that asdlc may not push. `unplaced` of its edits could not be put on their lines.
pub fn offer(patch: &str, unplaced: usize) -> String {
    let rest = match unplaced {
        0 => "Each edit is also a suggestion on its lines.".to_owned(),
        count => format!(
            "{} could not be made a suggestion, and so must be taken from here.",
            text::count(count, "edit")
        ),
    };
    let patch = fenced(&text::head(patch, 40_000));
    format!(
        "asdlc may not push to this branch. This is its whole fix, which has passed the gates as a whole. {rest}\n\n{patch}"
    )
}

pub fn fails_by_itself(faults: &str) -> String {
    format!("The branch fails its gates without this change too.\n\n{faults}")
}

pub fn not_fixed(change: &ChangeId, track: Track, item: &Item, why: &str) -> String {
    let is_locked = track == Track::Impl
        && item.thread().is_some_and(|thread| !files::is_unlocked(change, &thread.path));
    let next_step = if is_locked { how_to_amend(change) } else { how_to_retry(item).to_owned() };
    format!("No fix was pushed. {next_step}\n\n{}", text::head(why, 4000))
}

pub fn thread_had_its_rounds() -> String {
    format!(
        "{MAX_ROUNDS} rounds have not settled this, so a person must decide. Resolve the thread, \
         or write `/asdlc` here with the decision."
    )
}

pub fn bots_had_their_rounds() -> String {
    format!("Bots and checks have had {MAX_ROUNDS} rounds in a row, so a person must look at this.")
}

pub fn tasks_come_first(change: &ChangeId) -> String {
    format!("Reviews wait until every task is done. To go on, {}.", steering::go_on(change))
}

pub fn deferred(change: &ChangeId, track: Track, reply: &str, issue_url: Option<&str>) -> String {
    let amend = if track == Track::Impl { how_to_amend(change) } else { String::new() };
    let tracked = match issue_url {
        Some(url) => format!("Tracked in {url}."),
        None => "The repository has no issues to track that in.".to_owned(),
    };
    format!("{reply}\n\n{tracked} This change's scope is in `proposal.md`. {amend}")
}

/// The title of the issue that tracks a deferred request: the one that triage `proposed`, if any.
pub fn follow_up_title(change: &ChangeId, proposed: Option<String>) -> String {
    let proposed = proposed.filter(|title| !title.trim().is_empty());
    proposed.unwrap_or_else(|| format!("Follow up on the review of {change}"))
}

pub fn follow_up_body(item: &Item, pull_name: &str, pull_url: &str, reply: &str) -> String {
    let request = item.thread().map(|thread| &thread.comments[0]).or(item.comment());
    let url = request.map_or(pull_url, |comment| &comment.url);
    let quoted = quote::comments(request.as_slice());
    format!(
        "Deferred from [a review]({url}) of {pull_name}.\n\n{}\n\n{reply}",
        text::head(&quoted, 4000)
    )
}

pub fn summary(
    base: &str,
    commits: &[&(Oid, Message)],
    threads: &[(Thread, Reply)],
    entries: &[SummaryEntry],
) -> String {
    let mut listed: Vec<&(Thread, Reply)> = threads.iter().collect();
    listed.sort_by_key(|(_, reply)| !reply.handling.needs_a_person());
    let mut list = String::new();
    for (thread, reply) in listed.into_iter().take(MAX_LISTED_THREADS) {
        list += &thread_line(thread, reply.handling);
    }
    if threads.len() > MAX_LISTED_THREADS {
        list += &format!("- {} more, each with its reply\n", threads.len() - MAX_LISTED_THREADS);
    }
    for (id, message) in commits {
        list += &format!("- Pushed {}: {}\n", id.short(), message.subject);
    }

    let mut parts = Vec::new();
    if !threads.is_empty() {
        parts.push(format!("Handled {}.", text::count(threads.len(), "review thread")));
    }
    parts.push(list.trim_end().to_owned());
    parts.extend(entries.iter().map(|entry| summary_entry(base, entry)));
    parts.retain(|part| !part.is_empty());
    if parts.is_empty() {
        return NOTHING_ASKED.to_owned();
    }
    parts.join("\n\n")
}

pub fn summary_entry(base: &str, entry: &SummaryEntry) -> String {
    let what = match &entry.item.kind {
        ItemKind::FailedCheck(Check { name, url: Some(url), .. }) => {
            format!("the check [{}]({url})", one_line(name))
        }
        ItemKind::FailedCheck(check) => format!("the check {}", one_line(&check.name)),
        ItemKind::BaseMoved if entry.handling == Handling::Fixed => return String::new(),
        ItemKind::BaseMoved => format!("merging {base}"),
        ItemKind::Command(_) => return String::new(),
        ItemKind::Remark(comment) if comment.url.is_empty() => {
            format!("“{}”, from a terminal", one_line(&text::head(&comment.words(), 300)))
        }
        ItemKind::Remark(comment) => format!("[{}'s comment]({})", comment.login(), comment.url),
        ItemKind::Thread(_) => unreachable!("a thread gets a reply of its own"),
    };
    let text = entry.text.trim();
    if text.is_empty() {
        return format!("**Nothing to do:** {what}");
    }
    // Inside a quote, a code block that was cut short cannot swallow the next entry.
    let quoted = text::head(text, 8000).replace('\n', "\n> ");
    format!("**{}:** {what}\n> {quoted}", verb(entry.handling))
}

fn thread_line(thread: &Thread, handling: Handling) -> String {
    let is_left_open = !thread.is_resolved && !handling.needs_a_person();
    let open = if is_left_open { ", and left open" } else { "" };
    let place = match thread.anchors.first() {
        _ if thread.is_general() => "a general thread".to_owned(),
        Some(anchor) => format!("{}:{}", thread.path, anchor.lines.end()),
        None => thread.path.to_string(),
    };
    format!("- {}{open}: [{place}]({})\n", verb(handling), thread.comments[0].url)
}

fn how_to_retry(item: &Item) -> &'static str {
    match item.thread() {
        Some(_) => {
            "Reply `/asdlc` here to have it tried again, or push a fix and resolve the thread."
        }
        None => "Push a fix, or say after `/asdlc` in a new comment how to go on.",
    }
}

fn how_to_amend(change: &ChangeId) -> String {
    format!("To change the approved spec, {}.", steering::amend(change, "why"))
}

fn verb(handling: Handling) -> &'static str {
    match handling {
        Handling::Fixed => "Fixed",
        Handling::Answered => "Answered",
        Handling::Deferred => "Deferred",
        Handling::Unchanged => "Nothing changed",
        Handling::Partial => "Partly fixed",
        Handling::Offered => "Offered as suggestions",
        Handling::Unanswered => "Not answered",
        Handling::Failed => "Not fixed",
        Handling::Escalated => "For a person to decide",
    }
}
