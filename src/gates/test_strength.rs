//! `test-strength`: some fault in the code makes each named test fail an assertion.
//!
//! The named tests first run against a fixed sample of mutants, whose survivors are listed. For a
//! test that caught none, the search goes on among the mutants that it is likeliest to catch. A
//! mutant meets only the tests that may reach it, and the others only before it is listed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::Verdict;
use super::scans::scenario_values::only_forbids_an_error;
use crate::evidence::mutants::{self, Mutant};
use crate::evidence::routes::Routes;
use crate::evidence::{ResultOnBase, Subject, TestEvidence, TestSandbox};
use crate::finding::Finding;
use crate::git::Oid;
use crate::runners::{Cause, Failure, Outcome, Selection, Status, TestRun};
use crate::support::{console, run_log, text};
use crate::syntax::vocabulary::TYPE_KEYWORDS;
use crate::syntax::{Kind, Language, Routine, Strength};

pub const ID: &str = "test-strength";
/// The rule of the findings that list survivors.
const SURVIVOR: &str = "surviving-mutant";
/// The rule of the error that says that the tests do not run under a mutant's limits.
pub const LIMITS: &str = "mutant-limits";
/// The most mutants to try for one test, among the changed code and again among what it calls.
const SEARCH_LIMIT: usize = 16;
/// How many mutants of each of those two kinds are tried before either kind is tried in full.
const FIRST_GUESSES: usize = 2;

pub fn check(
    subject: &Subject,
    evidence: &TestEvidence,
    sandbox: &mut TestSandbox,
) -> Result<Verdict> {
    let names = evidence.passing_tests();
    if names.is_empty() {
        return Ok(Verdict::Skipped("no task names a passing test to try against mutants".into()));
    }
    console::progress("tests: running the named tests on mutants");
    if let Some(finding) = failure_under_limits(subject, sandbox, &names)? {
        let summary = "not checked: the named tests fail under a mutant's limits".to_owned();
        return Ok(Verdict::CouldNotRun { summary, findings: vec![finding] });
    }
    let changed = mutants::of_changes(&evidence.files, Kind::Production, &sandbox.scope.projects);
    let tests = Vec::from_iter(names.iter().map(|name| NamedTest::new(name, evidence)));
    let routes = Routes::of(&Vec::from_iter(tests.iter().map(|test| &test.words)), &changed);
    let tried = BTreeMap::new();
    let mut search = MutantSearch { subject, evidence, sandbox, tests, routes, tried };

    let mut sample: Vec<&Mutant> = changed.iter().collect();
    // A file without a grammar is often generated, and each of its lines would crowd out real code.
    sample.sort_by_key(|it| (Language::of(it.path()).is_none(), it.mutation.returns_early));
    sample.truncate(if evidence.has_failed_gate { 0 } else { subject.settings.test.mutants });
    let mut caught = 0;
    let mut survivors = Vec::new();
    thread::scope(|scope| {
        // The next mutants are made while one is tested.
        let (made, ready) = mpsc::channel();
        scope.spawn(move || {
            sample.into_iter().try_for_each(|it| made.send((it, it.tree(subject))).ok())
        });
        for (mutant, tree) in ready {
            match search.run_all_on(mutant, &tree?)? {
                MutantResult::Caught => caught += 1,
                MutantResult::Survived => survivors.push(mutant),
                MutantResult::DidNotBuild => {}
            }
        }
        anyhow::Ok(())
    })?;
    let mut findings = Vec::new();
    for index in 0..search.tests.len() {
        findings.extend(search.prove(index, &changed)?);
    }
    if findings.iter().all(|finding| !finding.is_error()) {
        findings.extend(search.prove_the_change(&changed)?);
    }

    let built = caught + survivors.len();
    let limit = subject.settings.test.max_survivors;
    if survivors.len() * 100 > built * usize::from(limit) {
        let message = format!(
            "{} of {built} mutants survive, and the policy allows {limit}%",
            survivors.len()
        );
        findings.push(Finding::error(ID, message, "Make the named tests notice those listed."));
    }
    survivors.sort_by_key(|it| (it.path(), it.mutation.bytes.start));
    findings.extend(survivors.iter().map(|mutant| {
        let message = format!("no named test fails when {}", mutant.mutation.description);
        Finding::info(SURVIVOR, message).at(mutant.path(), *mutant.mutation.lines.start())
    }));
    let proven = search.tests.iter().filter(|test| test.is_proven).count();
    let mut summary =
        format!("{proven} of {} caught a fault", text::count(names.len(), "named test"));
    if built > 0 {
        summary += &format!("; {} of {} survived", survivors.len(), text::count(built, "mutant"));
    }
    Ok(Verdict::Checked { summary, findings })
}

