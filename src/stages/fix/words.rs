//! All that the fix stage says: to people on the pull request, and to agents as facts.

use camino::Utf8Path;

use super::agenda::{Item, MAX_ROUNDS, Source};
use super::landed::Landing;
use super::ledger::{Handling, Reply};
use super::replies::Entry;
use super::triage::Plan;
use crate::change::Track;
use crate::forge::PullRequest;
use crate::git::{Message, Oid};
use crate::review::{Check, Comment, Thread, fenced, visible, with_links};
use crate::stages::{Branch, Job, repair, wording};
use crate::support::text;
use crate::support::text::one_line;
use crate::{runners, secret};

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
pub const FIXED_SINCE_REVIEW: &str = "This commit holds fixes that people asked for. The gates ran on it; the reviewer agent did not.";

const WHOLE: &str = "On the pull request as a whole";
const MAX_ITEM_BYTES: usize = 40_000;
const MAX_LOG_BYTES: usize = 12_000;
const MAX_LISTED_THREADS: usize = 100;

pub fn kind(track: Track) -> &'static str {
    match track {
        Track::Spec => "This is the spec's. No code is written yet.",
        Track::Impl => "This is the implementation's. The spec is locked.",
    }
}

/// A thread or a remark, as an agent reads it.
pub fn item(item: &Item) -> String {
    let (place, comments): (_, Vec<&Comment>) = match item.thread() {
        Some(thread) if thread.is_general() => (WHOLE.into(), thread.comments.iter().collect()),
        Some(thread) => {
            let unknown = " (the code has changed since, or the whole file is meant)";
            let line = thread.line.map_or(unknown.into(), |line| format!(":{line}"));
            let hunk = fenced(&text::tail(&thread.diff_hunk, 1500));
            let place = format!("On {}{line}\n{hunk}", one_line(thread.path.as_str()));
            (place, thread.comments.iter().collect())
        }
        None => (WHOLE.into(), Vec::from_iter(item.comment())),
    };
    // A long thread keeps its opening and its latest words.
    let said = wording::comments(&comments);
    let (opening, rest) = said.split_at(said.floor_char_boundary(MAX_ITEM_BYTES / 2));
    format!("## Thread {}\n{place}\n{opening}{}", item.id(), text::tail(rest, MAX_ITEM_BYTES / 2))
}

pub fn brief(item: &str, agreed: &str, is_bug: bool) -> String {
    let bug = if is_bug { "\nThis is a bug: add a test that fails without the fix." } else { "" };
    format!("{item}\nAgreed fix: {}{bug}", text::head(agreed, 2000))
}

pub fn check(item: &Item, check: &Check, log: &str) -> String {
    let said = format!("{}\n{}", text::head(&visible(&check.summary), 2000), runners::plain(log));
    let said = secret::redact(said.trim(), &secret::of_host());
    let id = item.id();
    let name = one_line(&check.name);
    format!(
        "## Check {id}\nThe CI check `{name}` failed.\n{}",
        fenced(&text::tail(&said, MAX_LOG_BYTES))
    )
}

pub fn fix_merge(job: &Job, faults: &str) -> String {
    format!("## Merge\nWith {} merged in, the gates fail.\n{faults}", job.base.branch)
}

/// Each note ends with its item's key, by which [`fixed`] finds it again.
pub fn fix_message(made: &[(&Item, &Plan)]) -> Message {
    let line = |(item, plan): &(&Item, &Plan)| {
        let Plan::Fix { note, .. } = plan else { return None };
        Some(format!("- {} ({})\n", one_line(note), item.key))
    };
    let is_review = made.iter().any(|(item, _)| item.comment().is_some());
    Message::new(if is_review { "Address review comments" } else { "Fix what the checks found" })
        .with_body(String::from_iter(made.iter().filter_map(line)))
}

/// What to say of an item for which a commit was made.
pub fn fixed(
    item: &Item,
    (commit, message): &(Oid, Message),
    landing: &Landing,
) -> (Handling, String) {
    let fault = match landing {
        Landing::In(holder) => {
            let end = format!(" ({})", item.key);
            let mut lines = message.body.lines();
            let note = lines.find_map(|line| line.strip_prefix("- ")?.strip_suffix(&end));
            let note = note.filter(|_| item.comment().is_some()).unwrap_or_default();
            return (Handling::Fixed, format!("Done in {holder}. {note}"));
        }
        Landing::Changed(path) => format!("a later commit changed or undid its edit of `{path}`"),
        Landing::Declined(path) => {
            format!("its edit of `{path}` went into a patch, which was not applied as it stood")
        }
        Landing::Rewritten => "the branch was rewritten without it".to_owned(),
    };
    (Handling::Failed, format!("A fix was made in {commit}, but {fault}. {}", next_step(item)))
}

pub fn recorded(questions: &[u32]) -> String {
    let names = Vec::from_iter(questions.iter().map(|number| format!("Q{number}")));
    format!("This is recorded as the answer to {} in `clarifications.md`.", names.join(" and "))
}

pub fn left(reason: &str) -> String {
    format!("The agent left it as it is: {}", one_line(reason))
}

pub fn fails_by_itself(faults: &str) -> String {
    format!("The branch fails its gates without this change too.\n\n{faults}")
}

pub fn not_fixed(job: &Job, track: Track, item: &Item, why: &str) -> String {
    let next_step = match item.thread() {
        Some(it) if track == Track::Impl && !repair::is_unlocked(job, &it.path) => amend(job),
        _ => next_step(item).to_owned(),
    };
    format!("No fix was pushed. {next_step}\n\n{}", text::head(why, 4000))
}

