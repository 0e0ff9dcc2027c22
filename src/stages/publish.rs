//! Brings a pull request to the state that a stage wants, writing only what differs.
//! Without a forge, none of this does anything.

mod notes;

use anyhow::Result;

use super::{Branch, Job, fix, pull_template, wording};
use crate::approval::Approval;
use crate::change::Track;
use crate::gates::Report;
use crate::git::Oid;
use crate::review::description::{self, Frame};
use crate::review::{Body, Comment, Marker, headline};
use crate::support::console;
use crate::{forge, openspec};

const STATUS: &str = "status";
/// Starts the part of the status comment that says why the last run stopped.
const TROUBLE: &str = "\n**Stopped.** ";

/// What a pull request waits for. It has one of these labels at most, except that one which is
/// ready for review can also have a thread that needs arbitration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    NeedsClarification,
    NeedsArbitration,
    SpecReview,
    ImplReview,
}

impl Label {
    const ALL: [Label; 4] =
        [Label::NeedsClarification, Label::NeedsArbitration, Label::SpecReview, Label::ImplReview];

    fn name(self) -> &'static str {
        match self {
            Label::NeedsClarification => "asdlc:needs-clarification",
            Label::NeedsArbitration => "asdlc:needs-human-arbitration",
            Label::SpecReview => "asdlc:spec-review",
            Label::ImplReview => "asdlc:impl-review",
        }
    }
}

impl Branch {
    /// Opens the pull request as a draft, or updates asdlc's part of its description.
    pub fn describe(&mut self, job: &Job, title: &str, markdown: &str) -> Result<()> {
        let Some(forge) = job.place.forge() else { return Ok(()) };
        let naming = &job.settings.naming;
        let track = self.track;
        let frame_of = |description: &str| {
            pull_template::frame((job.place, forge), naming, (&job.base, &self.name), description)
        };
        let Some(pull) = &mut self.pull else {
            let mut frame = frame_of("")?.expect("an empty description is nobody's");
            // A change with an id of its own may be only a part of the issue.
            let whole = job.about().ticket.filter(|it| it.is_issue() && it.change() == job.change);
            if let (Some(issue), Track::Impl) = (whole, track) {
                frame = frame.closing(issue);
            }
            let body = frame.around(markdown);
            let title = headline(title, |it| naming.title(track, job.about(), it));
            let open = || forge.open_pull(&self.name, &job.base.branch, &title, &body);
            let pull = forge::create_once(open, || forge.open_pull_from(&self.name))?;
            console::progress(format_args!("opened {}", pull.url));
            self.pull = Some(pull);
            return Ok(());
        };
        let mut frame = frame_of(&pull.body)?;
        // People fill in a template while asdlc works, and an implementation can take hours.
        let may_be_stale = |it: &Frame| track == Track::Impl || !it.is_bare();
        if frame.as_ref().is_some_and(|it| may_be_stale(it) && !it.around(markdown).is(&pull.body))
        {
            pull.body = forge.pull(pull.number)?.0.body;
            frame = frame_of(&pull.body)?;
        }
        match frame.map(|frame| frame.around(markdown)) {
            // A person wrote this description, and it stays theirs.
            None => self.keep_comment(job, &Marker::new(description::KIND, ""), markdown)?,
            Some(body) if body.is(&pull.body) => {}
            Some(body) => {
                forge.describe_pull(pull, &body)?;
                pull.body = body.as_str().to_owned();
            }
        }
        Ok(())
    }

    /// [`Branch::describe`] for an implementation, with the gates' report and the review if it has them.
    pub fn describe_work(
        &mut self,
        job: &Job,
        tree: &Oid,
        evidence: Option<(&Report, &str)>,
    ) -> Result<()> {
        let files = job.files(tree)?;
        // On the one-PR track, this is the spec's pull request too.
        let has_spec = matches!(job.approval, Approval::Missing | Approval::Own(_));
        let notes = if has_spec && job.place.forge().is_some() {
            self.notes(job, tree)?
        } else {
            String::new()
        };
        let description = wording::impl_description(job, &files, evidence, &notes);
        self.describe(job, &openspec::title(&files, &job.change), &description)
    }

    /// Only a pull request that waits for review is not a draft.
    pub fn set_label(&mut self, job: &Job, wanted: Option<Label>) -> Result<()> {
        let is_draft = !matches!(wanted, Some(Label::SpecReview | Label::ImplReview));
        let is_disputed =
            !is_draft && self.has_label(Label::NeedsArbitration) && fix::needs_a_person(job, self)?;
        let is_missing = wanted.is_some_and(|label| !self.has_label(label));
        let (Some(forge), Some(pull)) = (job.place.forge(), &mut self.pull) else { return Ok(()) };
        // A person who made a labelled pull request a draft again meant it.
        if pull.is_draft != is_draft && (is_draft || is_missing) {
            forge.set_draft(pull, is_draft)?;
            pull.is_draft = is_draft;
        }
        for label in Label::ALL.into_iter().filter(|label| Some(*label) != wanted) {
            self.put_label(job, label, is_disputed && label == Label::NeedsArbitration)?;
        }
        wanted.map_or(Ok(()), |label| self.put_label(job, label, true))
    }

