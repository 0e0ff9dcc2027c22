//! The one status comment, on the issue or pull request where a person asked.
//!
//! On a pull request the stages write it too. Their text and key stay, and the workflow's part
//! comes last.

use anyhow::Result;

use super::{Item, runner};
use crate::forge::Forge;
use crate::review::{Body, Comment, Marker, fenced};

const KIND: &str = "status";
const HEADING: &str = "**Workflow:**";

pub struct StatusComment<'a> {
    pub forge: &'a dyn Forge,
    pub item: &'a Item,
}

/// asdlc may have written it under another login. A stranger's copy does not count.
pub(super) fn find<'a>(forge: &dyn Forge, comments: &'a [Comment]) -> Result<Option<&'a Comment>> {
    for comment in comments.iter().rev() {
        if Marker::of(&comment.body).is_some_and(|marker| marker.kind == KIND)
            && let Some(author) = &comment.author
            && (comment.by_viewer || author.is_bot() || forge.can_write(author)?)
        {
            return Ok(Some(comment));
        }
    }
    Ok(None)
}

impl StatusComment<'_> {
    pub fn show(&self, news: &str) -> Result<()> {
        self.write(|of_stage| format!("{of_stage}\n\n{HEADING} {news}{}", log()))
    }

    /// The cause replaces the stage's text, which is either out of date or says the same.
    pub fn show_failure(&self, cause: &str, next_step: &str) -> Result<()> {
        let log = log();
        let cause = fenced(cause);
        let again = "Comment `/asdlc` to try again.";
        self.write(|_| format!("{HEADING} asdlc stopped.{log}\n\n{cause}\n\n{next_step} {again}"))
    }

    fn write(&self, markdown: impl Fn(&str) -> String) -> Result<()> {
        let comments = match self.item {
            Item::Issue { number, .. } => self.forge.issue(*number)?.comments,
            Item::Pull { number, .. } => self.forge.pull(*number)?.1.comments,
        };
        let old = find(self.forge, &comments)?;
        let text = old.map_or("", |comment| &comment.body);
        let of_stage = text.lines().skip(1).take_while(|line| !line.starts_with(HEADING));
        let marker = Marker::of(text).unwrap_or_else(|| Marker::new(KIND, ""));
        let body = Body::new(&marker, &markdown(Vec::from_iter(of_stage).join("\n").trim()));
        if body.is(text) {
            return Ok(());
        }
        self.forge.put_comment(self.item.number(), old.map(|comment| comment.id), &body)
    }
}

fn log() -> String {
    runner::log_url().map_or_else(String::new, |url| format!(" ([log]({url}))"))
}
