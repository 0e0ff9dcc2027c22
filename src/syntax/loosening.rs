//! Whether the new form of a test checks less than the old one did.

use std::collections::BTreeSet;

use super::tokens::significant;
use super::vocabulary::{CONVERSIONS, FUNCTION_KEYWORDS, TEST_DOUBLES};
use super::{Assertion, Purpose, Routine, Strength, Suite, Token};

/// A test or helper, before and after a change.
pub struct Rewrite<'s> {
    pub before: &'s Suite,
    pub after: &'s Suite,
    pub old: &'s Routine,
    pub new: &'s Routine,
    /// Other tests that the change wrote, to which a part of `old` may have moved.
    pub others: &'s [&'s Routine],
}

impl Rewrite<'_> {
    /// What was lost, in words that follow the test's name.
    pub fn loss(&self) -> Option<String> {
        let gained = self.gained();
        let mut unclaimed = gained.clone();
        let literals = self.after.literals(self.new);
        let words = self.words_of(self.new);
        for old in self.lost() {
            let replaces = |new: &Assertion| {
                let keeps_data = literals_of(old).all(|literal| literals.contains(literal));
                !is_weaker(new, old)
                    && (keeps_data
                        || literals_of(new).count() >= literals_of(old).count()
                        || new.claim.strength == Strength::Exact
                            && similarity(&old.claim.operands, &new.claim.operands) >= 50)
            };
            // Several may become one: a table, a tuple, a helper.
            let is_absorbed = literals_of(old).all(|literal| literals.contains(literal))
                && calls_of(old).all(|name| words.contains(name))
                && gained.iter().any(|new| !is_weaker(new, old) && is_general(new, old));
            let nearest = (0..unclaimed.len()).max_by_key(|at| {
                (
                    similarity(&old.claim.operands, &unclaimed[*at].claim.operands),
                    replaces(unclaimed[*at]),
                )
            });
            let replacement = (nearest.filter(|at| replaces(unclaimed[*at]))).or_else(|| {
                unclaimed.iter().position(|new| replaces(new) && shares_a_name(new, old))
            });
            if let Some(at) = replacement {
                unclaimed.remove(at);
            } else if !is_absorbed {
                return Some(self.describe(old, nearest.map(|at| unclaimed[at])));
            }
        }
        self.dropped_cases().or_else(|| self.doubled()).or_else(|| self.uncalled())
    }

    /// Whether every value that the old assertions held is still there.
    pub fn keeps_values(&self) -> bool {
        let gained = self.gained();
        let lost = self.lost().flat_map(literals_of).collect::<Vec<_>>();
        let mut kept: Vec<&Token> = gained.into_iter().flat_map(literals_of).collect();
        if kept.len() < lost.len()
            || !self.new.tables.is_empty()
            || self.old.title != self.new.title
        {
            // They may have left the assertions for a table, a fixture or a constant.
            kept.extend(self.after.literals(self.new));
        }
        lost.iter().all(|old| kept.iter().any(|new| holds(new, old)))
    }

    /// Whether all that changed is more, or a new wrapping, around what the test expected.
    pub fn only_grew(&self) -> bool {
        let has_grown = |old: &[Token], new: &[Token]| {
            let sums = |it: &[Token]| {
                it.iter().filter(|it| it.is_any(&["+", "-", "*", "/", "!", "not", "if"])).count()
            };
            let mut meaningful = old.iter().filter(|it| !matches!(it, Token::Symbol(_)));
            let mut rest = new.iter();
            meaningful.all(|old| rest.any(|new| holds(new, old))) && sums(new) <= sums(old)
        };
        let gained = self.gained();
        let assertions_grew = self.lost().all(|old| {
            gained.iter().any(|new| has_grown(&old.claim.operands, &new.claim.operands))
        });
        // A helper with code of its own could stand in for what the test is about.
        let mut helpers = self.after.reach(self.new).into_iter().skip(1);
        let mut data_grew = false;
        let only_data_grew = helpers.all(|new| match self.before.with_same_title(new) {
            Some(old) if !old.differs_from(new) => true,
            Some(old) => {
                data_grew = true;
                !new.tokens.iter().any(|it| FUNCTION_KEYWORDS.has(it))
                    && has_grown(&old.tokens, &new.tokens)
            }
            None => false,
        });
        let doubles = |it: &Routine| it.tokens.iter().filter(|it| TEST_DOUBLES.has(it)).count();
        let values = |it: &Routine| -> Vec<Token> {
            it.tokens.iter().filter(|it| it.is_literal()).cloned().collect()
        };
        let is_same_code = |old: &Routine, new: &Routine| old.mentions().eq(new.mentions());
        let table_grew =
            values(self.old).len() < values(self.new).len() && is_same_code(self.old, self.new);
        assertions_grew
            && only_data_grew
            && doubles(self.new) <= doubles(self.old)
            && (self.lost().next().is_some()
                || data_grew
                || table_grew && has_grown(&self.old.tokens, &self.new.tokens))
    }

    /// Whether the new test still calls all that the old one did.
    pub fn keeps_calls(&self) -> bool {
        let words = self.words_of(self.new);
        self.lost().flat_map(calls_of).all(|name| words.contains(name))
    }

    /// The old assertions that stand nowhere as they were.
    fn lost(&self) -> impl Iterator<Item = &Assertion> {
        let counts = |it: &&Assertion| !it.is_disarmed && it.claim.strength > Strength::Vacuous;
        let all: Vec<&Assertion> = self.old.assertions.iter().filter(counts).collect();
        let only_incidental = all.iter().all(|it| it.is_incidental);
        let mut unmatched: Vec<&Assertion> = self.new.assertions.iter().collect();
        let moved = |old: &Assertion| {
            let elsewhere = self.others.iter().filter(|other| {
                literals_of(old).next().is_some() && calls_of(old).next().is_some()
                    || similarity(&self.old.tokens, &other.tokens) >= 50
            });
            let helpers = self.after.reach(self.new).into_iter().skip(1);
            elsewhere
                .copied()
                .chain(helpers)
                .flat_map(|it| &it.assertions)
                .any(|new| is_kept_as(new, old))
        };
        all.into_iter().filter(move |old| {
            let kept = unmatched.iter().position(|new| is_kept_as(new, old));
            (only_incidental || !old.is_incidental)
                && kept.map(|at| unmatched.remove(at)).is_none()
                && !moved(old)
        })
    }

    fn gained(&self) -> Vec<&Assertion> {
        let mut unmatched: Vec<&Assertion> = self.old.assertions.iter().collect();
        let is_new = |new: &&Assertion| {
            unmatched
                .iter()
                .position(|old| is_kept_as(new, old))
                .map(|at| unmatched.remove(at))
                .is_none()
        };
        self.new.assertions.iter().filter(is_new).collect()
    }

    fn describe(&self, old: &Assertion, new: Option<&Assertion>) -> String {
        let was = &old.text;
        match new {
            Some(new) if new.is_disarmed => format!("can no longer fail on `{was}`"),
            Some(new) if new.is_optional && !old.is_optional && new.text == *was => {
                format!("can now pass without reaching `{was}`")
            }
            Some(new) if new.text == *was => format!("checks less with `{was}` than it did"),
            Some(new) => format!("was loosened from `{was}` to `{}`", new.text),
            None => format!("no longer checks `{was}`"),
        }
    }

    /// Rows of a table that the runner does not report one by one.
    fn dropped_cases(&self) -> Option<String> {
        let rows = self.after.rows(self.new);
        let had = self.before.rows(self.old);
        let old = self.before.literals(self.old);
        let new = self.after.literals(self.new);
        let is_elsewhere = |it: &Token| self.others.iter().any(|other| other.literals.contains(it));
        let is_lost = old.difference(&new).any(|literal| !is_elsewhere(literal));
        (rows < had && is_lost && !self.old.assertions.is_empty())
            .then(|| format!("tries {rows} rows of its table, where it tried {had}"))
    }

    /// A function that the test checked, and that it now replaces with a stand-in.
    fn doubled(&self) -> Option<String> {
        let is_replaced = |suite: &Suite, routine: &Routine, name: &str| {
            let is_named = |token: &Token| matches!(token, Token::Text(it) if it.rsplit('.').next() == Some(name));
            let is_patched = |row: &[Token]| {
                TEST_DOUBLES.has(&row[0]) && row.iter().any(is_named)
                    || row[0].is(".") && row[1].code() == name && row[2].is("=")
            };
            let is_hidden_by = |it: &&Routine| {
                it.path == routine.path
                    && it.title == name
                    && it.mentions().all(|word| word != name && word != "require")
            };
            routine.tokens.windows(7).any(is_patched)
                || routine.path == self.old.path
                    && suite.helpers_named(name, routine).iter().any(is_hidden_by)
        };
        let checked = |routine: &Routine| -> Vec<String> {
            let assertions = routine.assertions.iter().filter(|it| !it.is_plain_call);
            assertions.filter_map(|it| calls_of(it).next()).map(str::to_owned).collect()
        };
        let name = checked(self.old).into_iter().find(|name| {
            checked(self.new).contains(name)
                && is_replaced(self.after, self.new, name)
                && !is_replaced(self.before, self.old, name)
                && self.before.helpers_named(name, self.old).is_empty()
        })?;
        Some(format!("now checks a stand-in for `{name}`"))
    }

    fn uncalled(&self) -> Option<String> {
        fn calls<'s>(suite: &'s Suite, routine: &'s Routine) -> BTreeSet<&'s str> {
            let reach = suite.reach(routine);
            let mut names: BTreeSet<&str> =
                reach.iter().flat_map(|it| calls_in(&it.tokens)).collect();
            for assertion in reach.iter().flat_map(|it| &it.assertions) {
                names.remove(assertion.via.as_deref().unwrap_or_default());
            }
            names
        }
        let name = calls(self.before, self.old).pop_first()?;
        // A fixture from another file may make the call now.
        let parameters = |it: &Routine| it.tokens.iter().take_while(|it| !it.is(")")).count();
        let calls_nothing =
            calls(self.after, self.new).is_empty() && parameters(self.new) <= parameters(self.old);
        (calls_nothing
            && self.old.purpose == Purpose::Test
            && self.new.assertions.iter().all(|it| !it.is_plain_call))
        .then(|| format!("no longer calls `{name}`, or any other code"))
    }

    fn words_of<'r>(&'r self, routine: &'r Routine) -> BTreeSet<&'r str> {
        self.after.reach(routine).into_iter().flat_map(Routine::mentions).collect()
    }
}

