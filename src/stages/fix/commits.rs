//! Makes a round's commits. They are gated together, and split only to find what fails.

use std::collections::HashMap;

use anyhow::Result;

use super::attribution::{Call, ExpectedEdit, Report};
use super::checks::Checker;
use super::triage::{self, Plan};
use super::{briefs, hunks, renamed_tests, suggestions};
use crate::agent::{Prompt, Role};
use crate::change::Track;
use crate::delivery::{GatedCommit, Gating, commits};
use crate::git::{Commit, Message, Oid};
use crate::observe::Change;
use crate::stages::author::merge::{self, Merged};
use crate::stages::author::{Author, Fixer, prompts};
use crate::state::wording::{quote, round};
use crate::state::{Agenda, Branch, Item, Trailer, trailer};
use crate::support::{console, text};

/// An item, and how it is to be fixed.
#[derive(Clone, Copy)]
struct Fix<'a> {
    item: &'a Item,
    plan: &'a Plan,
}

/// Whether some fixes have passed together.
enum Verdict {
    Passed,
    /// What stands in their way.
    Failed(String),
}

/// Builds a round's commits on top of the branch.
pub struct RoundBuilder<'a> {
    change: &'a Change<'a>,
    round: u32,
    /// The branch's commit, with all that has passed so far.
    head: Commit,
    /// `head`, once it has moved.
    pub passed: Option<GatedCommit>,
    pub checker: Checker<'a>,
    /// Why an item's fix was left out, by the item's key.
    pub failures: HashMap<String, String>,
    /// `head` with the base branch in it, not yet gated.
    merge: Option<Commit>,
    fixer: Fixer<'a>,
    /// The fixer's prompt, less the requests.
    prompt: Prompt,
    /// The agent's last try that failed, so that going on from it is not paid for twice.
    failed_try: Option<Try>,
}

struct Try {
    from: Oid,
    briefs: String,
    tree: Oid,
    /// Which of its edits served which item. The agent need not make those again.
    expected: HashMap<String, ExpectedEdit>,
    subject: Option<String>,
    faults: String,
}

/// The agent's work on some requests, over all its tries.
struct Draft<'c> {
    start: &'c Commit,
    tree: Oid,
    /// By the items' keys.
    expected: HashMap<String, ExpectedEdit>,
    /// Why the agent left an item alone, by its key.
    left: HashMap<String, String>,
    /// The note on each item of which it did only a part, by its key.
    partial: HashMap<String, String>,
    /// What it calls its work.
    subject: Option<String>,
}

