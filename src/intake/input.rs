//! One file of the intake, checked for credentials.

use std::fs::File;
use std::io::Read;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;

use super::document::{Document, Format, first_heading};
use super::limits::MAX_FILE_BYTES;
use super::tickets::{FetchedTicket, linked_file};
use crate::change::ChangeId;
use crate::secret;
use crate::support::{console, error};

/// The request's words, or one of its files, tickets, attachments or pictures.
pub struct Input {
    /// The name that its snapshot gets, unless that is taken or unsafe.
    pub name: String,
    pub content: Vec<u8>,
    pub format: Format,
    /// As UTF-8 with LF line ends.
    pub text: Option<String>,
    pub origin: Origin,
    pub heading: Option<String>,
    /// Why `text` may not be what the author wrote. The user and the index are told.
    pub warning: Option<String>,
    /// A short digest of where a file lies. It tells an edit of that file from another file with
    /// the same name and heading.
    pub place: Option<String>,
    /// Whether it is a picture inside another input.
    pub is_embedded: bool,
    /// Whether another input gives its name, so that it is kept even if it is a duplicate.
    pub is_cited: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Origin {
    Words,
    /// As the user typed it. It is shown in errors, and never recorded.
    File(Utf8PathBuf),
    Ticket {
        name: String,
        is_private: bool,
    },
}

impl Input {
    pub fn of_words(words: &str) -> Result<Input> {
        refuse_credentials("the requirement", words)?;
        Ok(Input::of_text("request.md".into(), format!("{}\n", words.trim()), Origin::Words))
    }

    /// The file, then the pictures inside it.
    pub fn of_file(path: &Utf8Path) -> Result<Vec<Input>> {
        let mut content = Vec::new();
        // A pipe does not tell its size.
        (File::open(path))
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content))
            .map_err(|cause| {
                error::usage(
                    format!("cannot read {path}: {cause}"),
                    "Give --from-file a file's path.",
                )
            })?;
        if content.len() > MAX_FILE_BYTES {
            return Err(error::too_large(path, MAX_FILE_BYTES));
        }
        let document = Document::read(path.file_name().unwrap_or("file"), content);
        let document = document.with_context(|| format!("cannot use {path}"))?.ok_or_else(|| {
            error::usage(
                format!("{path} is not text, HTML, docx, PDF, or a PNG, JPEG, GIF or WebP image"),
                "Save it as one of those, without a password. Save a spreadsheet as CSV, and text \
                 as UTF-8 with no NUL bytes.",
            )
        })?;
        if document.format != Format::Pdf
            && document.text.as_deref().is_some_and(str::is_empty)
            && document.pictures.is_empty()
        {
            return Err(error::usage(format!("{path} has no text"), "Check that it was saved."));
        }
        for text in document.all_text() {
            refuse_credentials(path.as_str(), &text)?;
        }
        Ok(Input::of_document(document, &Origin::File(path.to_owned())))
    }

    /// The ticket's page, then its linked issues, pictures and attachments.
    /// The user may have no way to edit them, so a
    /// credential there is redacted and not refused.
    pub fn of_ticket(name: &str, ticket: FetchedTicket) -> Vec<Input> {
        let origin = Origin::Ticket { name: name.to_owned(), is_private: ticket.is_private };
        let known = secret::of_host();
        let redacted = |file: String, text: &str| {
            let clean = secret::redact(text, &known);
            if clean != text {
                console::progress(format_args!(
                    "warning: a credential in {name} was left out of {file}; revoke it"
                ));
            }
            Input::of_text(file, clean, origin.clone())
        };
        let stem = ChangeId::from_words(name).to_string();
        let page = redacted(format!("{stem}.md"), &ticket.page(&stem));
        let mut inputs = vec![Input { warning: ticket.warning, ..page }];
        let linked = (ticket.linked.iter())
            .map(|(number, issue)| redacted(linked_file(&stem, *number), &issue.page(&stem)));
        let pictures = ticket.pictures.into_iter().flat_map(|it| Input::of_document(it, &origin));
        inputs.extend(linked.chain(pictures).map(|input| Input { is_cited: true, ..input }));
        for document in ticket.attachments {
            if document.all_text().all(|text| secret::find(&text, &known).is_empty()) {
                inputs.extend(Input::of_document(document, &origin));
            } else {
                let text = document.text.as_deref().unwrap_or_default();
                let clean = redacted(format!("{}.txt", document.name), text);
                inputs.push(Input { warning: document.warning, ..clean });
            }
        }
        inputs
    }

    /// The first heading, or else its name.
    pub fn title(&self) -> String {
        static DESCRIBED_IMAGE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\[an image: [^\]]*\]").unwrap());
        let stem = Utf8Path::new(&self.name).file_stem();
        let title = self.heading.as_deref().or(stem).unwrap_or_default().trim();
        match self.format {
            // What a logo shows does not name the request.
            Format::Html => DESCRIBED_IMAGE.replace_all(title, "[an image]").into_owned(),
            _ => title.to_owned(),
        }
    }

    fn of_text(name: String, text: String, origin: Origin) -> Input {
        Input {
            name,
            content: text.clone().into_bytes(),
            format: Format::Markdown,
            heading: first_heading(&text),
            text: Some(text),
            origin,
            warning: None,
            place: None,
            is_embedded: false,
            is_cited: false,
        }
    }

    fn of_document(document: Document, origin: &Origin) -> Vec<Input> {
        let Document { name, content, format, text, heading, warning, pictures, .. } = document;
        let own = Input {
            name,
            content,
            format,
            text: text.filter(|text| !text.is_empty()),
            origin: origin.clone(),
            heading,
            warning,
            place: None,
            is_embedded: false,
            is_cited: false,
        };
        let pictures = pictures.into_iter().flat_map(|it| Input::of_document(it, origin));
        [own].into_iter().chain(pictures.map(|it| Input { is_embedded: true, ..it })).collect()
    }
}

fn refuse_credentials(what: &str, text: &str) -> Result<()> {
    let Some(found) = secret::find(text, &secret::of_host()).into_iter().next() else {
        return Ok(());
    };
    Err(error::usage(
        format!("{what} holds {} on line {} of its text", found.kind, found.line),
        "Intake is committed, so remove it, from tracked changes and comments too. If it is a \
         made-up value, put the word EXAMPLE in it.",
    ))
}
