//! Whether a run on the base can vouch for anything. A suite that is mostly dead would let any
//! change pass, since a test that already fails cannot be broken.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use crate::config::POLICY_PATH;
use crate::finding::Finding;
use crate::runners::{Failure, Outcome, Runner, Status, TestRun};
use crate::secret;
use crate::support::text;

/// The rule of the errors that no edit of the change can fix.
pub const RULE: &str = "baseline";
/// "Far fewer" tests ran if the files hold more than this many times as many.
const FAR_FEWER: usize = 3;

/// Why `run` is unsound, if it is. `in_files` is the number of tests that the files hold.
/// `accepted` is the policy's `test.known_failures`.
pub fn fault(
    run: &TestRun,
    in_files: usize,
    runner: &Runner,
    folder: &Utf8Path,
    accepted: &[String],
) -> Option<Finding> {
    let prefix = if folder == "" { String::new() } else { format!("{folder}/") };
    let counts = |id: &&str| !is_accepted(&format!("{prefix}{id}"), accepted);
    let passed: Vec<&str> = run.ids_with(Outcome::Passed).collect();
    let broken: Vec<&str> = run.broken().filter(counts).collect();
    let ran = passed.iter().copied().chain(run.ids_with(Outcome::Failed));
    let ran = BTreeSet::from_iter(ran.map(|id| run.family_of(id))).len();
    let skipped = run.ids_with(Outcome::Skipped).count();
    let has_no_tests = in_files == 0 && run.results.keys().all(|id| !id.contains("::"));

    let timed_out = run.status == Status::TimedOut;
    if has_no_tests && !timed_out {
        return None;
    }
    let mut remedy = Remedy::Environment;
    let what = if timed_out {
        remedy = Remedy::Timeout;
        "the suite timed out".to_owned()
    } else if run.status == Status::CouldNotStart {
        "the suite could not start".to_owned()
    } else if run.status == Status::DidNotBuild && run.results.is_empty() {
        "the suite did not build".to_owned()
    } else if passed.is_empty() && !broken.is_empty() {
        "no test passes".to_owned()
    } else if passed.is_empty() && skipped > 0 {
        format!("no test ran, and {skipped} were skipped")
    } else if broken.len() > passed.len() {
        format!("{} of {} tests fail", broken.len(), broken.len() + passed.len())
    } else if are_far_fewer(ran, in_files) {
        if skipped == 0 && broken.is_empty() {
            remedy = Remedy::Runner;
        }
        let skips = if skipped > 0 { format!(", and {skipped} were skipped") } else { "".into() };
        format!("its files hold {}, but {ran} ran{skips}", text::count(in_files, "test"))
    } else {
        return None;
    };
    let place = if folder == "" { String::new() } else { format!(" in {folder}") };
    let cause = match commonest_error(run, &broken) {
        Some(error) => format!("The commonest error is: {error}"),
        None => format!("The runner said:\n{}", text::tail(run.output.trim(), 1500)),
    };
    let message =
        format!("the baseline is unsound: on the base, with `{runner}`{place}, {what}. {cause}");
    Some(Finding::error(RULE, secret::redact(&message, &secret::of_host()), remedy.words()))
}

/// Whether `some` tests are too small a part of `all` to stand for them.
pub fn are_far_fewer(some: usize, all: usize) -> bool {
    all > FAR_FEWER * some
}

/// Whether `id`, a test or a path, is one of `accepted` or lies inside one.
pub fn is_accepted(id: &str, accepted: &[String]) -> bool {
    accepted.iter().any(|entry| {
        let entry = entry.trim_start_matches("./").trim_end_matches('/');
        let rest = id.strip_prefix(entry).filter(|_| !entry.is_empty());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':', '[', '.', ' ']))
    })
}

enum Remedy {
    Timeout,
    Environment,
    Runner,
}

