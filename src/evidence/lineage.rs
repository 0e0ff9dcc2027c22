//! What became of each test that passed on the base: kept, moved, renamed, weakened or lost.

use std::collections::{BTreeMap, BTreeSet};

use super::trial::{Trial, ids_of};
use crate::runners::{Cause, Outcome, TestRun};
use crate::support::text;
use crate::syntax::{Kind, Language, Purpose, Rewrite, Routine, Token, likeness, only_grew};

/// How alike two tests must be, from 0 to 100, for one to be taken as the other's new form.
const KINSHIP: usize = 40;
const SKIPPED: &str = "is now skipped, or expected to fail";

pub struct Loss<'t> {
    pub kind: LossKind,
    /// What happened, in words that follow the test's name.
    pub what: String,
    /// Its results on the base. A helper has none.
    pub ids: Vec<&'t str>,
    pub old: Option<&'t Routine>,
    pub heir: Option<&'t Routine>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LossKind {
    /// It is gone, does not run, or checks less.
    Weakened,
    /// It checks as much, and expects something else.
    Reworded,
    /// It is different, and nothing says that it is worse.
    Varied,
}

pub struct Lineage<'t> {
    trial: &'t Trial,
    /// The base's tests, on the change's production code.
    replay: &'t TestRun,
    /// The tests that the change adds or edits.
    written: Vec<&'t Routine>,
}

impl<'t> Lineage<'t> {
    pub fn new(trial: &'t Trial, replay: &'t TestRun) -> Self {
        let written = trial.new_tests.tests().filter(|test| trial.is_written(test)).collect();
        Lineage { trial, replay, written }
    }

