//! Fetches tickets, pages and designs. Only the host does so, and no token leaves it.

mod command;
mod confluence;
mod figma;
mod inline_html;
mod issue;
mod jira;
mod reference;

use anyhow::{Context, Result};

pub use reference::Reference;

use super::Destination;
use super::document::Document;
use crate::forge::Address;
use crate::review::visible;
use crate::support::text::one_line;
use crate::support::{console, error, text};

/// Holds only what says something about the work. A status or a date would make every edit to
/// the ticket look like a new request.
pub struct Ticket {
    title: String,
    url: String,
    /// Headings, each with its Markdown.
    sections: Vec<(String, String)>,
    pub attachments: Vec<Document>,
    pub is_private: bool,
    /// Why its text may not be what the author wrote.
    pub doubt: Option<String>,
}

/// A comment on an issue.
struct Remark<'a> {
    author: &'a str,
    body: &'a str,
    is_trusted: bool,
}

pub fn fetch(reference: &Reference, destination: &Destination) -> Result<Ticket> {
    let settings = destination.settings;
    let has_only_a_command = settings.jira.url.is_none() && !settings.intake.command.is_empty();
    let ticket = match reference {
        Reference::Issue { host, path, number } => {
            let address = repository(host.as_deref(), path.as_deref(), destination.address)?;
            let ticket = issue::fetch(&address, *number, destination);
            // What is open to all on a company's own server is not open to the world.
            let is_exposed = ["github.com", "gitlab.com"].contains(&&*address.host)
                || destination.address.is_some_and(|own| own.host == address.host);
            ticket.map(|it| Ticket { is_private: it.is_private || !is_exposed, ..it })
        }
        Reference::Jira { key, link: None } if has_only_a_command => command::fetch(key, settings),
        Reference::Jira { key, link } => jira::fetch(key, link.as_deref(), settings),
        Reference::Confluence { page, link } => confluence::fetch(page, link, settings),
        Reference::Figma { file, node } => figma::fetch(file, node.as_deref(), settings),
        Reference::Other(typed) => command::fetch(typed, settings),
    };
    ticket.with_context(|| format!("cannot fetch {}", reference.name(destination.address)))
}

fn repository(host: Option<&str>, path: Option<&str>, home: Option<&Address>) -> Result<Address> {
    let host = host.or(home.map(|home| &*home.host)).unwrap_or("github.com");
    let path = path.or(home.map(|home| &*home.path)).ok_or_else(|| {
        error::usage(
            "this repository is on no forge, so a number names no issue",
            "Give the issue's URL.",
        )
    })?;
    Ok(Address { host: host.to_owned(), path: path.to_owned() })
}

impl Ticket {
    /// It is private until a service says otherwise.
    fn new(title: &str, url: impl Into<String>) -> Ticket {
        Ticket {
            title: title.to_owned(),
            url: url.into(),
            sections: Vec::new(),
            attachments: Vec::new(),
            is_private: true,
            doubt: None,
        }
    }

    /// Each part is cleaned alone, so that markup left open in one cannot hide or reveal another.
    fn add(&mut self, heading: &str, markdown: &str) -> Result<()> {
        self.add_literal(heading, visible(&inline_html::as_text(markdown)?));
        Ok(())
    }

    /// For text that is clean already, such as [`literal`] parts.
    fn add_literal(&mut self, heading: &str, text: String) {
        if !text.is_empty() {
            self.sections.push((heading.to_owned(), text.trim_end().to_owned()));
        }
    }

    fn add_remarks(&mut self, remarks: &[Remark]) -> Result<()> {
        let is_command = |remark: &&Remark| remark.body.trim() == "/asdlc";
        for remark in remarks.iter().filter(|it| it.is_trusted && !is_command(it)) {
            self.add(&format!("Comment by {}", remark.author), remark.body)?;
        }
        let strangers = remarks.iter().filter(|remark| !remark.is_trusted).count();
        if strangers > 0 {
            let count = text::count(strangers, "comment");
            console::progress(format_args!(
                "intake: left out {count} by people without write access"
            ));
        }
        Ok(())
    }

    pub fn page(&self) -> String {
        let mut page = format!("# {}\n", literal(&self.title));
        if !self.url.is_empty() {
            page += &format!("\nFrom {}\n", self.url);
        }
        for (heading, body) in &self.sections {
            page += &format!("\n## {}\n\n{body}\n", literal(heading));
        }
        page
    }
}

/// Text that its service shows as it is, on one line and without invisible characters.
fn literal(text: &str) -> String {
    let line = one_line(text).replace('`', "'");
    visible(&format!("`{line} `")).trim_matches(['`', ' ']).to_owned()
}
