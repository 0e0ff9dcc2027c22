//! A first rating, from what a proposal says before there is a diff.

use std::sync::LazyLock;

use camino::Utf8Path;
use regex::Regex;

use super::patterns::pattern;
use super::{Level, Rating, Signal, areas, lines, paths};
use crate::config;
use crate::openspec::proposal_section;
use crate::syntax::Classifier;

/// The sections that speak of what the change leaves alone.
const IGNORED_SECTIONS: [&str; 3] = ["Why", "Out of scope", "Non-goals"];

static STATED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^\W*risk(?: level)?\W+L([23])\b"));
static DENIAL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\W*(?:no|none|not|nothing)\b[^.;]*\.?\s*$|:\W*none\W*$"));
/// A fix behind an endpoint speaks of it too, so these count only where they are said to change. The
/// diff is rated in any case.
static SHARED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix) \b (?: breaking | migrations?
            | (?: new | add\w* | remov\w+ | drop\w* | renam\w+ | upgrad\w+ | bump\w* | chang\w+ )
              (?: \s+ \S+ ){0,2}? \s+
              (?: public \s (?: api | interface )s? | endpoints? | schemas? | dependenc(?:y|ies) ) ) \b",
    )
});

/// Rates a proposal, never below L1. The author may raise it with a line such as `Risk: L3`, but
/// not lower it.
pub fn rate_proposal(
    path: &Utf8Path,
    text: &str,
    policy: &config::Risk,
    classifier: &Classifier,
) -> Rating {
    let ignored =
        Vec::from_iter(IGNORED_SECTIONS.iter().filter_map(|it| proposal_section(text, it)));
    let is_ignored = |line: &str| ignored.iter().any(|it| it.lines().any(|own| own.trim() == line));
    let mut signals = Vec::new();
    for (index, line) in text.lines().map(str::trim).enumerate() {
        let mut found = Vec::new();
        if let Some(stated) = STATED.captures(line) {
            let level = if &stated[1] == "2" { Level::L2 } else { Level::L3 };
            found.push(Signal::new(level, "stated", "gives this level itself"));
        } else if !is_ignored(line) && !DENIAL.is_match(line) {
            found = of_line(line, policy, classifier);
        }
        for signal in found {
            if !signals.iter().any(|known: &Signal| known.rule == signal.rule) {
                signals.push(signal.in_file(path).on_line(index + 1));
            }
        }
    }
    let protected = proposal_section(text, "Protected paths").unwrap_or_default();
    if protected.lines().any(|line| !line.trim().is_empty() && !DENIAL.is_match(line)) {
        signals
            .push(Signal::new(Level::L3, "governance", "asks for protected paths").in_file(path));
    }
    if signals.is_empty() {
        signals.push(Signal::new(Level::L1, "local", "speaks only of local changes").in_file(path));
    }
    Rating::of(signals)
}

fn of_line(line: &str, policy: &config::Risk, classifier: &Classifier) -> Vec<Signal> {
    let mut signals = areas::of_text(line);
    signals.extend(lines::destructive_text(line));
    if let Some(word) = SHARED.find(line) {
        let reason = format!("speaks of `{}`", word.as_str().to_lowercase());
        signals.push(Signal::new(Level::L2, "shared", reason));
    }
    let tokens = line.split([' ', '`', '(', ')', ',', ':']).map(|it| it.trim_end_matches('.'));
    for name in tokens.filter(|token| token.contains(['/', '.'])) {
        for signal in paths::signals(name.into(), classifier.kind(name.into()), policy) {
            let reason = format!("names {name}, which {}", signal.reason);
            signals.push(Signal { reason, ..signal });
        }
    }
    signals
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn level(text: &str) -> Level {
        rate_proposal("proposal.md".into(), text, &config::Risk::default(), &Classifier::default())
            .level
    }

    #[test]
    fn what_a_proposal_changes_sets_its_level() {
        let cases = [
            (Level::L1, "- Long titles are cut at 60 letters.\n- No new dependencies."),
            (
                Level::L1,
                "- Titles are cut.\n\n## Out of scope\n- Payments\n\n## Protected paths\nNone.",
            ),
            (Level::L1, "- Titles are cut.\n\nRisk: L0"),
            (Level::L1, "- The `/users` endpoint answers 400 for an empty name."),
            (Level::L1, "- A `PermissionError` is reported, and the next file is read."),
            (Level::L2, "- Add a `/users` endpoint."),
            (Level::L2, "- Upgrade the regex dependency."),
            (Level::L3, "- Guests get a 403: we raise PermissionError for them."),
            (Level::L2, "- **BREAKING**: `slug` takes a width."),
            (Level::L2, "- Add itertools to `Cargo.toml`."),
            (Level::L2, "- Titles are cut.\n\n**Risk:** L2"),
            (Level::L3, "- Passwords expire.\n\nRisk: L2"),
            (Level::L3, "- No more waiting; refunds are automatic."),
            (Level::L3, "- Cache the build in .github/workflows/ci.yml."),
            (Level::L3, "- Titles are cut.\n\n## Protected paths\n- tools/x"),
        ];
        for (expected, changes) in cases {
            let text =
                format!("# T\n\n## Why\nThe login page is slow.\n\n## What Changes\n{changes}\n");
            assert_eq!(level(&text), expected, "{changes}");
            assert_eq!(level(&text.replace('\n', "\r\n")), expected, "{changes}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn no_text_lowers_a_stated_level(text in "(## Why|## Out of scope|Risk: L0|\n|.{0,9}){0,12}") {
            prop_assert_eq!(level(&format!("{text}\nRisk: L3\n{text}")), Level::L3);
        }
    }
}
