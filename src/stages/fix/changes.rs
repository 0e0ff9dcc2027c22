//! Makes a round's commits. They are gated together, and split only to find what fails.

use std::collections::HashMap;

use anyhow::Result;

use super::agenda::{Agenda, Item, Source};
use super::evidence::{Call, Evidence, Report};
use super::judge::{Judge, Verdict};
use super::triage::{self, Plan};
use super::{ledger, suggestions, words};
use crate::agent::{Prompt, Role};
use crate::change::Track;
use crate::git::{Commit, Message, Oid};
use crate::projects::Projects;
use crate::stages::repair::{self, Author};
use crate::stages::{Branch, Job, plan};
use crate::support::{console, text};

type Fix<'a> = (&'a Item, &'a Plan);
pub struct Workshop<'a> {
    job: &'a Job<'a>,
    round: u32,
    /// The branch's commit, with all that has passed so far.
    pub head: Commit,
    pub judge: Judge<'a>,
    /// Why an item's fix was left out, by the item's key.
    pub failures: HashMap<String, String>,
    /// `head` with the base branch in it, not yet gated.
    merge: Option<Commit>,
    author: Author,
    /// The agent's last try that failed, so that going on from it is not paid for twice.
    failed_try: Option<Try>,
}

struct Try {
    from: Oid,
    briefs: String,
    tree: Oid,
    faults: String,
}

/// The agent's work on some requests, over all its tries.
struct Draft<'c> {
    start: &'c Commit,
    tree: Oid,
    /// By the items' keys.
    evidence: HashMap<String, Evidence>,
    /// Why the agent left an item alone, by its key.
    left: HashMap<String, String>,
}

