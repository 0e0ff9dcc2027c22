//! Starts a change's folder in the work tree, for a person to fill in.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::WorkTree;
use crate::change::{CHANGES_DIR, ChangeId, Track};
use crate::config::{Layer, Layers};
use crate::forge;
use crate::git::Repo;
use crate::instructions;
use crate::intake::{self, Destination, Identity, Intake, Progress, Record, Reference};
use crate::observe::Workplace;
use crate::openspec::{Config, FileSource, Work, archive, clarifications, links, templates};
use crate::state::files::METADATA;
use crate::support::paths::Portable;
use crate::support::{error, text};

/// The flags of `asdlc new`, whose help describes them.
pub struct Options {
    pub text: Option<String>,
    pub id: Option<String>,
    pub files: Vec<Utf8PathBuf>,
    pub tickets: Vec<String>,
    pub publish_private: bool,
}

/// Asks a person a question. They may leave it for later.
pub type Ask = fn(&str) -> Result<Option<String>>;

pub struct Scaffolded {
    pub change: ChangeId,
    /// Whether the change had no folder before.
    pub is_new: bool,
    pub created: Vec<Utf8PathBuf>,
    /// The branch that the spec belongs on.
    pub branch: String,
    /// What the team asks of a spec.
    pub guidance: String,
}

/// `ask` is `None` if nobody is there to answer.
pub fn run(options: Options, ask: Option<Ask>) -> Result<Scaffolded> {
    let words = options.text.as_deref().filter(|words| !words.trim().is_empty());
    let (ticket, words) = match words {
        Some(ticket) if Reference::is_target(ticket) => (Some(ticket.to_owned()), None),
        words => (None, words),
    };
    let tickets: Vec<String> = ticket.into_iter().chain(options.tickets).collect();
    let mut intake = Intake::gather(words, &options.files, &tickets)?;
    let has_sources = !(options.files.is_empty() && tickets.is_empty());
    let home = if has_sources { Workplace::current_address()? } else { None };
    if intake.is_empty() {
        return Err(error::usage(
            "`asdlc new` was told nothing about the change",
            "Try `asdlc new \"Add payment retry\"`.",
        ));
    }
    let given_id = options.id.as_deref().map(ChangeId::new).transpose()?;
    let work_tree = match WorkTree::find() {
        Ok(work_tree) => work_tree,
        Err(not_found) => WorkTree::of(&Workplace::checkout().or(Err(not_found))?),
    };
    links::check(&work_tree.root)?;
    let config = Config::read(&work_tree.files())?;
    instructions::warn_of(&config);
    let id = match given_id {
        Some(id) => id,
        None => {
            intake.locate_files()?;
            let identity = intake.identity(home.as_ref()).expect("the intake is not empty");
            identity.choose(&records(&work_tree, &identity)?)
        }
    };
    let is_new = !work_tree.is_active(&id);
    if is_new && let Some(folder) = archive::find(&work_tree.files(), &id) {
        return Err(error::usage(
            format!("`{id}` is finished: it is in {folder}"),
            "Choose another id with --id.",
        ));
    }

    if has_sources {
        let publish = options.publish_private.then_some("true");
        let flags =
            Layer::default().with_flag("--publish-private", "intake.publish_private", publish)?;
        let index = std::fs::read(work_tree.root.slash(id.file(intake::INDEX_FILE)));
        intake.complete(&Destination {
            address: home.as_ref(),
            forge: home.as_ref().map(forge::at).transpose()?.flatten().as_deref(),
            settings: &Layers::of_user(flags)?.settings(),
            change: &id,
            is_public: None,
            index: &text::decode(&index.unwrap_or_default()),
        })?;
    }

    let mut files = intake.files(&id);
    // A source that is given again replaces its snapshot. Nothing else is ever overwritten.
    for (path, content) in files.iter().filter(|_| has_sources) {
        let path = work_tree.root.slash(path);
        if std::fs::read(&path).is_ok_and(|old| old != *content) {
            std::fs::remove_file(&path).with_context(|| format!("cannot replace {path}"))?;
        }
    }
    if is_new {
        for (path, template) in
            templates::scaffold(&id, intake.title.as_deref().unwrap_or_default(), &config.schema)
        {
            let content = match ask {
                Some(ask) if path == id.file("proposal.md") => templates::fill(&template, ask)?,
                _ => template,
            };
            files.push((path, content.into_bytes()));
        }
    }
    let mut created = Vec::new();
    for (path, content) in files {
        if work_tree.create(&path, &content)? {
            created.push(path);
        }
    }
    if let Some(ask) = ask {
        ask_open_questions(&work_tree, &id, ask)?;
    }

    let branch = work_tree.naming().branch(&id, Track::Spec, intake.ticket(&id).as_ref());
    let metadata = std::fs::read(work_tree.root.slash(id.file(METADATA))).unwrap_or_default();
    let guidance = instructions::for_a_person(&config, &text::decode(&metadata), &[Work::Spec]);
    Ok(Scaffolded { change: id, is_new, created, branch, guidance })
}

/// The changes that may be the request's: in the work tree, and on the branches that git has here.
fn records(work_tree: &WorkTree, identity: &Identity) -> Result<Vec<Record>> {
    let files = work_tree.files();
    let read = |path: &Utf8Path| Ok(files.read(path).ok().map(|it| text::decode(&it).into_owned()));
    let mut records = Vec::new();
    for parent in [CHANGES_DIR, archive::ARCHIVE_DIR].map(Utf8Path::new) {
        for entry in files.list(parent).unwrap_or_default() {
            records.extend(identity.record_at(&parent.slash(&entry.name), Progress::Open, read)?);
        }
    }
    // The command also works without git.
    if let Ok(Some(repo)) = Repo::discover(&work_tree.root) {
        for (_, tip) in repo.refs_in("refs")?.iter().filter(|(name, _)| identity.may_be_in(name)) {
            Record::extend(&mut records, identity.records_in(&repo, tip, Progress::Open)?);
        }
    }
    Ok(records)
}

fn ask_open_questions(work_tree: &WorkTree, id: &ChangeId, ask: Ask) -> Result<()> {
    let path = work_tree.root.slash(id.file("clarifications.md"));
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
