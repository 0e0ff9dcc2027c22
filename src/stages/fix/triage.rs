//! Decides what becomes of each item. A model is asked only about those that a program cannot
//! place.

use anyhow::Result;

use super::briefs;
use super::suggestions::{self, Fit, Suggested};
use crate::agent::{Role, Tier, Triage, Triaged};
use crate::change::Track;
use crate::git::Commit;
use crate::observe::Change;
use crate::stages::author::{Runtime, prompts};
use crate::state::wording::round;
use crate::state::{Agenda, Branch, Handling, Item, ItemKind, MAX_ROUNDS, files};
use crate::support::{console, text};

/// What one prompt may hold of the items, with room to spare in its section.
const MAX_BATCH_BYTES: usize = 100_000;

/// What is to become of an item.
pub enum Plan {
    /// A run that was cut short has pushed the fix.
    Pushed,
    Merge,
    Apply(Suggested),
    /// `brief` is all that the fixer is told, and `note` is for the reply.
    Fix {
        brief: String,
        note: String,
        is_bug: bool,
    },
    Say(Handling, String),
    Defer {
        title: Option<String>,
        reply: String,
    },
}

/// A plan for each item, in their order. Suggestions are held against `start`.
pub fn plan(
    change: &Change,
    runtime: &Runtime,
    branch: &Branch,
    agenda: &Agenda,
    start: &Commit,
) -> Result<Vec<Plan>> {
    let is_looping =
        !agenda.has_request_from_a_person() && agenda.history.unattended_rounds() >= MAX_ROUNDS;
    let mut plans = Vec::new();
    for item in &agenda.items {
        plans.push(match item.kind {
            _ if agenda.history.fix_of(&item.key).is_some() => Some(Plan::Pushed),
            ItemKind::BaseMoved => Some(Plan::Merge),
            _ if is_looping => Some(Plan::Say(Handling::Escalated, round::bots_had_their_rounds())),
            _ => without_a_model(change, branch, item)?,
        });
    }

    let suggested = plans.iter().enumerate().filter_map(|(at, plan)| match plan {
        Some(Plan::Apply(suggested)) => Some((at, suggested)),
        _ => None,
    });
    let (places, suggested): (Vec<usize>, Vec<&Suggested>) = suggested.unzip();
    let fits = suggestions::which_fit(change.repo, &start.tree, &suggested)?;
    for (at, fit) in places.into_iter().zip(fits) {
        match fit {
            Fit::Applies => {}
            Fit::ChangesNothing => {
                plans[at] = Some(Plan::Say(Handling::Unchanged, round::SAME_LINES.into()))
            }
            Fit::NeedsAnAgent => plans[at] = None,
        }
    }

    let undecided = agenda.items.iter().zip(&plans).filter(|(_, plan)| plan.is_none());
    let undecided: Vec<_> = undecided.map(|(item, _)| (item, briefs::of_item(item))).collect();
    let mut decided = ask(change, runtime, branch, &undecided)?.into_iter();
    Ok(plans.into_iter().filter_map(|plan| plan.or_else(|| decided.next())).collect())
}

fn without_a_model(change: &Change, branch: &Branch, item: &Item) -> Result<Option<Plan>> {
    Ok(match &item.kind {
        ItemKind::Thread(open) if open.rounds >= MAX_ROUNDS => {
            Some(Plan::Say(Handling::Escalated, round::thread_had_its_rounds()))
        }
        ItemKind::Thread(open) if open.is_heard => Some(match &open.settles[..] {
            [] => Plan::Say(Handling::Unchanged, round::ONLY_READ.into()),
            questions => Plan::Say(Handling::Fixed, round::recorded(questions)),
        }),
        ItemKind::Thread(open) => Suggested::of(change.repo, open)?.map(|suggested| {
            if branch.track == Track::Impl && !files::is_unlocked(&change.id, &suggested.path) {
                return Plan::Defer { title: None, reply: round::LOCKED.into() };
            }
            Plan::Apply(suggested)
        }),
        ItemKind::FailedCheck(check) => {
            let log = change.forge().map(|forge| forge.check_log(check)).transpose();
            // An expired or unreadable log leaves the agent the check's name and summary.
            let log = log.unwrap_or_else(|cause| Some(format!("{cause:#}"))).unwrap_or_default();
            let note = format!("Fix what `{}` found.", check.name);
            Some(Plan::Fix { brief: briefs::of_check(item, check, &log), note, is_bug: false })
        }
        ItemKind::Remark(_) | ItemKind::BaseMoved => None,
    })
}

/// Asks the triage agent, in one call for all items unless they overflow a prompt.
fn ask(
    change: &Change,
    runtime: &Runtime,
    branch: &Branch,
    items: &[(&Item, String)],
) -> Result<Vec<Plan>> {
    if items.is_empty() {
        return Ok(Vec::new());
    }
    console::progress(format_args!("fix: triaging {}", text::count(items.len(), "thread")));
    let mut sandbox = runtime.start_for_reader(change, branch.track, branch.start(&change.base))?;
    let mut plans = Vec::new();
    for batch in batches(items, |(_, text)| text.len()) {
        let texts: Vec<&str> = batch.iter().map(|(_, text)| text.as_str()).collect();
        let prompt = (prompts::of_role(change, Role::Triage)?
            .with("pull-request", briefs::of_pull(branch.track)))
        .with("threads", &texts.join("\n\n"));
        let triage = runtime.agents()?.ask(&mut sandbox, prompt, |triage: &Triage| {
            let is_usable = |it: &Triaged| it.tier == Tier::Fix || !it.reply.trim().is_empty();
            let mut threads = batch.iter().filter_map(|(item, _)| item.thread());
            match threads.find(|thread| !verdict(triage, &thread.id).is_some_and(is_usable)) {
                Some(thread) => Err(format!("thread {} has no entry with a reply", thread.id)),
                None => Ok(()),
            }
        })?;
        plans.extend(batch.iter().map(|(item, text)| to_plan(verdict(&triage, item.id()), text)));
    }
    Ok(plans)
}

fn verdict<'t>(triage: &'t Triage, id: &str) -> Option<&'t Triaged> {
    triage.threads.iter().find(|verdict| verdict.id == id)
}

/// A remark with no verdict asks for nothing. The summary shows that it was taken so.
fn to_plan(verdict: Option<&Triaged>, text: &str) -> Plan {
    let Some(Triaged { tier, reply, title, bug, .. }) = verdict.cloned() else {
        return Plan::Say(Handling::Answered, String::new());
    };
    let is_bug = bug.unwrap_or_default();
    match tier {
        Tier::Fix => Plan::Fix { brief: briefs::of_fix(text, &reply, is_bug), note: reply, is_bug },
        Tier::Answer => Plan::Say(Handling::Answered, reply),
        Tier::Defer => Plan::Defer { title, reply },
    }
}

/// Runs of `items` that each fit one prompt.
pub fn batches<T>(items: &[T], size: impl Fn(&T) -> usize) -> Vec<&[T]> {
    split_by_size(items, MAX_BATCH_BYTES, size)
}

pub fn split_by_size<T>(items: &[T], limit: usize, size: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut runs = Vec::new();
    let mut start = 0;
    let mut total = 0;
    for (at, item) in items.iter().enumerate() {
        total += size(item);
        if total > limit && at > start {
            runs.push(&items[start..at]);
            start = at;
            total = size(item);
        }
    }
    runs.push(&items[start..]);
    runs
}