impl<'a> Workshop<'a> {
    /// Merges the base first, since that decides which suggestions still fit.
    pub fn new(job: &'a Job<'a>, branch: &Branch, agenda: &Agenda) -> Result<Workshop<'a>> {
        let track = branch.track;
        let head = branch.start(job).clone();
        let round = agenda.ledger.round();
        let mut author = Author::of(track);
        let mut failures = HashMap::new();
        let mut merge = None;
        if let Some(item) = agenda.items.iter().find(|item| matches!(item.source, Source::Base)) {
            let message =
                ledger::with_record(repair::merge_message(job), round, [&*item.key].into_iter());
            let resolve = |prompt: &Prompt, tree: &Oid| author.edit(job, prompt, &head, tree);
            match repair::try_merge(job, track, &head, message, resolve)? {
                Ok(merged) => merge = Some(merged),
                Err(faults) => drop(failures.insert(item.key.clone(), faults)),
            }
        }
        let judge = Judge::new(job, track);
        Ok(Workshop { job, round, head, judge, failures, merge, author, failed_try: None })
    }

    pub fn merged(&self) -> &Commit {
        self.merge.as_ref().unwrap_or(&self.head)
    }

    pub fn make(&mut self, items: &[Item], plans: &[Plan]) -> Result<()> {
        let has_merge = self.merge.is_some();
        let rank = |(_, plan): &Fix| match plan {
            Plan::Merge if has_merge => Some(0),
            Plan::Apply(_) => Some(1),
            Plan::Fix { .. } => Some(2),
            _ => None,
        };
        let mut fixes: Vec<Fix> =
            items.iter().zip(plans).filter(|fix| rank(fix).is_some()).collect();
        fixes.sort_by_key(rank);
        for batch in triage::batches(&fixes, |fix| brief(fix).map_or(0, str::len)) {
            if batch.is_empty() {
                continue;
            }
            let Err(faults) = self.attempt(batch, self.tries_for(batch))? else { continue };
            match self.judge.check(&self.head)? {
                Ok(()) => self.split(batch, faults)?,
                // No part can pass on a branch that fails by itself, unless the agent fixes that too.
                Err(own) => {
                    let more = self.job.tries() - self.tries_for(batch);
                    let may_fix = more > 0 && batch.iter().any(|fix| brief(fix).is_some());
                    if !may_fix || self.attempt(batch, more)?.is_err() {
                        self.fail(batch, &words::fails_by_itself(&own));
                    }
                }
            }
        }
        Ok(())
    }

    /// Finds which of `fixes` cause `faults`, and keeps the others.
    fn split(&mut self, fixes: &[Fix], faults: String) -> Result<()> {
        if let [(item, Plan::Merge)] = fixes {
            let brief = words::fix_merge(self.job, &faults);
            let note = "Fix what the merge broke.".into();
            let fix = Plan::Fix { brief, note, is_bug: false };
            let fixed = self.attempt(&[fixes[0], (item, &fix)], self.job.tries())?;
            if let Err(faults) = fixed {
                self.fail(fixes, &faults);
            }
            return Ok(());
        }
        if fixes.len() == 1 {
            self.fail(fixes, &faults);
            return Ok(());
        }
        let kind = |fix: &Fix| std::mem::discriminant(fix.1);
        let mut parts: Vec<&[Fix]> = fixes.chunk_by(|a, b| kind(a) == kind(b)).collect();
        if parts.len() == 1 {
            parts = fixes.chunks(fixes.len().div_ceil(2)).collect();
        }
        for part in parts {
            if let Err(faults) = self.attempt(part, self.tries_for(part))? {
                self.split(part, faults)?;
            }
        }
        Ok(())
    }

    /// The agent gets no second try on top of others' changes, or it might undo them to pass.
    fn tries_for(&self, fixes: &[Fix]) -> u32 {
        match fixes {
            _ if fixes.iter().any(|fix| brief(fix).is_none()) => 1,
            [_] => self.job.tries(),
            _ => self.job.tries().min(2),
        }
    }

    fn fail(&mut self, fixes: &[Fix], why: &str) {
        self.failures.extend(fixes.iter().map(|(item, _)| (item.key.clone(), why.to_owned())));
    }

    /// Moves `head` on by all of `fixes`, if they pass together.
    fn attempt(&mut self, fixes: &[Fix], tries: u32) -> Result<Verdict> {
        let has_merge = fixes.iter().any(|(_, plan)| matches!(plan, Plan::Merge));
        let start = if has_merge { self.merged() } else { &self.head };
        let Some(start) = self.with_suggestions(start, fixes)? else {
            return Ok(Err(words::NO_LONGER_FITS.into()));
        };
        let requests: Vec<Fix> = fixes.iter().copied().filter(|fix| brief(fix).is_some()).collect();
        if requests.is_empty() {
            return self.accept(start);
        }

        let briefs = Vec::from_iter(requests.iter().filter_map(brief)).join("\n\n");
        let mut prompt = self.prompt(&briefs)?;
        let mut draft = Draft {
            start: &start,
            tree: start.tree.clone(),
            evidence: HashMap::new(),
            left: HashMap::new(),
        };
        let is_same = |last: &mut Try| last.from == start.tree && last.briefs == briefs;
        if let Some(last) = self.failed_try.take_if(is_same) {
            draft.tree = last.tree;
            prompt.findings = last.faults;
        }
        for _ in 0..tries {
            draft.left.clear();
            self.call(&mut draft, &prompt, &requests, &start.tree)?;
            let made = self.confirmed(&mut draft, &requests)?;
            let verdict = if draft.left.len() == requests.len() {
                self.accept(start.clone())?
            } else {
                self.accept_edits(&start, &draft.tree, &made)?
            };
            let Err(faults) = verdict else {
                for (item, _) in &requests {
                    if made.iter().all(|(other, _)| other.key != item.key) {
                        let why = draft.left.remove(&item.key).unwrap_or(words::NO_EDIT.into());
                        self.failures.insert(item.key.clone(), why);
                    }
                }
                return Ok(Ok(()));
            };
            prompt.findings = faults;
        }
        let faults = prompt.findings;
        let from = start.tree.clone();
        self.failed_try = Some(Try { from, briefs, tree: draft.tree, faults: faults.clone() });
        Ok(Err(faults))
    }

    /// Has the agent work on `requests`. Its edits since the tree `from` count as made for those.
    fn call(
        &mut self,
        draft: &mut Draft,
        prompt: &Prompt,
        requests: &[Fix],
        from: &Oid,
    ) -> Result<()> {
        let job = self.job;
        console::progress(format_args!(
            "fix: working on {}",
            text::count(requests.len(), "request")
        ));
        let edited = self.author.work(job, prompt, draft.start, &draft.tree)?;
        let report = Report::of(edited.answer.as_deref());
        let items = Vec::from_iter(requests.iter().map(|(item, _)| *item));
        let track = self.judge.track;
        let call = Call {
            job,
            track,
            items: &items,
            from,
            to: &edited.tree,
            report: &report,
            overstepped: edited.overstepped,
        };
        for item in &items {
            if let Some(reason) = report.reason(item) {
                draft.left.insert(item.key.clone(), words::left(reason));
            } else if let Some(evidence) = call.evidence(item)?
                && evidence.is_between(job, item, &draft.start.tree, &edited.tree)?
            {
                draft.evidence.insert(item.key.clone(), evidence);
            }
        }
        draft.tree = edited.tree;
        Ok(())
    }

    /// Those of `requests` for which `draft` has an edit. One that the agent passed over in silence
    /// gets a call of its own first.
    fn confirmed<'f>(&mut self, draft: &mut Draft, requests: &[Fix<'f>]) -> Result<Vec<Fix<'f>>> {
        if requests.len() > 1 && draft.tree != draft.start.tree {
            for request in requests {
                let (item, _) = request;
                if draft.left.contains_key(&item.key) || draft.has_edit_for(self.job, item)? {
                    continue;
                }
                let mut prompt = self.prompt(brief(request).unwrap_or_default())?;
                prompt.findings = words::NO_EDIT.into();
                let before = draft.tree.clone();
                self.call(draft, &prompt, &[*request], &before)?;
            }
        }
        // Only now, since a later call may have undone an earlier one's edit.
        let mut made = Vec::new();
        for request in requests {
            if draft.has_edit_for(self.job, request.0)? {
                made.push(*request);
            }
        }
        Ok(made)
    }

    fn accept_edits(&mut self, start: &Commit, tree: &Oid, made: &[Fix]) -> Result<Verdict> {
        if *tree == start.tree {
            return Ok(Err(words::NOTHING_CHANGED.into()));
        }
        if made.is_empty() {
            return Ok(Err(words::NO_EDIT.into()));
        }
        let commit = self.commit(tree, start, words::fix_message(made), made)?;
        let has_bug = made.iter().any(|(_, plan)| matches!(plan, Plan::Fix { is_bug: true, .. }));
        if has_bug && !self.judge.shows_a_bug(start, &commit)? {
            return Ok(Err(words::NO_FAILING_TEST.into()));
        }
        self.accept(commit)
    }

    fn accept(&mut self, commit: Commit) -> Result<Verdict> {
        if commit == self.head {
            return Ok(Ok(()));
        }
        Ok(self.judge.check(&commit)?.map(|()| self.head = commit))
    }

    /// One commit holds them, with each reviewer as a co-author. `None` if one no longer fits.
    fn with_suggestions(&self, start: &Commit, fixes: &[Fix]) -> Result<Option<Commit>> {
        let suggested = fixes.iter().filter_map(|fix| match fix.1 {
            Plan::Apply(suggested) => Some((*fix, suggested)),
            _ => None,
        });
        let (fixes, suggested): (Vec<Fix>, Vec<_>) = suggested.unzip();
        let (Some(forge), false) = (self.job.place.forge(), fixes.is_empty()) else {
            return Ok(Some(start.clone()));
        };
        let Some(tree) = suggestions::apply(self.job.repo, &start.tree, &suggested)? else {
            return Ok(None);
        };
        let mut message = Message::new(format!("Apply {}", text::count(fixes.len(), "suggestion")));
        for account in suggested.iter().map(|it| &it.by) {
            let name = format!("{} <{}>", account.login, forge.email_of(account));
            if message.trailers.iter().all(|(_, named)| *named != name) {
                message = message.with_trailer("Co-authored-by", name);
            }
        }
        self.commit(&tree, start, message, &fixes).map(Some)
    }

    fn commit(
        &self,
        tree: &Oid,
        parent: &Commit,
        message: Message,
        fixes: &[Fix],
    ) -> Result<Commit> {
        let keys = fixes.iter().map(|(item, _)| item.key.as_str());
        self.job.commit(tree, &[&parent.id], ledger::with_record(message, self.round, keys))
    }

    fn prompt(&self, briefs: &str) -> Result<Prompt> {
        let job = self.job;
        let track = self.judge.track;
        let prompt = job.prompt(Role::Fix)?.with("pull-request", words::kind(track));
        let prompt = match track {
            Track::Spec => {
                prompt.with("spec-format", include_str!("../../agent/prompts/spec-format.md"))
            }
            Track::Impl => {
                let projects = Projects::of(job.repo, &job.settings, &job.base.tip.tree)?;
                plan::with_commands(prompt, job, &projects)
            }
        };
        Ok(prompt.with("threads", briefs))
    }
}

impl Draft<'_> {
    fn has_edit_for(&self, job: &Job, item: &Item) -> Result<bool> {
        match self.evidence.get(&item.key).filter(|_| !self.left.contains_key(&item.key)) {
            Some(evidence) => evidence.is_between(job, item, &self.start.tree, &self.tree),
            None => Ok(false),
        }
    }
}

fn brief<'a>((_, plan): &Fix<'a>) -> Option<&'a str> {
    if let Plan::Fix { brief, .. } = plan { Some(brief) } else { None }
}
