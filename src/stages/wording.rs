//! All that the stages say: to people on a pull request or a terminal, and to agents as facts.

use std::fmt::Write;

use camino::Utf8PathBuf;

use super::spec_state::State;
use super::{Branch, Due, Job, Stage};
use crate::adoption::Fix;
use crate::approval::Approval;
use crate::change::Track;
use crate::finding::Finding;
use crate::gates::Report;
use crate::openspec::clarifications::Question;
use crate::openspec::tasks::Task;
use crate::openspec::{self, Memory, Source};
use crate::review::{Comment, fenced};
use crate::support::error::{self, Failure};
use crate::support::text;

pub const PASSES_WITHOUT_CODE: &str = "The named tests pass although no code was written. If they do not yet \
    check what the scenarios newly demand, make them. If the behaviour truly exists already, change nothing.";

pub fn next_step(job: &Job, branch: &Branch, due: Due) -> String {
    let change = &job.change;
    let name = &branch.name;
    match (due, &branch.pull) {
        (Due::Stage(stage), _) => format!("The {stage} stage is due: run `asdlc run {change}`."),
        (Due::Answers, Some(pull)) => {
            format!("Answer on {}, then run `asdlc run {}`.", pull.url, pull.number)
        }
        (Due::Answers, None) => format!(
            "On {name}, nest `- Answer: ...` under each open question in {}. Commit, then run `asdlc run {change}`.",
            change.file("clarifications.md")
        ),
        (Due::Patch, _) => {
            format!("Edits of workflows wait for a person. Run:\n\n{}", patch_commands(job, branch))
        }
        (Due::Merge, pull) => {
            let what = pull
                .as_ref()
                .map_or(format!("{name} into {}", job.base.branch), |pull| pull.url.clone());
            let then = if branch.track == Track::Spec { "run" } else { "archive" };
            format!("Review and merge {what}, then run `asdlc {then} {change}`.")
        }
        (Due::Archive, _) => {
            format!("{change} is implemented and merged. Run `asdlc archive {change}`.")
        }
        (Due::Archived, _) => format!("{change} is archived, and so finished."),
    }
}

pub fn already_approved(job: &Job) -> String {
    let change = &job.change;
    format!(
        "The spec is approved. Run `asdlc run {change}` to implement it, or add `--amend \"why\"` to change it."
    )
}

pub fn applied(job: &Job, branch: &Branch) -> String {
    format!("Every task is done on {}. Run `asdlc run {} --stage verify`.", branch.name, job.change)
}

pub fn spec_description(
    job: &Job,
    files: &Memory,
    questions: &[Question],
    state: State,
    account: &str,
    notes: &str,
) -> String {
    let mut page =
        proposal_sections(job, files, &["Why", "What Changes", "Out of scope", "Protected paths"]);
    let mut heading = "### Scenarios\n\n";
    for scenario in openspec::scenarios(files, &job.change) {
        let _ = writeln!(
            page,
            "{}- {}: {}",
            std::mem::take(&mut heading),
            scenario.requirement,
            scenario.name
        );
    }
    let mut heading = "\n### Decisions\n\n";
    for Question { number, text, answer, .. } in questions.iter().filter(|question| !question.open)
    {
        let _ = writeln!(
            page,
            "{}- Q{number}: {text} {}",
            std::mem::take(&mut heading),
            answer.as_deref().unwrap_or("")
        );
    }
    page += notes;
    if state == State::Reviewed {
        let _ = writeln!(page, "\n### Review\n\n{account}");
    }
    let of_ticket = job.about().ticket.map(|ticket| format!(" for {ticket}")).unwrap_or_default();
    page + &format!(
        "\nMerging approves the spec{of_ticket} in `{}`, and locks it for the implementation.",
        job.change.dir()
    )
}