impl<'a> RoundBuilder<'a> {
    /// Merges the base first, since that decides which suggestions still fit.
    pub fn new(author: Author<'a>, branch: &Branch, agenda: &Agenda) -> Result<RoundBuilder<'a>> {
        let Author { change, runtime, track, .. } = author;
        let head = branch.start(&change.base).clone();
        let round = agenda.history.round();
        let mut fixer = Fixer::new(author);
        let mut failures = HashMap::new();
        let mut merge = None;
        if let Some(item) = agenda.items.iter().find(|item| item.is_base_moved()) {
            let message = trailer::with_fixes(merge::message(change), round, &[&item.key]);
            let resolve = |prompt: &Prompt, tree: &Oid| Ok(fixer.edit(prompt, &head, tree)?.tree);
            match merge::base_into(change, track, &head, message, resolve)? {
                Merged::Done(merged) => merge = Some(merged),
                Merged::Failed(faults) => drop(failures.insert(item.key.clone(), faults)),
            }
        }
        let checker = Checker::new(change, runtime, track);
        Ok(RoundBuilder {
            change,
            round,
            head,
            passed: None,
            checker,
            failures,
            merge,
            fixer,
            prompt: prompt_of(change, branch)?,
            failed_try: None,
        })
    }

    pub fn merged(&self) -> &Commit {
        self.merge.as_ref().unwrap_or(&self.head)
    }

    pub fn make(&mut self, items: &[Item], plans: &[Plan]) -> Result<()> {
        let has_merge = self.merge.is_some();
        let rank = |fix: &Fix| match fix.plan {
            Plan::Merge if has_merge => Some(0),
            Plan::Apply(_) => Some(1),
            Plan::Fix { .. } => Some(2),
            _ => None,
        };
        let mut fixes: Vec<Fix> =
            items.iter().zip(plans).map(|(item, plan)| Fix { item, plan }).collect();
        fixes.retain(|fix| rank(fix).is_some());
        fixes.sort_by_key(rank);
        // A change's baseline was sound when it was implemented. Nobody has asked a plain pull request's.
        if self.change.plain_pull.is_some() && !fixes.is_empty() {
            let faults = self.checker.faults_of_baseline(&self.head)?;
            if !faults.is_empty() {
                self.fail(&fixes, &round::cannot_be_checked(&quote::findings(&faults)));
                return Ok(());
            }
        }
        for batch in triage::batches(&fixes, |fix| brief(fix).map_or(0, str::len)) {
            if batch.is_empty() {
                continue;
            }
            let Verdict::Failed(faults) = self.attempt(batch, self.tries_for(batch))? else {
                continue;
            };
            match self.checker.check(&self.head)? {
                Gating::Passed(_) => self.split(batch, faults)?,
                // No part can pass on a branch that fails by itself, unless the agent fixes that
                // too.
                Gating::Refused(own) => {
                    let more = self.change.tries() - self.tries_for(batch);
                    let may_fix = more > 0 && batch.iter().any(|fix| brief(fix).is_some());
                    if !may_fix || matches!(self.attempt(batch, more)?, Verdict::Failed(_)) {
                        self.fail(batch, &round::fails_by_itself(&quote::findings(&own)));
                    }
                }
            }
        }
        Ok(())
    }

    /// Finds which of `fixes` cause `faults`, and keeps the others.
    fn split(&mut self, fixes: &[Fix], faults: String) -> Result<()> {
        if let [Fix { item, plan: Plan::Merge }] = fixes {
            let brief = briefs::of_broken_merge(&self.change.base.branch, &faults);
            let note = "Fix what the merge broke.".into();
            let fix = Plan::Fix { brief, note, is_bug: false };
            let fixed = self.attempt(&[fixes[0], Fix { item, plan: &fix }], self.change.tries())?;
            if let Verdict::Failed(faults) = fixed {
                self.fail(fixes, &faults);
            }
            return Ok(());
        }
        if fixes.len() == 1 {
            self.fail(fixes, &faults);
            return Ok(());
        }
        let kind = |fix: &Fix| std::mem::discriminant(fix.plan);
        let mut parts: Vec<&[Fix]> = fixes.chunk_by(|a, b| kind(a) == kind(b)).collect();
        if parts.len() == 1 {
            parts = fixes.chunks(fixes.len().div_ceil(2)).collect();
        }
        for part in parts {
            if let Verdict::Failed(faults) = self.attempt(part, self.tries_for(part))? {
                self.split(part, faults)?;
            }
        }
        Ok(())
    }

    /// How often to try. A finding goes to the agent before anything is split to find its cause.
    fn tries_for(&self, fixes: &[Fix]) -> u32 {
        match fixes {
            _ if fixes.iter().all(|fix| brief(fix).is_none()) => 1,
            [_] => self.change.tries(),
            _ => self.change.tries().min(2),
        }
    }

    fn fail(&mut self, fixes: &[Fix], why: &str) {
        self.failures.extend(fixes.iter().map(|fix| (fix.item.key.clone(), why.to_owned())));
    }

    /// Moves `head` on by all of `fixes`, if they pass together.
    fn attempt(&mut self, fixes: &[Fix], tries: u32) -> Result<Verdict> {
        let has_merge = fixes.iter().any(|fix| matches!(fix.plan, Plan::Merge));
        let start = if has_merge { self.merged() } else { &self.head };
        let Some(start) = self.with_suggestions(start, fixes)? else {
            return Ok(Verdict::Failed(round::NO_LONGER_FITS.into()));
        };
        let requests: Vec<Fix> = fixes.iter().copied().filter(|fix| brief(fix).is_some()).collect();
        if requests.is_empty() {
            return self.accept(start);
        }

        let briefs = Vec::from_iter(requests.iter().filter_map(brief)).join("\n\n");
        let prompt = self.checker.with_old_failures(self.prompt.clone(), &start)?;
        let mut prompt = prompt.with("threads", &briefs);
        let mut draft = Draft {
            start: &start,
            tree: start.tree.clone(),
            expected: HashMap::new(),
            left: HashMap::new(),
            partial: HashMap::new(),
            subject: None,
        };
        let is_same = |last: &mut Try| last.from == start.tree && last.briefs == briefs;
        if let Some(last) = self.failed_try.take_if(is_same) {
            draft.tree = last.tree;
            draft.expected = last.expected;
            draft.subject = last.subject;
            prompt.findings = last.faults;
        }
        for _ in 0..tries {
            draft.left.clear();
            draft.partial.clear();
            let last_try = draft.tree.clone();
            self.call(&mut draft, &prompt, &requests, &start.tree)?;
            // To pass, the agent may undo a suggestion. Which is at fault is then for a split to say.
            if !prompt.findings.is_empty() && self.undoes_others(&start, &last_try, &draft.tree)? {
                return Ok(Verdict::Failed(prompt.findings));
            }
            let made = self.confirmed(&mut draft, &requests)?;
            let verdict = if draft.left.len() == requests.len() {
                self.accept(start.clone())?
            } else {
                self.accept_edits(&draft, &made)?
            };
            let Verdict::Failed(faults) = verdict else {
                for Fix { item, .. } in &requests {
                    if made.iter().all(|other| other.item.key != item.key) {
                        let why = draft.left.remove(&item.key).unwrap_or(round::NO_EDIT.into());
                        self.failures.insert(item.key.clone(), why);
                    }
                }
                return Ok(Verdict::Passed);
            };
            prompt.findings = faults;
        }
        let faults = prompt.findings;
        let from = start.tree.clone();
        let Draft { tree, expected, subject, .. } = draft;
        self.failed_try =
            Some(Try { from, briefs, tree, expected, subject, faults: faults.clone() });
        Ok(Verdict::Failed(faults))
    }

    /// Whether the agent's edits from `last_try` to `tree` take back what `start` adds to the head.
    fn undoes_others(&self, start: &Commit, last_try: &Oid, tree: &Oid) -> Result<bool> {
        let repo = self.change.repo;
        for edit in repo.changes(last_try, tree)? {
            let text = |tree| hunks::text(repo, tree, &edit.path);
            let before = text(&self.head.tree)?;
            let with_others = text(&start.tree)?;
            let undone =
                |tree| anyhow::Ok(hunks::undone(&before, &with_others, &text(tree)?).len());
            if undone(tree)? > undone(last_try)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Has the agent work on `requests`. Its edits since the tree `from` count as made for those.
    fn call(
        &mut self,
        draft: &mut Draft,
        prompt: &Prompt,
        requests: &[Fix],
        from: &Oid,
    ) -> Result<()> {
        let change = self.change;
        console::progress(format_args!(
            "fix: working on {}",
            text::count(requests.len(), "request")
        ));
        let edited = self.fixer.edit(prompt, draft.start, &draft.tree)?;
        let report = Report::of(edited.answer.as_deref());
        let items = Vec::from_iter(requests.iter().map(|fix| fix.item));
        let track = self.checker.track;
        let call = Call {
            change,
            track,
            items: &items,
            from,
            to: &edited.tree,
            report: &report,
            overstepped: edited.overstepped,
        };
        for item in &items {
            if let Some(reason) = report.reason(item).filter(|_| !report.claims(item)) {
                draft.left.insert(item.key.clone(), round::left_alone(reason));
            } else if let Some(expected) = call.expected(item)?
                && expected.is_between(change, item, &draft.start.tree, &edited.tree)?
            {
                draft.expected.insert(item.key.clone(), expected);
                draft.partial.extend(
                    report.reason(item).map(|why| (item.key.clone(), round::partial_note(why))),
                );
            }
        }
        draft.subject = draft.subject.take().or(edited.subject());
        draft.tree = edited.tree;
        Ok(())
    }

    /// The `requests` for which `draft` has an edit. One that the agent passed over in silence
    /// gets a call of its own first.
    fn confirmed<'f>(&mut self, draft: &mut Draft, requests: &[Fix<'f>]) -> Result<Vec<Fix<'f>>> {
        if requests.len() > 1 && draft.tree != draft.start.tree {
            for request in requests {
                let item = request.item;
                if draft.left.contains_key(&item.key) || draft.has_edit_for(self.change, item)? {
                    continue;
                }
                let mut prompt =
                    self.prompt.clone().with("threads", brief(request).unwrap_or_default());
                prompt.findings = round::NO_EDIT.into();
                let before = draft.tree.clone();
                self.call(draft, &prompt, &[*request], &before)?;
            }
        }
        // Only now, since a later call may have undone an earlier one's edit.
        let mut made = Vec::new();
        for request in requests {
            if draft.has_edit_for(self.change, request.item)? {
                made.push(*request);
            }
        }
        Ok(made)
    }