/// How alike two rows of tokens are, from 0 to 100. Punctuation does not count.
pub fn similarity(one: &[Token], other: &[Token]) -> usize {
    fn meaningful(tokens: &[Token]) -> BTreeSet<&Token> {
        tokens.iter().filter(|token| !matches!(token, Token::Symbol(_))).collect()
    }
    let one = meaningful(one);
    let other = meaningful(other);
    (200 * one.intersection(&other).count()).checked_div(one.len() + other.len()).unwrap_or(100)
}

/// Whether a longer text, such as a snapshot, has all its words still, in their order.
pub fn only_grew(old: &str, new: &str) -> bool {
    let is_gap = |c: char| c.is_whitespace() || c == ',';
    let old = old.split(is_gap).filter(|word| !word.is_empty());
    let mut new = new.split(is_gap);
    old.clone().count() > 2 && old.into_iter().all(|word| new.any(|it| it == word))
}

fn holds(new: &Token, old: &Token) -> bool {
    new == old || matches!((old, new), (Token::Text(old), Token::Text(new)) if only_grew(old, new))
}

fn is_kept_as(new: &Assertion, old: &Assertion) -> bool {
    significant(&new.claim.operands).eq(significant(&old.claim.operands)) && !is_weaker(new, old)
}

fn is_weaker(new: &Assertion, old: &Assertion) -> bool {
    let same_names = || {
        let names = |it: &Assertion| {
            it.claim.operands.iter().filter_map(Token::word).map(str::to_owned).collect::<Vec<_>>()
        };
        names(new) == names(old)
    };
    let is_wider =
        matches!((new.claim.slack, old.claim.slack), (Some(new), Some(old)) if new.0 > old.0);
    let looks_for_less = old.claim.strength == Strength::Partial
        && literals_of(old).zip(literals_of(new)).any(|pair| {
            matches!(pair, (Token::Text(old), Token::Text(new)) if new.len() * 2 <= old.len() && new != old && old.contains(new.as_str()))
        });
    new.is_disarmed
        || new.claim.strength < old.claim.needs
        || new.claim.strength == old.claim.strength && (is_wider || looks_for_less && same_names())
        || new.is_optional && !old.is_optional && new.claim.operands == old.claim.operands
}

