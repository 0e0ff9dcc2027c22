//! Tests of the module's public face, on projects held in memory.

mod clarifications;
mod config;
mod merging;
mod openspec_rules;
mod own_rules;
mod properties;
mod tasks;

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use jiff::civil::Date;

use super::archive::{self, Effect, Options, Plan};
use super::{Memory, RuleSet, lint_change};
use crate::change::ChangeId;
use crate::finding::Finding;

pub const DATE: Date = jiff::civil::date(2026, 3, 14);
pub const RETIRING: &str = "schema: spec-driven\nretire_capabilities: true\n";
const DELTA: &str = "specs/pay/spec.md";
const PROPOSAL: &str = "## Why\nPayments fail.\n\n## What Changes\n- They are retried.\n";

pub fn id() -> ChangeId {
    ChangeId::new("retry").unwrap()
}

/// A valid requirement of six lines.
pub fn block(name: &str) -> String {
    format!(
        "### Requirement: {name}\nThe shop SHALL charge once.\n\n\
        #### Scenario: Paid\n- **WHEN** a card is charged\n- **THEN** the order is paid\n"
    )
}

pub fn added(blocks: &str) -> String {
    format!("## ADDED Requirements\n{blocks}")
}

fn modified(blocks: &str) -> String {
    format!("## MODIFIED Requirements\n{blocks}")
}

fn removed(name: &str) -> String {
    format!("## REMOVED Requirements\n### Requirement: {name}\n")
}

fn renamed(from: &str, to: &str) -> String {
    format!(
        "## RENAMED Requirements\n- FROM: `### Requirement: {from}`\n- TO: `### Requirement: {to}`\n"
    )
}

/// A valid spec, whose first requirement is on line 8.
pub fn living(blocks: &[String]) -> String {
    let purpose = "How the shop takes payments, and what it does when a bank says no.";
    format!("# Pay\n\n## Purpose\n{purpose}\n\n## Requirements\n\n{}", blocks.join("\n"))
}

/// A project whose change `retry` adds Retry to the spec `pay`, which has Charge and Refund.
struct Project(BTreeMap<Utf8PathBuf, Vec<u8>>);

fn project() -> Project {
    Project(BTreeMap::new())
        .living(&living(&[block("Charge"), block("Refund")]))
        .with("proposal.md", PROPOSAL)
        .delta(&added(&block("Retry")))
}

impl Project {
    /// Sets a file below `openspec/`.
    fn file(mut self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.0.insert(format!("openspec/{path}").into(), bytes.as_ref().to_vec());
        self
    }

    /// Sets a file of the change.
    fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.file(&format!("changes/retry/{name}"), bytes)
    }

    fn without(mut self, suffix: &str) -> Self {
        self.0.retain(|path, _| !path.ends_with(suffix));
        self
    }

    fn without_deltas(self) -> Self {
        self.without(&format!("retry/{DELTA}"))
    }

    fn delta(self, text: &str) -> Self {
        self.with(DELTA, text)
    }

    fn living(self, text: &str) -> Self {
        self.file(DELTA, text)
    }

    fn source(&self) -> Memory {
        self.0.clone().into_iter().collect()
    }

    fn lint(&self) -> String {
        brief(&super::lint(&self.source(), &id()))
    }

    fn validate(&self) -> String {
        brief(&lint_change(&self.source(), &id(), RuleSet::OpenSpec).findings)
    }

    fn plan(&self) -> Result<Plan, String> {
        archive::plan(&self.source(), &id(), DATE, Options::default()).map_err(|it| brief(&it))
    }

    fn effect(&self) -> Result<Effect, String> {
        Ok(self.plan()?.specs.remove(0).effect)
    }
}

/// "rule:line" for each finding. All must say where they are and what to do.
fn brief(findings: &[Finding]) -> String {
    let one = |finding: &Finding| {
        assert!(finding.path.is_some() && !finding.remedy.is_empty(), "{finding}");
        format!("{}:{}", finding.rule, finding.line.unwrap())
    };
    findings.iter().map(one).collect::<Vec<_>>().join(" ")
}