/// Without a container, mutants run under limits. A test that fails for those alone would seem to
/// catch every mutant.
fn failure_under_limits(
    subject: &Subject,
    sandbox: &mut TestSandbox,
    names: &[String],
) -> Result<Option<Finding>> {
    if sandbox.is_isolated() {
        return Ok(None);
    }
    let named = Selection::Named(names.to_vec());
    let run = sandbox
        .confined(|sandbox| sandbox.test_afresh(&subject.head.tree, &named, sandbox.timeout))?;
    let failed = names.iter().find(|name| run.outcome_of(name) != Outcome::Passed);
    Ok(failed.map(|name| {
        let message = format!(
            "with an empty home folder, and no writing outside the clone, {name} {}:\n{}",
            run.outcome_of(name),
            text::tail(&run.output, 3000)
        );
        let remedy =
            "Leave out --no-container, or make the test write only below $TMPDIR or $HOME.";
        Finding::error(LIMITS, message, remedy)
    }))
}

/// Whether all these mutants are of files that asdlc cannot parse. They only undo the change's lines.
fn has_no_grammar(mutants: &[Mutant]) -> bool {
    !mutants.is_empty() && mutants.iter().all(|mutant| Language::of(mutant.path()).is_none())
}

/// A test that `tasks.md` names, and what the mutants have shown about it so far.
struct NamedTest<'t> {
    name: &'t str,
    code: Vec<&'t Routine>,
    /// The names that it and its helpers use.
    words: BTreeSet<&'t str>,
    /// The strength of its strongest assertion. `None` if no assertion can be seen.
    strength: Option<Strength>,
    before: Option<ResultOnBase>,
    /// Whether some mutant made it fail an assertion.
    is_proven: bool,
    /// Whether a mutant of the changed code did.
    notices_the_change: bool,
    /// Whether its scenarios demand only that nothing goes wrong, so that any failure is a check.
    only_forbids_an_error: bool,
    /// The time of the slowest run on a mutant that it was part of, and that ended.
    slowest: Option<Duration>,
}

impl<'t> NamedTest<'t> {
    fn new(name: &'t str, evidence: &'t TestEvidence) -> Self {
        let code = evidence.code_of(name);
        let reach: Vec<&Routine> =
            code.iter().flat_map(|it| evidence.new_tests.reach(it)).collect();
        let asserting = reach.iter().filter(|it| !it.assertions.is_empty());
        let row = evidence.table.iter().find(|row| row.test.as_deref() == Some(name));
        let mut own =
            evidence.plan.scenarios.iter().filter(|it| it.tests.iter().any(|it| it == name));
        NamedTest {
            only_forbids_an_error: own
                .all(|it| only_forbids_an_error(it.scenario.when_and_then().1)),
            name,
            words: reach.iter().flat_map(|it| it.mentions()).collect(),
            strength: asserting.map(|it| it.strongest()).max(),
            code,
            before: row.and_then(|row| row.before),
            is_proven: false,
            notices_the_change: false,
            slowest: None,
        }
    }

    fn has_failed_a_check(&self, evidence: &TestEvidence, run: &TestRun) -> bool {
        let has_raised = |id: &str| {
            let origin = run.failure(id).and_then(|failure| failure.origin);
            origin.is_some_and(|(path, _)| self.code.iter().all(|test| test.path != path))
                || run.failure(id).is_some_and(|failure| failure.cause != Cause::Interface)
        };
        // A library of assertions panics in its own code, where no line of the project is named.
        let has_failed_in_a_library = |id: &str| {
            let in_library = Failure { cause: Cause::Panic, origin: None };
            self.strength.is_some() && run.failure(id) == Some(in_library)
        };
        let counts = |id: &&str| {
            evidence.failed_a_check(run, id)
                || has_failed_in_a_library(id)
                || self.only_forbids_an_error && has_raised(id)
        };
        run.ids_of(self.name).iter().any(counts)
    }