    /// Beside no review label, the arbitration label is another stage's, and stays.
    pub fn flag_arbitration(&mut self, job: &Job, is_needed: bool) -> Result<()> {
        if is_needed || self.has_label(Label::SpecReview) || self.has_label(Label::ImplReview) {
            self.put_label(job, Label::NeedsArbitration, is_needed)?;
        }
        Ok(())
    }

    fn put_label(&mut self, job: &Job, label: Label, is_wanted: bool) -> Result<()> {
        let is_there = self.has_label(label);
        let (Some(forge), Some(pull)) = (job.place.forge(), &mut self.pull) else { return Ok(()) };
        if is_wanted && !is_there {
            forge.add_label(pull, label.name())?;
            pull.labels.push(label.name().to_owned());
        } else if is_there && !is_wanted {
            forge.remove_label(pull, label.name())?;
            pull.labels.retain(|it| it != label.name());
        }
        Ok(())
    }

    pub fn has_label(&self, label: Label) -> bool {
        self.pull.iter().flat_map(|pull| &pull.labels).any(|it| it == label.name())
    }

    /// Rewrites the one status comment. Its key, kept if `None`, tells a later run what is due.
    pub fn show_status(&mut self, job: &Job, key: Option<&str>, markdown: &str) -> Result<()> {
        let key = key.map(String::from).map_or_else(|| self.status_key(job), Ok)?;
        self.keep_comment(job, &Marker::new(STATUS, key), markdown)
    }

    /// Adds to the status comment why the run stopped.
    pub fn show_trouble(&mut self, job: &Job, markdown: &str) -> Result<()> {
        // The write that failed may have taken effect, and may have been this very comment.
        self.read_again(job)?;
        let status = self.status_text(job)?;
        let before = status.split(TROUBLE).next().unwrap_or_default();
        self.show_status(job, None, &format!("{}\n{TROUBLE}{markdown}", before.trim()))
    }

    /// Leaves the status comment as if no run had stopped.
    pub fn clear_trouble(&mut self, job: &Job) -> Result<()> {
        let status = self.status_text(job)?;
        let Some((before, _)) = status.split_once(TROUBLE) else { return Ok(()) };
        if !before.trim().is_empty() {
            return self.show_status(job, None, before);
        }
        let id = self.said(job, STATUS)?.pop().expect("it was just read").1.id;
        self.on_forge(job).map_or(Ok(()), |(forge, pull)| forge.delete_comment(pull, id))?;
        self.conversation.comments.retain(|comment| comment.id != id);
        Ok(())
    }

    /// From the line break after its marker on.
    pub fn status_text(&self, job: &Job) -> Result<String> {
        let body = self.said(job, STATUS)?.pop().map_or("", |(_, comment)| &comment.body);
        Ok(body.lines().skip(1).flat_map(|line| ["\n", line]).collect())
    }

    pub fn status_key(&self, job: &Job) -> Result<String> {
        Ok(self.said(job, STATUS)?.pop().map(|(marker, _)| marker.key).unwrap_or_default())
    }

    pub fn say_once(&mut self, job: &Job, marker: &Marker, markdown: &str) -> Result<()> {
        if self.said(job, &marker.kind)?.iter().any(|(said, _)| said == marker) {
            return Ok(());
        }
        self.post(job, Body::new(marker, markdown))
    }

    /// asdlc's own comments of one kind, oldest first.
    pub fn said(&self, job: &Job, kind: &str) -> Result<Vec<(Marker, &Comment)>> {
        let mut said = Vec::new();
        for comment in &self.conversation.comments {
            if Marker::of(&comment.body).is_some_and(|marker| marker.kind == kind) {
                said.extend(self.marker_of(job, comment)?.map(|marker| (marker, comment)));
            }
        }
        Ok(said)
    }

    fn keep_comment(&mut self, job: &Job, marker: &Marker, markdown: &str) -> Result<()> {
        let (Some(forge), Some(pull)) = (job.place.forge(), &self.pull) else { return Ok(()) };
        let body = Body::new(marker, markdown);
        let Some(id) = self.said(job, &marker.kind)?.pop().map(|(_, comment)| comment.id) else {
            return self.post(job, body);
        };
        let comment = self
            .conversation
            .comments
            .iter_mut()
            .find(|it| it.id == id)
            .expect("it was just found");
        if !body.is(&comment.body) {
            forge.edit_comment(pull, id, &body)?;
            comment.body = body.as_str().to_owned();
        }
        Ok(())
    }

    fn post(&mut self, job: &Job, body: Body) -> Result<()> {
        let Some((forge, pull)) = self.on_forge(job) else { return Ok(()) };
        let find = || {
            let mut comments = forge.pull(pull.number)?.1.comments.into_iter();
            Ok(comments.rfind(|comment| comment.by_viewer && body.is(&comment.body)))
        };
        let comment = forge::create_once(|| forge.comment(pull, &body), find)?;
        self.conversation.comments.push(comment);
        Ok(())
    }
}
