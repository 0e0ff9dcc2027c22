//! What a change was asked to do, snapshotted under its `intake/` folder.
//!
//! The same sources always give the same bytes, with no time or host path in them, so that
//! running a command again finds nothing new.

mod document;
mod identity;
mod index;
mod source;
mod tickets;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

pub use document::limits as converter;
pub use identity::{Identity, Progress, Record};
pub use tickets::Reference;

use self::index::Index;
use self::source::{Origin, Source};
use crate::change::{ChangeId, Ticket, sha256_hex};
use crate::config::Settings;
use crate::forge::{Address, Forge};
use crate::git::{Oid, Repo};
use crate::support::error::too_large;
use crate::support::paths::Portable;
use crate::support::{console, error};

pub const MAX_FILE_BYTES: usize = 10 << 20;
const MAX_TOTAL_BYTES: usize = 50 << 20;
/// In the change's folder.
pub const INDEX_FILE: &str = "intake/index.md";

#[derive(Default)]
pub struct Intake {
    sources: Vec<Source>,
    tickets: Vec<Reference>,
    /// What earlier runs took in.
    earlier: Index,
    /// A few words that name the request.
    pub title: Option<String>,
}

/// The repository that the intake goes into.
pub struct Destination<'a> {
    pub address: Option<&'a Address>,
    pub forge: Option<&'a dyn Forge>,
    pub settings: &'a Settings,
    pub change: &'a ChangeId,
    /// `None` if the forge has not been asked yet.
    pub is_public: Option<bool>,
    /// The change's [`INDEX_FILE`] as it stands, or nothing.
    pub index: &'a str,
}

/// The ticket that `change` came from, as `tree` records it.
pub fn ticket(repo: &Repo, tree: &Oid, change: &ChangeId) -> Result<Option<Ticket>> {
    let index = repo.read_text(tree, &change.file(INDEX_FILE))?;
    Ok(index.and_then(|page| Index::parse(&page).ticket()))
}

impl Intake {
    /// Reads the files. Tickets wait for [`Intake::complete`], since most stages do not need them.
    pub fn gather(
        words: Option<&str>,
        files: &[Utf8PathBuf],
        tickets: &[String],
    ) -> Result<Intake> {
        let mut intake = Intake { title: words.map(String::from), ..Intake::default() };
        intake.sources.extend(words.map(Source::of_words).transpose()?);
        for path in files {
            let sources = Source::of_file(path)?;
            intake.title = intake.title.or_else(|| Some(sources[0].title()));
            intake.add(sources)?;
        }
        for ticket in tickets {
            intake.tickets.push(Reference::parse(ticket)?);
        }
        Ok(intake)
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && self.tickets.is_empty()
    }

    /// The id that the request gets unless another has it. A ticket names its change by its key,
    /// which outlasts any edit. Several changes may draw on one page or design, so words come
    /// before those.
    pub fn change_id(&self, home: Option<&Address>) -> Option<ChangeId> {
        Some(self.identity(home)?.preferred())
    }

    /// Notes where each file lies, for a request that has to find its change without an id.
    pub fn locate_files(&mut self) -> Result<()> {
        for source in self.sources.iter_mut().filter(|source| !source.is_embedded) {
            if let Origin::File(path) = &source.origin {
                source.place = place_of(path)?;
            }
        }
        Ok(())
    }

    /// Fetches the tickets, and refuses to make public what is not.
    pub fn complete(&mut self, destination: &Destination) -> Result<()> {
        let mut title = None;
        for reference in self.tickets.clone() {
            console::progress(format_args!(
                "intake: fetching {}",
                reference.name(destination.address)
            ));
            let ticket = tickets::fetch(&reference, destination)?;
            let sources = Source::of_ticket(&reference.name(destination.address), ticket);
            title = title.or_else(|| Some(sources[0].title()));
            self.add(sources)?;
        }
        if self.words().is_none() {
            self.title = title.or(self.title.take());
        }
        self.earlier = Index::parse(destination.index);
        self.check_publishing(destination)
    }

