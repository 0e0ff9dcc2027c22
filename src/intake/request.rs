//! Gathers a request's words, files and tickets, and checks that they may be committed.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::destination::Destination;
use super::identity::Identity;
use super::index::Index;
use super::input::{Input, Origin};
use super::limits::{MAX_FILE_BYTES, MAX_TOTAL_BYTES, check_total};
use super::tickets::{self, Reference};
use crate::change::{ChangeId, Ticket, sha256_hex};
use crate::forge::Address;
use crate::git::Repo;
use crate::support::paths::Portable;
use crate::support::{console, error};

/// All that one request consists of.
#[derive(Default)]
pub struct Intake {
    inputs: Vec<Input>,
    tickets: Vec<Reference>,
    /// What earlier runs took in.
    earlier: Index,
    /// A few words that name the request.
    pub title: Option<String>,
}

impl Intake {
    /// Reads the files. Tickets wait for [`Intake::complete`], since most stages do not need them.
    pub fn gather(
        words: Option<&str>,
        files: &[Utf8PathBuf],
        tickets: &[String],
    ) -> Result<Intake> {
        let mut intake = Intake { title: words.map(String::from), ..Intake::default() };
        intake.inputs.extend(words.map(Input::of_words).transpose()?);
        for path in files {
            let inputs = Input::of_file(path)?;
            intake.title = intake.title.or_else(|| Some(inputs[0].title()));
            intake.add(inputs)?;
        }
        for ticket in tickets {
            intake.tickets.push(Reference::parse(ticket)?);
        }
        Ok(intake)
    }

    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty() && self.tickets.is_empty()
    }

    /// What tells this request from others. `None` if there is nothing to name a change after.
    pub fn identity(&self, home: Option<&Address>) -> Option<Identity<'_>> {
        Identity::of(self.words(), &self.inputs, &self.tickets, home)
    }

    /// The id that the request gets unless another has it. A ticket names its change by its key,
    /// which outlasts any edit. Several changes may draw on one page or design, so words come
    /// before those.
    pub fn change_id(&self, home: Option<&Address>) -> Option<ChangeId> {
        Some(self.identity(home)?.preferred())
    }

    /// Notes where each file lies, for a request that has to find its change without an id.
    pub fn locate_files(&mut self) -> Result<()> {
        for input in self.inputs.iter_mut().filter(|input| !input.is_embedded) {
            if let Origin::File(path) = &input.origin {
                input.place = place_of(path)?;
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
            let ticket = tickets::fetch(&reference, destination, self.room_for_pictures())?;
            let inputs = Input::of_ticket(&reference.name(destination.address), ticket);
            title = title.or_else(|| Some(inputs[0].title()));
            self.add(inputs)?;
        }
        if self.words().is_none() {
            self.title = title.or(self.title.take());
        }
        self.earlier = Index::parse(destination.index);
        self.check_publishing(destination)
    }

    /// The snapshots, their renditions and the index, by path in the repository.
    pub fn files(&self, change: &ChangeId) -> Vec<(Utf8PathBuf, Vec<u8>)> {
        if self.inputs.is_empty() {
            return Vec::new();
        }
        self.earlier.clone().lay_out(&self.inputs, change)
    }

    /// The ticket that the index will record.
    pub fn ticket(&self, change: &ChangeId) -> Option<Ticket> {
        Index::parse(&crate::support::text::decode(&self.files(change).first()?.1)).ticket()
    }

    fn words(&self) -> Option<&str> {
        self.inputs.iter().find(|input| input.origin == Origin::Words)?.text.as_deref()
    }

    fn add(&mut self, inputs: Vec<Input>) -> Result<()> {
        for input in inputs {
            let is_same = |known: &Input| {
                known.content == input.content && (known.name == input.name || !input.is_cited)
            };
            if !self.inputs.iter().any(is_same) {
                if let Some(warning) = &input.warning {
                    console::progress(format_args!(
                        "warning: {}: {warning}. Check its text, or save it as UTF-8",
                        input.name
                    ));
                }
                self.inputs.push(input);
            }
        }
        check_total(self.bytes())
    }

    fn bytes(&self) -> usize {
        self.inputs.iter().map(|input| input.content.len()).sum()
    }

    /// A picture that is too much is left out, so the tickets' own text keeps a file's worth of room.
    fn room_for_pictures(&self) -> usize {
        MAX_TOTAL_BYTES.saturating_sub(self.bytes() + MAX_FILE_BYTES)
    }

    fn check_publishing(&self, destination: &Destination) -> Result<()> {
        if destination.settings.intake.publish_private || destination.address.is_none() {
            return Ok(());
        }
        let mut private = Vec::new();
        for input in self.inputs.iter().filter(|input| !self.earlier.has(input)) {
            match &input.origin {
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

/// A digest of where `file` lies, the same for a repository's file in every clone. A pipe has none.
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
