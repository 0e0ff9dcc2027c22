//! The status comment and the questions of the spec, apply and verify stages.

use crate::change::ChangeId;
use crate::finding::Finding;
use crate::gates::Report;
use crate::openspec::clarifications::Question;
use crate::openspec::tasks::Task;
use crate::review::{Comment, fenced};
use crate::risk::Rating;
use crate::state::Stage;
use crate::steering;
use crate::support::error::Failure;
use crate::support::text;

const MAX_RISK_REASONS: usize = 10;

pub fn questions(open: &[&Question]) -> String {
    let with_details = |question: &&Question| {
        let mut text = format!("**Q{}: {}**", question.number, question.text);
        if let Some(why) = &question.why {
            text += &format!("\n- Why it matters: {why}");
        }
        if let Some(recommended) = &question.recommended {
            text += &format!("\n- Recommended: {recommended}");
        }
        text
    };
    open.iter().map(with_details).collect::<Vec<_>>().join("\n\n")
}

pub fn ask(open: &[&Question]) -> String {
    format!(
        "The spec needs {} from someone with write access.\n\n{}\n\n\
         Reply in a comment, in any form. \"Go with the recommendations\" is enough.",
        text::count(open.len(), "answer"),
        questions(open)
    )
}

pub fn still_open(open: &[&Question]) -> String {
    let names: Vec<String> = open.iter().map(|question| format!("Q{}", question.number)).collect();
    format!("Waiting for an answer to {}.", names.join(", "))
}

pub const SPEC_READY: &str = "The spec has no open question and passes lint. Merge it to approve it.\n\n\
    Only its files reach the implementation. To have a remark or a reviewer's note worked in, comment first.";

pub fn tasks(tasks: &[Task]) -> String {
    let done = tasks.iter().filter(|task| task.done).count();
    let mut list = format!("{done} of {} done.\n", text::count(tasks.len(), "task"));
    for task in tasks {
        let tick = if task.done { 'x' } else { ' ' };
        list += &format!("\n- [{tick}] {} {}", task.number, task.title);
    }
    list
}

pub fn task_question(change: &ChangeId, task: &Task, question: &str) -> String {
    format!(
        "Task {} needs a decision: {}\n\nReply in a comment. If the spec must change, {}.",
        task.number,
        text::head(question.trim(), 4000),
        steering::amend(change, "why")
    )
}

pub fn task_failed(task: &Task, last_try: &str) -> String {
    format!(
        "Task {} ran out of tries. The last one ended so:\n\n{}",
        task.number,
        fenced(&text::head(last_try, 10_000))
    )
}

pub fn repairing(round: u32, rounds: u32, faults: &str) -> String {
    format!("Verification found faults. Repair round {round} of {rounds} is running.\n\n{faults}")
}

pub fn verified(report: &Report, rounds: u32) -> String {
    format!(
        "Commit {} is ready for review: {}{}.",
        report.commit.short(),
        report.headline(),
        after(rounds)
    )
}

/// `status` with the reason why the pull request does not merge itself.
pub fn not_merged(status: &str, cause: &anyhow::Error) -> String {
    format!("{status}\n\nA person has to merge it: {cause:#}.")
}

/// `objection` is why the author has left the findings alone.
pub fn not_verified(report: &Report, rounds: u32, objection: Option<&str>) -> String {
    let of_reviewer = if report.ok { ", and the reviewer asks for changes" } else { "" };
    let of_author =
        objection.map(|it| format!("\n\nThe author disagrees, and changed nothing: {it}"));
    format!(
        "Commit {} is not ready{}: {}{of_reviewer}.{}",
        report.commit.short(),
        after(rounds),
        report.headline(),
        of_author.unwrap_or_default()
    )
}

/// `errors` are the findings with their gates.
pub fn waivable(errors: &[(&str, &Finding)]) -> String {
    const MAX_FINDING: usize = 1200;
    let mut text = String::from(
        "The gates refuse the work for these findings. Someone with write access can waive those \
         of one gate, in a comment that starts with `/asdlc allow GATE WHY`. The evidence then \
         names them, and a person has to merge the change.",
    );
    for of_gate in errors.chunk_by(|(one, _), (next, _)| one == next) {
        let listed =
            of_gate.iter().map(|(_, it)| text::head(&it.to_string(), MAX_FINDING).into_owned());
        text +=
            &format!("\n\n`{}`\n\n{}", of_gate[0].0, fenced(&Vec::from_iter(listed).join("\n")));
    }
    text
}

pub fn not_waived(command: &Comment, why: &str) -> String {
    format!("[{}'s command]({}) waives nothing: {why}.", command.login(), command.url)
}

/// Why a change on the one-PR track needs more of a person than it did.
pub fn grown(rating: &Rating) -> String {
    let reasons = rating.decisive().take(MAX_RISK_REASONS).map(ToString::to_string);
    let reasons = fenced(&reasons.collect::<Vec<_>>().join("\n"));
    format!("This change has grown to {}.\n\n{reasons}", rating.level)
}

pub fn stuck(change: &ChangeId, why: &str) -> String {
    let go_on = steering::go_on(change);
    format!("asdlc needs a person.\n\n{why}\n\nPush a fix or leave a comment, then {go_on}.")
}

pub fn stopped(stage: Stage, error: &anyhow::Error) -> String {
    let next_step = Failure::within(error).map_or("Run it again.", |failure| &failure.next_step);
    format!("The {stage} stage stopped.\n\n{}\n\n{next_step}", fenced(&format!("{error:#}")))
}

fn after(rounds: u32) -> String {
    match rounds {
        0 => String::new(),
        _ => format!(" after {}", text::count(rounds as usize, "repair round")),
    }
}

pub fn spec_is_wrong(change: &ChangeId) -> String {
    format!(
        "The reviewer finds a fault in the spec, which is locked, so no repair was tried. To correct it, \
         {}. The code is kept.",
        steering::amend(change, "what to correct")
    )
}