    pub fn losses(&self, hooks_changed: bool) -> Vec<Loss<'t>> {
        let Trial { old_tests, new_tests, before, .. } = self.trial;
        let mut losses = Vec::new();
        let mut explained = BTreeSet::new();
        for old in &old_tests.routines {
            if new_tests.namesake(old).is_some_and(|new| !self.is_rewritten(old, new)) {
                continue;
            }
            let all = if old.purpose == Purpose::Test { ids_of(old, before) } else { Vec::new() };
            let ids: Vec<&str> = all.iter().copied().filter(|id| before.has_passed(id)).collect();
            explained.extend(ids.iter().copied());
            if ids.is_empty() && !all.is_empty() || ids.iter().any(|id| self.is_broken(id)) {
                continue;
            }
            let (heir, fate) = self.follow(old, &ids, hooks_changed);
            losses.extend(fate.map(|(kind, what)| Loss { kind, what, ids, old: Some(old), heir }));
        }
        let rest = before.ids_with(Outcome::Passed).filter(|id| !explained.contains(id));
        losses.extend(self.losses_by_result(rest.filter(|id| !self.is_broken(id)), hooks_changed));
        losses
    }

    fn is_rewritten(&self, old: &Routine, new: &Routine) -> bool {
        let Trial { old_tests, new_tests, .. } = self.trial;
        old.differs_from(new)
            || old.strongest() != new.strongest()
            || old.purpose == Purpose::Test && old_tests.literals(old) != new_tests.literals(new)
    }

    /// `test-suite` reports these.
    fn is_broken(&self, id: &str) -> bool {
        let after = &self.trial.after;
        let outcome = after.results.get(id).copied().unwrap_or_else(|| after.outcome_of(id));
        matches!(outcome, Outcome::Failed | Outcome::DidNotBuild)
    }

    fn rewrite(&self, old: &'t Routine, new: &'t Routine) -> Rewrite<'_> {
        let before = &self.trial.old_tests;
        let after = &self.trial.new_tests;
        Rewrite { before, after, old, new, others: &self.written }
    }

    fn follow(
        &self,
        old: &'t Routine,
        ids: &[&str],
        hooks_changed: bool,
    ) -> (Option<&'t Routine>, Option<(LossKind, String)>) {
        let new_tests = &self.trial.new_tests;
        let in_place = new_tests.namesake(old).filter(|new| new.purpose == old.purpose);
        let is_moved = |new: &&Routine| {
            new.name == old.name
                && new.purpose == old.purpose
                && self.trial.old_tests.namesake(new).is_none()
        };
        let moved = new_tests.routines.iter().filter(is_moved);
        let namesake = in_place.or(moved.max_by_key(|new| likeness(&old.tokens, &new.tokens)));
        let fate = |new| self.fate(&self.rewrite(old, new), ids, hooks_changed);
        if namesake.is_some() || ids.is_empty() {
            return (namesake, namesake.and_then(fate));
        }
        // Under another name, or folded into another test, it has to keep all its values.
        let still_fits = ids.iter().all(|id| self.replay.has_passed(id));
        let is_twin = |new: &&Routine| !new.differs_from(old);
        let mut kin: Vec<&Routine> = new_tests.tests().filter(is_twin).collect();
        kin.extend(&self.written);
        kin.sort_by_cached_key(|new| std::cmp::Reverse(likeness(&old.tokens, &new.tokens)));
        let is_kin = |new: &&Routine| likeness(&old.tokens, &new.tokens) >= KINSHIP;
        let mut heirs = kin.iter().copied().filter(|new| {
            let rewrite = self.rewrite(old, new);
            let kept = new_tests.literals(new);
            let has_values =
                !old.literals.is_empty() && old.literals.iter().all(|it| kept.contains(it));
            (has_values
                || old.literals.is_empty() && is_kin(new)
                || likeness(&old.tokens, &new.tokens) >= 90)
                && rewrite.keeps_values()
                && (rewrite.keeps_calls() || !still_fits)
        });
        let Some(likeliest) = heirs.next() else {
            return (kin.into_iter().find(is_kin), Some((LossKind::Weakened, "is gone".into())));
        };
        let heir = [likeliest].into_iter().chain(heirs).find(|new| fate(new).is_none());
        (heir.or(Some(likeliest)), fate(likeliest).filter(|_| heir.is_none()))
    }

    fn fate(
        &self,
        rewrite: &Rewrite,
        ids: &[&str],
        hooks_changed: bool,
    ) -> Option<(LossKind, String)> {
        if let Some(what) = self.runs_less(rewrite, ids).or_else(|| rewrite.loss()) {
            return Some((LossKind::Weakened, what));
        }

        let contradicted = ids.iter().any(|id| {
            self.is_contradicted(id, hooks_changed && !rewrite.old.differs_from(rewrite.new))
        });
        let unconfirmed = !ids.iter().all(|id| self.replay.has_passed(id));
        if contradicted && rewrite.only_grew() {
            Some((LossKind::Varied, "expects what it did, and more or in another shape".into()))
        } else if contradicted {
            Some((LossKind::Reworded, "was changed, and its old form fails on the new code".into()))
        } else if unconfirmed && !rewrite.keeps_values() {
            Some((LossKind::Reworded, "no longer expects the values that it did".into()))
        } else if !rewrite.keeps_values() {
            Some((LossKind::Varied, "checks other values, and its old form still passes".into()))
        } else {
            None
        }
    }

    fn runs_less(&self, rewrite: &Rewrite, ids: &[&str]) -> Option<String> {
        let Trial { before, after, old_tests, new_tests, .. } = self.trial;
        let mut now = ids_of(rewrite.new, after);
        if old_tests.namesake(rewrite.new).is_none() {
            // A new name cannot claim the results of another old test.
            now.retain(|id| ids.contains(id) || !before.has_passed(id));
        }
        let with = |outcome| now.iter().filter(|id| after.results[**id] == outcome).count();
        let was_skipped = |id: &&&str| before.results.get(**id) == Some(&Outcome::Skipped);
        let passed = with(Outcome::Passed);
        let skipped = with(Outcome::Skipped);
        let is_skipped = ids.iter().any(|id| after.results.get(*id) == Some(&Outcome::Skipped))
            || passed < ids.len() && skipped > now.iter().filter(was_skipped).count();
        if ids.is_empty() || with(Outcome::Failed) > 0 {
            return None;
        } else if is_skipped {
            return Some(SKIPPED.to_owned());
        } else if now.is_empty() {
            return Some("no longer runs".to_owned());
        }
        // Cases may have become a loop, or tests of their own.
        let is_kin = |it: &&&Routine| {
            it.title != rewrite.new.title && likeness(&rewrite.old.tokens, &it.tokens) >= KINSHIP
        };
        let kin: Vec<&Routine> = self.written.iter().filter(is_kin).copied().collect();
        let kept: BTreeSet<_> = kin
            .iter()
            .copied()
            .chain([rewrite.new])
            .flat_map(|it| new_tests.literals(it))
            .collect();
        let is_name = |it: &Token| matches!(it, Token::Text(text) if ids.iter().any(|id| id.ends_with(&format!("/{}", text.replace(' ', "_")))));
        let keeps_data =
            old_tests.literals(rewrite.old).iter().all(|it| kept.contains(it) || is_name(it));
        let moved: usize = kin.iter().map(|it| ids_of(it, after).len()).sum();
        let is_loop = matches!(now[..], [id] if after.family_of(id) == id);
        (passed < ids.len() && !(keeps_data && (is_loop || passed + moved >= ids.len())))
            .then(|| format!("runs {passed} cases, where it ran {}", ids.len()))
    }

    /// Whether the base's form of a test fails on the new code. A name that is gone is a
    /// refactor's mark, unless the test is as it was and only a hook can be making it pass.
    fn is_contradicted(&self, id: &str, for_any_cause: bool) -> bool {
        let failure = self.replay.failure(id).filter(|_| !self.replay.has_passed(id));
        failure.is_some_and(|failure| failure.cause != Cause::Interface || for_any_cause)
            && !self.trial.flaky.iter().any(|flaky| flaky == id)
    }

    /// For tests whose code is as it was, or cannot be read.
    fn losses_by_result(
        &self,
        ids: impl Iterator<Item = &'t str>,
        hooks_changed: bool,
    ) -> Vec<Loss<'t>> {
        let Trial { before, after, plan, .. } = self.trial;
        let named = plan.tests();
        let accounted = self.written.iter().flat_map(|test| ids_of(test, after));
        let accounted: BTreeSet<&str> =
            accounted.chain(named.iter().flat_map(|it| after.ids_of(it))).collect();
        let mut fresh: Vec<&str> = after
            .ids_with(Outcome::Passed)
            .filter(|id| !before.results.contains_key(*id))
            .collect();
        let title = |id: &'t str| id.split_once("::").map_or(id, |(_, title)| title);
        let mut losses: BTreeMap<&str, Loss> = BTreeMap::new();
        for id in ids {
            let (kind, what) = match after.results.get(id) {
                Some(Outcome::Skipped) => (LossKind::Weakened, SKIPPED),
                Some(_) if !self.is_contradicted(id, hooks_changed) => continue,
                Some(_) if !hooks_changed && self.test_data_only_grew() => {
                    (LossKind::Varied, "expects what it did, and more")
                }
                Some(_) => {
                    (LossKind::Reworded, "passes only with the branch's own hooks, helpers or data")
                }
                None => {
                    let same_test = |new: &&str| after.family_of(new) == before.family_of(id);
                    let successor = (fresh
                        .iter()
                        .position(|new| title(new) == title(id) || same_test(new)))
                    .or_else(|| {
                        fresh.iter().position(|new| !accounted.contains(new) && !hooks_changed)
                    });
                    match successor.map(|at| fresh.remove(at)) {
                        Some(_) if !self.is_contradicted(id, false) => continue,
                        Some(_) => (LossKind::Reworded, "was replaced, and fails on the new code"),
                        None => (LossKind::Weakened, "no longer runs"),
                    }
                }
            };
            let loss =
                || Loss { kind, what: what.to_owned(), ids: Vec::new(), old: None, heir: None };
            losses.entry(before.family_of(id)).or_insert_with(loss).ids.push(id);
        }
        losses.into_values().collect()
    }

    /// Snapshots and golden files that gained text and lost none.
    fn test_data_only_grew(&self) -> bool {
        let data = self
            .trial
            .files
            .iter()
            .filter(|it| it.kind == Kind::Test && Language::of(it.path()).is_none());
        let edits: Vec<_> = data
            .filter_map(|file| {
                Some((file.old.as_deref()?, file.new.as_deref().unwrap_or_default()))
            })
            .collect();
        !edits.is_empty()
            && edits.iter().all(|(old, new)| only_grew(&text::decode(old), &text::decode(new)))
    }
}
