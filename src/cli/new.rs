//! `asdlc new`

use std::io::stdin;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;

use super::project::Project;
use super::{Format, json};
use crate::change::{CHANGES_DIR, ChangeId, Track};
use crate::config::{Layer, Layers};
use crate::forge;
use crate::git::Repo;
use crate::intake::{self, Destination, Identity, Intake, Progress, Record, Reference};
use crate::openspec::{Source, archive, clarifications, templates};
use crate::stages::Workplace;
use crate::support::error::{self, Exit};
use crate::support::paths::Portable;
use crate::support::{console, text};

#[derive(clap::Args)]
pub struct Args {
    /// What the change should do, in a few words [default: the title of the first source]
    text: Option<String>,
    /// The change's id [default: made from the words]
    #[arg(long)]
    id: Option<String>,
    /// Add a file to the requirement
    #[arg(long, value_name = "PATH")]
    from_file: Vec<Utf8PathBuf>,
    /// Add a ticket: an issue's number, a Jira key, or a link to an issue, a page or a design
    #[arg(long, value_name = "REF")]
    from_issue: Vec<String>,
    /// Take in private tickets and outside files even though the repository is public
    #[arg(long)]
    publish_private: bool,
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let words = args.text.as_deref().filter(|words| !words.trim().is_empty());
    let (ticket, words) = match words {
        Some(ticket) if Reference::is_target(ticket) => (Some(ticket.to_owned()), None),
        words => (None, words),
    };
    let tickets: Vec<String> = ticket.into_iter().chain(args.from_issue).collect();
    let mut intake = Intake::gather(words, &args.from_file, &tickets)?;
    let has_sources = !(args.from_file.is_empty() && tickets.is_empty());
    let home = if has_sources { Workplace::current_address()? } else { None };
    if intake.is_empty() {
        return Err(error::usage(
            "`asdlc new` was told nothing about the change",
            "Try `asdlc new \"Add payment retry\"`.",
        ));
    }
    let given_id = args.id.as_deref().map(ChangeId::new).transpose()?;
    let project = match Project::find() {
        Ok(project) => project,
        Err(not_found) => Project::of(&Workplace::checkout().or(Err(not_found))?),
    };
    let id = match given_id {
        Some(id) => id,
        None => {
            intake.locate_files()?;
            let identity = intake.identity(home.as_ref()).expect("the intake is not empty");
            identity.choose(&records(&project, &identity)?)
        }
    };
    let is_new = !project.is_active(&id);
    if is_new && let Some(folder) = archive::find(&project.files(), &id) {
        return Err(error::usage(
            format!("`{id}` is finished: it is in {folder}"),
            "Choose another id with --id.",
        ));
    }

    if has_sources {
        let publish = args.publish_private.then_some("true");
        let flags =
            Layer::default().with_flag("--publish-private", "intake.publish_private", publish)?;
        let index = std::fs::read(project.root.slash(id.file(intake::INDEX_FILE)));
        intake.complete(&Destination {
            address: home.as_ref(),
            forge: home.as_ref().map(forge::at).transpose()?.flatten().as_deref(),
            settings: &Layers::of_user(flags)?.settings(),
            change: &id,
            is_public: None,
            index: &text::decode(&index.unwrap_or_default()),
        })?;
    }

    let can_ask = format.can_ask();
    let mut files = intake.files(&id);
    // A source that is given again replaces its snapshot. Nothing else is ever overwritten.
    for (path, content) in files.iter().filter(|_| has_sources) {
        let path = project.root.slash(path);
        if std::fs::read(&path).is_ok_and(|old| old != *content) {
            std::fs::remove_file(&path).with_context(|| format!("cannot replace {path}"))?;
        }
    }
    if is_new {
        for (path, template) in
            templates::scaffold(&id, intake.title.as_deref().unwrap_or_default())
        {
            let is_asked = can_ask && path == id.file("proposal.md");
            files.push((
                path,
                if is_asked { templates::fill(&template, ask)? } else { template }.into_bytes(),
            ));
        }
    }
    let mut created = Vec::new();
    for (path, content) in files {
        if project.create(&path, &content)? {
            created.push(path);
        }
    }
    if can_ask {
        ask_open_questions(&project, &id)?;
    }

    if format == Format::Json {
        json::print(json!({ "ok": true, "change": id, "path": id.dir(), "created": created }));
    } else {
        console::data(format_args!("{} {}", if is_new { "created" } else { "kept" }, id.dir()));
        let branch = project.naming().branch(&id, Track::Spec, intake.ticket(&id).as_ref());
        console::progress(format_args!(
            "Write the spec, commit it on {branch}, then run `asdlc lint {id}` and `asdlc pr {id}`."
        ));
    }
    Ok(Exit::Done)
}

/// The changes that may be the request's: in the work tree, and on the branches that git has here.
fn records(project: &Project, identity: &Identity) -> Result<Vec<Record>> {
    let files = project.files();
    let read = |path: &Utf8Path| Ok(files.read(path).ok().map(|it| text::decode(&it).into_owned()));
    let mut records = Vec::new();
    for parent in [CHANGES_DIR, archive::ARCHIVE_DIR].map(Utf8Path::new) {
        for entry in files.list(parent).unwrap_or_default() {
            records.extend(identity.record_at(&parent.slash(&entry.name), Progress::Open, read)?);
        }
    }
    // The command also works without git.
    if let Ok(Some(repo)) = Repo::discover(&project.root) {
        for (_, tip) in repo.refs_in("refs")?.iter().filter(|(name, _)| identity.may_be_in(name)) {
            Record::extend(&mut records, identity.records_in(&repo, tip, Progress::Open)?);
        }
    }
    Ok(records)
}

fn ask_open_questions(project: &Project, id: &ChangeId) -> Result<()> {
    let path = project.root.slash(id.file("clarifications.md"));
    let mut content = text::decode(&std::fs::read(&path).unwrap_or_default()).into_owned();
    for question in clarifications::parse(&content).into_iter().filter(|question| question.open) {
        let advice = question
            .recommended
            .as_ref()
            .map(|it| format!("\n  Recommended (type + to take it): {it}"));
        let typed =
            ask(&format!("Q{}: {}{}", question.number, question.text, advice.unwrap_or_default()))?;
        let answer = if typed.as_deref() == Some("+") { question.recommended } else { typed };
        if let Some(answer) = answer {
            content = clarifications::settle(&content, question.number, &answer);
            std::fs::write(&path, &content).with_context(|| format!("cannot write {path}"))?;
        }
    }
    Ok(())
}

fn ask(question: &str) -> Result<Option<String>> {
    console::progress(format_args!("{question}\n  (Enter leaves it for later)"));
    let mut line = String::new();
    stdin().read_line(&mut line)?;
    Ok(Some(line.trim().to_owned()).filter(|answer| !answer.is_empty()))
}
