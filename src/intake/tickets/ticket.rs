//! A ticket as its service gave it, and as the page of Markdown that is committed.

use anyhow::Result;

use super::inline_html;
use crate::intake::document::Document;
use crate::review::visible;
use crate::support::text::one_line;
use crate::support::{console, text};

/// A ticket, page or design, with only what says something about the work. A status or a date would
/// make every edit to the ticket look like a new request.
pub struct FetchedTicket {
    title: String,
    url: String,
    /// Headings, each with its Markdown.
    sections: Vec<(String, String)>,
    pub attachments: Vec<Document>,
    /// The pictures that its text names, and that of `linked`.
    pub pictures: Vec<Document>,
    /// The issues that it names, by number.
    pub linked: Vec<(u64, FetchedTicket)>,
    /// What it points to and was not fetched, each with the reason.
    left_out: Vec<String>,
    pub is_private: bool,
    /// Why its text may not be what the author wrote.
    pub warning: Option<String>,
}

/// A comment on an issue.
pub struct IssueComment<'a> {
    pub author: &'a str,
    pub body: &'a str,
    pub is_trusted: bool,
}

impl FetchedTicket {
    /// An empty ticket. It is private until a service says otherwise.
    pub fn new(title: &str, url: impl Into<String>) -> FetchedTicket {
        FetchedTicket {
            title: title.to_owned(),
            url: url.into(),
            sections: Vec::new(),
            attachments: Vec::new(),
            pictures: Vec::new(),
            linked: Vec::new(),
            left_out: Vec::new(),
            is_private: true,
            warning: None,
        }
    }

    /// Adds a section. Each is cleaned alone, so that markup left open in one cannot hide or reveal
    /// another.
    pub fn add(&mut self, heading: &str, markdown: &str) -> Result<()> {
        self.add_literal(heading, visible(&inline_html::as_text(markdown)?));
        Ok(())
    }

    /// Adds a section of text that is clean already, such as [`literal`] parts.
    pub fn add_literal(&mut self, heading: &str, text: String) {
        if !text.is_empty() {
            self.sections.push((heading.to_owned(), text.trim_end().to_owned()));
        }
    }

    pub fn add_comments(&mut self, comments: &[IssueComment]) -> Result<()> {
        let is_command = |comment: &&IssueComment| comment.body.trim() == "/asdlc";
        for comment in comments.iter().filter(|it| it.is_trusted && !is_command(it)) {
            self.add(&format!("Comment by {}", comment.author), comment.body)?;
        }
        let strangers = comments.iter().filter(|comment| !comment.is_trusted).count();
        if strangers > 0 {
            let count = text::count(strangers, "comment");
            console::progress(format_args!(
                "intake: left out {count} by people without write access"
            ));
        }
        Ok(())
    }

    /// Tells the user, and later the agent, that `what` was not fetched.
    pub fn leave_out(&mut self, what: &str, cause: &str) {
        let entry = format!("{what}: {cause}");
        if !self.left_out.contains(&entry) {
            console::progress(format_args!("warning: not fetched: {entry}"));
            self.left_out.push(entry);
        }
    }

    /// The page of the ticket whose snapshot is called `{stem}.md`.
    pub fn page(&self, stem: &str) -> String {
        let mut page = format!("# {}\n", literal(&self.title));
        if !self.url.is_empty() {
            page += &format!("\nFrom {}\n", self.url);
        }
        for (heading, body) in &self.sections {
            page += &format!("\n## {}\n\n{body}\n", literal(heading));
        }
        if !self.linked.is_empty() {
            page += "\n## Linked issues\n\nThese are background, unless the text above asks for their work too.\n\n";
        }
        for (number, linked) in &self.linked {
            page += &format!(
                "- #{number}, {}: {}\n",
                literal(&linked.title),
                linked_file(stem, *number)
            );
        }
        if !self.left_out.is_empty() {
            page += "\n## Not fetched\n\n";
        }
        page.extend(self.left_out.iter().map(|entry| format!("- {entry}\n")));
        page
    }
}

/// The name of the snapshot of an issue that the ticket `stem` names.
pub fn linked_file(stem: &str, number: u64) -> String {
    format!("{stem}.linked-{number}.md")
}

/// Text that its service shows as it is, on one line and without invisible characters.
pub fn literal(text: &str) -> String {
    let line = one_line(text).replace('`', "'");
    visible(&format!("`{line} `")).trim_matches(['`', ' ']).to_owned()
}
