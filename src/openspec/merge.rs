//! Folds one delta into one living spec, in memory.

use std::borrow::Cow;

use camino::Utf8Path;

use super::delta::{Mention, Rename};
use super::folder::DeltaFile;
use super::living::{self, GENERATED_PURPOSE, LivingSpec};
use super::markdown::{self, Line, trim};
use super::requirement::{Requirement, fold};
use super::rules;
use crate::change::ChangeId;
use crate::finding::Finding;
use crate::support::text;

pub struct Merge<'a> {
    base: &'a LivingSpec,
    delta_path: &'a Utf8Path,
    slots: Vec<Slot<'a>>,
    pub applied: Applied,
    /// Every reason to refuse, and notes on entries that do nothing.
    pub findings: Vec<Finding>,
}

/// How many entries changed the spec.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Applied {
    pub added: usize,
    pub modified: usize,
    pub removed: usize,
    pub renamed: usize,
}

/// A requirement of the merged spec.
struct Slot<'a> {
    name: &'a str,
    folded: Cow<'a, str>,
    requirement: &'a Requirement,
    is_renamed: bool,
    is_from_delta: bool,
}

impl<'a> Merge<'a> {
    /// Carries on after a conflict, so that one pass reports them all.
    pub fn new(base: &'a LivingSpec, spec: &'a DeltaFile) -> Self {
        let slots = (base.requirements.iter().zip(&base.folded_names))
            .map(|(requirement, folded)| Slot::living(requirement, folded))
            .collect();
        let delta_path = spec.file.path.as_path();
        let applied = Applied::default();
        let mut merge = Merge { base, delta_path, slots, applied, findings: Vec::new() };
        spec.delta.renamed.iter().for_each(|it| merge.rename(it));
        spec.delta.removed.iter().for_each(|it| merge.remove(it));
        spec.delta.modified.iter().for_each(|it| merge.modify(it));
        spec.delta.added.iter().for_each(|it| merge.add(it));
        merge
    }

    fn rename(&mut self, Rename { from, to }: &'a Rename) {
        match (self.position(&from.name), self.position(&to.name)) {
            (None, None) => self.refuse_absent(&from.name, from.line),
            (None, Some(done)) => self.refuse_lookalike(&from.name, from.line, Some(done)),
            (Some(_), Some(_)) => self.refuse(to.line, format!("\"{}\" is taken", to.name)),
            (Some(index), None) => {
                self.refuse_lookalike(&to.name, to.line, Some(index));
                let slot = &mut self.slots[index];
                slot.name = &to.name;
                slot.folded = fold(&to.name).into();
                slot.is_renamed = true;
                self.applied.renamed += 1;
            }
        }
    }

    fn remove(&mut self, Mention { name, line }: &Mention) {
        if let Some(index) = self.position(name) {
            self.slots.remove(index);
            self.applied.removed += 1;
        } else if self.lookalike(name, None).is_some() {
            self.refuse_lookalike(name, *line, None);
        } else {
            let message = format!("{} has no \"{name}\" to remove", self.base.file.path);
            self.findings.push(rules::REMOVED_ABSENT.at(self.delta_path, *line, message));
        }
    }

    fn modify(&mut self, new: &'a Requirement) {
        let Some(index) = self.position(&new.name) else {
            return self.refuse_absent(&new.name, new.line);
        };
        let lost = self.slots[index].requirement.scenarios_missing_from(new);
        if !lost.is_empty() {
            let name = &new.name;
            let lost = lost.join("\", \"");
            let message = format!("\"{name}\" drops scenarios of the living spec: \"{lost}\"");
            self.findings.push(rules::SCENARIO_LOST.at(self.delta_path, new.line, message));
        }
        self.applied.modified += usize::from(self.slots[index].block() != new.block);
        self.slots[index] = Slot::written(new);
    }

    fn add(&mut self, new: &'a Requirement) {
        match self.position(&new.name) {
            Some(index) if self.slots[index].block() == new.block => {}
            Some(_) => {
                self.refuse(new.line, format!("\"{}\" exists already, with other text", new.name));
            }
            None => {
                self.refuse_lookalike(&new.name, new.line, None);
                self.slots.push(Slot::written(new));
                self.applied.added += 1;
            }
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.slots.iter().rposition(|slot| slot.name == name)
    }

    fn lookalike(&self, name: &str, except: Option<usize>) -> Option<&'a str> {
        let folded = fold(name);
        let mut others = self.slots.iter().enumerate().filter(|(index, _)| Some(*index) != except);
        others.find(|(_, slot)| slot.folded == folded).map(|(_, slot)| slot.name)
    }