pub fn impl_description(
    job: &Job,
    files: &Memory,
    evidence: Option<(&Report, &str)>,
    notes: &str,
) -> String {
    let spec = match &job.approval {
        Approval::Merged { pull, .. } => format!("the spec approved in {pull}"),
        _ => format!("the spec in `{}`", job.change.dir()),
    };
    let mut changes = proposal_sections(job, files, &["What Changes"]);
    if !notes.is_empty() {
        changes += &format!("{}\n", notes.trim_start());
    }
    let Some((report, review)) = evidence else {
        return format!(
            "Implements {spec}. The evidence appears here once asdlc has verified the work.\n\n{changes}"
        );
    };
    let usage = job.usage();
    let mut cost = text::count(usage.agent_calls as usize, "agent call");
    // An agent that does not use the gateway has no meter.
    if usage.model.requests > 0 {
        cost += &format!(
            ", {} tokens in ({} more from cache), {} out",
            usage.model.input_tokens, usage.model.cached_input_tokens, usage.model.output_tokens
        );
    }
    cost += ", in the run that wrote this.";
    format!(
        "Implements {spec}. asdlc checked commit {} itself.\n\n{}\n### Review\n\n{review}\n\n{changes}### Cost\n\n{cost}",
        report.commit.short(),
        report.markdown()
    )
}

/// Why a spec comes with edits outside its folder.
pub fn fixes(fixes: &[Fix]) -> String {
    if fixes.is_empty() {
        return String::new();
    }
    let line = |fix: &Fix| format!("- `{}`: without this edit, {}.\n", fix.path, fix.reason);
    format!("\n### Edits outside the spec\n\n{}", fixes.iter().map(line).collect::<String>())
}

pub fn warnings(warnings: &[Finding]) -> String {
    if warnings.is_empty() {
        return String::new();
    }
    format!("\n### Lint warnings\n\n{}\n", fenced(&text::head(&listed(warnings), 6000)))
}

fn proposal_sections(job: &Job, files: &Memory, titles: &[&str]) -> String {
    let bytes = files.read(&job.change.file("proposal.md")).unwrap_or_default();
    let section = |title: &&str| {
        let words = openspec::proposal_section(&text::decode(&bytes), title)?;
        Some(format!("### {title}\n\n{}\n\n", text::head(&words, 6000)))
    };
    titles.iter().filter_map(section).collect()
}

pub fn questions(open: &[&Question]) -> String {
    let question = |it: &&Question| {
        let detail = |label, value: &Option<String>| {
            value.iter().map(|value| format!("\n- {label}: {value}")).collect::<String>()
        };
        format!(
            "**Q{}: {}**{}{}",
            it.number,
            it.text,
            detail("Why it matters", &it.why),
            detail("Recommended", &it.recommended)
        )
    };
    open.iter().map(question).collect::<Vec<_>>().join("\n\n")
}

pub fn ask(open: &[&Question]) -> String {
    let how = "Reply in a comment, in any form. \"Go with the recommendations\" is enough.";
    format!(
        "The spec needs {} from someone with write access.\n\n{}\n\n{how}",
        text::count(open.len(), "answer"),
        questions(open)
    )
}

pub fn still_open(open: &[&Question]) -> String {
    let numbers: Vec<String> =
        open.iter().map(|question| format!("Q{}", question.number)).collect();
    format!("Waiting for an answer to {}.", numbers.join(", "))
}

pub fn spec_ready(account: &str) -> String {
    format!("The spec has no open question and passes lint. Merge it to approve it.\n\n{account}")
}

pub fn progress(tasks: &[Task]) -> String {
    let line = |task: &Task| {
        format!("\n- [{}] {} {}", if task.done { 'x' } else { ' ' }, task.number, task.title)
    };
    let done = tasks.iter().filter(|task| task.done).count();
    format!(
        "{done} of {} done.\n{}",
        text::count(tasks.len(), "task"),
        tasks.iter().map(line).collect::<String>()
    )
}

pub fn task_question(job: &Job, task: &Task, question: &str) -> String {
    format!(
        "Task {} needs a decision: {}\n\nReply in a comment. If the spec must change, run `asdlc run {} --stage spec --amend \"why\"`.",
        task.number,
        text::head(question.trim(), 4000),
        job.change
    )
}

