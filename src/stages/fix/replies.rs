//! Ends a round on the forge: tracking issues, replies, resolved threads, and the summary.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::agenda::{Agenda, Item, Open, Source};
use super::landed;
use super::ledger::{Handling, Ledger, Reply, Summary};
use super::triage::{self, Plan};
use super::words;
use crate::config::Resolve;
use crate::forge::{self, Forge, PullRequest};
use crate::review::{Body, Marker, Thread};
use crate::stages::{Branch, Ending, Job, Outcome};
use crate::support::error;

/// Of replies to remarks. A summary that has more goes on in another comment.
const MAX_PAGE_BYTES: usize = 30_000;

/// What the summary says about something that has no thread.
pub struct Entry<'a> {
    pub item: &'a Item,
    pub handling: Handling,
    pub text: String,
}

pub fn finish_round(
    job: &Job,
    branch: &mut Branch,
    agenda: &Agenda,
    plans: Vec<Plan>,
    failures: &HashMap<String, String>,
) -> Result<Ending> {
    // The work took a while. People may have spoken meanwhile, or a run on another machine.
    branch.read_again(job)?;
    let now = Agenda::read(job, branch)?;
    let (forge, pull) = branch.on_forge(job).expect("a round needs a pull request");
    let ledger = &now.ledger;
    let summarised = now.ledger.summarised();
    let still_open: HashSet<&str> = now.items.iter().map(|item| item.key.as_str()).collect();

    let landings = landed::check(job, branch, ledger, &agenda.items)?;

    let mut entries = Vec::new();
    let mut replied = Vec::new();
    for (item, plan) in agenda.items.iter().zip(plans) {
        let key = item.key.as_str();
        if summarised.contains(key) || item.thread().is_some() && !still_open.contains(key) {
            continue;
        }
        let (handling, text) = match (failures.get(key), plan) {
            (Some(why), _) => (Handling::Failed, words::not_fixed(job, branch.track, item, why)),
            (_, Plan::Say(handling, text)) => (handling, words::linked(job, branch, &text)),
            (_, Plan::Defer { title, reply }) => {
                let issue = track(forge, item, words::follow_up(job, pull, item, title, &reply))?;
                (Handling::Deferred, words::deferred(job, branch, &reply, &issue))
            }
            _ => words::fixed(item, ledger.fix_of(key).expect("it did not fail"), &landings[key]),
        };
        match item.thread() {
            Some(thread) => {
                let record = Reply { round: ledger.round(), to: item.key.clone(), handling };
                reply(job, branch, thread, &record, &text)?;
                replied.push((&thread.id, key));
            }
            None => entries.push(Entry { item, handling, text }),
        }
    }

    if !replied.is_empty() {
        branch.read_again(job)?;
    }
    for (thread, key) in replied {
        if !shows_reply(job, branch, &branch.conversation.threads, thread, key)? {
            return Err(error::outside(
                format!("the reply in thread {thread} is not visible"),
                "If you have a pending review there, submit or discard it. Then run the command again.",
            ));
        }
    }
    let threads = resolve(job, branch, ledger)?;
    sum_up(job, branch, agenda, ledger, &threads, &entries)
}

/// The address of the issue that tracks `item`, which is opened only once.
fn track(forge: &dyn Forge, item: &Item, (title, body): (String, String)) -> Result<String> {
    let marker = Marker::new("deferred", item.id());
    match forge.find_issue(&marker)? {
        Some(url) => Ok(url),
        None => forge::create_once(
            || forge.open_issue(&title, &Body::new(&marker, &body)),
            || forge.find_issue(&marker),
        ),
    }
}

fn reply(job: &Job, branch: &Branch, thread: &Thread, record: &Reply, text: &str) -> Result<()> {
    let (forge, pull) = branch.on_forge(job).expect("a thread is on a pull request");
    // Nobody would see the answer to an objection in a resolved thread.
    if thread.is_resolved {
        forge.set_resolved(pull, thread, false)?;
    }
    let is_there = || {
        let threads = forge.pull(pull.number)?.1.threads;
        Ok(shows_reply(job, branch, &threads, &thread.id, &record.to)?.then_some(()))
    };
    // The item's thread lacks the comments that do not count, and a reply must name the first.
    let whole = branch.conversation.threads.iter().find(|it| it.id == thread.id).unwrap_or(thread);
    forge::create_once(|| forge.reply(pull, whole, &Body::new(&record.marker(), text)), is_there)
}

