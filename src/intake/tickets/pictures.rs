//! Saves the pictures that issues show, as far as the limits allow.

use std::collections::HashMap;

use anyhow::Result;

use super::mentions;
use super::ticket::FetchedTicket;
use crate::forge::{Attachment, Forge, Issue, Miss};
use crate::intake::document::Document;
use crate::intake::index::Index;
use crate::intake::limits::{MAX_FILE_BYTES, MAX_PICTURES};
use crate::stored::digest;
use crate::support::{text, url};

/// How much of an address is shown.
const MAX_ADDRESS_CHARS: usize = 120;

/// The pictures of one issue and of the issues that it names.
pub struct Pictures {
    /// For each address as it is written, the file's name, or why there is none.
    outcomes: HashMap<String, Result<String, String>>,
    pub saved: Vec<Document>,
    /// The bytes that may still be saved.
    room: usize,
    downloads: usize,
    /// Set once a download got no answer, so that the rest do not each wait for their timeout.
    is_unreachable: bool,
    /// What earlier runs saved.
    earlier: Index,
}

impl Pictures {
    pub fn new(room: usize, earlier: Index) -> Pictures {
        Pictures {
            outcomes: HashMap::new(),
            saved: Vec::new(),
            room,
            downloads: 0,
            is_unreachable: false,
            earlier,
        }
    }

    /// Fetches the pictures in `texts`, which are parts of `issue`. `ticket` names those that
    /// cannot be had.
    pub fn fetch(
        &mut self,
        forge: &dyn Forge,
        issue: &Issue,
        texts: &[&str],
        ticket: &mut FetchedTicket,
    ) -> Result<()> {
        let shown: Vec<_> = texts.iter().flat_map(|text| mentions::pictures(text)).collect();
        let sources: Vec<&str> = shown.iter().map(|picture| picture.source.as_str()).collect();
        for (source, attachment) in sources.iter().zip(forge.attachments(issue, &sources)?) {
            if !self.outcomes.contains_key(*source) {
                let stem = format!("picture-{}", digest(source));
                // A server's bad day must not make an unchanged ticket look new.
                let outcome = self.save(&stem, attachment)?;
                let outcome = outcome.or_else(|cause| self.saved_earlier(&stem).ok_or(cause));
                self.outcomes.insert(source.to_string(), outcome);
            }
            if let Err(cause) = &self.outcomes[*source] {
                ticket.leave_out(&format!("the picture at `{}`", shown_address(source)), cause);
            }
        }
        Ok(())
    }

    /// `markdown`, with each picture's file named in its place.
    pub fn named_in(&self, markdown: &str) -> String {
        let mut text = markdown.to_owned();
        for picture in mentions::pictures(markdown).into_iter().rev() {
            let words = match self.outcomes.get(&picture.source) {
                Some(Ok(name)) => format!("[an image: {name}]"),
                _ => "[an image that was not fetched]".to_owned(),
            };
            text.replace_range(picture.range, &words);
        }
        text
    }

    /// The name of the saved file, or why there is none.
    fn save(&mut self, stem: &str, from: Option<Attachment>) -> Result<Result<String, String>> {
        let refused = |cause: &str| Ok(Err(cause.to_owned()));
        let Some(attachment) = from else { return refused("it is no attachment on the forge") };
        if self.downloads == MAX_PICTURES {
            return refused(&format!("only {} are taken", text::count(MAX_PICTURES, "picture")));
        }
        self.downloads += 1;
        if self.is_unreachable {
            return refused(&Miss::NoAnswer.to_string());
        }
        let answer = attachment.download(MAX_FILE_BYTES)?;
        self.is_unreachable = answer == Err(Miss::NoAnswer);
        let content = match answer {
            Ok(content) => content,
            Err(miss) => return refused(&miss.to_string()),
        };
        let Some(picture) = Document::of_image(stem, content) else {
            return refused("it is not a PNG, JPEG, GIF or WebP image");
        };
        let Some(room) = self.room.checked_sub(picture.content.len()) else {
            return refused("the intake would be too large with it");
        };
        self.room = room;
        let name = picture.name.clone();
        self.saved.push(picture);
        Ok(Ok(name))
    }

    fn saved_earlier(&self, stem: &str) -> Option<String> {
        let mut names = self.earlier.rows.iter().map(|row| &row.snapshot);
        names.find(|name| name.starts_with(stem)).cloned()
    }
}

/// An address as a snapshot may show it. No reader of the issue saw it, so it can hold no prose.
/// Its query can be a credential.
fn shown_address(source: &str) -> String {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || "/:._-%".contains(*c);
    let source = url::replace_logins(source, "");
    source.chars().take_while(is_plain).take(MAX_ADDRESS_CHARS).collect()
}
