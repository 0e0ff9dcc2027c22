//! The patterns of all languages, joined.

use regex::Regex;

use crate::ecosystems::{self, RiskPatterns, Words, others};

/// A list of the [`RiskPatterns`], joined over all languages.
pub fn listed(list: fn(&RiskPatterns) -> Words) -> impl Iterator<Item = &'static str> {
    let tables =
        ecosystems::ALL.iter().map(|it| it.risk_patterns()).chain([&others::RISK_PATTERNS]);
    tables.flat_map(list).copied()
}

/// A regular expression for any entry of such a list.
pub fn any_of(list: fn(&RiskPatterns) -> Words) -> String {
    Vec::from_iter(listed(list)).join("|")
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