/// A thread that has been deleted needs no reply.
fn shows_reply(
    job: &Job,
    branch: &Branch,
    threads: &[Thread],
    id: &str,
    key: &str,
) -> Result<bool> {
    let Some(thread) = threads.iter().find(|thread| thread.id == id) else { return Ok(true) };
    Ok(Reply::all_in(job, branch, thread)?.iter().any(|(reply, _)| reply.to == key))
}

/// Resolves the threads of the open round, and gives each with its handling.
///
/// The summary comes after this, so an open thread of a round that has one was reopened by a person.
fn resolve(job: &Job, branch: &mut Branch, ledger: &Ledger) -> Result<Vec<(Thread, Reply)>> {
    let (forge, pull): (_, &PullRequest) = branch.on_forge(job).expect("it has threads");
    let mut handled = Vec::new();
    for thread in &branch.conversation.threads {
        let mut replies = Reply::all_in(job, branch, thread)?;
        if !replies.last().is_some_and(|(reply, _)| ledger.is_open(reply.round)) {
            continue;
        }
        let is_last_word = Open::of(job, branch, thread, &replies)?.is_none();
        let (reply, _) = replies.pop().expect("it was just seen");
        let is_disputed = replies.iter().any(|(earlier, _)| {
            !matches!(earlier.handling, Handling::Failed | Handling::Unchanged)
        });
        let is_settled = match reply.handling {
            Handling::Fixed => true,
            Handling::Answered | Handling::Deferred => job.settings.review.resolve == Resolve::All,
            Handling::Unchanged | Handling::Failed | Handling::Escalated => false,
        };
        let resolves = is_settled && is_last_word && !is_disputed && !thread.is_resolved;
        if resolves {
            forge.set_resolved(pull, thread, true)?;
        }
        handled.push((
            Thread { is_resolved: thread.is_resolved || resolves, ..thread.clone() },
            reply,
        ));
    }
    for thread in &mut branch.conversation.threads {
        thread.is_resolved |= handled.iter().any(|(it, _)| it.id == thread.id && it.is_resolved);
    }
    Ok(handled)
}

fn sum_up(
    job: &Job,
    branch: &mut Branch,
    agenda: &Agenda,
    ledger: &Ledger,
    threads: &[(Thread, Reply)],
    entries: &[Entry],
) -> Result<Ending> {
    let commits: Vec<_> = ledger.open_commits().collect();
    if threads.is_empty() && entries.is_empty() && commits.is_empty() {
        return Ok(Ending::new(Outcome::NothingToDo, words::OVERTAKEN));
    }
    let by_bots = agenda.items.iter().any(|item| !matches!(item.source, Source::Base));
    let unattended = match agenda.has_a_persons_word() {
        true => 0,
        false => agenda.ledger.unattended_rounds() + u32::from(by_bots),
    };
    let round = threads.iter().map(|(_, reply)| reply.round).fold(ledger.round(), u32::max);
    let mut pages = Vec::new();
    for page in
        triage::split_by_size(entries, MAX_PAGE_BYTES, |entry| words::entry(job, entry).len())
    {
        let keys = |stuck_only: bool| {
            let wanted = page.iter().filter(|entry| !stuck_only || entry.handling.needs_a_person());
            wanted.map(|entry| entry.item.key.clone()).collect()
        };
        let head = branch.start(job).id.clone();
        let record = Summary { round, head, unattended, handled: keys(false), stuck: keys(true) };
        let text = match pages.is_empty() {
            true => words::summary(job, &commits, threads, page),
            false => words::summary(job, &[], &[], page),
        };
        branch.say_once(job, &record.marker(), &text)?;
        pages.push(text);
    }
    branch.flag_arbitration(job, super::needs_a_person(job, branch)?)?;

    let handlings = threads.iter().map(|(_, reply)| reply.handling);
    let is_stuck =
        handlings.chain(entries.iter().map(|it| it.handling)).any(Handling::needs_a_person);
    Ok(Ending::new(if is_stuck { Outcome::Failed } else { Outcome::Done }, pages.join("\n\n")))
}
