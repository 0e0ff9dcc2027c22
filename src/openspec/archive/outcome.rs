//! What archive does to one living spec, or why it refuses. Lint asks the same question.

use crate::finding::Finding;
use crate::openspec::folder::{self, ChangeFolder, DeltaFile};
use crate::openspec::living::{self, LivingSpec};
use crate::openspec::merge::{self, Applied, Merge};
use crate::openspec::metadata::{self, RETIRE_CAPABILITIES, Switch};
use crate::openspec::source::FileSource;
use crate::openspec::{retirement, rules};

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Write(String),
    Delete,
    Nothing,
}

pub struct Outcome {
    /// What becomes of the spec. It holds only if no finding is an error.
    pub effect: Effect,
    pub applied: Applied,
    pub findings: Vec<Finding>,
}

struct Case<'a, S> {
    source: &'a S,
    folder: &'a ChangeFolder,
    spec: &'a DeltaFile,
    living: Option<&'a LivingSpec>,
}

pub fn decide(
    source: &impl FileSource,
    folder: &ChangeFolder,
    spec: &DeltaFile,
    living: Option<&LivingSpec>,
) -> Outcome {
    let case = Case { source, folder, spec, living };
    case.with_merge(|merge, mut findings| {
        let effect = case.effect(merge, &mut findings);
        Outcome { effect, applied: merge.applied, findings }
    })
}

/// The findings of `decide`, without repeating what is wrong with a delta that is not valid.
pub fn foresee(
    source: &impl FileSource,
    folder: &ChangeFolder,
    spec: &DeltaFile,
    living: Option<&LivingSpec>,
    is_valid: bool,
) -> Vec<Finding> {
    if spec.delta.is_empty() {
        return Vec::new();
    }
    let case = Case { source, folder, spec, living };
    case.with_merge(|merge, mut findings| {
        // Valid requirements that keep to themselves, put into a valid spec, give a valid spec.
        // Knowing that spares each change a pass over the whole living spec.
        if !(is_valid && merge.is_sure_to_be_valid()) {
            case.effect(merge, &mut findings);
        }
        let is_in_delta = |it: &Finding| it.path.as_ref() == Some(&spec.file.path);
        findings.retain(|it| is_valid || !(rules::MERGED_SPEC.made(it) && is_in_delta(it)));
        findings
    })
}

/// A `SPEC.md` would be passed over, and archive would start a second spec beside it.
pub fn misspelled_spec(source: &impl FileSource, capability: &str) -> Option<Finding> {
    let path = living::path_of(capability);
    let dir = path.parent()?;
    folder::misspelled(dir, &source.list(dir).ok()?, path.file_name()?)
}

impl<S: FileSource> Case<'_, S> {
    fn with_merge<T>(&self, then: impl FnOnce(&Merge, Vec<Finding>) -> T) -> T {
        let new_spec;
        let (base, obstacle) = match self.living {
            Some(living) => (living, living.file.damage.clone()),
            None => {
                new_spec = merge::new_spec(&self.folder.id, self.spec);
                (&new_spec, misspelled_spec(self.source, &self.spec.capability))
            }
        };
        let mut merge = Merge::new(base, self.spec);
        let mut findings = std::mem::take(&mut merge.findings);
        findings.extend(base.faults.iter().map(|fault| blocking(fault.clone())).chain(obstacle));
        then(&merge, findings)
    }

    fn effect(&self, merge: &Merge, findings: &mut Vec<Finding>) -> Effect {
        let is_refused = findings.iter().any(Finding::is_error);
        let merged = LivingSpec::from_text(living::path_of(&self.spec.capability), merge.render());
        let mut is_emptied = false;
        for error in merged.errors() {
            if rules::SPEC_EMPTY.made(error) && merge.is_empty() {
                is_emptied = true;
            } else if !(is_refused && rules::SPEC_STRUCTURE.made(error)) {
                let (path, line) = merge.origin(&merged, error.line.unwrap_or(1));
                findings.push(blocking(error.clone().at(path, line)));
            }
        }
        if is_emptied && !is_refused {
            return self.retire(merge.applied).unwrap_or_else(|reason| {
                let line = self.spec.delta.removed.last().map_or(1, |it| it.line);
                let message = format!("{} would have no requirement{reason}", merged.file.path);
                findings.push(rules::LAST_REQUIREMENT.at(&self.spec.file.path, line, message));
                Effect::Nothing
            });
        }
        match self.living {
            _ if merge.applied == Applied::default() => Effect::Nothing,
            Some(old) if is_mostly_crlf(&old.file.text) => {
                Effect::Write(merged.file.text.replace('\n', "\r\n"))
            }
            _ => Effect::Write(merged.file.text),
        }
    }

    /// The error is the end of a sentence that says why the spec cannot go.
    fn retire(&self, applied: Applied) -> Result<Effect, String> {
        match metadata::switch(self.source, self.folder.metadata.as_ref(), RETIRE_CAPABILITIES) {
            Switch::On { .. } => {}
            Switch::Off => return Err(String::new()),
            Switch::Broken { reason, .. } => {
                return Err(format!(", and {} does not count: {reason}", metadata::FILE_NAME));
            }
        }
        let Some(living) = self.living else { return Ok(Effect::Nothing) };
        match retirement::foreign_line(&living.file.text) {
            Some(line) => Err(format!(", and deleting it would lose the text on its line {line}")),
            None if applied.removed == 0 => Err(", and this change removes none from it".into()),
            None => Ok(Effect::Delete),
        }
    }
}

/// An error in a spec, as a reason why a change cannot be archived.
fn blocking(error: Finding) -> Finding {
    let message = format!("archive would write an invalid spec: {}", error.message);
    let remedy = format!("{} {}", rules::MERGED_SPEC.remedy, error.remedy);
    Finding { rule: rules::MERGED_SPEC.id, message, remedy, ..error }
}

fn is_mostly_crlf(text: &str) -> bool {
    let crlf = text.matches("\r\n").count();
    crlf > 0 && 2 * crlf >= text.matches('\n').count()
}