    fn accept_edits(&mut self, draft: &Draft, made: &[Fix]) -> Result<Verdict> {
        let Draft { start, tree, partial, subject, .. } = draft;
        if *tree == start.tree {
            return Ok(Verdict::Failed(round::NOTHING_CHANGED.into()));
        }
        if made.is_empty() {
            return Ok(Verdict::Failed(round::NO_EDIT.into()));
        }
        let notes: Vec<_> = made
            .iter()
            .filter_map(|fix| match fix.plan {
                Plan::Fix { note, .. } => {
                    Some((fix.item, partial.get(&fix.item.key).unwrap_or(note).as_str()))
                }
                _ => None,
            })
            .collect();
        let changes = self.change.repo.changes(&start.tree, tree)?;
        let mut message = round::fix_message(subject.as_deref(), &notes, &changes);
        for fix in made.iter().filter(|fix| partial.contains_key(&fix.item.key)) {
            message = Trailer::Partly.add_to(message, &fix.item.key);
        }
        let commit = self.commit(tree, start, message, made)?;
        let has_bug = made.iter().any(|fix| matches!(fix.plan, Plan::Fix { is_bug: true, .. }));
        if has_bug && !self.checker.shows_a_bug(start, &commit)? {
            return Ok(Verdict::Failed(round::NO_FAILING_TEST.into()));
        }
        self.accept(commit)
    }

