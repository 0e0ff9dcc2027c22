//! Reviews a pull request that has no change folder: the gates that need no spec, then a reviewer.
//! It edits nothing, sets no status, and puts each finding on its line.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::agent::{Review, ReviewFinding, Role};
use crate::change::Track;
use crate::delivery::{Delivery, comments, on_lines};
use crate::finding::Severity;
use crate::forge::Lines;
use crate::gates::{self, Report};
use crate::observe::commands::{self, Asked};
use crate::observe::{Change, Discussion};
use crate::review::Comment;
use crate::stages::author::{Judge, Runtime, prompts};
use crate::state::wording::quote;
use crate::state::{Branch, Ending, MarkerKind, Outcome, digest};
use crate::support::{console, text};

/// More would bury the review, so they stay in its summary.
const MAX_THREADS: usize = 30;

/// A file, and a line in it.
type Place = (Utf8PathBuf, usize);

pub fn review(
    change: &Change,
    branch: &mut Branch,
    runtime: &Runtime,
    delivery: &Delivery,
) -> Result<Ending> {
    let pending = commands::pending(change, branch)?.into_iter();
    let asked: Vec<Comment> =
        pending.filter(|it| it.asks_for == Asked::Review).map(|it| it.comment.clone()).collect();
    let asked = Vec::from_iter(&asked);
    let head = branch.start(&change.base).clone();
    let earlier = format!("review-{}", head.id);
    let answers = Discussion::on(change, branch).own(MarkerKind::Answer)?;
    if let Some(own) =
        answers.iter().find(|own| asked.is_empty() && own.marker.key.ends_with(&earlier))
    {
        return Ok(Ending::new(
            Outcome::NothingToDo,
            format!("This commit has its review: {}", own.comment.url),
        ));
    }
    runtime.agents()?;
    let subject = change.subject(Track::Impl, &head)?;
    let report = gates::verify(&subject, &mut runtime.start_for_gates(change, &head)?)?;
    delivery.last_report.keep(&report);

    console::progress(format_args!("verify: {}; reviewing", report.headline()));
    let in_words = Vec::from_iter(asked.iter().copied().filter(|it| !it.words().is_empty()));
    let prompt = prompts::with_pull(prompts::of_role(change, Role::ImplReview)?, change, branch)
        .with("request", &quote::comments(&in_words))
        .with("open-threads", &open_threads(change, branch)?)
        .with("evidence", &report.terminal())
        .with("diff", &change.repo.patch(&subject.base.tree, &head.tree, &[])?);
    let mut review: Review =
        Judge::start(runtime, change, Track::Impl, &head)?.ask(prompt, Review::validate)?;
    let outcome = if report.ok && review.approves() { Outcome::Done } else { Outcome::Failed };
    let whole = format!("{}\n\n{review}", report.terminal());

    let mut shown = BTreeSet::new();
    for ((path, line), remarks) in by_place(&report, &review).into_iter().take(MAX_THREADS) {
        let key = digest(&format!("{} {path} {line}", head.id));
        let lines = Lines { commit: head.id.clone(), path: path.clone(), numbers: line..=line };
        if on_lines::open_once(
            change,
            branch,
            &lines,
            (MarkerKind::Finding, &key),
            &remarks.join("\n\n"),
        )? {
            shown.insert((path, line));
        }
    }
    review.leave_out(|finding| place_of(finding).is_some_and(|place| shown.contains(&place)));
    let on_lines = match shown.len() {
        0 => String::new(),
        count => format!(
            "There are findings on {}. `/asdlc fix` takes them up.\n\n",
            text::count(count, "line")
        ),
    };
    let summary = format!(
        "asdlc checked commit {} itself: {}.\n\n{review}\n\n{on_lines}{}",
        head.id.short(),
        report.headline(),
        report.markdown()
    );
    let keys = Vec::from_iter(asked.iter().map(|command| command.key()).chain([earlier]));
    let marker = MarkerKind::Answer.with_key(keys.join(" "));
    comments::post_once(change, branch, MarkerKind::Answer, &marker, &summary)?;
    Ok(Ending::new(outcome, whole))
}

/// What people with write access have raised on the lines, and nobody has resolved.
fn open_threads(change: &Change, branch: &Branch) -> Result<String> {
    let mut listed = String::new();
    for thread in branch.conversation.threads.iter().filter(|thread| !thread.is_resolved) {
        let comments = Discussion::on(change, branch).instructions(&thread.comments)?;
        if !comments.is_empty() {
            let line = thread.line.map(|line| format!(":{line}")).unwrap_or_default();
            listed += &format!("## {}{line}\n{}\n\n", thread.path, quote::comments(&comments));
        }
    }
    Ok(listed)
}

/// What the reviewer and the gates say about each line.
fn by_place(report: &Report, review: &Review) -> BTreeMap<Place, Vec<String>> {
    let mut remarks = BTreeMap::<Place, Vec<String>>::new();
    for finding in review.findings() {
        place_of(finding)
            .into_iter()
            .for_each(|place| remarks.entry(place).or_default().push(finding.text()));
    }
    for finding in report.findings().filter(|finding| finding.severity != Severity::Info) {
        if let Some(place) = finding.path.clone().zip(finding.line) {
            let headline = finding.message.lines().next().unwrap_or_default();
            remarks
                .entry(place)
                .or_default()
                .push(format!("**Gate `{}`:** {headline}", finding.rule));
        }
    }
    remarks
}

fn place_of(finding: &ReviewFinding) -> Option<Place> {
    let line = usize::try_from(finding.line?).ok().filter(|line| *line > 0)?;
    Some((finding.path.as_deref()?.trim_start_matches("./").into(), line))
}