pub fn offer_patch(job: &Job, branch: &Branch, patch: &str) -> String {
    let path = job.change.withheld_patch();
    let change = &job.change;
    format!(
        "asdlc may not push edits of `.github/workflows/`. All else is on the branch, and those \
         edits are in `{path}`. Read them, since a workflow runs with your secrets. Then push them \
         yourself:\n\n{}\n\nTo go on without them, only delete that file. In Actions your push \
         starts asdlc again; elsewhere run `asdlc run {change}`. Every gate then judges the \
         result.\n\n{}",
        fenced(&patch_commands(job, branch)),
        fenced(&text::head(patch, 40_000))
    )
}

/// `git show` gives the patch's own line ends, whatever a checkout does to them.
fn patch_commands(job: &Job, branch: &Branch) -> String {
    let path = text::shell_quoted(job.change.withheld_patch().as_str());
    format!(
        "git fetch {} && git switch {} && git pull --ff-only\n\
         git show HEAD:{path} | git apply --index\n\
         git rm {path}\n\
         git commit -m 'Update the workflows' && git push",
        job.place.origin.name(),
        text::shell_quoted(&branch.name)
    )
}

pub fn task_failed(task: &Task, account: &str) -> String {
    format!(
        "Task {} ran out of tries. The last one ended so:\n\n{}",
        task.number,
        fenced(&text::head(account, 10_000))
    )
}

pub fn repairing(round: u32, rounds: u32) -> String {
    format!("Verification found faults. Repair round {round} of {rounds} is running.")
}

pub fn verified(report: &Report, rounds: u32) -> String {
    format!(
        "Commit {} is ready for review: {}{}.",
        report.commit.short(),
        report.headline(),
        after(rounds)
    )
}

pub fn not_verified(report: &Report, rounds: u32) -> String {
    let objection = if report.ok { ", and the reviewer asks for changes" } else { "" };
    format!(
        "Commit {} is not ready{}: {}{objection}.",
        report.commit.short(),
        after(rounds),
        report.headline()
    )
}

fn after(rounds: u32) -> String {
    if rounds == 0 {
        String::new()
    } else {
        format!(" after {}", text::count(rounds as usize, "repair round"))
    }
}

pub fn stuck(job: &Job, account: &str) -> String {
    format!(
        "asdlc needs a person.\n\n{account}\n\nPush a fix or leave a comment, then run `asdlc run {}`.",
        job.change
    )
}

pub fn stopped(stage: Stage, error: &anyhow::Error) -> String {
    let next_step = Failure::within(error).map_or("Run it again.", |failure| &failure.next_step);
    format!("The {stage} stage stopped.\n\n{}\n\n{next_step}", fenced(&format!("{error:#}")))
}

pub fn not_pushed(objections: &[Finding]) -> anyhow::Error {
    error::refused(
        format!("nothing was pushed:\n{}", listed(objections)),
        "Remove the cause, then run the command again.",
    )
}

pub fn findings(findings: &[Finding]) -> String {
    fenced(&listed(findings))
}

fn listed(findings: &[Finding]) -> String {
    let lines: Vec<String> = findings.iter().map(ToString::to_string).collect();
    text::head(&lines.join("\n"), 30_000).into_owned()
}

pub fn comments(comments: &[&Comment]) -> String {
    let said = |comment: &&Comment| {
        format!("{} wrote:\n> {}", comment.login(), comment.words().replace('\n', "\n> "))
    };
    comments.iter().map(said).collect::<Vec<_>>().join("\n\n")
}

pub fn code_in_red(paths: &[Utf8PathBuf]) -> String {
    format!(
        "This step may not change production code, so those edits were undone in: {}.",
        joined(paths)
    )
}

pub fn tests_in_green(paths: &[Utf8PathBuf]) -> String {
    format!("The tests are frozen, so your edits to them were undone in: {}.\n", joined(paths))
}

fn joined(paths: &[Utf8PathBuf]) -> String {
    paths.iter().map(|path| path.as_str()).collect::<Vec<_>>().join(", ")
}