    fn calls(&self, mutant: &Mutant) -> bool {
        mutant.owners.iter().any(|owner| self.words.contains(owner.as_str()))
    }

    fn place(&self, finding: Finding) -> Finding {
        match self.code.first() {
            Some(test) => finding.at(&test.path, *test.lines.start()),
            None => finding,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum MutantResult {
    Caught,
    Survived,
    DidNotBuild,
}

/// What the tests that have met a mutant made of it.
struct Trial {
    result: MutantResult,
    /// Their positions.
    tests: BTreeSet<usize>,
}

/// The search for a mutant that each named test catches.
struct MutantSearch<'t> {
    subject: &'t Subject<'t>,
    evidence: &'t TestEvidence,
    sandbox: &'t mut TestSandbox,
    tests: Vec<NamedTest<'t>>,
    routes: Routes,
    /// What came of each mutant, by its key.
    tried: BTreeMap<String, Trial>,
}

impl MutantSearch<'_> {
    /// Whether any named test catches the mutant. Those that may reach it are asked first.
    fn run_all_on(&mut self, mutant: &Mutant, tree: &Oid) -> Result<MutantResult> {
        match self.run_on(mutant, tree, self.routes.tests_for(mutant))? {
            MutantResult::Survived => self.run_on(mutant, tree, (0..self.tests.len()).collect()),
            result => Ok(result),
        }
    }

    /// Runs those of the `wanted` tests on a mutant that have not met it.
    fn run_on(
        &mut self,
        mutant: &Mutant,
        tree: &Oid,
        mut wanted: BTreeSet<usize>,
    ) -> Result<MutantResult> {
        let untried = Trial { result: MutantResult::Survived, tests: BTreeSet::new() };
        let trial = self.tried.entry(mutant.key.clone()).or_insert(untried);
        wanted.retain(|position| trial.tests.insert(*position));
        if wanted.is_empty() {
            return Ok(trial.result);
        }
        let names = Selection::Named(wanted.iter().map(|at| self.tests[*at].name.into()).collect());
        let known: Option<Vec<Duration>> =
            wanted.iter().map(|at| self.tests[*at].slowest).collect();
        let slowest = known.and_then(|times| times.into_iter().max());
        let timeout = slowest.map_or(self.evidence.timeout(), |it| 4 * it + Duration::from_secs(5));
        let line = mutant.mutation.lines.start();
        run_log::add(&format!(
            "mutant of {}:{line}: {}",
            mutant.path(),
            mutant.mutation.description
        ));
        let run = self.sandbox.confined(|sandbox| sandbox.test_within(tree, &names, timeout))?;
        let mut outcomes = Vec::new();
        for position in wanted {
            let test = &mut self.tests[position];
            test.slowest = test.slowest.max((run.status == Status::Ran).then_some(run.elapsed));
            let noticed = test.has_failed_a_check(self.evidence, &run);
            test.is_proven |= noticed;
            test.notices_the_change |= noticed && mutant.is_of_changed_code;
            outcomes.push(run.outcome_of(test.name));
        }
        let has_built = outcomes.iter().all(|it| matches!(it, Outcome::Passed | Outcome::Skipped));
        if run.status == Status::TimedOut || outcomes.contains(&Outcome::Failed) {
            trial.result = MutantResult::Caught;
        } else if !has_built && trial.result != MutantResult::Caught {
            trial.result = MutantResult::DidNotBuild;
        }
        Ok(trial.result)
    }

    /// Tries mutants until the test at `index` is proven. Says whether the limit left some untried.
    fn search<'m>(
        &mut self,
        mutants: impl IntoIterator<Item = &'m Mutant>,
        index: usize,
    ) -> Result<bool> {
        let mut left = SEARCH_LIMIT;
        for mutant in mutants {
            if self.tests[index].is_proven || left == 0 {
                return Ok(left == 0);
            }
            if self.tried.get(&mutant.key).is_none_or(|trial| !trial.tests.contains(&index)) {
                left -= 1;
                let mut wanted = self.routes.tests_for(mutant);
                wanted.retain(|position| !self.tests[*position].is_proven);
                wanted.insert(index);
                self.run_on(mutant, &mutant.tree(self.subject)?, wanted)?;
            }
        }
        Ok(false)
    }