    fn accept(&mut self, commit: Commit) -> Result<Verdict> {
        if commit == self.head {
            return Ok(Verdict::Passed);
        }
        match self.checker.check(&commit)? {
            Gating::Passed(gated) => {
                self.head = commit;
                self.passed = Some(gated);
                Ok(Verdict::Passed)
            }
            Gating::Refused(faults) => Ok(Verdict::Failed(quote::findings(&faults))),
        }
    }

    /// `start` with the suggestions among `fixes` in one commit, which has each reviewer as a
    /// co-author. `None` if one no longer fits.
    fn with_suggestions(&self, start: &Commit, fixes: &[Fix]) -> Result<Option<Commit>> {
        let suggested = fixes.iter().filter_map(|fix| match fix.plan {
            Plan::Apply(suggested) => Some((*fix, suggested)),
            _ => None,
        });
        let (fixes, suggested): (Vec<Fix>, Vec<_>) = suggested.unzip();
        let Some(forge) = self.change.forge().filter(|_| !fixes.is_empty()) else {
            return Ok(Some(start.clone()));
        };
        let Some(tree) = suggestions::apply(self.change.repo, &start.tree, &suggested)? else {
            return Ok(None);
        };
        let place = round::in_files(&self.change.repo.changes(&start.tree, &tree)?);
        let mut message =
            Message::new(format!("Apply {}{place}", text::count(fixes.len(), "suggestion")));
        for account in suggested.iter().map(|it| &it.by) {
            let name = format!("{} <{}>", account.login, forge.email_of(account));
            if message.trailers.iter().all(|(_, named)| *named != name) {
                message = Trailer::CoAuthor.add_to(message, name);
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
        let keys: Vec<&str> = fixes.iter().map(|fix| fix.item.key.as_str()).collect();
        let tree = match self.checker.track {
            Track::Spec => tree.clone(),
            Track::Impl => renamed_tests::follow(self.change, &parent.tree, tree)?,
        };
        commits::make(
            self.change,
            &tree,
            &[&parent.id],
            trailer::with_fixes(message, self.round, &keys),
        )
    }
}

fn prompt_of(change: &Change, branch: &Branch) -> Result<Prompt> {
    let prompt = prompts::with_pull(prompts::of_role(change, Role::Fix)?, change, branch);
    Ok(match branch.track {
        Track::Spec => {
            prompt.with("spec-format", include_str!("../../agent/prompts/spec-format.md"))
        }
        Track::Impl => prompts::with_commands(prompt, &change.projects()?),
    })
}

impl Draft<'_> {
    fn has_edit_for(&self, change: &Change, item: &Item) -> Result<bool> {
        match self.expected.get(&item.key).filter(|_| !self.left.contains_key(&item.key)) {
            Some(expected) => expected.is_between(change, item, &self.start.tree, &self.tree),
            None => Ok(false),
        }
    }
}

fn brief<'a>(fix: &Fix<'a>) -> Option<&'a str> {
    if let Plan::Fix { brief, .. } = fix.plan { Some(brief) } else { None }
}