/// Whether `new` could stand for `old` among others: it holds its values, or takes any.
fn is_general(new: &Assertion, old: &Assertion) -> bool {
    let own: BTreeSet<&Token> = literals_of(new).collect();
    let theirs: BTreeSet<&Token> = literals_of(old).collect();
    if theirs.is_empty() {
        return similarity(&new.claim.operands, &old.claim.operands) >= 30;
    }
    theirs.is_subset(&own) || own.len() < theirs.len()
}

fn shares_a_name(one: &Assertion, other: &Assertion) -> bool {
    let mut names = one.claim.operands.iter().filter(|token| token.word().is_some());
    names.any(|name| other.claim.operands.contains(name))
}

fn literals_of(assertion: &Assertion) -> impl Iterator<Item = &Token> {
    assertion.claim.operands.iter().filter(|token| token.is_literal())
}

/// The functions that an assertion calls to get its values.
fn calls_of(assertion: &Assertion) -> impl Iterator<Item = &str> {
    calls_in(&assertion.claim.operands).filter(|name| Some(*name) != assertion.via.as_deref())
}

fn calls_in(tokens: &[Token]) -> impl Iterator<Item = &str> {
    let calls = tokens.windows(2).filter(|pair| pair[1].is("(") && !CONVERSIONS.has(&pair[0]));
    calls.filter_map(|pair| pair[0].word())
}
