//! Whose words on a pull request are asdlc's own, and whose count as instructions.

use anyhow::Result;

use super::{Branch, Job};
use crate::review::{Account, Comment, Content, Conversation, Marker};

impl Branch {
    /// The marker of a comment that asdlc wrote, now or under another login.
    pub fn marker_of(&self, job: &Job, comment: &Comment) -> Result<Option<Marker>> {
        let (Some(marker), Some(author), Some((forge, pull))) =
            (Marker::of(&comment.body), &comment.author, self.on_forge(job))
        else {
            return Ok(None);
        };
        let is_ours = comment.by_viewer
            || forge.is_ci(author)?
            || author.is_bot() && pull.author.as_ref() == Some(author)
            || forge.can_write(author)?;
        Ok(is_ours.then_some(marker))
    }

    /// Whether a writer, or a bot that the settings name, both wrote and last edited `comment`.
    pub fn counts(&self, job: &Job, comment: &Comment) -> Result<bool> {
        let (Some(author), Some(forge)) = (&comment.author, job.place.forge()) else {
            return Ok(false);
        };
        let is_trusted = |account: &Account| match account.bot_name() {
            Some(name) => Ok((job.settings.review.bots.iter())
                .any(|named| named.trim_end_matches("[bot]").eq_ignore_ascii_case(name))),
            None => forge.can_write(account),
        };
        Ok(!comment.is_minimized
            && Marker::of(&comment.body).is_none()
            && is_trusted(author)?
            && comment.editor.as_ref().map_or(Ok(true), is_trusted)?)
    }

    /// Those of `comments` in which a person who counts says something, oldest first.
    pub fn instructions<'c>(
        &self,
        job: &Job,
        comments: impl IntoIterator<Item = &'c Comment>,
    ) -> Result<Vec<&'c Comment>> {
        let mut trusted = Vec::new();
        for comment in comments {
            if !comment.is_by_bot() && !comment.words().is_empty() && self.counts(job, comment)? {
                trusted.push(comment);
            }
        }
        trusted.sort_by_key(|comment| &comment.created_at);
        // A bare quote or code block starts nothing. It is read along with the next words.
        while trusted.pop_if(|last| last.content() != Content::Words).is_some() {}
        Ok(trusted)
    }

    /// All that writers have said on the pull request, but for threads that the fix stage has taken.
    pub fn all_instructions(&self, job: &Job) -> Result<Vec<&Comment>> {
        let Conversation { comments, reviews, threads, .. } = &self.conversation;
        let mut said: Vec<&Comment> = comments.iter().chain(reviews).collect();
        for thread in threads {
            let markers = thread.comments.iter().map(|comment| self.marker_of(job, comment));
            if markers.collect::<Result<Vec<_>>>()?.iter().all(Option::is_none) {
                said.extend(&thread.comments);
            }
        }
        self.instructions(job, said)
    }
}
