//! What an agent was asked to do, in terms that hold from one run to the next.

use std::collections::BTreeSet;

use clap::ValueEnum;

use crate::agent::{Prompt, Role};
use crate::change::{Track, sha256_hex};
use crate::git::Message;
use crate::stages::Stage;

const TRACK: &str = "Asdlc-Track";
const STAGE: &str = "Asdlc-Stage";
const KIND: &str = "Asdlc-Step";
const TOPIC: &str = "Asdlc-Topic";

/// How each item of a fixer's prompt begins.
const ITEM_HEADINGS: [&str; 3] = ["## Thread ", "## Check ", "## Merge"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub track: Track,
    pub stage: Stage,
    pub kind: Kind,
    /// Digests of what it is about: a request, a task or review threads. Empty if that is not known.
    topics: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    Spec,
    Amendment,
    Plan,
    Red,
    Green,
    Repair,
    Fix,
    Conflicts,
}

impl Step {
    pub fn new(track: Track, stage: Stage, prompt: &Prompt) -> Step {
        let section = |tag| Vec::from_iter(prompt.section(tag));
        let (kind, topics) = match prompt.role() {
            Role::Spec if prompt.section("amendment").is_some() => {
                (Kind::Amendment, section("amendment"))
            }
            Role::Spec => (Kind::Spec, section("request")),
            Role::Plan => (Kind::Plan, Vec::new()),
            Role::Red => (Kind::Red, Vec::from_iter(prompt.task())),
            Role::Green => (Kind::Green, Vec::from_iter(prompt.task())),
            _ if prompt.section("conflicts").is_some() => (Kind::Conflicts, Vec::new()),
            _ if stage == Stage::Verify => (Kind::Repair, Vec::new()),
            _ => {
                let lines = prompt.section("threads").unwrap_or_default().lines();
                let is_heading = |line: &&str| ITEM_HEADINGS.iter().any(|it| line.starts_with(it));
                (Kind::Fix, lines.filter(is_heading).collect())
            }
        };
        Step { track, stage, kind, topics: topics.into_iter().map(digest).collect() }
    }

    /// Whether work on `other` is work on this step too, wholly or in part.
    pub fn overlaps(&self, other: &Step) -> bool {
        let is_unknown = self.topics.is_empty() || other.topics.is_empty();
        self.track == other.track
            && self.kind == other.kind
            && (is_unknown || !self.topics.is_disjoint(&other.topics))
    }

    /// The last part of its draft's ref.
    pub fn name(&self) -> String {
        let topics = String::from_iter(self.topics.iter().map(String::as_str));
        format!("{}-{}", self.kind, digest(&format!("{}{topics}", track_name(self.track))))
    }

    /// The message of its draft's commit.
    pub fn message(&self) -> Message {
        let message = Message::new(format!("Draft of the {} step", self.kind))
            .with_trailer(TRACK, track_name(self.track))
            .with_trailer(STAGE, self.stage)
            .with_trailer(KIND, self.kind);
        self.topics.iter().fold(message, |message, topic| message.with_trailer(TOPIC, topic))
    }

    /// `None` unless [`Step::message`] could have written it.
    pub fn of_message(message: &Message) -> Option<Step> {
        let track = message.trailer(TRACK)?;
        let topics = message.trailers.iter().filter(|(key, _)| key == TOPIC);
        Some(Step {
            track: Track::BOTH.into_iter().find(|it| track_name(*it) == track)?,
            stage: Stage::from_str(message.trailer(STAGE)?, false).ok()?,
            kind: Kind::from_str(message.trailer(KIND)?, false).ok()?,
            topics: topics.map(|(_, topic)| topic.clone()).collect(),
        })
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

fn track_name(track: Track) -> &'static str {
    match track {
        Track::Spec => "spec",
        Track::Impl => "impl",
    }
}

fn digest(text: &str) -> String {
    sha256_hex(text.as_bytes())[..12].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::ChangeId;

    fn step(role: Role, tag: &str, content: &str) -> Step {
        let prompt = Prompt::new(role, &ChangeId::existing("fee").unwrap()).with(tag, content);
        Step::new(Track::Impl, Stage::Fix, &prompt)
    }

    #[test]
    fn a_fix_is_known_by_its_threads_and_not_by_the_words_of_triage() {
        let fix = |threads| step(Role::Fix, "threads", threads);
        let first = fix("## Thread A\nAgreed fix: rename it\n\n## Thread B\n## Summary");
        assert!(first.overlaps(&fix("## Thread B\nAgreed fix: other words")));
        assert!(!first.overlaps(&fix("## Thread C\nAgreed fix: rename it\n## Summary")));
        assert!(!first.overlaps(&step(Role::Fix, "conflicts", "a.py")));
        assert_eq!(Step::of_message(&first.message()), Some(first));
    }

    #[test]
    fn a_spec_is_offered_to_no_other_request() {
        let spec = |request| step(Role::Spec, "request", request);
        assert!(!spec("Add a fee").overlaps(&spec("Add a feed")));
        assert!(!spec("Add a fee").overlaps(&step(Role::Spec, "amendment", "Add a fee")));
        // A run that names the change by its id repeats no request.
        assert!(spec("Add a fee").overlaps(&spec("")));
    }
}
