//! The descriptions of a change's pull requests.

use super::{control, quote};
use crate::adoption::Fix;
use crate::approval::Approval;
use crate::change::{ChangeId, Ticket};
use crate::finding::Finding;
use crate::gates::Report;
use crate::openspec::clarifications::Question;
use crate::openspec::{self, FileSource, Memory};
use crate::review::fenced;
use crate::risk::Rating;
use crate::state::files;
use crate::state::marker::NOTES_HEADING;
use crate::stored::cost::Costs;
use crate::support::text;

/// What a pull request shows of a commit that the gates have judged.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub report: &'a Report,
    /// The reviewer's verdict, or why there is none.
    pub review: &'a str,
    /// The reviewers' notes that are not dealt with. `None` keeps those that are shown.
    pub notes: Option<&'a [String]>,
    pub costs: &'a Costs,
}

/// `review` is the verdict of a reviewer that approved.
pub fn of_spec(
    change: &ChangeId,
    ticket: Option<&Ticket>,
    spec: &Memory,
    questions: &[Question],
    notes: &str,
    review: Option<&str>,
) -> String {
    let titles = ["Why", "What Changes", "Out of scope", "Protected paths"];
    let mut page = proposal_sections(change, spec, &titles);

    let scenarios = openspec::scenarios(spec, change);
    if !scenarios.is_empty() {
        page += "### Scenarios\n\n";
    }
    for scenario in scenarios {
        page += &format!("- {}: {}\n", scenario.requirement, scenario.name);
    }

    let settled: Vec<&Question> = questions.iter().filter(|question| !question.open).collect();
    if !settled.is_empty() {
        page += "\n### Decisions\n\n";
    }
    for Question { number, text, answer, .. } in settled {
        page += &format!("- Q{number}: {text} {}\n", answer.as_deref().unwrap_or_default());
    }

    page += notes;
    if let Some(review) = review {
        page += &format!("\n### Review\n\n{review}\n");
    }
    let of_ticket = ticket.map(|ticket| format!(" for {ticket}")).unwrap_or_default();
    page + &format!(
        "\nMerging approves the spec{of_ticket} in `{}`, and locks it for the implementation.",
        change.dir()
    )
}

/// `notes` are about the spec, where this pull request brings it too.
pub fn of_implementation(
    change: &ChangeId,
    approval: &Approval,
    spec: &Memory,
    notes: &str,
    reviewer_notes: &[String],
    evidence: Option<Evidence>,
) -> String {
    let implemented = match approval {
        Approval::Merged { pull, .. } => format!("the spec approved in {pull}"),
        _ => format!("the spec in `{}`", change.dir()),
    };
    let mut changes = proposal_sections(change, spec, &["What Changes"]);
    if !notes.is_empty() {
        changes += &format!("{}\n", notes.trim_start());
    }
    let mut of_reviewer = String::new();
    if !reviewer_notes.is_empty() {
        let items = String::from_iter(reviewer_notes.iter().map(|note| format!("- {note}\n")));
        of_reviewer =
            format!("{NOTES_HEADING}\n\n{items}\nDelete a note here once it is dealt with.\n\n");
    }
    let Some(Evidence { report, review, costs, .. }) = evidence else {
        return format!(
            "Implements {implemented}. The evidence appears here once asdlc has verified the \
             work.\n\n{changes}{of_reviewer}"
        );
    };
    let mut concerns = of_reviewer + &report.concerns();
    if concerns.is_empty() {
        concerns = "Neither the gates nor the reviewer point at anything.\n\n".to_owned();
    }
    // The tests' text comes last, since that is what a forge's limit may cut.
    format!(
        "Implements {implemented}. asdlc checked commit {} itself: {}.\n\n{changes}\
         ### Needs your eye\n\n{concerns}### Review\n\n{review}\n\n{}### Cost\n\n{}\n\n{}",
        report.commit.short(),
        report.headline(),
        report.evidence(),
        control::cost(costs),
        report.examiners_tests()
    )
}

pub fn of_archive(archived: &[ChangeId], refusals: &[Finding]) -> String {
    let mut page = String::from(if archived.is_empty() {
        "No finished change can be archived.\n"
    } else {
        "Folds these changes into the living specs, as `asdlc archive` does:\n\n"
    });
    page.extend(archived.iter().map(|change| format!("- `{change}`\n")));
    if !refusals.is_empty() {
        let reasons: Vec<String> = refusals.iter().map(Finding::to_string).collect();
        let reasons = fenced(&reasons.join("\n"));
        page += &format!("\nThese faults keep a finished change out:\n\n{reasons}\n");
    }
    page
}

/// The sections that say why a spec comes with edits outside its folder, and what lint warns of.
pub fn notes(fixes: &[Fix], warnings: &[Finding]) -> String {
    let mut notes = String::new();
    if !fixes.is_empty() {
        notes += "\n### Edits outside the spec\n\n";
    }
    for fix in fixes {
        notes += &format!("- `{}`: without this edit, {}.\n", fix.path, fix.reason);
    }
    if !warnings.is_empty() {
        let listed = fenced(&text::head(&quote::listed(warnings), 6000));
        notes += &format!("\n### Lint warnings\n\n{listed}\n");
    }
    notes
}

/// The section that says why a change does not take one pull request.
pub fn not_small(rating: &Rating) -> String {
    let reasons = Vec::from_iter(rating.decisive().map(ToString::to_string)).join("\n");
    format!("\n### Why this takes two pull requests\n\n{}\n", fenced(&reasons))
}

fn proposal_sections(change: &ChangeId, spec: &Memory, titles: &[&str]) -> String {
    let bytes = spec.read(&change.file(files::PROPOSAL)).unwrap_or_default();
    let proposal = text::decode(&bytes);
    let section = |title: &&str| {
        let words = openspec::proposal_section(&proposal, title)?;
        Some(format!("### {title}\n\n{}\n\n", text::head(&words, 6000)))
    };
    titles.iter().filter_map(section).collect()
}