    fn result_of(&self, mutant: &Mutant) -> Option<MutantResult> {
        self.tried.get(&mutant.key).map(|trial| trial.result)
    }

    /// Looks for a mutant that makes one test fail an assertion, and judges the test by that.
    fn prove(&mut self, index: usize, changed: &[Mutant]) -> Result<Option<Finding>> {
        let test = &self.tests[index];
        let refusal = |test: &NamedTest, why: &str| {
            let message = format!("{} asserts nothing about the code: {why}", test.name);
            let remedy = "Call the real code, and assert what the scenario says it does.";
            Some(test.place(Finding::error(ID, message, remedy)))
        };
        if test.strength == Some(Strength::Vacuous) {
            self.tests[index].is_proven = false;
            return Ok(refusal(&self.tests[index], "none of its assertions can fail"));
        }
        let red = self.evidence.red.as_ref();
        if test.only_forbids_an_error
            && red.is_some_and(|it| test.has_failed_a_check(self.evidence, it))
        {
            // The base's own code is the fault that it notices.
            self.tests[index].is_proven = true;
            return Ok(None);
        }
        let is_done = |tests: &[NamedTest]| tests[index].is_proven;
        let mut near: Vec<&Mutant> = changed.iter().collect();
        near.sort_by_cached_key(|mutant| {
            let is_on_route = self.routes.leads_to(index, mutant);
            (!test.calls(mutant), !is_on_route, !mutant.mutation.returns_early)
        });
        let direct =
            near.iter().take_while(|it| test.calls(it) && it.mutation.returns_early).count();
        let already_held = test.before == Some(ResultOnBase::AlreadyHeld);
        let mut was_cut_short = self.search(
            near[..if already_held { direct } else { near.len() }].iter().copied(),
            index,
        )?;

        // A test may reach the code through a process, a file or a framework.
        let may_be_indirect =
            self.tests[index].strength.is_some() || self.tests[index].code.is_empty();
        let mut called = Vec::new();
        if !is_done(&self.tests) {
            called = mutants::of_callees(self.subject, &self.tests[index].words)?;
            // Such a test's names are mostly the framework's, and match the project's by chance.
            let emptied = near.iter().copied().filter(|it| it.mutation.returns_early);
            let emptied = emptied.take(if may_be_indirect { FIRST_GUESSES } else { 0 });
            self.search(called.iter().take(FIRST_GUESSES).chain(emptied), index)?;
            was_cut_short |= self.search(&called, index)?;
        }
        if !is_done(&self.tests) && may_be_indirect {
            if already_held {
                was_cut_short |= self.search(&mutants::beside(changed), index)?;
            }
            let mut far = mutants::of_changes(
                &self.evidence.files,
                Kind::Support,
                &self.sandbox.scope.projects,
            );
            if called.is_empty() {
                far.extend(mutants::of_entry_points(self.subject)?);
            }
            was_cut_short |= self.search(near.iter().copied().chain(&far), index)?;
        }

        let test = &self.tests[index];
        let remark = |what: &str| {
            let message = format!("{} {what}", test.name);
            Some(test.place(Finding::warning(ID, message, "Read it in review.")))
        };
        let is_sound = test.strength >= Some(Strength::Partial) || test.code.is_empty();
        let red = self.evidence.red.as_ref();
        let failed_on_base = red.is_some_and(|red| test.has_failed_a_check(self.evidence, red));
        let crashed_on_base = self.evidence.red.as_ref().is_some_and(|red| {
            let mut failures = red.ids_of(test.name).into_iter().filter_map(|id| red.failure(id));
            failures.any(|it| {
                it.origin
                    .is_some_and(|(path, _)| self.subject.classifier.kind(path) == Kind::Production)
            })
        });
        let built = |mutant: &&Mutant| {
            self.result_of(mutant).is_some_and(|it| it != MutantResult::DidNotBuild)
        };
        let own =
            || changed.iter().chain(&called).filter(|it| test.calls(it) || test.code.is_empty());
        let has_no_target =
            (own().next().is_some() || self.names_a_new_type(test)) && !own().any(|it| built(&it));
        Ok(
            if test.is_proven
                && test.strength == Some(Strength::Presence)
                && !test.only_forbids_an_error
            {
                remark("checks only that there is a value")
            } else if test.is_proven {
                None
            } else if is_sound && has_no_target && test.before.is_some_and(ResultOnBase::is_red) {
                remark("is unproven: no mutant of the code that it calls builds")
            } else if (is_sound || test.strength.is_none()) && crashed_on_base && !failed_on_base {
                remark("shows that a crash is fixed, but no mutant makes it fail an assertion")
            } else if is_sound && was_cut_short && failed_on_base {
                remark("fails an assertion on the base's code, but on none of the mutants tried")
            } else if is_sound && was_cut_short && already_held && !test.code.is_empty() {
                remark("is unproven: it held before, and fails on none of the mutants tried")
            } else if already_held && test.code.is_empty() && has_no_grammar(changed) {
                remark(
                    "is unproven: it held before, and in its language no mutant reaches old code",
                )
            } else if already_held && is_sound && has_no_grammar(changed) {
                let message = format!(
                    "{} guards old lines, which no mutant reaches in their language",
                    test.name
                );
                Some(test.place(Finding::info(ID, message)))
            } else {
                let met = self.tried.values().filter(|trial| trial.tests.contains(&index));
                let tried = text::count(met.count(), "mutant");
                refusal(test, &format!("of {tried} tried, none makes it fail an assertion"))
            },
        )
    }

