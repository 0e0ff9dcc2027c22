//! Runs the rules on one change, or on every change and living spec.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use camino::Utf8Path;
use serde::Serialize;

use super::parallel::in_parallel;
use super::{overlap, prose, task_list};
use crate::change::{CHANGES_DIR, ChangeId};
use crate::finding::{Finding, Severity};
use crate::openspec::archive::{self, outcome};
use crate::openspec::folder::{ChangeFolder, active_changes};
use crate::openspec::living::LivingSpec;
use crate::openspec::metadata::SCHEMAS_DIR;
use crate::openspec::source::{self, FileSource};
use crate::openspec::{SPECS_DIR, markdown, rules, validation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleSet {
    All,
    /// Exactly the verdict of OpenSpec 1.13.2.
    OpenSpec,
}

/// The findings about one change or one living spec.
#[derive(Debug)]
pub struct Report {
    /// A change's id, or a living spec's capability.
    pub id: String,
    pub subject: Subject,
    /// Sorted by file and line.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Change,
    Spec,
}

/// Everything that any rule has to say about one change.
pub fn lint(source: &impl FileSource, id: &ChangeId) -> Vec<Finding> {
    lint_change(source, id, RuleSet::All).findings
}

pub fn lint_change(source: &impl FileSource, id: &ChangeId, rules: RuleSet) -> Report {
    let folder = ChangeFolder::read(source, id);
    let mut findings = Linter::new(source, rules).change(&folder);
    if rules == RuleSet::All {
        findings.extend(overlap::with_other_changes(source, &folder));
    }
    Report::new(id.as_str(), Subject::Change, findings, rules)
}

/// A report on each active change, then on each living spec.
pub fn lint_all(source: &impl FileSource, rules: RuleSet) -> Vec<Report> {
    let linter = Linter::new(source, rules);
    let ids = active_changes(source);
    let check = |id: &ChangeId| {
        let folder = ChangeFolder::read(source, id);
        (linter.change(&folder), overlap::claims(&folder))
    };
    let (findings, claims): (Vec<_>, Vec<_>) = in_parallel(&ids, check).into_iter().unzip();
    let changes = ids.iter().zip(findings).zip(overlap::among(&claims));
    let mut reports: Vec<Report> = changes
        .map(|((id, mut findings), overlaps)| {
            findings.extend(overlaps);
            Report::new(id.as_str(), Subject::Change, findings, rules)
        })
        .collect();

    // A folder that cannot be listed must not pass for an empty one.
    let mut unlisted = Vec::new();
    if ids.is_empty() {
        unlisted.extend(source::entries(source, CHANGES_DIR.as_ref()).err());
    }
    let files = source::files_below(source, SPECS_DIR.as_ref(), &mut unlisted);
    let capabilities: BTreeSet<&str> =
        files.iter().filter_map(|it| living_capability(it, rules)).collect();
    reports.extend(in_parallel(&Vec::from_iter(capabilities), |capability| {
        Report::new(capability, Subject::Spec, linter.living_spec(capability), rules)
    }));
    if !unlisted.is_empty() {
        reports.push(Report::new("openspec", Subject::Spec, unlisted, rules));
    }
    reports
}

/// Our own rules take `SPEC.md` too, so that the misspelling gets reported.
fn living_capability(path: &Utf8Path, rules: RuleSet) -> Option<&str> {
    let folder = path.parent()?.strip_prefix(SPECS_DIR).ok()?.as_str();
    let name = path.file_name()?;
    let is_spec =
        name == "spec.md" || (rules == RuleSet::All && name.eq_ignore_ascii_case("spec.md"));
    (is_spec && !folder.is_empty()).then_some(folder)
}

impl Report {
    fn new(id: &str, subject: Subject, mut findings: Vec<Finding>, set: RuleSet) -> Self {
        if set == RuleSet::OpenSpec {
            findings.retain_mut(|finding| {
                // OpenSpec 1.13.2 mentions these, and passes all the same.
                if rules::MERGE_CONFLICT.made(finding) || rules::REQUIREMENT_LONG.made(finding) {
                    finding.severity = Severity::Info;
                    return true;
                }
                rules::OPENSPEC.iter().any(|rule| rule.made(finding))
            });
        }
        rules::sort(&mut findings);
        Report { id: id.to_owned(), subject, findings }
    }

    /// Whether no finding is as severe as `limit`.
    pub fn passes(&self, limit: Severity) -> bool {
        self.findings.iter().all(|finding| finding.severity < limit)
    }
}

type ReadSpec = Result<Option<LivingSpec>, Finding>;

struct Linter<'a, S> {
    source: &'a S,
    rules: RuleSet,
    has_custom_schemas: bool,
    /// Many changes touch the same spec, which is parsed only once.
    living: Mutex<HashMap<String, Arc<OnceLock<ReadSpec>>>>,
}

impl<'a, S: FileSource> Linter<'a, S> {
    fn new(source: &'a S, rules: RuleSet) -> Self {
        let has_custom_schemas = source.list(SCHEMAS_DIR.as_ref()).is_ok();
        Linter { source, rules, has_custom_schemas, living: Mutex::default() }
    }

    fn change(&self, folder: &ChangeFolder) -> Vec<Finding> {
        let source = self.source;
        if let Some(problem) = folder.wrapper_problem(source) {
            return vec![problem];
        }
        let mut findings = validation::check(source, folder);
        for spec in &folder.deltas {
            let is_at_fault =
                |it: &Finding| it.is_error() && it.path.as_ref() == Some(&spec.file.path);
            let is_valid = !findings.iter().any(is_at_fault);
            self.with_living(&spec.capability, |living| match living {
                Ok(living) => {
                    findings.extend(outcome::foresee(
                        source,
                        folder,
                        spec,
                        living.as_ref(),
                        is_valid,
                    ));
                }
                // OpenSpec opens the living spec only to compare MODIFIED with it.
                Err(_) if self.rules == RuleSet::OpenSpec && spec.delta.modified.is_empty() => {}
                Err(problem) => findings.push(problem.clone()),
            });
        }
        findings.extend(task_list::check(source, folder, self.has_custom_schemas));
        if self.rules == RuleSet::All {
            findings.extend(prose::check(source, folder));
            findings.extend(archive::dated_target_taken(source, &folder.id));
        }
        findings
    }

    fn living_spec(&self, capability: &str) -> Vec<Finding> {
        self.with_living(capability, |living| match living {
            Ok(Some(living)) => {
                let hidden = prose::hidden_text(&living.file, &markdown::lines(&living.file.text));
                living.findings.iter().chain(&living.file.damage).cloned().chain(hidden).collect()
            }
            Ok(None) => outcome::misspelled_spec(self.source, capability).into_iter().collect(),
            Err(problem) => vec![problem.clone()],
        })
    }

    fn with_living<T>(&self, capability: &str, read: impl FnOnce(&ReadSpec) -> T) -> T {
        let cell = self.living.lock().unwrap().entry(capability.to_owned()).or_default().clone();
        read(cell.get_or_init(|| LivingSpec::read(self.source, capability)))
    }
}
