//! `asdlc lint`

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::{Format, json};
use crate::checkout::lint::{self, Scope};
use crate::finding::{Finding, Severity};
use crate::openspec::{Report, RuleSet, Subject};
use crate::support::error::Exit;
use crate::support::{console, text};

#[derive(clap::Args)]
pub struct Args {
    /// The change [default: the current branch's, else the only active one]
    id: Option<String>,
    /// Check every active change and every living spec
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Choose the rules to apply
    #[arg(long, value_enum, default_value = "all")]
    rules: Rules,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rules {
    /// OpenSpec's and asdlc's own
    All,
    /// Exactly OpenSpec's verdict
    Openspec,
}

#[derive(Serialize)]
struct Verdict<'a> {
    ok: bool,
    items: Vec<Item<'a>>,
}

#[derive(Serialize)]
struct Item<'a> {
    id: &'a str,
    kind: Subject,
    ok: bool,
    findings: &'a [Finding],
}

pub fn run(args: Args, format: Format) -> Result<Exit> {
    let rules = match args.rules {
        Rules::All => RuleSet::All,
        Rules::Openspec => RuleSet::OpenSpec,
    };
    let limit = if args.strict { Severity::Warning } else { Severity::Error };
    let scope = if args.all { Scope::All } else { Scope::Change(args.id.as_deref()) };
    let reports = lint::run(scope, rules, limit)?;
    let items = Vec::from_iter(reports.iter().map(|report| Item {
        id: &report.id,
        kind: report.subject,
        ok: report.passes(limit),
        findings: &report.findings,
    }));
    let ok = items.iter().all(|item| item.ok);
    match format {
        Format::Json => json::print(Verdict { ok, items }),
        Format::Text => console::data(render(&reports, args.all, ok)),
    }
    Ok(Exit::unless_refused(ok))
}

fn render(reports: &[Report], all: bool, ok: bool) -> String {
    let findings = || reports.iter().flat_map(|report| &report.findings);
    let mut output = String::new();
    for finding in findings() {
        let _ = writeln!(output, "{finding}");
    }
    let checked = |subject, noun| {
        text::count(reports.iter().filter(|it| it.subject == subject).count(), noun)
    };
    let found =
        |severity, noun| text::count(findings().filter(|it| it.severity == severity).count(), noun);
    let what = match reports {
        [only] if !all => only.id.clone(),
        _ => {
            format!("{} and {}", checked(Subject::Change, "change"), checked(Subject::Spec, "spec"))
        }
    };
    let verdict = if ok { "passed" } else { "failed" };
    let errors = found(Severity::Error, "error");
    let warnings = found(Severity::Warning, "warning");
    output + &format!("{what}: {verdict} with {errors} and {warnings}")
}