    /// The snapshots, their renditions and the index, by path in the repository.
    pub fn files(&self, change: &ChangeId) -> Vec<(Utf8PathBuf, Vec<u8>)> {
        match self.sources.is_empty() {
            true => Vec::new(),
            false => self.earlier.clone().lay_out(&self.sources, change),
        }
    }

    /// The ticket that the index will record.
    pub fn ticket(&self, change: &ChangeId) -> Option<Ticket> {
        Index::parse(&crate::support::text::decode(&self.files(change).first()?.1)).ticket()
    }

    fn words(&self) -> Option<&str> {
        self.sources.iter().find(|source| source.origin == Origin::Words)?.text.as_deref()
    }

    fn add(&mut self, sources: Vec<Source>) -> Result<()> {
        for source in sources {
            if self.sources.iter().all(|known| known.content != source.content) {
                if let Some(doubt) = &source.doubt {
                    console::progress(format_args!(
                        "warning: {}: {doubt}. Check its text, or save it as UTF-8",
                        source.name
                    ));
                }
                self.sources.push(source);
            }
        }
        check_total(self.sources.iter().map(|source| source.content.len()).sum())
    }

    fn check_publishing(&self, destination: &Destination) -> Result<()> {
        if destination.settings.intake.publish_private || destination.address.is_none() {
            return Ok(());
        }
        let mut private = Vec::new();
        for source in self.sources.iter().filter(|source| !self.earlier.has(source)) {
            match &source.origin {
                Origin::File(path) if !destination.holds(path)? => private.push(path.as_str()),
                Origin::Ticket { name, is_private: true } => private.push(name),
                _ => {}
            }
        }
        private.dedup();
        let unknown = "cannot tell whether the repository is public, which --publish-private skips";
        if private.is_empty() || !destination.is_public().context(unknown)? {
            return Ok(());
        }
        Err(error::usage(
            format!(
                "this repository is public, and intake is committed, so anyone could read {}",
                private.join(", ")
            ),
            "If that is what you want, add --publish-private. Otherwise describe the change in words \
             that may be public.",
        ))
    }
}

impl Destination<'_> {
    /// Whether `file` is in a checkout of this repository, and not ignored there.
    fn holds(&self, file: &Utf8Path) -> Result<bool> {
        let Ok(file) = file.canonical() else { return Ok(false) };
        let folder = file.parent().unwrap_or(&file);
        let Ok(Some(checkout)) = Repo::discover(folder) else { return Ok(false) };
        let origin = checkout.remote()?.and_then(|remote| Address::of_url(&remote.url));
        let is_ours = origin.zip(self.address).is_some_and(|(theirs, ours)| theirs.is(ours));
        let ignored = checkout.git(["check-ignore", "--quiet", "--", file.as_str()])?;
        Ok(is_ours && !ignored.env("GIT_LITERAL_PATHSPECS", "0").output()?.succeeded())
    }

    fn is_public(&self) -> Result<bool> {
        match (self.forge, self.is_public) {
            (Some(_), Some(is_public)) => Ok(is_public),
            (Some(forge), None) => Ok(!forge.overview(self.change)?.is_private),
            (None, _) => Ok(false),
        }
    }
}

/// The same for a repository's file in every clone. A pipe has none.
fn place_of(file: &Utf8Path) -> Result<Option<String>> {
    let Some(file) = file.canonical().ok().filter(|file| file.is_file()) else { return Ok(None) };
    let mut place = file.to_string();
    if let Ok(Some(checkout)) = Repo::discover(file.parent().unwrap_or(&file))
        && let Some(origin) = checkout.remote().ok().flatten().map(|remote| remote.url)
        && let Ok(inside) = file.strip_prefix(checkout.dir())
    {
        let address = Address::of_url(&origin).map_or(origin, |it| it.url().to_lowercase());
        place = format!("{address} {inside}");
    }
    Ok(Some(sha256_hex(place.as_bytes())[..8].to_owned()))
}

fn check_total(bytes: usize) -> Result<()> {
    if bytes <= MAX_TOTAL_BYTES {
        return Ok(());
    }
    Err(error::usage(
        format!("the files and attachments come to more than {} MiB", MAX_TOTAL_BYTES >> 20),
        "Pass only those that describe the change.",
    ))
}