    /// A type has no body to mutate, and what it derives can still be tested.
    fn names_a_new_type(&self, test: &NamedTest) -> bool {
        let files = self.evidence.files.iter().filter(|file| file.changes_production_code());
        files.filter_map(|file| file.new.as_deref()).any(|content| {
            let text = text::decode(content);
            let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
            words
                .windows(2)
                .any(|pair| TYPE_KEYWORDS.contains(pair[0]) && test.words.contains(pair[1]))
        })
    }

    /// An import of a new name makes any test red. Some test must also mind what the new code does.
    fn prove_the_change(&mut self, changed: &[Mutant]) -> Result<Option<Finding>> {
        let is_done = |tests: &[NamedTest]| tests.iter().any(|test| test.notices_the_change);
        let Some(red) = &self.evidence.red else { return Ok(None) };
        let failed = |test: &NamedTest| test.has_failed_a_check(self.evidence, red);
        let is_unsure = |test: &NamedTest| !test.is_proven || failed(test);
        if self.tests.iter().any(is_unsure)
            || !self.tests.iter().any(|it| it.before.is_some_and(ResultOnBase::is_red))
        {
            return Ok(None);
        }
        let mut near: Vec<&Mutant> = changed.iter().collect();
        near.sort_by_key(|it| {
            (!self.tests.iter().any(|test| test.calls(it)), !it.mutation.returns_early)
        });
        let is_untried = |mutant: &&Mutant| {
            self.tried.get(&mutant.key).is_none_or(|trial| trial.tests.len() < self.tests.len())
        };
        let untried = Vec::from_iter(near.into_iter().filter(is_untried).take(SEARCH_LIMIT));
        for mutant in untried {
            if !is_done(&self.tests) {
                let all = (0..self.tests.len()).collect();
                self.run_on(mutant, &mutant.tree(self.subject)?, all)?;
            }
        }
        let survived = |mutant: &Mutant| self.result_of(mutant) == Some(MutantResult::Survived);
        Ok((!is_done(&self.tests) && changed.iter().any(survived)).then(|| {
            Finding::error(
                ID,
                "the named tests check only old code: no fault in the changed code fails their assertions",
                "Call the new code, and assert what the scenario says it does.",
            )
        }))
    }
}