impl Remedy {
    fn words(self) -> String {
        let setting = match self {
            Remedy::Timeout => "raise `test.timeout`",
            Remedy::Environment => {
                "give the tests what they lack: `sandbox.setup` for dependencies, \
                 `sandbox.packages` or `sandbox.image` for tools, `[[services]]` and `test.env` for \
                 servers and settings, or `test.command` with `test.junit` for another runner"
            }
            Remedy::Runner => {
                "set `test.runner`, or `test.command` with `test.junit`, to what the project's CI runs"
            }
        };
        format!(
            "In {POLICY_PATH} on the base branch, {setting}. Tests, files or folders that are not \
             expected to pass go in `test.known_failures`. If the base branch has a fix already, \
             merge it."
        )
    }
}

/// Each failed test has its own words. What did not build has only the runner's output.
fn commonest_error(run: &TestRun, broken: &[&str]) -> Option<String> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        let named = r"[\w.]*(?:Error|Exception|Refused|NotFound|Configured)(?: \[\w+\])?: .*";
        Regex::new(&format!(r#"(?m)(?:^E? *|")({named}|error(?:\[\w+\])?: .*)"#)).unwrap()
    });
    let errors_in =
        |message| ERROR.captures_iter(message).filter_map(|it| Some(it.get(1)?.as_str()));
    let own_words = broken.iter().filter_map(|id| run.failures.get(*id));
    let mut errors: Vec<&str> = own_words
        .filter_map(|message| errors_in(message).next().or_else(|| Failure::headline(message)))
        .collect();
    if errors.len() < broken.len() || broken.is_empty() {
        errors.extend(errors_in(&run.output));
    }
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    errors.iter().for_each(|error| *counts.entry(error).or_default() += 1);
    // Of equally common ones, the first is the likeliest cause of the others.
    let commonest = errors.iter().rev().max_by_key(|error| counts[**error])?;
    Some(text::head(commonest.trim(), 500).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runners::Finished;

    const PASSES: &str = "";
    const FAILS: &str = r#"<failure message="ConnectionRefusedError: no database"/>"#;
    const SKIPS: &str = "<skipped/>";

    /// The fault of a pytest run with so many tests of each outcome.
    fn judged(outcomes: &[(&str, usize)], in_files: usize, accepted: &[&str]) -> Option<String> {
        let mut cases = String::new();
        for (file, (outcome, count)) in outcomes.iter().enumerate() {
            for number in 0..*count {
                cases += &format!(
                    r#"<testcase classname="t{file}" file="t{file}.py" name="test_{number}">{outcome}</testcase>"#
                );
            }
        }
        let pytest = Runner::named("pytest").unwrap();
        let run = pytest.parse(
            Finished {
                code: Some(i32::from(cases.contains("failure"))),
                timed_out: false,
                output: "",
                reports: &[format!("<testsuite>{cases}</testsuite>")],
                workspace: "/workspace".as_ref(),
            },
            &[],
        );
        let accepted: Vec<String> = accepted.iter().map(ToString::to_string).collect();
        fault(&run, in_files, &pytest, "".as_ref(), &accepted).map(|finding| finding.to_string())
    }

    #[test]
    fn a_suite_that_mostly_runs_and_passes_is_sound() {
        assert_eq!(judged(&[(PASSES, 5), (FAILS, 5), (SKIPS, 5)], 15, &[]), None);
        assert_eq!(judged(&[], 0, &[]), None);
    }

    #[test]
    fn a_suite_that_mostly_fails_is_unsound_unless_the_policy_accepts_that() {
        let outcomes = [(PASSES, 2), (FAILS, 3)];
        let message = judged(&outcomes, 5, &[]).unwrap();
        assert!(message.contains("3 of 5 tests fail"), "{message}");
        assert!(message.contains("is: ConnectionRefusedError: no database"), "{message}");
        assert_eq!(judged(&outcomes, 2, &["t1.py"]), None);
        assert!(judged(&outcomes, 5, &["t", ""]).is_some());
    }

    #[test]
    fn a_suite_that_is_mostly_skipped_or_not_found_is_unsound() {
        assert!(judged(&[(SKIPS, 4)], 4, &[]).unwrap().contains("4 were skipped"));
        assert!(judged(&[], 1, &[]).unwrap().contains("`test.runner`"));
        assert!(judged(&[(PASSES, 2)], 20, &[]).unwrap().contains("hold 20 tests, but 2 ran"));
    }
}
