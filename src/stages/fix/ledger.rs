//! What earlier rounds did, from the markers of asdlc's comments and the trailers of its commits.

use std::collections::HashSet;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::git::{Message, Oid};
use crate::review::{Comment, Marker, Thread};
use crate::stages::{Branch, Job, spec_state};

const REPLY: &str = "reply";
const SUMMARY: &str = "summary";
const ROUND_TRAILER: &str = "Asdlc-Round";
const FIXED_TRAILER: &str = "Asdlc-Fixed";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Handling {
    Fixed,
    Answered,
    Deferred,
    /// Nothing was changed for it, and its writer is to say whether that will do.
    Unchanged,
    /// The branch has no fix.
    Failed,
    /// The rounds are used up.
    Escalated,
}

/// The marker of a reply in a thread.
#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub round: u32,
    /// The key of the comment that it answers.
    pub to: String,
    pub handling: Handling,
}

/// The marker of a summary, which ends a round.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub round: u32,
    pub head: Oid,
    /// How many rounds in a row only bots and checks have asked for.
    pub unattended: u32,
    /// The keys of what has no thread to reply in.
    pub handled: Vec<String>,
    /// Those of them that need a person.
    pub stuck: Vec<String>,
}

pub struct Ledger {
    pub summaries: Vec<Summary>,
    /// The branch's own, newest first.
    commits: Vec<(Oid, Message)>,
}

impl Ledger {
    pub fn read(job: &Job, branch: &Branch) -> Result<Ledger> {
        let said = branch.said(job, SUMMARY)?;
        Ok(Ledger {
            summaries: said.iter().filter_map(|(marker, _)| parse(marker, SUMMARY)).collect(),
            commits: job.repo.commits_between(&job.base.tip.id, &branch.start(job).id)?,
        })
    }

    /// Whether no summary has ended this round yet.
    pub fn is_open(&self, round: u32) -> bool {
        self.summaries.iter().all(|summary| summary.round < round)
    }

    /// The number of the open round.
    pub fn round(&self) -> u32 {
        let next = self.summaries.iter().map(|summary| summary.round.saturating_add(1));
        next.chain(self.commits.iter().filter_map(|(_, it)| round_of(it))).max().unwrap_or(1)
    }

    /// The open round's commits, oldest first.
    pub fn open_commits(&self) -> impl Iterator<Item = &(Oid, Message)> {
        self.commits.iter().rev().filter(|(_, it)| self.is_of_open_round(it))
    }

    /// The commits that only fixes have followed, the head left out.
    pub fn before_the_fixes(&self) -> impl Iterator<Item = &Oid> {
        self.commits.windows(2).take_while(|pair| is_fix(&pair[0].1)).map(|pair| &pair[1].0)
    }

    pub fn fix_of(&self, key: &str) -> Option<&(Oid, Message)> {
        let keys = |message: &'_ Message| message.trailer(FIXED_TRAILER).unwrap_or("").to_owned();
        self.commits.iter().find(|(_, message)| keys(message).split(' ').any(|it| it == key))
    }

    pub fn summarised(&self) -> HashSet<&str> {
        self.summaries.iter().flat_map(|summary| &summary.handled).map(String::as_str).collect()
    }

    /// The keys of the comments that the spec's or a task's author has taken in.
    pub fn heard(&self) -> HashSet<String> {
        self.commits.iter().flat_map(|(_, message)| spec_state::heard_in(message)).collect()
    }

    /// A person's push starts the count again.
    pub fn unattended_rounds(&self) -> u32 {
        let found_at = self.commits.iter().find(|(_, it)| !self.is_of_open_round(it));
        let last = self.summaries.last().filter(|it| Some(&it.head) == found_at.map(|(id, _)| id));
        last.map_or(0, |summary| summary.unattended)
    }

    fn is_of_open_round(&self, message: &Message) -> bool {
        round_of(message).is_some_and(|round| self.is_open(round))
    }
}

impl Handling {
    pub fn needs_a_person(self) -> bool {
        matches!(self, Handling::Failed | Handling::Escalated)
    }
}

impl Reply {
    /// asdlc's replies in `thread`, oldest first.
    pub fn all_in<'t>(
        job: &Job,
        branch: &Branch,
        thread: &'t Thread,
    ) -> Result<Vec<(Reply, &'t Comment)>> {
        let mut replies = Vec::new();
        for comment in &thread.comments {
            let reply = branch.marker_of(job, comment)?.and_then(|marker| parse(&marker, REPLY));
            replies.extend(reply.map(|reply| (reply, comment)));
        }
        Ok(replies)
    }

    pub fn marker(&self) -> Marker {
        Marker::new(REPLY, serde_json::json!(self))
    }
}

impl Summary {
    pub fn marker(&self) -> Marker {
        Marker::new(SUMMARY, serde_json::json!(self))
    }
}

pub fn with_record<'a>(
    message: Message,
    round: u32,
    keys: impl Iterator<Item = &'a str>,
) -> Message {
    message
        .with_trailer(ROUND_TRAILER, round)
        .with_trailer(FIXED_TRAILER, Vec::from_iter(keys).join(" "))
}

/// Whether the fix stage made the commit with this message.
pub fn is_fix(message: &Message) -> bool {
    round_of(message).is_some()
}

fn round_of(message: &Message) -> Option<u32> {
    message.trailer(ROUND_TRAILER)?.parse().ok()
}

fn parse<T: DeserializeOwned>(marker: &Marker, kind: &str) -> Option<T> {
    serde_json::from_str(&marker.key).ok().filter(|_| marker.kind == kind)
}