fn next_step(item: &Item) -> &'static str {
    match item.thread() {
        Some(_) => "Reply here to have it tried again, or push a fix and resolve the thread.",
        None => "Push a fix, or say in a new comment how to go on.",
    }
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

pub fn tasks_come_first(job: &Job) -> String {
    format!("Reviews wait until every task is done. Run `asdlc run {}`.", job.change)
}

fn amend(job: &Job) -> String {
    format!(
        "To change the approved spec, run `asdlc run {} --stage spec --amend \"why\"`.",
        job.change
    )
}

pub fn deferred(job: &Job, branch: &Branch, reply: &str, issue: &str) -> String {
    let amend = if branch.track == Track::Impl { amend(job) } else { String::new() };
    let text =
        format!("{reply}\n\nTracked in {issue}. This change's scope is in `proposal.md`. {amend}");
    linked(job, branch, &text)
}

/// Makes a permanent link of each `path` or `path:line` that the branch has.
pub fn linked(job: &Job, branch: &Branch, text: &str) -> String {
    let head = branch.start(job);
    with_links(text, |code| {
        let with_line = code.rsplit_once(':').and_then(|(path, it)| Some((path, it.parse().ok()?)));
        let (path, line) = with_line.map_or((code, None), |(path, line)| (path, Some(line)));
        let is_plain =
            path.contains(['.', '/']) && !path.starts_with(['/', '.']) && !path.contains("..");
        let exists =
            |path: &Utf8Path| is_plain && matches!(job.repo.read(&head.tree, path), Ok(Some(_)));
        let path = [job.change.file(path), path.into()].into_iter().find(|path| exists(path))?;
        Some(job.place.forge()?.file_url(&head.id, &path, line))
    })
}

/// The title and body of the issue that tracks a deferred request.
pub fn follow_up(
    job: &Job,
    pull: &PullRequest,
    item: &Item,
    title: Option<String>,
    reply: &str,
) -> (String, String) {
    let asked = item.thread().map(|thread| &thread.comments[0]).or(item.comment());
    let (url, quote) =
        asked.map_or((&pull.url, String::new()), |it| (&it.url, wording::comments(&[it])));
    let title = title.filter(|title| !title.trim().is_empty());
    (
        title.unwrap_or(format!("Follow up on the review of {}", job.change)),
        format!(
            "Deferred from [a review]({url}) of {}.\n\n{}\n\n{reply}",
            job.place.pull_name(pull.number),
            text::head(&quote, 4000)
        ),
    )
}

pub fn summary(
    job: &Job,
    commits: &[&(Oid, Message)],
    threads: &[(Thread, Reply)],
    entries: &[Entry],
) -> String {
    let line = |(thread, reply): &(Thread, Reply)| {
        let is_left_open = !thread.is_resolved && !reply.handling.needs_a_person();
        let open = if is_left_open { ", and left open" } else { "" };
        let place = match thread.anchors.first() {
            _ if thread.is_general() => "a general thread".to_owned(),
            Some(anchor) => format!("{}:{}", thread.path, anchor.lines.end()),
            None => thread.path.to_string(),
        };
        format!("- {}{open}: [{place}]({})\n", verb(reply.handling), thread.comments[0].url)
    };
    let mut listed: Vec<&(Thread, Reply)> = threads.iter().collect();
    listed.sort_by_key(|(_, reply)| !reply.handling.needs_a_person());
    let mut list = String::from_iter(listed.into_iter().take(MAX_LISTED_THREADS).map(line));
    if threads.len() > MAX_LISTED_THREADS {
        list += &format!("- {} more, each with its reply\n", threads.len() - MAX_LISTED_THREADS);
    }
    list.extend(
        commits
            .iter()
            .map(|(id, message)| format!("- Pushed {}: {}\n", id.short(), message.subject)),
    );

    let heading = match threads.len() {
        0 => String::new(),
        count => format!("Handled {}.", text::count(count, "review thread")),
    };
    let parts = [heading, list.trim_end().to_owned()].into_iter();
    let parts = parts.chain(entries.iter().map(|it| entry(job, it))).filter(|it| !it.is_empty());
    Vec::from_iter(parts).join("\n\n")
}

pub fn entry(job: &Job, Entry { item, handling, text }: &Entry) -> String {
    let what = match &item.source {
        Source::Check(Check { name, url: Some(url), .. }) => {
            format!("the check [{}]({url})", one_line(name))
        }
        Source::Check(check) => format!("the check {}", one_line(&check.name)),
        Source::Base if *handling == Handling::Fixed => return String::new(),
        Source::Base => format!("merging {}", job.base.branch),
        Source::Remark(comment) => format!("[{}'s comment]({})", comment.login(), comment.url),
        Source::Thread(_) => unreachable!("a thread gets a reply of its own"),
    };
    if text.trim().is_empty() {
        return format!("**Nothing to do:** {what}");
    }
    // Inside a quote, a code block that was cut short cannot swallow the next entry.
    let quoted = text::head(text.trim(), 8000).replace('\n', "\n> ");
    format!("**{}:** {what}\n> {quoted}", verb(*handling))
}

fn verb(handling: Handling) -> &'static str {
    match handling {
        Handling::Fixed => "Fixed",
        Handling::Answered => "Answered",
        Handling::Deferred => "Deferred",
        Handling::Unchanged => "Nothing changed",
        Handling::Failed => "Not fixed",
        Handling::Escalated => "For a person to decide",
    }
}
