//! `asdlc archive`

mod freshness;

use std::io::stdin;

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use super::project::Project;
use super::{Format, json};
use crate::change::ChangeId;
use crate::finding::Finding;
use crate::openspec::SPECS_DIR;
use crate::openspec::archive::{self, Applied, Effect, Plan, Recovery, SpecUpdate, Transaction};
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
    let project = Project::find()?;
    let transaction = Transaction::begin(&project.root)?;
    let id = match transaction.recover()? {
        Some(Recovery::Finished(id)) if args.id.is_none() => id,
        recovery => {
            if let Some(Recovery::Undone(id)) = recovery {
                console::progress(format_args!("Undid an interrupted archive of {id}."));
            }
            project.intended_change(args.id.as_deref())?
        }
    };
    let nothing =
        Outcome { ok: true, change: &id, archived_as: None, specs: vec![], findings: &[] };
    if !project.is_active(&id)
        && let Some(folder) = archive::find(&project.files(), &id)
    {
        console::progress(format_args!("{id} was archived already."));
        return Ok(Outcome { archived_as: Some(&folder), ..nothing }.print(format));
    }
    let options = archive::Options { skip_specs: args.skip_specs };
    project.check_checked_out(&[id.dir(), SPECS_DIR.into()])?;
    freshness::check(&project, &id, options)?;
    project.change(Some(id.as_str()))?;

    let today = jiff::ZonedDateTime::now().date();
    let plan = match archive::plan(&project.files(), &id, today, options) {
        Ok(plan) => plan,
        Err(findings) => {
            return Ok(Outcome { ok: false, findings: &findings, ..nothing }.print(format));
        }
    };
    if !args.yes {
        confirm(&plan, format)?;
    }
    transaction.commit(&plan)?;
    let written = plan.specs.iter().map(|spec| &spec.path).chain([&plan.target]);
    project.stage_hidden_specs(&Vec::from_iter(written.map(|path| path.as_path())))?;
    let specs = plan.specs.iter().map(Spec::from).collect();
    let archived_as = Some(plan.target.as_path());
    Ok(Outcome { archived_as, specs, findings: &plan.warnings, ..nothing }.print(format))
}

fn confirm(plan: &Plan, format: Format) -> Result<()> {
    let id = &plan.change;
    let open = text::count(plan.open_tasks, "open task");
    if !format.can_ask() {
        return match plan.open_tasks {
            0 => Ok(()),
            _ => Err(error::refused(
                format!("{id} has {open}"),
                "Finish and tick them, or pass --yes to archive it anyway.",
            )),
        };
    }
    let changed = plan.specs.iter().filter(|spec| spec.effect != Effect::Nothing).count();
    let changed = text::count(changed, "living spec");
    console::progress(format_args!("{id} has {open}, and changes {changed}. Archive it? [y/N]"));
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(error::refused(format!("{id} was not archived"), "Answer y, or pass --yes.")),
    }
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
                "{path}: {action} ({added} added, {modified} modified, {removed} removed, {renamed} renamed)"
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
