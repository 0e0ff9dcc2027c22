//! `asdlc archive`

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use super::{Format, json, output};
use crate::change::ChangeId;
use crate::checkout::archive::{self, Archival};
use crate::finding::Finding;
use crate::openspec::archive::{Applied, Effect, Options, Plan, SpecUpdate};
use crate::support::error::{self, Exit};
use crate::support::{console, text};

#[derive(clap::Args)]
pub struct Args {
    /// The change [default: the current branch's, else the only active one]
    id: Option<String>,
    /// Do not ask, and archive even with open tasks
    #[arg(long, short)]
    yes: bool,
    /// Move the change, and leave the living specs alone
    #[arg(long)]
    skip_specs: bool,
}

#[derive(Serialize)]
struct Outcome<'a> {
    ok: bool,
    change: &'a ChangeId,
    archived_as: Option<&'a Utf8Path>,
    specs: Vec<Spec<'a>>,
    findings: &'a [Finding],
}

#[derive(Serialize)]
struct Spec<'a> {
    path: &'a Utf8Path,
    action: &'static str,
    #[serde(flatten)]
    applied: Applied,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let confirm = |plan: &Plan| {
        if args.yes {
            Ok(())
        } else if format.can_ask() {
            ask(plan)
        } else {
            archive::require_no_open_task(plan)
        }
    };
    let options = Options { skip_specs: args.skip_specs };
    let (id, archival) = archive::run(args.id.as_deref(), options, confirm)?;
    let nothing =
        Outcome { ok: true, change: &id, archived_as: None, specs: vec![], findings: &[] };
    let outcome = match &archival {
        Archival::Done(plan) => Outcome {
            archived_as: Some(&plan.target),
            specs: plan.specs.iter().map(Spec::from).collect(),
            findings: &plan.warnings,
            ..nothing
        },
        Archival::DoneBefore(folder) => Outcome { archived_as: Some(folder), ..nothing },
        Archival::Refused(findings) => Outcome { ok: false, findings, ..nothing },
    };
    let exit = outcome.print(format);
    if format == Format::Text && matches!(archival, Archival::Done(_)) {
        console::progress("Commit these edits, and bring them to the base branch.");
    }
    Ok(exit)
}

fn ask(plan: &Plan) -> Result<()> {
    let id = &plan.change;
    let open = text::count(plan.open_tasks, "open task");
    let changed = plan.specs.iter().filter(|spec| spec.effect != Effect::Nothing).count();
    let changed = text::count(changed, "living spec");
    if output::confirms(&format!("{id} has {open}, and changes {changed}. Archive it?"))? {
        return Ok(());
    }
    Err(error::refused(format!("{id} was not archived"), "Answer y, or pass --yes."))
}

impl<'a> From<&'a SpecUpdate> for Spec<'a> {
    fn from(update: &'a SpecUpdate) -> Self {
        let action = match update.effect {
            Effect::Write(_) => "written",
            Effect::Delete => "deleted",
            Effect::Nothing => "unchanged",
        };
        Spec { path: &update.path, action, applied: update.applied }
    }
}

impl Outcome<'_> {
    fn print(self, format: Format) -> Exit {
        let exit = Exit::unless_refused(self.ok);
        if format == Format::Json {
            json::print(self);
            return exit;
        }
        self.findings.iter().for_each(console::progress);
        for Spec { path, action, applied } in self.specs {
            let Applied { added, modified, removed, renamed } = applied;
            console::data(format_args!(
                "{path}: {action} ({added} added, {modified} modified, {removed} removed, \
                 {renamed} renamed)"
            ));
        }
        match self.archived_as {
            Some(folder) => console::data(format_args!("{} is archived in {folder}", self.change)),
            None => console::progress(format_args!(
                "error: {} cannot be archived, and nothing was changed",
                self.change
            )),
        }
        exit
    }
}