    fn refuse_lookalike(&mut self, name: &str, line: usize, except: Option<usize>) {
        if let Some(other) = self.lookalike(name, except) {
            let message = format!("\"{name}\" differs from \"{other}\" only in case or spacing");
            self.refuse(line, message);
        }
    }

    fn refuse_absent(&mut self, name: &str, line: usize) {
        let nearest = text::nearest(name, self.slots.iter().map(|slot| slot.name));
        let hint = match nearest {
            Some(nearest) => format!("the nearest is \"{nearest}\""),
            None => "the capability has no requirement yet".into(),
        };
        self.refuse(line, format!("there is no \"{name}\" ({hint})"));
    }

    fn refuse(&mut self, line: usize, reason: String) {
        let message = format!("cannot merge into {}: {reason}", self.base.file.path);
        self.findings.push(rules::MERGE_CONFLICT.at(self.delta_path, line, message));
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Whether the merged spec is valid, provided that the delta is. It may be so otherwise too.
    pub fn is_sure_to_be_valid(&self) -> bool {
        let mut written = self.slots.iter().filter(|slot| slot.is_from_delta);
        self.base.is_plain
            && !self.is_empty()
            && written.all(|slot| slot.requirement.is_self_contained)
    }

    /// The merged spec, with LF line ends.
    pub fn render(&self) -> String {
        let blocks: Vec<Cow<str>> = self.slots.iter().map(Slot::block).collect();
        let parts = [&*self.base.head].into_iter().chain(blocks.iter().map(|block| &**block));
        let joined = living::paragraphs(parts.chain([&*self.base.tail]));
        let mut text = String::with_capacity(joined.len() + 1);
        for line in markdown::lines(joined.trim_end_matches(markdown::is_space)) {
            if line.is_fenced() || !line.text.is_empty() || !text.ends_with("\n\n") {
                text.extend([line.text, "\n"]);
            }
        }
        text
    }

    /// The file and line that a line of `merged`, the rendered spec, came from.
    pub fn origin(&self, merged: &LivingSpec, line: usize) -> (&'a Utf8Path, usize) {
        let around = merged.requirements.iter().rfind(|it| it.line <= line);
        let Some((around, index)) = around.and_then(|it| Some((it, self.position(&it.name)?)))
        else {
            return (&self.base.file.path, line);
        };
        let slot = &self.slots[index];
        let path = if slot.is_from_delta { self.delta_path } else { &self.base.file.path };
        (path, slot.requirement.line + line - around.line)
    }
}

impl<'a> Slot<'a> {
    fn living(requirement: &'a Requirement, folded: impl Into<Cow<'a, str>>) -> Self {
        let name = requirement.name.as_str();
        let folded = folded.into();
        Slot { name, folded, requirement, is_renamed: false, is_from_delta: false }
    }

    fn written(requirement: &'a Requirement) -> Self {
        Slot { is_from_delta: true, ..Slot::living(requirement, fold(&requirement.name)) }
    }

    fn block(&self) -> Cow<'a, str> {
        let block = self.requirement.block.as_str();
        if !self.is_renamed {
            return block.into();
        }
        let body = block.find('\n').map_or("", |end| &block[end..]);
        format!("### Requirement: {}{body}", self.name).into()
    }
}

/// The spec without requirements that a new capability starts from.
pub fn new_spec(id: &ChangeId, spec: &DeltaFile) -> LivingSpec {
    let with_purpose = |purpose: &str| {
        let capability = &spec.capability;
        let text =
            format!("# {capability} Specification\n\n## Purpose\n{purpose}\n\n## Requirements\n");
        LivingSpec::from_text(living::path_of(capability), text)
    };
    let is_readable = |skeleton: &LivingSpec| {
        skeleton.faults.is_empty() && !skeleton.errors().any(|it| rules::SPEC_SECTIONS.made(it))
    };
    (own_purpose(&spec.file.text).map(|purpose| with_purpose(&purpose)).filter(is_readable))
        .unwrap_or_else(|| with_purpose(&GENERATED_PURPOSE.join(id.as_str())))
}

/// The text under a delta's `## Purpose`, if it is prose and free of comments.
fn own_purpose(text: &str) -> Option<String> {
    let lines = markdown::lines(text);
    let comments = markdown::comments(text, &lines);
    let is_commented = |line: &Line| comments.iter().any(|it| it.line.number == line.number);
    let (_, mut sections) =
        markdown::split_before(&lines, |line| line.level == Some(2) && !is_commented(line));
    let body = &sections.find(|section| section[0].is_titled("Purpose"))?[1..];
    let purpose = trim(&markdown::join(body)).to_owned();
    let has_prose = body.iter().any(|line| !line.is_fenced() && !line.is_blank());
    (has_prose && !purpose.contains("<!--")).then_some(purpose)
}
