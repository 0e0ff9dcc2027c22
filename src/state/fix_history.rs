//! What earlier rounds of fixes did, from the markers of asdlc's comments and its commits'
//! trailers.

use std::collections::HashSet;

use super::{RoundSummary, trailer};
use crate::git::{Message, Oid};

pub struct FixHistory {
    /// The summaries of the rounds that have ended, oldest first.
    pub summaries: Vec<RoundSummary>,
    /// The branch's own commits, newest first.
    pub commits: Vec<(Oid, Message)>,
}

impl FixHistory {
    /// Whether no summary has ended this round yet.
    pub fn is_open(&self, round: u32) -> bool {
        self.summaries.iter().all(|summary| summary.round < round)
    }

    /// The number of the open round.
    pub fn round(&self) -> u32 {
        let after_summaries = self.summaries.iter().map(|summary| summary.round.saturating_add(1));
        let of_commits = self.commits.iter().filter_map(|(_, message)| trailer::round_of(message));
        after_summaries.chain(of_commits).max().unwrap_or(1)
    }

    /// The open round's commits, oldest first.
    pub fn open_commits(&self) -> impl Iterator<Item = &(Oid, Message)> {
        self.commits.iter().rev().filter(|(_, message)| self.is_of_open_round(message))
    }

    /// The commits that only fixes have followed, the head left out.
    pub fn before_the_fixes(&self) -> impl Iterator<Item = &Oid> {
        let fixes = self.commits.iter().take_while(|(_, message)| trailer::is_fix(message)).count();
        self.commits.iter().skip(1).take(fixes).map(|(id, _)| id)
    }

    /// The newest commit that was made for the request with this key.
    pub fn fix_of(&self, key: &str) -> Option<&(Oid, Message)> {
        self.commits.iter().find(|(_, message)| trailer::fixes(message, key))
    }

    /// The keys of the requests that a summary has answered.
    pub fn summarised(&self) -> HashSet<&str> {
        self.summaries.iter().flat_map(|summary| &summary.handled).map(String::as_str).collect()
    }

    /// The keys of the comments that the spec's or a task's author has taken in.
    pub fn heard(&self) -> HashSet<String> {
        self.commits.iter().flat_map(|(_, message)| trailer::heard_in(message)).collect()
    }

    /// How many rounds in a row only bots and checks have asked for. A person's push starts the
    /// count again.
    pub fn unattended_rounds(&self) -> u32 {
        let mut earlier = self.commits.iter().filter(|(_, it)| !self.is_of_open_round(it));
        let round_began_at = earlier.next().map(|(id, _)| id);
        let last = self.summaries.last().filter(|summary| Some(&summary.head) == round_began_at);
        last.map_or(0, |summary| summary.unattended)
    }

    fn is_of_open_round(&self, message: &Message) -> bool {
        trailer::round_of(message).is_some_and(|round| self.is_open(round))
    }
}
